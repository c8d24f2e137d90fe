"""Reading an array from .npy, .bin or .csv, a piece at a time, so that size is no obstacle."""

from typing import Any

import numpy as np

from cti.codelet.data_files import binary, table
from cti.codelet.data_files.binary import npy_header
from cti.codelet.data_files.stream import DataError, Stream
from cti.codelet.data_files.table import shapes as table_shapes
from cti.codelet.files import File

__all__ = ["TABLE_SUFFIXES", "DataError", "Stream", "check", "npy_header", "read", "table_shapes"]

TABLE_SUFFIXES = (".csv", ".tsv", ".txt")


def read(name: str, file: File, dtype: np.dtype[Any], shape: tuple[int, ...]) -> Stream:
    """Checks a binary file at once; a table is checked as its chunks are drawn."""
    if name.lower().endswith(".npy"):
        return binary.read_npy(name, file, dtype, shape)
    if name.lower().endswith(".bin"):
        return binary.read_raw(name, file, dtype, shape)
    if name.lower().endswith(TABLE_SUFFIXES):
        return table.read(name, file, dtype, shape)
    raise DataError(f"{name} is in no format that CTI reads. Save it as .npy, .bin or .csv.")


def check(name: str, file: File, dtype: np.dtype[Any], shape: tuple[int, ...]) -> None:
    stream = read(name, file, dtype, shape)
    if name.lower().endswith(TABLE_SUFFIXES):
        for _ in stream.chunks:
            pass
