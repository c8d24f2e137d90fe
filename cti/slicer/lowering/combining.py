"""Making contended updates safe: with a private part for each thread, or else atomically."""

import dataclasses
import re
from collections.abc import Iterable

import numpy as np

from cti.slicer import kernels
from cti.slicer.checking.updates import Update
from cti.slicer.kernels import Accumulator
from cti.slicer.lowering import simplifying
from cti.slicer.refusal import refusal
from cti.source import build, tree
from cti.source import model as m
from cti.source.classes.records import size_bytes

ATOMIC = {"+": "add", "*": "mul", "&": "and", "|": "or", "^": "xor", "min": "min", "max": "max"}
OPERATORS = {name: operator for operator, name in ATOMIC.items()}


class Combiner:
    """Rewrites the statements of one stage, and of the helpers as that stage calls them."""

    def __init__(self, contended: Iterable[Update], names: build.Names) -> None:
        self._updates = {_key(update.statement): update for update in contended}
        self.accumulators: dict[tuple[m.Expression, str], Accumulator] = {}
        self._names = names

    def __call__(self, code: tree.T) -> tree.T:
        return tree.transform(code, self._rewrite) if self._updates else code

    def _rewrite(self, node: m.Node) -> m.Node:
        if not isinstance(node, m.Assign | m.If) or not (update := self._updates.get(_key(node))):
            return node
        target = update.target
        if any(not name.is_global for name in tree.find(target, m.Name)) or tree.find(
            target, m.Call
        ):
            return _atomic(update)
        if (target, update.operator) not in self.accumulators:
            words = (n.name if isinstance(n, m.Name | m.Field) else "" for n in tree.walk(target))
            label = re.sub(r"__\d+", "", "_".join(filter(None, reversed(list(words)))))
            name = m.Name(self._names.unique(f"{label}_part"), target.type, is_global=True)
            self.accumulators[target, update.operator] = Accumulator(name, update.operator, target)
        return kernels.replaced(node, {target: self.accumulators[target, update.operator].name})


def identity(operator: str, of: m.Type) -> m.Expression:
    assert isinstance(of, m.Number)
    lane = m.Number(of.name)
    if of.is_float:
        low, high = float("-inf"), float("inf")
    else:
        low, high = (0, 1) if of == m.BOOL else (np.iinfo(of.name).min, np.iinfo(of.name).max)
    value = {"*": 1, "min": high, "max": low, "&": -1 if low else high}.get(operator, 0)
    return simplifying.cast(m.Constant(float(value) if of.is_float else value, lane), of)


def folded(target: m.Expression, operator: str, term: m.Expression) -> m.Assign:
    if operator in ("min", "max"):
        return m.Assign(target, m.Builtin(operator, (target, term), target.type), target.type)
    return m.Assign(target, term, target.type, operator)


def has_terms(operator: str, part: m.Expression) -> m.Expression:
    """A part without any is not folded: its target may be behind a null pointer, or not exist."""
    return m.Binary("!=", part, identity(operator, part.type), m.BOOL)


def lanes(value: m.Expression) -> list[m.Expression]:
    of = value.type
    if not isinstance(of, m.Number) or of.lanes == 1:
        return [value]
    return [m.Lanes(value, (lane,), m.Number(of.name)) for lane in range(of.lanes)]


def _key(statement: m.Node) -> object:
    return statement.span, statement


def _atomic(update: Update) -> m.Node:
    statement, target, of = update.statement, update.target, update.target.type
    assert isinstance(of, m.Number)
    if size_bytes(m.Number(of.name)) < 4:
        reason = (
            "several iterations may update this element, and a device cannot do that atomically"
        )
        raise refusal(statement.span, f"{reason} for fewer than 32 bits. Use a wider type")
    if update.operator in ("min", "max") or not isinstance(statement, m.Assign):
        term = update.terms[0]
    elif statement.operator:
        term = simplifying.cast(statement.value, of)
        term = m.Unary("-", term, of) if statement.operator == "-" else term
    else:
        term = kernels.replaced(statement.value, {target: identity(update.operator, of)})
    atomic = m.Atomic(ATOMIC[update.operator], target, (simplifying.cast(term, of),), of)
    return dataclasses.replace(atomic, span=statement.span)
