"""Declarations and expressions as C++ text, for code that has to repeat them."""

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Literal

from cti.source.c import text, types
from cti.source.c.libclang import Cursor
from cti.source.classes.description import Declared
from cti.source.model import Span

SIZE = re.compile(rb"(?:\[\[|\(\(|::|,)\s*size\s*\(|\bKSLICER_DATA_SIZE\s*\(")
WRAPPERS = ("UNEXPOSED_EXPR", "PAREN_EXPR")


@cache
def content(file: str) -> bytes:
    return Path(file).read_bytes() if Path(file).is_file() else b""


def decoded(source: bytes) -> str:
    """Bytes that are not UTF-8 are written out again as they were."""
    return source.decode(errors="surrogateescape").replace("\r\n", "\n")


def of(span: Span) -> str:
    return decoded(content(span.file)[span.start : span.end])


def walk(cursor: Cursor) -> Iterator[Cursor]:
    yield cursor
    for child in cursor.children:
        yield from walk(child)


def bare(cursor: Cursor) -> Cursor:
    """Without parentheses, implied conversions and copies."""
    while len(cursor.operands) == 1:
        callee = cursor.referenced if cursor.kind == "CALL_EXPR" else None
        if cursor.kind not in WRAPPERS and not (callee and callee.copies):
            break
        cursor = cursor.operands[0]
    return cursor


def owner(member: Cursor) -> Cursor | None:
    """The object before the `.` or `->`, unless it is `this`."""
    objects = (part for part in member.operands[:1] if part.type.kind in ("POINTER", "RECORD"))
    return next((part for part in objects if not _is_this(bare(part))), None)


def _is_this(cursor: Cursor) -> bool:
    is_object = cursor.kind == "UNARY_OPERATOR" and cursor.operator == "*"
    return (bare(cursor.operands[0]) if is_object else cursor).kind == "CXX_THIS_EXPR"


def body(function: Cursor) -> Cursor | None:
    return next((child for child in function.children if child.kind == "COMPOUND_STMT"), None)


def declarator(spelling: str, name: str) -> str:
    if "(*" in spelling or "(&" in spelling:
        return spelling.replace(")", f" {name})", 1).replace("* ", "*").replace("& ", "&")
    plain, bracket, extents = spelling.partition("[")
    return re.sub(r" ([*&]+) ", r"\1 ", f"{plain.strip()} {name}{bracket}{extents}")


def kind(variable: Cursor) -> Literal["value", "reference", "pointer", "vector"]:
    of = variable.type
    if types.library_name(of) == "vector":
        return "vector"
    if of.kind == "POINTER" or (of.kind in types.ARRAYS and variable.kind == "PARM_DECL"):
        return "pointer"
    return "reference" if of.kind in types.REFERENCES else "value"


def parameters(function: Cursor, *, outside_class: bool = False) -> tuple[Declared, ...]:
    """With the types of its declaration, which a header can name, and its definition's names."""
    first, last = function.first_declaration, function.definition or function
    pairs = list(zip(first.arguments, last.arguments, strict=True))
    names = [defined.name or f"unnamed{place}" for place, (_, defined) in enumerate(pairs)]
    renamed = {declared.name: name for (declared, _), name in zip(pairs, names, strict=True)}
    found = []
    for place, (name, (declared, defined)) in enumerate(zip(names, pairs, strict=True)):
        size = substituted(_size(first, place), renamed) or _size(last, place)
        if not size and declared.type.kind == "CONSTANTARRAY":
            size = str(declared.type.count)
        is_nested = outside_class and not re.fullmatch(
            r"(const |std::)*\w+_t", declared.written_type
        )
        spelling = declared.type.spelling if is_nested else declared.written_type
        default = of(declared.initializer.span).lstrip("= ") if declared.initializer else ""
        found.append(
            Declared(name, declarator(spelling, name), kind(defined), declared.span, size, default)
        )
    return tuple(found)


def substituted(expression: str, names: dict[str, str]) -> str:
    return re.sub(r"(?<![\w.])\w+", lambda word: names.get(word[0], word[0]), expression)


def _size(function: Cursor, place: int) -> str:
    """clang drops attributes that it does not know, so they are read from the text."""
    file = function.span.file
    blanked = text.content(file)
    start = blanked.find(b"(", function.offset) + 1
    pieces = list(_pieces(blanked, start))
    if place >= len(pieces) or not (found := SIZE.search(blanked, *pieces[place])):
        return ""
    factors = [
        decoded(content(file)[first:last]).strip().strip('"')
        for first, last in _pieces(blanked, found.end())
    ]
    if len(factors) == 1:
        return factors[0]
    return " * ".join(f"std::size_t({factor})" for factor in factors)


def _pieces(blanked: bytes, start: int) -> Iterator[tuple[int, int]]:
    """What the commas separate, from `start` to the closing parenthesis."""
    depth = angles = 0
    for mark in re.compile(rb"[()\[\]{}<>,]").finditer(blanked, start):
        depth += (mark[0] in b"([{") - (mark[0] in b")]}")
        angles = max(angles + (mark[0] == b"<") - (mark[0] == b">"), 0)
        if depth < 0 or (depth == angles == 0 and mark[0] == b","):
            yield start, mark.start()
            start = mark.end()
        if depth < 0:
            return
