"""The values that integers usually have at each loop, given the codelet's sizes.

They only choose what to assume in an interior. Whatever is assumed is then tested at run time.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Mapping
from dataclasses import dataclass

from cti.codelet.codelet import Codelet
from cti.source import build, tree
from cti.source import model as m
from cti.source.loops import sizes
from cti.source.program import Program

BORDER_SHARE = 1 / 6
"""At most this much of a range, at either end, counts as its border."""
HAS_BORDER = 8
MAX_CALLS = 200


@dataclass(frozen=True)
class Sample:
    low: int
    high: int
    moves: bool = False
    """Whether it follows a counter."""

    def combined(self, symbol: str, other: Sample) -> Sample:
        pairs = itertools.product((self.low, self.high), (other.low, other.high))
        ends = [sizes.applied(symbol, a, b) for a, b in pairs]
        return Sample(min(ends), max(ends), self.moves or other.moves)


Samples = dict[str, Sample | None]
"""By variable, or by `.field`."""


@dataclass(frozen=True)
class Typical:
    samples: Samples
    """With the loop's own counter, away from its borders."""
    trips: int | None


def at_loops(codelet: Codelet, program: Program) -> dict[m.Span, Typical]:
    entry = program.functions[program.entry or ""]
    values = codelet.named_integers
    if not codelet.manifest.wrapper:
        pairs = zip(entry.parameters, codelet.manifest.arguments, strict=False)
        given = {p.name: a.name for p, a in pairs if a.name in values}
        values = {key: values[own] for name, own in given.items() for key in (name, f".{own}")}
    known: Samples = {name: Sample(value, value) for name, value in values.items()}
    survey = _Survey(program)
    survey.run((*program.globals, *entry.body), known)
    return survey.found


class _Survey:
    def __init__(self, program: Program) -> None:
        self._program, self._calls = program, 0
        self.found: dict[m.Span, Typical] = {}

    def run(self, body: m.Body, known: Samples) -> None:
        for statement in body:
            match statement:
                case m.For():
                    self._loop(statement, known)
                case m.While():
                    self.run(statement.body, dict(known))
                case m.If(_, then, otherwise):
                    self.run(then, dict(known))
                    self.run(otherwise, dict(known))
                case _:
                    self._note(statement, known)

    def _loop(self, loop: m.For, known: Samples) -> None:
        start, stop, counter, trips = _of(loop.start, known), _of(loop.stop, known), None, None
        if start and stop:
            short = 0 if loop.inclusive else 1
            is_down = (build.whole(loop.step) or 1) < 0
            low, high = (
                (stop.low + short, start.high) if is_down else (start.low, stop.high - short)
            )
            trips = abs(stop.low + stop.high - start.low - start.high) // 2 + 1 - short
            border = math.ceil(trips * BORDER_SHARE) if trips >= HAS_BORDER else 0
            counter = Sample(low + border, high - border, moves=True)
        inside = {**known, loop.variable.name: counter}
        earlier = self.found.get(loop.span)
        if earlier is None or (earlier.trips or 0) < (trips or 0):
            self.found[loop.span] = Typical(dict(inside), trips)
        self.run(loop.body, inside)

    def _note(self, statement: m.Statement, known: Samples) -> None:
        for node in reversed(list(tree.walk(statement))):
            match node:
                case m.Declare(m.Variable(name), value) if value:
                    known[name] = _of(value, known)
                case m.Assign(m.Name(name), value, _, symbol):
                    known[name] = None if symbol else _of(value, known)
                case m.Assign(m.Field(_, name), value, _, None):
                    known[f".{name}"] = _of(value, known)
                case m.Aggregate(items, m.Record(_, fields)):
                    pairs = zip(fields, items, strict=False)
                    known.update({f".{name}": _of(item, known) for (name, _), item in pairs})
                case m.Call(name, arguments) if self._calls < MAX_CALLS:
                    callee = self._program.functions[name]
                    if any(isinstance(part, m.For | m.Call) for part in tree.walk(callee)):
                        self._calls += 1
                        given = zip(callee.parameters, arguments, strict=False)
                        self.run(callee.body, known | {p.name: _of(a, known) for p, a in given})


def _of(expression: m.Expression, known: Mapping[str, Sample | None]) -> Sample | None:
    match expression:
        case m.Constant(int(value)):
            return Sample(value, value)
        case m.Name(name):
            return known.get(name)
        case m.Field(_, name):
            return known.get(f".{name}")
        case m.Cast(operand):
            return _of(operand, known)
        case m.Unary("-" | "!" as symbol, operand):
            inner = _of(operand, known)
            return inner and Sample(0, 0).combined("-" if symbol == "-" else "==", inner)
        case m.Binary(symbol, left, right) | m.Builtin(symbol, (left, right)):
            a, b = _of(left, known), _of(right, known)
            return a.combined(symbol, b) if a and b and symbol in sizes.OPERATIONS else None
        case m.Select(condition, then, otherwise):
            test, a, b = (_of(part, known) for part in (condition, then, otherwise))
            if test and test.low == test.high:
                return a if test.low else b
            return Sample(min(a.low, b.low), max(a.high, b.high), True) if a and b else None
    return None
