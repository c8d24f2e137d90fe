"""Unions, bit-fields, volatile data and assembly, whose effects the model does not show."""

import re
from collections.abc import Iterable, Iterator

from cti.source import brackets, tree
from cti.source import model as m
from cti.source.loops.scope import written_name
from cti.source.loops.written import DEFINE, Text
from cti.source.program import Program

KEYWORD = re.compile(r"\b(union|volatile|_Atomic|asm|__asm__)\b")
QUALIFIED = re.compile(r"\b(volatile|_Atomic)\b")
BIT_FIELD = re.compile(r"(?:\b(?:int|unsigned|char|long|short|bool|\w+_t) +|, *)(\w+) *: *\d")
UNION = re.compile(r"\bunion\b[^;{}()]*\{")


def is_in_reach(program: Program, texts: Iterable[Text]) -> bool:
    """Whether the entry may use any."""
    codes = {text.file: text.code for text in texts}
    spans = (function.span for function in program.functions.values())
    own = [codes.get(span.file, "")[span.start : span.end] for span in spans]
    macros = [body for code in codes.values() for _, _, body in DEFINE.findall(code)]
    if any(map(KEYWORD.search, (*own, *macros))) or any(map(BIT_FIELD.search, macros)):
        return True
    parts = (part for code in codes.values() for part in re.split("[;{}]", code))
    qualified = list(filter(QUALIFIED.search, parts))
    if any(re.search(r"\b(typedef|using)\b", declaration) for declaration in qualified):
        return True
    names = {word for declaration in qualified for word in re.findall(r"\w+", declaration)}
    fields = names | {name for code in codes.values() for name in _sharing_memory(code)}
    nodes = (node for function in program.functions.values() for node in tree.walk(function))
    return any(
        (isinstance(node, m.Field) and node.name in fields)
        or (isinstance(node, m.Name) and node.is_global and written_name(node.name) in fields)
        for node in nodes
    )


def _sharing_memory(code: str) -> Iterator[str]:
    yield from BIT_FIELD.findall(code)
    for union in UNION.finditer(code):
        yield from re.findall(
            r"\w+", code[union.end() : brackets.closing(code, union.start(), "{")]
        )
