"""A Python call's values as a manifest's arguments."""

import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from cti.codelet import structs
from cti.codelet.argument import Argument
from cti.codelet.files import File
from cti.errors import InputError
from cti.source.signature import Parameter

Table = dict[str, Any]


@dataclass(frozen=True)
class Local:
    """Stands for an array in OpenCL's local memory. Its length may be an expression."""

    dtype: DTypeLike
    length: int | str


def words(given: str | Sequence[str]) -> list[str]:
    return given.replace(",", " ").split() if isinstance(given, str) else list(given)


def plain(value: Any) -> Any:
    """NumPy's numbers become Python's."""
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range | np.ndarray):
        return [plain(item) for item in value]
    return value.item() if isinstance(value, np.generic) else value


def is_array(value: Any) -> bool:
    return bool(getattr(value, "shape", ())) or _is_on_device(value)


def on_host(value: Any) -> Any:
    """A copy of a CuPy or pyopencl array, in the same layout; anything else as it is."""
    if not _is_on_device(value):
        return value
    return value.get(order="A") if hasattr(value, "__cuda_array_interface__") else value.get()


def _is_on_device(value: Any) -> bool:
    """A dictionary has `get` too, and so has a table of pandas."""
    return all(hasattr(value, name) for name in ("get", "strides", "dtype"))


def scalar(name: str, value: Any, parameter: Parameter | None) -> Any:
    """A NumPy scalar of the parameter's own type, or a struct as it is."""
    if isinstance(value, np.ndarray | np.void) and (value.dtype.names or value.shape):
        return np.asarray(value).reshape(-1)
    if type(value).__name__ == "LocalMemory":
        raise InputError(
            f'{name} is a LocalMemory. Give cti.Local(numpy.float32, "block_size_x"), say: '
            "its length counts elements, and may follow the parameters."
        )
    if not isinstance(value, int | float | np.generic | np.ndarray):
        raise InputError(
            f"{name} is a {type(value).__name__}. Give a number, or an array of NumPy, CuPy or "
            "pyopencl."
        )
    if parameter is None or parameter.element is None:
        if isinstance(value, np.generic | np.ndarray):
            return np.asarray(value)[()]
        raise InputError(f"The type of {name} is not known. Give it as numpy.int32(…) or the like.")
    dtype = np.dtype(parameter.element)
    try:
        if dtype.kind in "iu" and value != int(value):
            raise ValueError
        return dtype.type(int(value) if dtype.kind in "iu" else value)
    except (OverflowError, ValueError):
        raise InputError(
            f"{name} is {value}, which does not fit in {parameter.spelling}."
        ) from None


def array_table(name: str, array: Any, role: str) -> Table:
    """Without its data."""
    if not (isinstance(array, np.ndarray) or _is_on_device(array)):
        raise InputError(
            f"{name} is a {type(array).__name__}. Give an array of NumPy, CuPy or pyopencl."
        )
    if not array.dtype.isnative:
        raise InputError(f"{name} has another machine's byte order. Convert it with astype.")
    offset = getattr(array, "offset", 0)
    if not (array.flags.c_contiguous or array.flags.f_contiguous) or offset:
        raise InputError(
            f"{name} is a view with gaps or an offset. Give a copy, and copy back what is written."
        )
    if not array.size:
        raise InputError(f"{name} is empty. Give it one element or more.")
    if role != "in" and not getattr(array.flags, "writeable", True):
        raise InputError(f"{name} is read-only, and the kernel may write to it. Give a copy.")
    shape = list(array.shape if array.flags.c_contiguous else array.shape[::-1]) or [1]
    if not array.dtype.names:
        return {"name": name, "type": array.dtype.name, "shape": shape, "role": role}
    role = "inout" if role == "out" else role
    bytes_ = {"type": "uint8", "shape": [*shape, array.dtype.itemsize], "role": role}
    return {"name": name, **bytes_, "fields": structs.fields_of(name, array.dtype)}


def saved(array: NDArray[Any], argument: Argument, path: Path | None) -> File:
    """Its memory as a `.npy` file, with the argument's type and shape."""
    declared = np.ravel(array, order="K").view(argument.dtype).reshape(argument.shape)  # type: ignore[arg-type]
    if path is None:
        np.save(stream := io.BytesIO(), declared)
        return File.of(stream.getvalue())
    path.parent.mkdir(exist_ok=True)
    np.save(path, declared)
    return File.at(path)
