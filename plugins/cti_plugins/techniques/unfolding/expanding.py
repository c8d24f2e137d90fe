"""Writing out the macros that hide a counter, a loop's header, or an element that is updated."""

import dataclasses
import re
from collections.abc import Callable

from cti.source import brackets, tree
from cti.source import model as m
from cti.source.loops import effects
from cti.source.loops.scope import written_name
from cti_plugins.techniques.editing import spelling
from cti_plugins.techniques.unfolding import placing
from cti_plugins.techniques.unfolding.nests import Nest
from cti_plugins.techniques.unfolding.progress import meet

COLUMNS = 100
SIGNS = "+-*/&|<>=!%^"


def rewrite(nest: Nest) -> None:
    declared = {variable.name for variable in tree.find(nest.loop, m.Variable)}
    moving = set(map(written_name, declared | nest.effects.changed(nest.loop)))

    def hides(name: str, start: int) -> bool:
        is_header = re.match(r"for\b", nest.macros.defined[name].body)
        return bool(is_header or nest.macros.reached([name]) & moving)

    _write_out(nest, hides, "A macro hides the loops' counters, so they could not be rearranged.")


def rewrite_elements(nest: Nest) -> None:
    """Only where nothing else was in the way, so that a gain is known to come from this."""
    if any(meet(nest.progress.origin(nest.loop.span), other) for other in nest.progress.nests):
        return
    starts = {
        step.target.span.start
        for loop in tree.find(nest.loop, m.For)
        for step in loop.body
        if isinstance(step, m.Assign) and step.operator and isinstance(step.target, m.Element)
        if loop.variable.name not in effects.names(step.target)
    }
    reason = "An element that a macro spells cannot be kept in a register."
    _write_out(nest, lambda _, start: start in starts, reason)


def _write_out(nest: Nest, is_wanted: Callable[[str, int], bool], reason: str) -> None:
    source, whole, done, column = nest.source, nest.loop.span, 0, 0
    for name, start, end in nest.macros.uses(source, whole.start, whole.end):
        span = dataclasses.replace(whole, start=start, end=end)
        if start < done or name in nest.macros.unsure:
            done = max(done, end)
            continue
        code = _expanded(nest, name, span) if is_wanted(name, start) else None
        if code and nest.progress.wants(span):
            column = _wrap(nest, done, span, column, len(code))
            nest.replace(span, code)
            nest.note(span, "write out macros", reason)
            done = end


def _wrap(nest: Nest, done: int, span: m.Span, column: int, length: int) -> int:
    """Breaks a line that grows too long between two macros. Gives the column after the second."""
    source = nest.source
    between = source.code[done : span.start]
    if not done or "\n" in between:
        return len(source.lead(span.start)) + length
    space = re.search(r"(?<=,) | (?=[-+*/] )", between)
    if (
        column + len(between) + length <= COLUMNS
        or not space
        or source.has_comments(done, span.start)
    ):
        return column + len(between) + length
    indent = source.indentation(span.start) + placing.step(nest)
    nest.draft.replace(source, done + space.start(), done + space.end(), source.newline + indent)
    return len(indent) + len(between) - space.end() + length


def _expanded(nest: Nest, name: str, span: m.Span) -> str | None:
    source, macro = nest.source, nest.macros.defined[name]
    if (
        not _is_in_force(nest, name, span)
        or source.has_comments(span.start, span.end)
        or "{" in macro.body
    ):
        return None
    if ";" in spelling.outline(macro.body) or len(brackets.split(spelling.outline(macro.body))) > 1:
        return None
    parameters = macro.parameters or ()
    typed = spelling.arguments(source, source.code.index("(", span.start)) if parameters else []
    if len(typed) != len(parameters) or not all(typed):
        return None
    given = dict(zip(parameters, typed, strict=True))
    variables = set(map(written_name, nest.variables)) - set(nest.macros.defined)

    def put(found: re.Match[str]) -> str:
        word = found[1] or found[2]
        if word not in given:
            return found[0]
        before = macro.body[: found.start()]
        if found[2]:
            return _spaced(before, given[word], macro.body[found.end() :])
        is_listed = re.search(r"[\w\])]\s*$", before)
        is_name = given[word] in variables or given[word].isdigit()
        return given[word] if is_name and not is_listed else f"({given[word]})"

    code = re.sub(r"\(([A-Za-z_]\w*)\)|\b([A-Za-z_]\w*)", put, macro.body)
    before, after = source.code[: span.start], source.code[span.end :]
    if spelling.outline(code) == "()" and len(brackets.split(code[1:-1])) == 1:
        is_alone = re.search(r"(\s=|\[)\s*$", before[-40:]) and re.match(r"\s*[;,\]]", after)
        if is_alone or (spelling.is_postfix(code[1:-1]) and code[1:-1].endswith("]")):
            code = code[1:-1].strip()
    return _spaced(before, code, after)


def _is_in_force(nest: Nest, name: str, span: m.Span) -> bool:
    macro, codelet = nest.macros.defined[name], nest.draft.codelet
    if name in nest.macros.given or macro.is_conditional:
        return False
    if macro.file == span.file:
        return macro.offset < span.start
    return macro.file not in codelet.manifest.sources


def _spaced(before: str, code: str, after: str) -> str:
    """So that `-` and `-1` do not become `--1`."""
    joins_left = code[:1] in SIGNS and before[-1:] in tuple(SIGNS)
    joins_right = code[-1:] in SIGNS and after[:1] in tuple(SIGNS)
    return " " * joins_left + code + " " * joins_right
