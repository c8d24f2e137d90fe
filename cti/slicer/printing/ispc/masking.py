"""ISPC whose lanes do nothing while they are switched off, and take turns where they collide."""

import dataclasses

from cti.slicer import kernels
from cti.slicer.lowering import combining, simplifying
from cti.slicer.printing import types
from cti.slicer.printing.code import Lines, indented
from cti.slicer.printing.expressions import Text
from cti.slicer.printing.ispc.dialect import Ispc, is_vector
from cti.slicer.text import Texts
from cti.source import build, tree
from cti.source import model as m

LANE = m.Name("lane", m.INT32)


class Masked(Ispc):
    def __init__(self, code: tuple[m.Node, ...], layouts: types.Layouts, texts: Texts) -> None:
        super().__init__(code, layouts, texts)
        self.is_alone = False
        """Whether the statement in hand surely runs, and for one lane."""
        self._masked: set[m.Expression] = set()

    def text(self, node: m.Expression) -> Text:
        match node:
            case m.Binary("&&" | "||", _, right):
                return self._choice(node, (right,))
            case m.Select(_, then, otherwise):
                return self._choice(node, (then, otherwise))
        return super().text(node)

    def _choice(self, node: m.Expression, optional: tuple[m.Expression, ...]) -> Text:
        """`optional` are the operands that only some lanes evaluate."""
        outer = self._masked
        targets = (one.target for one in tree.find(optional, m.Assign))
        self._masked = outer | {target for target in targets if kernels.owner(target)}
        made = super().text(node)
        self._masked = outer
        return made

    def place(self, place: m.Expression) -> Text:
        plain = super().place(place)
        return Text(f"CTI_MASKED({plain.text})") if place in self._masked else plain

    def binary(self, node: m.Binary) -> Text:
        if self._may_trap(node.operator, node.right):
            node = dataclasses.replace(
                node, right=m.Builtin("divisor", (node.right,), node.right.type)
            )
        return super().binary(node)

    def _may_trap(self, symbol: str, divisor: m.Expression) -> bool:
        """A lane that is switched off divides all the same."""
        return (
            symbol in ("/", "%") and build.is_integer(divisor.type) and not self.is_uniform(divisor)
        )

    def can_update(self, target: m.Expression, symbol: str, value: m.Expression) -> bool:
        is_direct = not self._may_trap(symbol, value) and not self._needs_lanes(target, value)
        is_pointer = isinstance(target.type, m.Pointer)
        return (is_direct or is_pointer) and super().can_update(target, symbol, value)

    def _needs_lanes(self, target: m.Expression, value: m.Expression) -> bool:
        """A store to a uniform place would ignore the mask."""
        return (
            self.is_uniform(target)
            and not kernels.owner(target)
            and not (self.is_alone and self.is_uniform(value))
        )

    def store(self, target: m.Expression, symbol: str, value: m.Expression) -> Text:
        place = _for_lanes(target) if self._needs_lanes(target, value) else target
        return super().store(place, symbol, value)

    def statement(self, statement: m.Statement) -> Lines:
        match statement:
            case m.Assign(_, m.Atomic() | m.Assign()):
                yield from super().statement(statement)
            case m.Assign(target, value) if self._needs_lanes(target, value):
                yield from self._in_turn(statement)
            case _:
                yield from super().statement(statement)

    def _in_turn(self, store: m.Assign) -> Lines:
        """Each active lane stores uniform values, which is all that a uniform place takes."""
        value, steps = store.value, []
        if len(places := types.scalars(store.target)) > 1 or places[0] != store.target:
            held = m.Variable(f"stored__{store.span.start}", store.type)
            if store.operator:
                value = m.Binary(store.operator, store.target, value, store.type)
            yield from self.statement(m.Declare(held, value))
            value, store = kernels.name_of(held), dataclasses.replace(store, operator=None)
        with self.scopes.inner():
            lane = self.declare(LANE.name)
            is_alone, self.is_alone = self.is_alone, True
            for place, part in zip(places, types.scalars(value), strict=True):
                own = (
                    part if self.is_uniform(part) else m.Builtin("extract", (part, LANE), part.type)
                )
                steps.append(f"{self(m.Assign(place, own, place.type, store.operator))};")
            self.is_alone = is_alone
        head = f"foreach_active ({lane}) {{"
        yield from (head, *indented(steps), "}") if steps[1:] else [f"{head} {steps[0]} }}"]

    def block(self, body: m.Body) -> Lines:
        is_alone, self.is_alone = self.is_alone, False
        yield from super().block(body)
        self.is_alone = is_alone

    def atomic(self, atomic: m.Atomic, earlier: m.Expression | None) -> Lines:
        """The lanes take turns. The term is worked out for all of them first."""
        target, (term,) = atomic.target, atomic.operands
        operator = combining.OPERATORS[atomic.operation]
        if self.is_uniform(target) and not earlier and not is_vector(target.type):
            yield from self._in_turn(combining.folded(target, operator, term))
            return
        if not isinstance(term, m.Constant | m.Name):
            held = m.Variable(f"term__{atomic.span.start}", term.type)
            yield from self.statement(m.Declare(held, term))
            term = kernels.name_of(held)
        steps = [m.Assign(earlier, target, target.type)] if earlier else []
        steps.append(combining.folded(target, operator, term))
        yield from (
            "foreach_active (cti_turn) {",
            *indented(f"{self(step)};" for step in steps),
            "}",
        )


def _for_lanes(place: m.Expression) -> m.Expression:
    match place:
        case m.Element(pointer, (first, *rest)) if isinstance(pointer.type, m.Pointer):
            spread = m.Builtin("varying", (simplifying.index(first),), m.INT32)
            return dataclasses.replace(place, indices=(spread, *rest))
        case m.Element(inner):
            return dataclasses.replace(place, array=_for_lanes(inner))
        case m.Field(inner):
            return dataclasses.replace(place, record=_for_lanes(inner))
    assert isinstance(place, m.Lanes)
    return dataclasses.replace(place, vector=_for_lanes(place.vector))
