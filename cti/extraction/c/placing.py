"""Where an outlined loop's function goes: above a function, or into a method's class."""

import re
from collections.abc import Iterator, Sequence

from cti.extraction.c import spelling
from cti.extraction.obstacles import CannotOutlineError
from cti.source import typed
from cti.source.c import text
from cti.source.c.libclang import Cursor
from cti.source.edits import Edit

METHODS = ("CXX_METHOD", "CONSTRUCTOR")
CLASSES = ("STRUCT_DECL", "CLASS_DECL")
COMMENT = re.compile(r"[ \t]*//[^\r\n]*")
BARE_CONTAINER = re.compile(r"(?<![:\w])(vector|array|valarray|complex|map|list|deque)(?=<)")


def has_room(function: Cursor) -> bool:
    """What a template does to a variable shows only in its instances."""
    if function.kind not in METHODS:
        return function.kind == "FUNCTION_DECL"
    owner = function.parent
    while owner and owner.kind in CLASSES:
        owner = owner.parent
    return owner is not None and owner.kind in ("NAMESPACE", "TRANSLATION_UNIT")


def new_function(
    old: Cursor, name: str, parameters: Sequence[str], body: Sequence[str]
) -> Iterator[Edit]:
    """`body` has its indentation, but no braces."""
    if old.kind not in METHODS:
        yield _above(old, spelling.wrapped(f"static void {name}(", parameters, ")"), body)
        return
    start, end = "static " * old.is_static + "void ", ")" + " const" * old.is_const_method
    declared = old.first_declaration
    if declared.span == old.span:
        yield _above(old, spelling.wrapped(f"{start}{name}(", parameters, end), body)
        return
    before_name = spelling.source(old.span.file)[old.span.start : old.offset]
    if not (owner := re.search(r"(\w+::)+$", before_name)) or "template" in before_name:
        raise CannotOutlineError("its method's class is not named plainly")
    yield _above(old, spelling.wrapped(f"void {owner[0]}{name}(", parameters, end), body)
    # A header may lack the source's `using namespace std`.
    spelled = [BARE_CONTAINER.sub(lambda m: _qualified(m[0], declared), p) for p in parameters]
    at = text.with_semicolon(declared.span).end
    header = spelling.source(declared.span.file)
    at = comment.end() if (comment := COMMENT.match(header, at)) else at
    head = spelling.margin(header, declared.span.start) + f"{start}{name}("
    yield _edit(declared, at, "\n" + spelling.wrapped(head, spelled, f"{end};"))


def _qualified(container: str, declared: Cursor) -> str:
    header = spelling.source(declared.span.file)
    return container if re.search(rf"(?<![:\w]){container}\s*<", header) else f"std::{container}"


def _above(old: Cursor, head: str, body: Sequence[str]) -> Edit:
    source = spelling.source(old.span.file)
    written = "\n".join([head, "{", *body, "}", "", ""])
    written = re.sub(r"(?m)^(?=[^#\n])", spelling.margin(source, old.span.start), written)
    return _edit(old, spelling.start_with_comments(source, old.span.start), written)


def _edit(beside: Cursor, at: int, written: str) -> Edit:
    file = beside.span.file
    return Edit(file, at, at, typed.with_line_ends_of(spelling.source(file), written))
