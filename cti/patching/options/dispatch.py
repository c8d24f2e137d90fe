"""Dispatch written out: a function's body under another name, and a test of the CPU before it."""

import re

from cti.codelet.codelet import Codelet
from cti.patching.options import text
from cti.patching.options.functions import Function
from cti.patching.options.instructions import Instructions
from cti.source.edits import Edit

SPECIFIERS = re.compile(r"\b(static|extern|(__)?inline(__)?)\b\s*")
TEMPLATE_HEAD = re.compile(r"\btemplate\s*<[^;{}]*>\s*$")


def written_out(
    codelet: Codelet, function: Function, instructions: Instructions, macros: list[str]
) -> Edit | None:
    """It replaces the function's head. None for a method, a template or a K&R definition."""
    code = text.code(codelet, function.file)
    head = code[function.start : function.body].rstrip()
    found = re.fullmatch(rf"([^#()]*[\s*&]){function.name}\s*(\([^#;=.]*\))", head)
    names = function.parameters
    if not found or names is None or TEMPLATE_HEAD.search(code, 0, function.start):
        return None
    if function.name == "main" or ("inline" in found[1] and "static" not in found[1]):
        return None  # The one may lack a `return`, and the other may not call a static function.
    new = text.rendered(
        "dispatch.c",
        name=function.name,
        specifiers=found[1],
        returns=SPECIFIERS.sub("", found[1]),
        parameters=text.written(codelet, function.file)[function.start :][slice(*found.span(2))],
        arguments=", ".join(names),
        set=instructions.name,
        macros=" ".join(macros),
    )
    return text.edit(
        codelet, function.file, function.start, function.start + len(head), new.strip()
    )
