"""Calls of procedures, with their arguments as C would pass them."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from cti.source import build, tree
from cti.source import model as m
from cti.source.fortran import intrinsics
from cti.source.fortran.arrays import Section, Value, sample
from cti.source.fortran.scopes import Entity, Scope
from cti.source.fortran.syntax import Syntax

if TYPE_CHECKING:
    from cti.source.fortran.expressions import Expressions

KEYWORDED = ("Actual_Arg_Spec", "Component_Spec")


def translate(read: Expressions, name: str, written: list[Any]) -> Value:
    keywords = [w.parts for w in written if isinstance(w, Syntax) and w.kind in KEYWORDED]
    given = [read(argument) for argument in written[: len(written) - len(keywords)]]
    named = {keyword: read(argument) for keyword, argument in keywords}
    found = read.scope.find(name)
    if isinstance(found, Syntax) and not named and not any(isinstance(v, Section) for v in given):
        return m.Aggregate(tuple(map(sample, given)), read.symbols.record(name))
    is_external = isinstance(found, Entity) and "external" in found.attributes
    is_own = is_external or isinstance(found, Scope | list)
    if not is_own and (known := intrinsics.translate(read, name, given, named)):
        return known
    for specific in found if isinstance(found, list) else [name]:
        procedure = read.scope.find(specific)
        if not isinstance(procedure, Scope):
            procedure = read.linker.externals.get(specific)
        if procedure is None:
            continue
        actual = dict(zip(procedure.dummies, given, strict=False)) | named
        function = read.linker.function(procedure)
        if actual.keys() != set(procedure.dummies) or isinstance(function.returns, m.Array):
            continue
        ordered = [actual[dummy] for dummy in procedure.dummies]
        if not isinstance(found, list) or all(map(_suits, function.parameters, ordered)):
            return _invoke(read, function, ordered, procedure.is_elemental)
    parts = ((v.start or sample(v)) if isinstance(v, Section) else v for v in given)
    return m.Unknown(f"a call of {name}", m.Opaque("unknown"), tuple(parts))


def _invoke(
    read: Expressions, function: m.Function, given: list[Value], is_elemental: bool
) -> Value:
    def call(*arguments: m.Expression) -> m.Expression:
        return m.Call(function.name, arguments, function.returns)

    if is_elemental:
        return read.elementwise(call, *given)
    arguments: list[m.Expression] = []
    extents: dict[tuple[str, int], m.Expression] = {}
    copies: list[tuple[Section, Section]] = []
    for parameter, value in zip(function.parameters, given, strict=False):
        if isinstance(value, Section):
            held = value if value.start else read.copied(value)
            is_place = isinstance(sample(value), m.Element)
            if held is not value and is_place and not parameter.is_const:
                copies.append((value, held))
            arguments.append(held.start or sample(held))
            extents |= {(parameter.name, place): e for place, e in enumerate(value.extents)}
        elif isinstance(parameter.type, m.Array):
            arguments.append(m.Address(value, m.Pointer(value.type)))
        else:
            arguments.append(value)
    hidden = filter(None, (parameter.extent_of for parameter in function.parameters))
    result = call(*arguments, *(extents.get(key, m.Unknown("a missing extent")) for key in hidden))
    if copies and function.returns == m.VOID:
        read.pending.append(result)
        result = build.ZERO
    elif copies:
        result = read.temporary(result.type, result)
    for original, copy in copies:
        read.assign(original, copy)
    return result


def _suits(parameter: m.Variable, value: Value) -> bool:
    rank = len(parameter.type.dimensions) if isinstance(parameter.type, m.Array) else 0
    given = len(value.extents) if isinstance(value, Section) else 0
    return tree.element_type(parameter.type) == value.type and rank == given
