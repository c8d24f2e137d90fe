"""What a call passes in place of its pointers and references, and how the callee then sees them."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator
from typing import TYPE_CHECKING

from cti.slicer import kernels
from cti.slicer.lowering import addresses, sharing, subset
from cti.slicer.lowering.addresses import Local
from cti.slicer.refusal import refusal
from cti.source import build
from cti.source import model as m
from cti.source.loops.scope import written_name

if TYPE_CHECKING:
    from cti.slicer.lowering.specializing import Scope

Passed = tuple[m.Variable, m.Expression]
"""A parameter and its argument."""


def arguments(call: m.Call, callee: m.Function, outer: Scope, inner: Scope) -> list[Passed]:
    """`inner` is the callee's, and is told what each of the written parameters stands for."""
    if len(call.arguments) > len(callee.parameters):
        reason = f"{written_name(callee.name)} takes any number of arguments, as no device can"
        raise refusal(call.span, f"{reason}. Give it a parameter for each")
    pairs = list(zip(callee.parameters, call.arguments, strict=True))
    for parameter, given in pairs:
        subset.check(given)
        subset.check_type(parameter.type, parameter.span or call.span)
    indirect = [(p, a) for p, a in pairs if p.by_reference or isinstance(p.type, m.Pointer)]
    written = [given for parameter, given in indirect if not parameter.is_const]
    bundle = sharing.Bundle(list(_targets(indirect, outer)) if written and indirect[1:] else [])
    passed, changed = bundle.passed, outer.known.changed(call)
    for parameter, given in pairs:
        if target := bundle.targets.get(parameter.name):
            _bind(parameter, target, inner)
            continue
        is_live = parameter.by_reference and sharing.may_change(given, changed, written)
        passed += _passed(parameter, given, outer, inner, is_live)
    inner.changed |= set(bundle.wholes.values())
    return passed


def _targets(pairs: list[Passed], outer: Scope) -> Iterator[tuple[m.Variable, Local]]:
    for parameter, given in pairs:
        if not isinstance(parameter.type, m.Pointer):
            yield parameter, Local(outer.value(given))
        elif isinstance(target := outer.pointer(given), Local):
            yield parameter, target


def _bind(parameter: m.Variable, target: Local, inner: Scope) -> None:
    if not isinstance(parameter.type, m.Pointer):
        inner.places[parameter.name] = target.base
    elif kernels.name_of(parameter) in inner.changed:
        raise addresses.stray(parameter.span)
    else:
        inner.pointers[parameter.name] = target


def _passed(
    parameter: m.Variable, given: m.Expression, outer: Scope, inner: Scope, is_live: bool
) -> list[Passed]:
    """`is_live` says that the call may change what it refers to, so that no copy will do."""
    name, plain = parameter.name, dataclasses.replace(parameter, by_reference=False)
    is_pointer, is_array = (isinstance(parameter.type, kind) for kind in (m.Pointer, m.Array))
    is_changed = kernels.name_of(parameter) in inner.changed
    if kernels.is_vector(parameter.type) and (parameter.by_reference or not is_changed):
        inner.places[name] = outer.value(given)
        return []
    if is_changed and (is_pointer if parameter.by_reference else is_array):
        fix = "Pass an index by reference, or the array by reference"
        raise refusal(parameter.span, f"{written_name(name)} cannot be changed here. {fix}")
    if not (is_pointer or is_array or parameter.is_writable_reference or is_live):
        return [(plain, outer.value(given))]
    target = outer.pointer(given) if is_pointer else outer.address(outer.value(given))
    if isinstance(target, Local):
        return _local(plain, target if is_pointer else Local(outer.value(given)), inner)
    if not is_pointer:
        inner.places[name] = build.dereference(m.Name(name, target.type))
    return [(dataclasses.replace(plain, type=target.type), target)]


def _local(parameter: m.Variable, target: Local, inner: Scope) -> list[Passed]:
    """A thread's own variable goes whole, with an offset into it. A constant need not go."""
    name, base, index = parameter.name, target.base, target.index
    is_pointer, is_changed = (
        isinstance(parameter.type, m.Pointer),
        kernels.name_of(parameter) in inner.changed,
    )
    if is_pointer and is_changed:
        raise addresses.stray(parameter.span)
    passed: list[Passed] = []
    stand_in = base
    if not (isinstance(base, m.Name) and base.is_global):
        stand_in = m.Name(name, base.type)
        writes = (is_pointer or is_changed) and not parameter.is_const and bool(kernels.owner(base))
        passed.append((dataclasses.replace(parameter, type=base.type, by_reference=writes), base))
    if index is not None and build.whole(index) != 0:
        offset = m.Variable(f"{name}_offset__1", m.INT32)
        passed.append((offset, build.cast(index, m.INT32)))
        index = kernels.name_of(offset)
    if is_pointer:
        inner.pointers[name] = Local(stand_in, index)
    elif stand_in is base:
        inner.places[name] = base
    return passed
