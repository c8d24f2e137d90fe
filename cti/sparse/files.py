"""Reading matrices and vectors from files, which are told by their content."""

import bz2
import gzip
import io
import zipfile
import zlib
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from cti.errors import InputError
from cti.sparse import market

UNPACKERS = {b"\x1f\x8b": gzip.open, b"BZ": bz2.open}


def read(path: Path) -> Any:
    """One of SciPy's sparse arrays."""
    try:
        with path.open("rb") as file:
            start = file.peek(2)[:2]
            if start == b"PK":
                return _npz(file, path)
            stream = UNPACKERS[start](file) if start in UNPACKERS else file  # type: ignore[operator]
            is_wide = stream.peek(2)[:2] in (b"\xff\xfe", b"\xfe\xff")
            text = io.TextIOWrapper(stream, "utf-16" if is_wide else "utf-8-sig", "replace")
            return market.read(text, str(path))
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or "its compressed data are damaged or cut off"
        raise InputError(f"{path}: cannot read it: {reason}.") from None


def vector(path: Path, length: int) -> NDArray[np.float64]:
    try:
        found = np.load(path, mmap_mode="r")
    except OSError as error:
        raise InputError(f"{path}: cannot read it: {error.strerror}.") from None
    except Exception:  # NumPy lets errors of its tokenizer and of literal_eval through.
        found = None
    if not isinstance(found, np.ndarray):
        raise InputError(f"{path} is no whole .npy file. Save the vector with numpy.save.")
    if found.shape not in ((length,), (length, 1), (1, length)) or found.dtype.kind not in "biuf":
        raise InputError(
            f"{path} holds {found.dtype.name}{list(found.shape)}, and the matrix has {length:,} "
            "columns. Give a real vector of that length."
        )
    return np.array(found, np.float64).ravel()


def _npz(file: IO[bytes], path: Path) -> Any:
    try:
        matrix = sparse.load_npz(file)
        if hasattr(matrix, "check_format"):
            matrix.check_format(full_check=True)
    except (
        ValueError,
        KeyError,
        TypeError,
        EOFError,
        NotImplementedError,
        zipfile.BadZipFile,
    ) as error:
        reason = str(error).replace(str(file), path.name).rstrip(".")
        raise InputError(
            f"{path} holds no sound sparse matrix: {reason}. Save it with scipy.sparse.save_npz."
        ) from None
    return matrix
