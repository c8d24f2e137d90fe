"""What an array without data holds before a call, so that unwritten elements show."""

import math
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cti.codelet import arrays

# Signalling NaNs, by size. Arithmetic makes one quiet, which tells "read" from "left alone".
FLOATS = {2: 0x7DA5, 4: 0x7FA5_A5A5, 8: 0x7FF5_A5A5_A5A5_A5A5}


def raw_file(dtype: np.dtype[Any], shape: tuple[int, ...]) -> Path:
    real = arrays.real_type(dtype)
    count = math.prod(shape) * (dtype.itemsize // real.itemsize)
    lengths = (
        min(arrays.CHUNK_ELEMENTS, count - n) for n in range(0, count, arrays.CHUNK_ELEMENTS)
    )
    content = (np.full(length, pattern(real)) for length in lengths)
    return arrays.cached(["poison", real.name, count], content)


def pattern(real: np.dtype[Any]) -> np.unsignedinteger[Any]:
    size = real.itemsize
    number = FLOATS[size] if real.kind == "f" else int.from_bytes(b"\xa5" * size)
    return np.dtype(f"u{size}").type(number)  # type: ignore[no-any-return]


def bits(values: NDArray[Any]) -> NDArray[Any]:
    return values.view(f"u{values.itemsize}")


def is_intact(values: NDArray[Any]) -> NDArray[np.bool_]:
    return np.asarray(bits(values) == pattern(values.dtype))


def has_spread(floats: NDArray[Any]) -> bool:
    """Whether a value was computed from the poison. Hardware passes a NaN's payload on."""
    quiet = pattern(floats.dtype) | 1 << (np.finfo(floats.dtype).nmant - 1)
    without_sign = bits(floats) << 1 >> 1
    return bool(np.any(without_sign == quiet))
