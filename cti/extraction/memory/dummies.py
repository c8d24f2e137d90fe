"""What the hook in a Fortran procedure says of its arguments (runtime/fortran.c)."""

from dataclasses import dataclass
from typing import Literal, cast

Passing = Literal[
    "scalar",
    "value",
    "class",
    "explicit",
    "open",
    "assumed",
    "pointer",
    "function",
    "length",
    "result",
]
"""Arrays have explicit bounds, an open last one, or an assumed shape. `length` is a string's."""

FAMILIES = {1: "integer", 2: "logical", 3: "real", 4: "complex"}


@dataclass(frozen=True)
class Dummy:
    name: str
    passing: Passing
    is_written: bool
    """Whether the source may change it."""
    family: str | None = None
    item_bytes: int = 0
    extents: tuple[int, ...] = ()
    strides: tuple[int, ...] = ()
    """In elements."""


def is_fortran(instance: str) -> bool:
    return instance.partition(";")[0] == "fortran"


def read(instance: str) -> tuple[list[Dummy], Dummy | None]:
    """In the order of the dump's parameters, and the result."""
    found = []
    for listed in instance.split(";")[1:] if is_fortran(instance) else ():
        name, passing, role, *rest = listed.split()
        family, item_bytes, *dimensions = map(int, rest or ("0", "0"))
        shape = tuple(max(extent, 0) for extent in dimensions[::2]), tuple(dimensions[1::2])
        found.append(
            Dummy(
                name, cast(Passing, passing), role != "in", FAMILIES.get(family), item_bytes, *shape
            )
        )
    result = next((dummy for dummy in found if dummy.passing == "result"), None)
    return [dummy for dummy in found if dummy is not result], result
