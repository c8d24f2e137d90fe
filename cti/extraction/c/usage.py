"""What a piece of code refers to."""

import re
from collections.abc import Iterator

from cti.extraction.c.contents import Uses
from cti.source.c import text
from cti.source.c.libclang import Cursor

FUNCTIONS = (
    *("FUNCTION_DECL", "FUNCTION_TEMPLATE", "CXX_METHOD"),
    *("CONSTRUCTOR", "DESTRUCTOR", "CONVERSION_FUNCTION"),
)
NAMING = ("DECL_REF_EXPR", "MEMBER_REF_EXPR", "CALL_EXPR", "TYPE_REF", "MEMBER_REF")
WORD = re.compile(rb"[A-Za-z_]\w*")


def walk(cursor: Cursor) -> Iterator[Cursor]:
    """In the order of the text."""
    pending = [cursor]
    while pending:
        yield (found := pending.pop())
        pending += reversed(found.children)


def of(code: Cursor) -> Uses:
    uses = Uses(words={word.decode() for word in WORD.findall(text.of(code.span))})
    seen = set()
    for cursor in walk(code):
        if cursor.kind == "OVERLOADED_DECL_REF":
            uses.names.add(cursor.name)
        elif cursor.kind in NAMING and not cursor.referenced:
            uses.names.update(w.decode() for w in WORD.findall(text.of(cursor.span))[-1:])
        elif cursor.kind in NAMING and cursor.referenced and cursor.referenced.key not in seen:
            seen.add(cursor.referenced.key)
            _add(uses, cursor.referenced)
    return uses


def is_constant(variable: Cursor) -> bool:
    """Whether the compiler knows its value, so that a replay needs none."""
    return variable.type.is_const and variable.value is not None


def _add(uses: Uses, target: Cursor) -> None:
    parent = target.parent
    if target.kind == "FIELD_DECL":
        uses.words.add(target.name)
    elif target.is_library:
        is_member = parent is not None and parent.kind in ("CLASS_DECL", "STRUCT_DECL")
        uses.library.add(parent.name if parent and is_member else target.name)
    elif target.kind in FUNCTIONS:
        uses.declarations[target.template.identity] = target.name
        if target.kind == "CONSTRUCTOR" and parent:
            uses.names.add(parent.template.identity)
    elif target.kind == "VAR_DECL" and (
        target.is_extern or not parent or parent.kind not in FUNCTIONS
    ):
        uses.declarations[target.identity] = target.name
