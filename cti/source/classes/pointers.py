"""What the type and the origin of a pointer or a reference tell about the data behind it."""

from typing import Literal

from cti.source.c import types
from cti.source.c.libclang import CType, Cursor
from cti.source.classes import written

Need = Literal["nothing", "address", "read", "write"]
"""What the code around an expression does with the data that it names or points to."""


def is_pointer(of: CType) -> bool:
    return of.kind == "POINTER" or types.library_name(of) == "__normal_iterator"


def is_indirect(variable: Cursor) -> bool:
    """Whether a kernel gets its address, and not its value."""
    of = variable.type
    if of.kind in types.ARRAYS or written.kind(variable) in ("pointer", "vector"):
        return True
    return of.kind in types.REFERENCES and (not types.is_const(of) or of.inner.kind in types.ARRAYS)


def is_unsized(pointer: Cursor) -> bool:
    """Whether it plainly comes from an allocation, or from a member that is a pointer."""
    pointer = written.bare(pointer)
    named = pointer.referenced
    if pointer.type.kind != "POINTER" or pointer.kind == "CXX_NEW_EXPR":
        return pointer.kind == "CXX_NEW_EXPR"
    if pointer.kind.endswith(("CAST_EXPR", "BINARY_OPERATOR")):
        return any(map(is_unsized, pointer.operands))
    if named and named.kind == "VAR_DECL" and named.initializer:
        return is_unsized(named.initializer)
    return named is not None and (
        named.kind == "FIELD_DECL" or named.name.endswith(("alloc", "get"))
    )


def need_of(taken: CType) -> Need:
    is_shared = is_pointer(taken) or taken.kind in (*types.REFERENCES, *types.ARRAYS)
    return "write" if is_shared and not types.is_const(taken) else "read"
