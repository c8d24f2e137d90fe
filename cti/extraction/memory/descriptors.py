"""How gfortran holds an allocatable, pointer or assumed-shape array, and a polymorphic object."""

import dataclasses
from collections.abc import Callable

import numpy as np

from cti.extraction.memory.types import Array, Member, Number, Pointer, Record, Type
from cti.source.analysis.descriptors import HEAD_WORDS, WORDS_PER_DIMENSION

NAME, BOUNDS = "array descriptor", "bounds"
CLASS_PREFIX, TABLE = "__class_", "__vtab_"


def of(find_element: Callable[[], Type], rank: int) -> Record:
    numbers = Array(Number(np.dtype("i8")), (HEAD_WORDS + WORDS_PER_DIMENSION * rank,))
    return Record(
        NAME, 8 + numbers.size, [Member("", 0, Pointer(find_element)), Member(BOUNDS, 8, numbers)]
    )


def string(length: int) -> Type:
    """One whose length is only known at run time counts as its first character."""
    character = Number(np.dtype("u1"))
    return Array(character, (length,)) if length else character


def element(array: Type) -> Type:
    """Of any kind of array."""
    if isinstance(array, Record) and array.name == NAME:
        pointer = array.members[0].type
        return pointer.target if isinstance(pointer, Pointer) else pointer
    return array.element if isinstance(array, Array) else array


def opened(member: Member) -> Member:
    """A class's pointer to its object, which may be of a larger type than it says."""
    pointer = member.type
    if member.name != "_data":
        return member
    if not isinstance(pointer, Pointer):
        return dataclasses.replace(member, name="")

    def find_target() -> Type:
        target = pointer.target
        return dataclasses.replace(target, is_open=True) if isinstance(target, Record) else target

    return Member("", member.offset, Pointer(find_target))
