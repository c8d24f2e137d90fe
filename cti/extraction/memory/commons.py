"""Fortran's common blocks as records."""

from collections.abc import Iterator, Sequence

import numpy as np

from cti.extraction.memory.dwarf_types import Die
from cti.extraction.memory.types import Array, Member, Number, Record, Type

BLANK = "__BLNK__"
TAG = "DW_TAG_common_block"


def inside(die: Die) -> Iterator[Die]:
    """Each procedure that names a block describes it anew."""
    if die.tag == TAG:
        yield die
    elif die.tag == "DW_TAG_subprogram":
        for child in die.iter_children():
            yield from inside(child)


def record(name: str, size: int, members: Sequence[tuple[int, str, Type]]) -> Record:
    """From offsets, names and types. What other procedures add to it is kept as bytes."""
    found, end = [], 0
    for offset, member, of in [
        *sorted(members, key=lambda m: (m[0], -m[2].size)),
        (size, "", None),
    ]:
        if end < offset <= size:
            found.append(Member("rest", end, Array(Number(np.dtype("u1")), (offset - end,))))
            end = offset
        if of and end == offset and offset + of.size <= size:
            found.append(Member(member, offset, of))
            end += of.size
    return Record(name, size, found)
