"""Declaring an index or a row's pointer in the pass that sets it, as a constant."""

import dataclasses
import re

from cti.source import brackets, build, tree
from cti.source import model as m
from cti.source.loops import effects, liveness
from cti.source.loops.building import as_written
from cti.source.loops.scope import written_name
from cti_plugins.techniques.statements.hot import Loop
from cti_plugins.techniques.unfolding import placing
from cti_plugins.techniques.unfolding.nests import Nest

DECLARATION = re.compile(
    r"(?:register\s+)?((?:[A-Za-z_][\w:]*\b\s*)+?)([\s*]*\w+\s*(?:[,=;\[].*)?)", re.S
)


def rewrite(nest: Nest) -> None:
    if nest.may_hide_uses:
        return
    for loop in (node for node in tree.walk(nest.loop) if isinstance(node, Loop)):
        groups = as_written(loop.body)
        for place, (span, parts) in enumerate(groups):
            match parts:
                case (m.Assign(m.Name() as name, value, _, None),) if nest.progress.wants(span):
                    before = tuple(part for _, earlier in groups[:place] for part in earlier)
                    after = tuple(part for _, later in groups[place + 1 :] for part in later)
                    if _is_temporary(nest, name, value, loop, before, after):
                        _declare(nest, name, span, loop)


def _is_temporary(
    nest: Nest, name: m.Name, value: m.Expression, loop: Loop, before: m.Body, after: m.Body
) -> bool:
    header = dataclasses.replace(loop, body=())
    inside = {written_name(variable.name) for variable in tree.find(loop, m.Variable)}
    indices = tuple(index for one in tree.find(after, m.Element) for index in one.indices)
    feeds = tuple(
        a.value for a in tree.find(after, m.Assign) if not getattr(a.type, "is_float", False)
    )
    is_index = build.is_integer(name.type) and name.name in effects.names((*indices, *feeds))
    return (
        (is_index or isinstance(name.type, m.Pointer))
        and nest.is_local(name)
        and nest.is_spelled(name)
        and written_name(name.name) not in inside
        and name.name not in effects.names((*before, value, header))
        and name.name not in nest.effects.changed(after)
        and not liveness.is_read_after(name.name, loop, nest.function)
    )


def _declare(nest: Nest, name: m.Name, span: m.Span, loop: Loop) -> None:
    variable, own = nest.variables[name.name], written_name(name.name)
    code = nest.source.code
    head = max(code.rfind(mark, 0, variable.span.start) for mark in ";{}") + 1
    found = DECLARATION.fullmatch(code[head : code.index(";", variable.span.start)].strip())
    depth = code.count("{", loop.span.start, span.start) - code.count(
        "}", loop.span.start, span.start
    )
    if variable in nest.function.parameters or not found or depth != 1:
        return
    declarators = (
        re.fullmatch(rf"([\s*]*){own}\s*(=.*)?", one, re.S) for one in brackets.split(found[2])
    )
    stars = next((one[1].strip() for one in declarators if one), None)
    if stars is None or "auto" in found[1] or not placing.can_grow(nest, span):
        return
    if not re.compile(rf"{own}\s*=").match(code, span.start):
        return
    const = "const " * build.is_integer(name.type)
    nest.draft.insert(nest.source, span.start, f"{const}{' '.join(found[1].split())} {stars}")
    nest.release(name.name)
    reason = f"{own} is declared outside the loop, so it could not be followed as an index."
    nest.note(span, "declare indices where they are set", reason)
