"""What reading a data file gives, whatever its format."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray


class DataError(ValueError):
    """A data file is damaged, or is not what the manifest says."""


@dataclass(frozen=True)
class Stream:
    """An array's elements in storage order. `order` is None where the file does not say."""

    order: Literal["C", "F"] | None
    chunks: Iterator[NDArray[Any]]


def described(dtype: np.dtype[Any], shape: tuple[int, ...]) -> str:
    return f"{dtype.name}{list(shape)}"
