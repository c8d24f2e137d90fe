"""Telling a port how long the arrays are that it must copy. C's pointers do not say."""

import ast
import re
from collections.abc import Iterator, Mapping

from cti.codelet import expressions
from cti.codelet.argument import Argument
from cti.plugin.api import Codelet
from cti.source import model as m
from cti.source import tree
from cti.source.analysis import layout
from cti.source.edits import Edit
from cti.source.loops.scope import written_name
from cti.source.loops.written import Text
from cti_plugins.techniques.port import spelling
from cti_plugins.techniques.port.regions import Selection, kernels_of
from cti_plugins.techniques.port.selection import typed

ARITHMETIC = (ast.BinOp, ast.Name, ast.Load, ast.Constant, ast.Add, ast.Sub, ast.Mult, ast.FloorDiv)
PLAIN = (m.Name, m.Constant, m.Binary, m.Cast, m.Field, m.Element)


def edits(codelet: Codelet, chosen: Selection) -> Iterator[Edit]:
    """For the entry's arguments, and for the arrays that functions start by making."""
    program = next(iter(chosen.scopes.values())).program
    for name in chosen.scopes:
        function = program.functions[name]
        if (text := chosen.texts.get(function.span.file)) is None or not function.body:
            continue
        known = _of_arguments(codelet, function) if name == program.entry else {}
        regions = (region for region in chosen.regions if region.function is function)
        hosts = (a.host for r in regions for k in kernels_of(r.body) for a in k.closure.arrays)
        lasting = (h.name for h in hosts if isinstance(h, m.Name) and h.is_global and _is_whole(h))
        known |= {one: f"sizeof {one}" for one in lasting}
        opening = text.code.index("{", function.span.start) + 1
        yield from _told(text, opening, function.body[-1].span, known)
        for span, parts in typed(function.body):
            if not isinstance(parts[-1], m.For | m.While) and (made := dict(_made(parts))):
                yield from _told(text, text.code.index(";", span.end - 1) + 1, span, made)


def unknown(codelet: Codelet, chosen: Selection) -> list[str]:
    """The arguments whose lengths only CTI's harness knows."""
    program = next(iter(chosen.scopes.values())).program
    if codelet.manifest.wrapper:
        return [array.name for array in codelet.arrays]
    entry = program.functions[str(program.entry)]
    known = _of_arguments(codelet, entry)
    pairs = zip(entry.parameters, codelet.manifest.arguments, strict=False)
    return [p.name for p, argument in pairs if argument.is_array and p.name not in known]


def _told(text: Text, at: int, like: m.Span, lengths: Mapping[str, str]) -> Iterator[Edit]:
    start = text.newline + " " * (text.column(like.start) or 4)
    if lengths:
        calls = (f"{start}port_array({name}, {size});" for name, size in lengths.items())
        yield Edit(text.file, at, at, "".join(calls))


def _is_whole(array: m.Name | m.Variable) -> bool:
    return isinstance(array.type, m.Array) and isinstance(tree.element_type(array.type), m.Number)


def _made(parts: m.Body) -> Iterator[tuple[str, str]]:
    for part in parts:
        match part:
            case m.Declare(variable) if _is_whole(variable):
                yield written_name(variable.name), f"sizeof {written_name(variable.name)}"
            case m.Declare(m.Variable(name), value) | m.Assign(m.Name(name), value) if value:
                call = tree.uncast(value)
                if isinstance(call, m.Builtin) and call.name in ("malloc", "calloc"):
                    factors = (spelling.on_the_host(one) for one in call.arguments)
                    if all(isinstance(node, PLAIN) for node in tree.walk(call.arguments)):
                        yield written_name(name), " * ".join(f"({one})" for one in factors)


def _of_arguments(codelet: Codelet, entry: m.Function) -> dict[str, str]:
    """Where the manifest's shapes can be written with the entry's own parameters."""
    if codelet.manifest.wrapper:
        return {}
    pairs = list(zip(entry.parameters, codelet.manifest.arguments, strict=False))
    passed = {
        str(argument.value).replace(" ", ""): parameter.name
        for parameter, argument in pairs
        if isinstance(argument.value, str) and argument.dtype.kind in "iu"
    }
    flat = ((p, a) for p, a in pairs if a.is_array and not layout.row_levels(p.type))
    return {p.name: size for p, argument in flat if (size := _bytes(argument, passed))}


def _bytes(array: Argument, passed: Mapping[str, str]) -> str | None:
    factors = [f"{array.dtype.itemsize}L"]
    for extent in map(str, array.shape or ()):
        parsed = expressions.parse(extent)
        if (whole := passed.get(extent.replace(" ", ""))) or extent.isdecimal():
            factors.append(whole or extent)
        elif (
            parsed.tree
            and parsed.names <= passed.keys()
            and all(isinstance(node, ARITHMETIC) for node in ast.walk(parsed.tree))
        ):
            spelled = re.sub(r"\b[A-Za-z_]\w*", lambda w: passed[w[0]], ast.unparse(parsed.tree))
            factors.append(f"({spelled.replace('//', '/')})")
        else:
            return None
    return " * ".join(factors)
