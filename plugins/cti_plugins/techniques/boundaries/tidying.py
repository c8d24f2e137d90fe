"""Finishing an interior's text, so that each index is declared once, with its value."""

import re
from collections.abc import Iterable

from cti.source import brackets, tree
from cti.source import model as m
from cti.source.edits import ENCODING
from cti.source.loops import written
from cti.source.loops.scope import written_name
from cti.source.loops.written import Text
from cti_plugins.techniques.boundaries.site import Site
from cti_plugins.techniques.boundaries.terms import type_name
from cti_plugins.techniques.editing import layout

IDLE_ELSE = re.compile(r"(?<!\s)\s*+\belse\s*\{\}(?!\s*else\b)")


def tidied(site: Site, body: str, indices: Iterable[m.Statement]) -> str:
    """`indices` are the statements in it that give a variable a known value."""
    in_macros = site.macros.reached(site.macros.defined)
    live = site.live_after | site.scope.live[site.loop.span].entering
    for statement in reversed(list(indices)):
        text = Text("", f"{body}\n".encode(ENCODING))
        match statement:
            case m.Declare(m.Variable(name)) if written_name(name) not in in_macros:
                changes = _without_unused(text, written_name(name))
            case m.Assign(m.Name(name, of)) if written_name(name) not in in_macros:
                kind = site.type_text(type_name(of))
                is_free = name not in live and not site.is_hidden(name)
                is_own = any(d.variable.name == name for d in tree.find(site.loop, m.Declare))
                changes = (
                    _declared(text, written_name(name), kind, is_own) if kind and is_free else []
                )
            case _:
                continue
        body = layout.spliced(text.text, 0, len(body), changes)
    idle = ((*found.span(), "") for found in IDLE_ELSE.finditer(written.blanked(body)))
    return layout.spliced(body, 0, len(body), idle)


def _uses(text: Text, name: str) -> list[int]:
    return [found.start() for found in written.WORD.finditer(text.code) if found[0] == name]


def _without_unused(text: Text, name: str) -> list[layout.Replacement]:
    """Only tests may have needed it."""
    found = re.search(rf"(?<=[;{{}}])\s*((?:[\w:]+\s+)+{name}\s*=[^;]*;)", text.code)
    return [layout.removal(text, *found.span(1))] if found and len(_uses(text, name)) == 1 else []


def _declared(text: Text, name: str, kind: str, is_own: bool) -> list[layout.Replacement]:
    """`int i; i = x - 1;` becomes a constant, if all of its uses follow in the same block."""
    uses, changes, code = _uses(text, name), [], text.code
    if is_own:
        empty = re.search(rf"(?<=[;{{}}])\s*(((?:[\w:]+\s+)+){name}\s*;)", code)
        if not empty or empty.end(2) != uses[0]:
            return []
        uses, kind = uses[1:], empty[2].strip()
        changes.append(layout.removal(text, *empty.span(1)))
    assign = re.compile(rf"{name}\s*=[^=;][^;]*;").match(code, uses[0]) if uses else None
    if not assign or not text.is_in_block(assign.start()):
        return []
    end = assign.end() + brackets.closing("{" + code[assign.end() :], 0, "{") - 1
    changed = rf"\b{name}\W*?(\+\+|--|(?<![=!<>])=(?!=)|<<=|>>=)|(\+\+|--)[\s(]*{name}\b"
    again = [f for f in re.finditer(changed, code[assign.end() :]) if "]" not in f[0]]
    if again or not all(assign.end() <= use < end for use in uses[1:]):
        return []
    return [*changes, (assign.start(), assign.start(), f"const {kind} ")]
