"""What a branch or a loop learns from its test."""

from __future__ import annotations

from typing import TYPE_CHECKING

from cti.patching.guards import arithmetic
from cti.patching.guards.places import Place
from cti.patching.guards.state import Value
from cti.patching.guards.symbols import Atom
from cti.source import build
from cti.source import model as m
from cti.source.polynomial import Polynomial

if TYPE_CHECKING:
    from cti.patching.guards.values import Values

OPPOSITES = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "==": "!=", "!=": "=="}


def assume(values: Values, test: m.Expression, *, holds: bool) -> None:
    match test:
        case m.Unary("!", inner):
            assume(values, inner, holds=not holds)
        case m.Cast(inner, to) if to == m.BOOL or inner.type == m.BOOL:
            assume(values, inner, holds=holds)
        case m.Binary("&&" | "||" as sign, left, right) if (sign == "&&") == holds:
            assume(values, left, holds=holds)
            assume(values, right, holds=holds)
        case m.Binary("&&" | "||", left, right):
            arms = (lambda: None, lambda: assume(values, right, holds=holds))
            values.branch(left, *(arms if holds else arms[::-1]))
            values.state.learn((), is_exact=False)
        case _:
            relation, a, b, of = comparison(values, test)
            compare(values, relation if holds else OPPOSITES[relation], a, b, of)


def comparison(values: Values, test: m.Expression) -> tuple[str, Value, Value, m.Type]:
    if isinstance(test, m.Binary) and test.operator in build.COMPARISONS:
        return test.operator, values(test.left), values(test.right), test.left.type
    bare = test.operand if isinstance(test, m.Cast) and test.type == m.BOOL else test
    return "!=", values(bare), Polynomial(), bare.type


def difference(values: Values, a: Value, b: Value) -> Polynomial | None:
    if isinstance(a, Polynomial) and isinstance(b, Polynomial):
        return a - b
    if not (isinstance(a, Place) and isinstance(b, Place)):
        return None
    if (found := a.distance(b)) is not None:
        return found
    ends = [p for p in (a.pointer, b.pointer) if p and p.root and not (p.steps or p.root.is_inner)]
    if len(ends) < 2 or len(a.steps) != 1 or len(b.steps) != 1:
        return None
    first, second = (values.symbols.new(Atom("{place}", place=end)) for end in ends)
    between = values.symbols.new(Atom("({} - {})", (first, second), type=m.INT64))
    return between + a.indices[0] - b.indices[0]


def compare(values: Values, sign: str, a: Value, b: Value, of: m.Type) -> None:
    state, symbols = values.state, values.symbols
    if ">" in sign:
        sign, a, b = sign.replace(">", "<"), b, a
    gap = difference(values, b, a)
    if gap is not None and arithmetic.is_unsigned(of):
        # A side that has wrapped around is greater than its polynomial.
        sides = [side for side in (b, a)[: 1 if "<" in sign else 2] if isinstance(side, Polynomial)]
        is_plain = (all(k > 0 for _, k in side.terms) for side in sides)
        if not (all(is_plain) or all(symbols.proves(side, state.facts) for side in sides)):
            gap = None
        elif isinstance(a, Polynomial) and "<" in sign:
            state.learn((a,))
    if gap is None:
        state.learn((), is_exact=False)
        return
    if sign == "!=":
        facts = tuple(side - 1 for side in (gap, -gap) if symbols.proves(side, state.facts))[:1]
    else:
        facts = (gap, -gap) if sign == "==" else (gap - (sign == "<"),)
    state.learn(facts, is_exact=bool(facts) and all(map(values.is_regular, gap.atoms)))
