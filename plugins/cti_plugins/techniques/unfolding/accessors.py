"""Writing out the helpers that give an element's place: `at(m, i, j)`, `*elem(m, i, j)`."""

import dataclasses
import re

from cti.source import build, tree
from cti.source import model as m
from cti.source.loops.scope import written_name
from cti_plugins.techniques.editing import renaming, spelling
from cti_plugins.techniques.unfolding import helpers
from cti_plugins.techniques.unfolding.helpers import Helper
from cti_plugins.techniques.unfolding.nests import Nest

TITLE = "write out accessors"
USE = re.compile(r"(\*\s*)?(?:(\w+)\s*(\.|->)\s*)?(\w+)\s*\(")
BODY = re.compile(r"\{\s*return\b([^;]*);\s*\}")


def rewrite(nest: Nest) -> None:
    done = 0
    for element in sorted(tree.find(nest.loop, m.Element), key=lambda one: one.span.start):
        call, span = element.array, element.span
        if not isinstance(call, m.Call) or [build.whole(i) for i in element.indices] != [0]:
            continue
        if span.start < done or not nest.progress.wants(span) or nest.in_macro(span):
            continue
        if nest.code(element).endswith(";"):
            continue
        start, end = nest.source.bare(span)
        span = dataclasses.replace(span, start=start, end=end)
        if (helper := helpers.of(nest, call)) and (code := _written_out(nest, helper, call, span)):
            nest.replace(span, code)
            done = end
            nest.progress.spare_helpers.add((helper.source.file, helper.name))
            reason = "An element that a function returns cannot be followed through the loops."
            nest.note(span, TITLE, reason)


def _written_out(nest: Nest, helper: Helper, call: m.Call, span: m.Span) -> str | None:
    source, function = nest.source, helper.function
    use, body = USE.match(source.code, span.start), BODY.fullmatch(helper.code)
    if not use or not body or source.closing(use.end() - 1) != span.end - 1:
        return None
    if nest.effects.are_in((*call.arguments, *function.body)):
        return None
    typed = spelling.arguments(source, use.end() - 1)
    is_method = len(function.parameters) == len(typed) + 1
    if source.has_comments(span.start, span.end) or len(typed) != len(helper.parameters):
        return None
    names: dict[str, str] = {}
    if is_method:
        owner = f"{use[2]}{use[3]}" if use[2] else f"{use[4]}." * (helper.name == "operator")
        own = (f for f in tree.find(function, m.Field) if f.record == _name(function.parameters[0]))
        names = {field.name: owner + field.name for field in own}
        if not owner or "this" in body[1] or helper.own_names & set(names):
            return None
    given = {p.name: one for p, one in zip(function.parameters, call.arguments, strict=True)}
    listed = zip(function.parameters[is_method:], helper.parameters, typed, strict=True)
    for parameter, declaration, code in listed:
        name, argument = written_name(parameter.name), given[parameter.name]
        code = nest.macros.enclosed(code)
        is_literal = isinstance(argument, m.Constant) and argument.type != m.INT32
        if helpers.fits(parameter, argument, given) and not is_literal:
            names[name] = code if re.fullmatch(r"&\w+", code) else spelling.operand(code)
        elif build.is_integer(parameter.type) and not parameter.by_reference:
            of = declaration.removesuffix(name).removeprefix("const ").strip()
            names[name] = f"({of}){spelling.operand(code)}"
        else:
            return None
    returned = function.body[0].value if isinstance(function.body[0], m.Return) else None
    if not helpers.can_rename(nest, helper, names) or isinstance(returned, m.Cast):
        return None
    code = spelling.one_line(renaming.renamed(body[1], names))
    if not use[1]:
        return spelling.operand(code)
    if code.startswith("&") and spelling.is_postfix(code[1:]):
        return code[1:]
    base, plus, index = code.partition(" + ")
    is_sum = plus and spelling.is_postfix(base) and spelling.term(index) == index
    is_sum = is_sum and all(
        getattr(n, "type", None) != m.Number("uint32") for n in tree.walk(function)
    )
    return f"{base}[{index}]" if is_sum else f"(*{spelling.operand(code)})"


def _name(variable: m.Variable) -> m.Name:
    return m.Name(variable.name, variable.type)
