"""Fortran's common blocks as records."""

from collections.abc import Iterator, Sequence

import numpy as np

from cti.extraction.memory.dwarf_types import Die
from cti.extraction.memory.types import Array, Member, Number, Record, Type, as_numbers

BLANK = "__BLNK__"
TAG = "DW_TAG_common_block"


def inside(die: Die) -> Iterator[Die]:
    """Each procedure that names a block describes it anew."""
    if die.tag == TAG:
        yield die
    elif die.tag == "DW_TAG_subprogram":
        for child in die.iter_children():
            yield from inside(child)


def record(name: str, size: int, members: Sequence[tuple[int | None, str, Type]]) -> Record:
    """From offsets, names and types. An inlined procedure gives no offsets."""
    found, end = [], 0
    for known, member, of in members:
        numbers = as_numbers(of)
        offset = end + -end % (numbers[0].size if numbers else 8) if known is None else known
        if end <= offset <= size - of.size:
            found += [*_rest(end, offset), Member(member, offset, of)]
            end = offset + of.size
    return Record(name, size, [*found, *_rest(end, size)])


def _rest(start: int, end: int) -> list[Member]:
    """Padding, or what other procedures add to the block."""
    return [Member("rest", start, Array(Number(np.dtype("u1")), (end - start,)))] * (start < end)
