"""The parser's process: lists the items of some sources, from one pickle file into another."""

import pickle
import sys
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from cti.extraction.c import functions, usage
from cti.extraction.c.contents import Item, Lines, Uses
from cti.source.c import front, text
from cti.source.c.libclang import Cursor
from cti.source.request import Request

GROUPS = ("NAMESPACE", "LINKAGE_SPEC", "UNEXPOSED_DECL")
CLASSES = (
    *("STRUCT_DECL", "CLASS_DECL", "UNION_DECL"),
    *("CLASS_TEMPLATE", "CLASS_TEMPLATE_PARTIAL_SPECIALIZATION"),
)


def main(asked: Path, answer: Path) -> None:
    sys.setrecursionlimit(10_000)
    known: dict[tuple[str, str, int], Item | None] = {}  # A header is listed once.
    listed = []
    requests, sampled = pickle.loads(asked.read_bytes())
    for request in requests:
        assert isinstance(request, Request)
        items = []
        for cursor, in_class in _declarations(front.parse(request, request.sources[0]).cursors):
            place = cursor.identity, cursor.span.file, cursor.offset
            if place not in known:
                lines = None if sampled is None else sampled.get(Path(cursor.span.file), ())
                known[place] = _item(cursor, request.language, lines, in_class=in_class)
            items.append(known[place])
        listed.append(list(filter(None, items)))
    answer.write_bytes(pickle.dumps(listed))


def _declarations(
    cursors: Sequence[Cursor], in_class: bool = False
) -> Iterator[tuple[Cursor, bool]]:
    for cursor in cursors:
        if cursor.kind in (*GROUPS, *CLASSES, "FRIEND_DECL"):
            yield from _declarations(cursor.children, in_class or cursor.kind not in GROUPS)
        elif cursor.kind in (*usage.FUNCTIONS, "VAR_DECL") and cursor.span.file:
            yield cursor, in_class


def _item(
    cursor: Cursor, language: str, sampled: Collection[int] | None, *, in_class: bool
) -> Item | None:
    span = text.with_semicolon(cursor.span)
    lines = Lines(span.file, span.start, span.end, span.line, text.last_line(span))
    body = next((child for child in cursor.children if child.kind == "COMPOUND_STMT"), None)
    is_variable = cursor.kind == "VAR_DECL"
    defines_type = is_variable and b"{" in text.of(span).partition(b"=")[0]
    is_whole = text.of(span).endswith((b";", b"}"))
    common = cursor.is_external, is_whole and not (in_class or defines_type)
    key, name = cursor.identity, cursor.name
    if is_variable and (cursor.initializer or not (cursor.is_extern or in_class)):
        variables = () if usage.is_constant(cursor) else ((name, span.start),)
        return Item(key, name, "variable", lines, usage.of(cursor), *common, variables)
    if body is None:
        return None if in_class else Item(key, name, "declaration", lines, Uses(), *common)
    statics = tuple(
        (variable.name, variable.span.start)
        for variable in usage.walk(body)
        if variable.kind == "VAR_DECL" and variable.is_static and not usage.is_constant(variable)
    )
    is_implied = cursor.kind == "DESTRUCTOR" or cursor.is_virtual
    implied_by = cursor.parent.identity if cursor.parent and is_implied else None
    function = functions.describe(cursor, body, language, sampled)
    return Item(
        key, name, "function", lines, usage.of(cursor), *common, statics, implied_by, function
    )


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
