"""Types from a program's debugging information."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from cti.extraction.memory import descriptors
from cti.extraction.memory.types import (
    UNKNOWN,
    Array,
    Member,
    Number,
    Pointer,
    Raw,
    Record,
    Type,
    number_of,
)

Die = Any
"""pyelftools' entry of debugging information."""

KINDS = {2: "u", 3: "c", 4: "f", 5: "i", 6: "i", 7: "u", 8: "u", 16: "u"}
REFERENCES = ("DW_TAG_reference_type", "DW_TAG_rvalue_reference_type")
RECORDS = ("DW_TAG_structure_type", "DW_TAG_class_type")
ALIASES = tuple(
    f"DW_TAG_{tag}"
    for tag in ("typedef", "const_type", "volatile_type", "restrict_type", "atomic_type")
)
LIBRARIES = ("std", "__gnu_cxx")
ENDS = ("_M_finish", "_M_end_of_storage", "_M_last", "__end_")
VIRTUAL_TABLE = Pointer(lambda: UNKNOWN)
FORTRAN = (0x07, 0x08, 0x0E, 0x22, 0x23)


def attribute(die: Die, name: str) -> Any:
    """Its value, which may stand in the declaration or the original that `die` refers to."""
    holder = _holder(die, name)
    return holder.attributes[f"DW_AT_{name}"].value if holder else None


def name_of(die: Die) -> str:
    return bytes(attribute(die, "name") or b"").decode(errors="replace")


def type_of(die: Die) -> Die | None:
    """Without its typedefs and qualifiers."""
    while holder := _holder(die, "type"):
        if (die := holder.get_DIE_from_attribute("DW_AT_type")).tag not in ALIASES:
            return die
    return None


def shape_of(array: Die) -> tuple[int, ...] | None:
    """None unless all extents are constants."""
    is_fortran = attribute(array.cu.get_top_DIE(), "language") in FORTRAN
    shape = tuple(_extent(child, int(is_fortran)) or 0 for child in array.iter_children())
    return shape[:: -1 if is_fortran else 1] if shape and all(shape) else None


def has_descriptor(array: Die) -> bool:
    return "DW_AT_data_location" in array.attributes


def origin(die: Die) -> Die:
    while "DW_AT_abstract_origin" in die.attributes:
        die = die.get_DIE_from_attribute("DW_AT_abstract_origin")
    return die


def _holder(die: Die, name: str) -> Die | None:
    while f"DW_AT_{name}" not in die.attributes:
        links = (f"DW_AT_{link}" for link in ("abstract_origin", "specification"))
        if (link := next((link for link in links if link in die.attributes), None)) is None:
            return None
        die = die.get_DIE_from_attribute(link)
    return die


class Types:
    def __init__(self, find_definition: Callable[[str], Die | None]) -> None:
        self._find_definition = find_definition
        self._known: dict[int, Type] = {}

    def of(self, holder: Die) -> Type:
        """Of a variable, a member, or what a pointer leads to."""
        return self.convert(die) if (die := type_of(holder)) else UNKNOWN

    def convert(self, die: Die) -> Type:
        if die.offset not in self._known:
            self._known[die.offset] = self._converted(die)
        return self._known[die.offset]

    def _converted(self, die: Die) -> Type:
        size = attribute(die, "byte_size")
        if die.tag in ("DW_TAG_base_type", "DW_TAG_enumeration_type"):
            kind = KINDS.get(attribute(die, "encoding"), "i")
            return number_of(kind, size) or Raw(size or 8)
        if die.tag in ("DW_TAG_pointer_type", *REFERENCES):
            return Pointer(lambda: self.of(die))
        if die.tag == "DW_TAG_array_type":
            return self._array(die)
        if die.tag == "DW_TAG_string_type":
            return descriptors.string(size if isinstance(size, int) else 0)
        if die.tag in RECORDS and size is None:
            definition = self._find_definition(name_of(die))
            return self.convert(definition) if definition else UNKNOWN
        if die.tag in RECORDS:
            members = list(self._members(die))
            if name_of(die).startswith(descriptors.CLASS_PREFIX):
                members = list(map(descriptors.opened, members))
            is_internal = name_of(die).startswith("_") and _is_library(die)
            return Record(name_of(die), size, members, is_internal or any(map(_is_open, members)))
        return Raw(size) if isinstance(size, int) else UNKNOWN

    def _array(self, die: Die) -> Type:
        """One whose extents are only known at run time counts as its element."""
        if has_descriptor(die):
            return descriptors.of(lambda: self.of(die), len(list(die.iter_children())))
        shape = shape_of(die)
        return Array(self.of(die), shape) if shape else self.of(die)

    def _members(self, record: Die) -> Iterator[Member]:
        is_library, bits = _is_library(record), set[int]()
        for die in record.iter_children():
            offset = attribute(die, "data_member_location")
            if die.tag not in ("DW_TAG_member", "DW_TAG_inheritance"):
                continue
            if (width := attribute(die, "bit_size")) is not None:
                first = attribute(die, "data_bit_offset")
                start = offset if first is None else first // 8
                end = start + self.of(die).size if first is None else (first + width + 7) // 8
                bits.update(range(start, end))
            elif isinstance(offset, int):
                name = name_of(die)
                of = VIRTUAL_TABLE if name.startswith("_vptr") else self.of(die)
                is_hidden = is_library or name.startswith("_vptr")
                yield Member("" if is_hidden else name, offset, of, is_library and name in ENDS)
        yield from (Member("", offset, Number(np.dtype("u1"))) for offset in sorted(bits))


def _is_open(member: Member) -> bool:
    """A class with virtual functions begins with their table, or with a base that does."""
    if isinstance(of := member.type, Record):
        return of.is_open and not (member.name or of.name.startswith("_"))
    return of is VIRTUAL_TABLE


def _extent(subrange: Die, first: int) -> int | None:
    def constant(name: str, default: int | None) -> int | None:
        found = subrange.attributes.get(f"DW_AT_{name}")
        if found is None:
            return default
        return found.value if "data" in found.form or "const" in found.form else None

    low, high = constant("lower_bound", first), constant("upper_bound", None)
    count = constant("count", None if low is None or high is None else high - low + 1)
    return count if count and 0 < count < 1 << 48 else None


def _is_library(die: Die) -> bool:
    while (parent := die.get_parent()) and parent.tag != "DW_TAG_compile_unit":
        die = parent
    return bool(die.tag == "DW_TAG_namespace" and name_of(die) in LIBRARIES)
