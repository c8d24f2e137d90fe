"""A codelet's arrays as raw files, laid out as its kernel sees them. Each is made once."""

import math
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cti import cache
from cti.codelet import data_files
from cti.codelet.argument import Argument
from cti.codelet.codelet import Codelet
from cti.codelet.expressions import ExpressionError

CHUNK_ELEMENTS = 1 << 18
PERTURBATION = 0.02


def initial(codelet: Codelet, array: Argument) -> Path | None:
    """What the array holds before a call. None for one without data, which is poisoned."""
    if array.file is not None:
        return _from_file(codelet, array, array.file)
    if array.fill is None:
        return None
    count, bounds = math.prod(codelet.shape(array)), fill_bounds(codelet, array)
    key = [array.name, array.type, array.fill, bounds, count]
    return cached(key, _fill(array, bounds, count))


def expected(codelet: Codelet, array: Argument) -> Path | None:
    return _from_file(codelet, array, array.expected) if array.expected else None


def can_perturb(array: Argument) -> bool:
    """Integers may be indices, so only floating-point inputs change."""
    return array.perturb and array.role in ("in", "inout") and array.dtype.kind in "fc"


def perturbed(codelet: Codelet, array: Argument) -> Path | None:
    """The initial data with noise, which shows errors that smooth or constant data hide."""
    original = initial(codelet, array)
    if original is None or not can_perturb(array):
        return original
    # Zeros stay, since they may be structure or an accumulator's start; an input of nothing but
    # zeros would hide every error, though.
    blank = array.role == "in" and array.fill == 0
    real = real_type(array.dtype)

    def add_noise() -> Iterator[NDArray[Any]]:
        bits = _random_bits(f"perturbed {array.name}")
        for chunk in chunks(original, real):
            noise = _unit_interval(bits, len(chunk), real)
            with np.errstate(over="ignore", invalid="ignore"):
                yield (
                    noise if blank else (chunk * (1 + PERTURBATION * (2 * noise - 1))).astype(real)
                )

    return cached(["perturbed", original.parent.name, array.name, blank], add_noise())


def real_type(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """The type of a complex number's parts; any other type itself."""
    return np.finfo(dtype).dtype if dtype.kind == "c" else dtype


def chunks(raw: Path, dtype: np.dtype[Any]) -> Iterator[NDArray[Any]]:
    with raw.open("rb") as stream:
        while data := stream.read(CHUNK_ELEMENTS * dtype.itemsize):
            yield np.frombuffer(data, dtype)


def fill_bounds(codelet: Codelet, array: Argument) -> tuple[int | float, int | float]:
    if not isinstance(array.fill, str):
        constant = codelet.number(array.fill or 0, array.dtype)
        return constant, constant
    if array.range is None:
        return 0, {"f": 1, "c": 1, "b": 2}.get(array.dtype.kind, 100)
    first = codelet.number(array.range[0], array.dtype)
    if array.fill == "ramp":
        return first, codelet.number(array.range[1], array.dtype)
    if array.dtype.kind in "fc":
        end = codelet.number(array.range[1], array.dtype)
    else:  # The end is left out, so it may be one past the type's largest value.
        end = codelet.number(f"({array.range[1]}) - 1", array.dtype) + 1
    if not first < end < math.inf:
        raise ExpressionError(f"the range [{first}, {end}) is empty or endless. Correct it.")
    return first, end


def _fill(
    array: Argument, bounds: tuple[int | float, int | float], count: int
) -> Iterator[NDArray[Any]]:
    (low, high), dtype, bits = bounds, array.dtype, _random_bits(array.name)
    for start in range(0, count, CHUNK_ELEMENTS):
        length = min(CHUNK_ELEMENTS, count - start)
        if array.fill == "ramp":
            ramp = low + np.arange(start, start + length, dtype=float) * (high - low) / max(
                count - 1, 1
            )
            yield (ramp if dtype.kind in "fc" else np.floor(ramp)).astype(dtype)
        elif array.fill != "random":
            yield np.full(length, low, dtype)
        elif dtype.kind in "fc":
            real = real_type(dtype)
            unit = _unit_interval(bits, length * (dtype.itemsize // real.itemsize), real)
            yield (low + unit * (high - low)).astype(real)
        else:  # Unsigned arithmetic wraps, and so lands on the right value of a signed type.
            offsets = bits.random_raw(length) % np.uint64(min(high - low, 2**64 - 1))
            yield (offsets + np.uint64(low % 2**64)).astype(dtype)


def _random_bits(label: str) -> np.random.PCG64:
    # NumPy keeps a bit generator's stream the same across versions, but not a distribution's.
    return np.random.PCG64(zlib.crc32(label.encode()))


def _unit_interval(bits: np.random.PCG64, count: int, real: np.dtype[Any]) -> NDArray[Any]:
    precision = np.finfo(real).nmant + 1
    whole = bits.random_raw(count) >> np.uint64(64 - precision)
    return np.asarray(whole * 2.0**-precision, real)


def _from_file(codelet: Codelet, array: Argument, name: str) -> Path:
    file, shape = codelet.files[name], codelet.shape(array)

    def in_kernel_order() -> Iterator[NDArray[Any]]:
        stream = data_files.read(name, file, array.dtype, shape)
        if stream.order in (None, codelet.order) or len(shape) == 1:
            yield from stream.chunks
            return
        with cache.scratch() as work:
            _write(work / "unordered", stream.chunks)
            held = np.memmap(work / "unordered", array.dtype, "r", 0, shape, stream.order or "C")
            flat = (held if codelet.order == "C" else held.T).flat
            for start in range(0, held.size, CHUNK_ELEMENTS):
                yield flat[start : start + CHUNK_ELEMENTS]

    return cached([file.digest, name, array.type, shape, codelet.order], in_kernel_order())


def cached(key: object, content: Iterable[NDArray[Any]]) -> Path:
    return cache.entry("array", key, lambda folder: _write(folder / "raw", content)) / "raw"


def _write(path: Path, content: Iterable[NDArray[Any]]) -> None:
    with path.open("wb") as stream:
        for chunk in content:
            stream.write(chunk.tobytes())
