"""A NumPy record as the `fields` of a manifest's argument."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cti.errors import InputError


def fields_of(name: str, record: np.dtype[Any]) -> dict[str, str]:
    fields, end = {}, 0
    for field, dtype, offset in [*_flat(record), ("", np.dtype("u1"), record.itemsize)]:
        if offset < end or offset % dtype.base.alignment:
            raise InputError(
                f"{name}: the field {field} does not lie where C puts it. "
                "Make the dtype with align=True."
            )
        if offset > end:
            fields[f"_gap{end}"] = f"uint8[{offset - end}]"
        if field:
            count = f"[{dtype.itemsize // dtype.base.itemsize}]" * bool(dtype.shape)
            fields[f"_{field}" if field.startswith("padding") else field] = dtype.base.name + count
        end = offset + dtype.itemsize
    return fields


def _flat(record: np.dtype[Any], at: int = 0) -> Sequence[tuple[str, np.dtype[Any], int]]:
    found: list[tuple[str, np.dtype[Any], int]] = []
    for name in record.names or ():
        dtype, offset, *_ = record.fields[name]  # type: ignore[index]
        inner = [(f"{name}_{n}", *rest) for n, *rest in _flat(dtype, at + offset)]
        found += inner or [(name, dtype, at + offset)]  # type: ignore[arg-type]
    return sorted(found, key=lambda field: field[2])
