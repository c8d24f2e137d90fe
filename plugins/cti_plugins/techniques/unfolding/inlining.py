"""Putting a helper's statements where it is called, so that its loops join the caller's."""

import dataclasses
import re
import textwrap
from collections.abc import Iterator

from cti.source import brackets, tree
from cti.source import model as m
from cti.source.loops import effects
from cti.source.loops.scope import written_name
from cti_plugins.techniques.editing import layout, renaming, spelling
from cti_plugins.techniques.statements.hot import Loop
from cti_plugins.techniques.unfolding import helpers, placing
from cti_plugins.techniques.unfolding.helpers import Helper
from cti_plugins.techniques.unfolding.nests import Nest

LITERALS = {"int32": r"\d{1,9}", "float64": r"\d*\.\d*(e-?\d+)?", "float32": r"\d*\.\d*(e-?\d+)?f"}


def rewrite(nest: Nest) -> None:
    edited_until: list[m.Span] = []
    for span, parts in nest.statements():
        is_inside = any(done.start <= span.start < done.end for done in edited_until)
        if not is_inside and _inline_calls(nest, span, parts):
            edited_until.append(span)


def _inline_calls(nest: Nest, span: m.Span, parts: m.Body) -> bool:
    values = tuple(part.condition if isinstance(part, m.If) else part for part in parts)
    calls = [call for value in values for call in _always_made(value) if _is_wanted(nest, call)]
    if not calls or not placing.can_grow(nest, span):
        return False
    lines: list[str] = []
    done = False
    for call in calls:
        helper = helpers.of(nest, call) if _can_go_first(nest, call, values) else None
        is_statement = parts[0] is call
        if is_statement:  # Its span has the semicolon.
            end = nest.source.code.rindex(")", 0, span.end) + 1
            call = tree.at(call, dataclasses.replace(span, end=end))
        if not helper or not (made := _statements(nest, helper, call, _is_whole(call, values))):
            continue
        own, result = made
        if is_statement:
            if not own or helper.function.returns != m.VOID:
                continue
            indent = placing.indentation(nest, span)
            nest.replace(span, placing.block(own, indent).replace("\n", nest.source.newline))
        else:
            lines += own
            nest.draft.replace(nest.source, *nest.source.bare(call.span), result)
        done, progress = True, nest.progress
        progress.inlined.append((progress.origin(span), progress.origin(helper.function.span)))
        progress.spare_helpers.add((helper.source.file, helper.name))
        reason = f"With {helper.name} written out, its work and its caller's loops are one nest."
        nest.note(span, f"inline {helper.name}", reason)
    if done:
        placing.surround(nest, span, lines)
    return done


def _always_made(node: m.Node) -> Iterator[m.Call]:
    """The calls that are made whenever the node is worked out."""
    inside = list(tree.children(node))
    if isinstance(node, m.Select) or getattr(node, "operator", "") in ("&&", "||", ","):
        inside = inside[:1]
    for child in () if isinstance(node, m.Unknown) else inside:
        yield from _always_made(child)
    if isinstance(node, m.Call):
        yield node


def _is_wanted(nest: Nest, call: m.Call) -> bool:
    """A call in its arguments goes first."""
    if any(_is_wanted(nest, inner) for inner in tree.find(call.arguments, m.Call)):
        return False
    reached = (call.function, *nest.effects.reached(call.function))
    nodes = tree.walk(tuple(nest.program.functions[name] for name in reached))
    return nest.effects.stores(call.function) or any(isinstance(node, Loop) for node in nodes)


def _is_whole(call: m.Call, values: tuple[m.Node, ...]) -> bool:
    match values:
        case (m.Declare(_, value),) | (m.Assign(_, value, _, None),):
            return value is call
    return False


def _can_go_first(nest: Nest, call: m.Call, values: tuple[m.Node, ...]) -> bool:
    """Whether nothing else in the statement can tell that the call was made before it."""
    declared = {variable.name for variable in tree.find(values, m.Variable)}
    is_static = any(variable.storage != "private" for variable in tree.find(values, m.Variable))
    if nest.effects.are_in(call.arguments) or declared & effects.names(call) or is_static:
        return False
    if not nest.effects.stores(call.function):
        top = values[0]
        rest = (top.target, top.value, *values[1:]) if isinstance(top, m.Assign) else values
        return (len(values) == 1 or bool(declared)) and not nest.effects.are_in(rest)
    match values:
        case (only,) | (m.Declare(_, only),) if only is call:
            return True
        case (m.Assign(m.Name() as target, value),) if value is call:
            return nest.is_local(target)
        case (m.Assign(m.Element(array, indices), value, _, None),) if value is call:
            return all(nest.is_steady(part, ()) for part in (array, *indices))
    return False


def _statements(
    nest: Nest, helper: Helper, call: m.Call, is_whole: bool
) -> tuple[list[str], str] | None:
    """The lines that do the call's work, and what then stands for its value."""
    function, found = helper.function, nest.source.call(call)
    returns = tree.find(function, m.Return)
    if not found or found[2] != helper.name or nest.in_macro(call.span):
        return None
    if returns and (len(returns) > 1 or returns[0] is not function.body[-1]):
        return None
    locals_ = tree.find(function.body, m.Variable)
    own = list(dict.fromkeys(written_name(variable.name) for variable in locals_))
    typed = spelling.arguments(nest.source, found.end() - 1)
    if (
        nest.source.has_comments(call.span.start, call.span.end)
        or not len(typed) == len(helper.parameters) == len(call.arguments)
        or any(isinstance(v.type, m.Record | m.Opaque) for v in locals_)
        or {written_name(parameter.name) for parameter in function.parameters} & set(own)
    ):
        return None
    nest.taken.update(helper.free_words, nest.macros.reached(helper.free_words) - helper.own_names)
    if (bound := _bind(nest, helper, call, typed)) is None:
        return None
    lines, names = bound
    start = function.span.start
    if (comment := layout.comment_above(helper.source, start)) is not None:
        lines = [*_lines(helper.source.text[comment:start]), *lines]
    headers = [(loop.span.start, loop.variable.name) for loop in tree.find(function, m.For)]
    not_counters = {
        written_name(variable.name)
        for variable in locals_
        if not any(at < variable.span.start and name == variable.name for at, name in headers)
    }
    for name in own:
        is_counter = name not in not_counters and name not in names.values()
        names[name] = nest.new_counter(name, call.span) if is_counter else nest.new_name(name)
    if len({names[name] for name in own}) < len(own):
        return None
    end = returns[0].span.start if returns else function.span.end - 1
    if not helpers.can_rename(nest, helper, names) or (
        returns and not helper.source.code.startswith("return", end)
    ):
        return None
    lines += _lines(renaming.renamed(helper.source.text[helper.brace + 1 : end], names))
    if not returns or (value := returns[0].value) is None:
        return (lines, "") if function.returns == m.VOID else None
    if "&" in helper.returns or not isinstance(function.returns, m.Number):
        return None
    result = helper.source.text[end + len("return") : returns[0].span.end - 1]
    if "//" in result:
        return None
    result = spelling.one_line(renaming.renamed(result, names))
    lines += _lines(helper.source.text[returns[0].span.end : function.span.end - 1])
    is_local = isinstance(value, m.Name) and written_name(value.name) in own
    is_listed = len(brackets.split(result)) > 1
    is_plain = is_whole and not is_listed and not isinstance(value, m.Cast | m.Constant)
    if is_local or (is_plain and not nest.effects.are_in(value)):
        return lines, result
    # A variable keeps the conversion, and keeps a product from fusing with the caller's sum.
    name, of = nest.new_name(f"{helper.name}_value"), helper.returns.removeprefix("const ")
    return [*lines, f"const {of} {name} = {f'({result})' if is_listed else result};"], name


def _bind(
    nest: Nest, helper: Helper, call: m.Call, typed: list[str]
) -> tuple[list[str], dict[str, str]] | None:
    """The declarations that parameters need, and what each parameter is called from now on."""
    parameters = helper.function.parameters
    changed = nest.effects.changed(helper.function.body)
    given = {p.name: argument for p, argument in zip(parameters, call.arguments, strict=True)}
    lines: list[str] = []
    names: dict[str, str] = {}
    for parameter, declaration, code in zip(parameters, helper.parameters, typed, strict=True):
        name, argument = written_name(parameter.name), given[parameter.name]
        is_fixed = parameter.by_reference or parameter.name not in changed
        fits = is_fixed and helpers.fits(parameter, argument, given)
        if fits and _can_stand_in(nest, parameter, argument, code):
            names[name] = code
            continue
        if isinstance(parameter.type, m.Record | m.Opaque) or "(" in declaration:
            return None
        if found := re.fullmatch(rf"(.*?)\b{name}\s*\[[^\[\]]*\]", declaration):
            declaration = f"{found[1]}*{name}"
        if not re.search(rf"\b{name}$", declaration):
            return None
        is_number = isinstance(parameter.type, m.Number) and not parameter.by_reference
        needs_const = is_fixed and is_number and not re.search(r"\bconst\b", declaration)
        if not is_number and not parameter.by_reference and not re.search(r"[*]", declaration):
            return None  # A typedef may hide an array.
        names[name] = nest.new_name(name)
        lines.append(f"{'const ' * needs_const}{declaration[: -len(name)]}{names[name]} = {code};")
    return lines, names


def _can_stand_in(nest: Nest, parameter: m.Variable, argument: m.Expression, code: str) -> bool:
    match argument:
        case m.Name(name, of) if code == written_name(name):
            is_own_array = isinstance(of, m.Array) and (
                argument.is_global or nest.variables[name] not in nest.function.parameters
            )
            is_copied = isinstance(of, m.Record)
            return (
                parameter.by_reference
                or is_own_array
                or (nest.is_local(argument) and not is_copied)
            )
        case m.Address(m.Name(name, m.Record() | m.Number())):
            return code == f"&{written_name(name)}" and not parameter.by_reference
        case m.Constant(_, m.Number(of)) if of in LITERALS and not parameter.by_reference:
            macro = (
                None
                if code in nest.macros.unsure | nest.macros.given
                else nest.macros.defined.get(code)
            )
            return bool(re.fullmatch(LITERALS[of], macro.body if macro else code))
    return False


def _lines(body: str) -> list[str]:
    first, _, rest = body.replace("\r\n", "\n").partition("\n")
    lines = [first.strip(" \t"), *textwrap.dedent(rest).split("\n")]
    whole = "\n".join(line.rstrip(" \t") for line in lines).strip("\n")
    return whole.split("\n") if whole else []
