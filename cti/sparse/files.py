"""Reading matrices and vectors from files, which are told by their content."""

import zipfile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from cti import cache, compression, decoding
from cti.codelet import bundle, data_files
from cti.codelet.files import File
from cti.errors import InputError
from cti.sparse import market


def read(path: Path) -> Any:
    """One of SciPy's sparse arrays."""
    if path.name.lower().endswith(bundle.SUFFIXES):
        return _from_archive(path)
    return _matrix(path, str(path))


def vector(path: Path, length: int) -> NDArray[np.float64]:
    """From .npy, or from a table or raw bytes as a codelet's data may be."""
    try:
        if not path.name.lower().endswith((".bin", *data_files.TABLE_SUFFIXES)):
            return _npy_vector(path, length)
        stream = data_files.read(str(path), File.at(path), np.dtype("float64"), (length,))
        return np.concatenate([np.zeros(0), *stream.chunks])
    except OSError as error:
        raise InputError(f"{path}: cannot read it: {error.strerror}.") from None
    except data_files.DataError as error:
        raise InputError(f"{error} It takes a number for each of the matrix's columns.") from None


def _matrix(path: Path, label: str) -> Any:
    try:
        with path.open("rb") as file:
            if file.peek().startswith(bundle.ZIP_STARTS):
                return _npz(path, label)
            return market.read(decoding.stream(compression.unpacked(file)), label)
    except compression.DAMAGE as damage:
        raise InputError(f"{label}: cannot read it: {compression.reason(damage)}.") from None


def _from_archive(path: Path) -> Any:
    """The SuiteSparse collection packs NAME/NAME.mtx, with right-hand sides beside it."""
    with cache.scratch() as work:
        bundle.unpack(path, work, str(path))
        found = sorted(file for file in work.rglob("*") if file.suffix.lower() == ".mtx")
        found = [file for file in found if file.stem == file.parent.name] or found
        if len(found) != 1:
            raise InputError(
                f"{path} holds {len(found)} .mtx files. Unpack it, and name the matrix."
            )
        return _matrix(found[0], f"{path}/{found[0].relative_to(work)}")


def _npz(path: Path, label: str) -> Any:
    try:
        matrix = sparse.load_npz(path)
        if hasattr(matrix, "check_format"):
            matrix.check_format(full_check=True)
    except (ValueError, KeyError, TypeError, RuntimeError, zipfile.BadZipFile) as error:
        raise InputError(
            f"{label} holds no sound sparse matrix: {str(error).rstrip('.')}. "
            "Save it with scipy.sparse.save_npz."
        ) from None
    return matrix


def _npy_vector(path: Path, length: int) -> NDArray[np.float64]:
    try:
        found = np.load(path, mmap_mode="r")
    except OSError:
        raise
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
