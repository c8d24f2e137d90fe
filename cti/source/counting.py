"""The parts of a counted loop's header, as C has them."""

from cti.source import build
from cti.source import model as m


def is_down(loop: m.For) -> bool:
    amount = build.whole(loop.step)
    return isinstance(loop.step, m.Unary) if amount is None else amount < 0


def comparison(loop: m.For) -> str:
    """Of its counter with its limit."""
    return (">" if is_down(loop) else "<") + ("=" if loop.inclusive else "")


def first(loop: m.For) -> m.Assign:
    return m.Assign(loop.variable, loop.start, loop.variable.type, span=loop.span)


def test(loop: m.For) -> m.Binary:
    return m.Binary(comparison(loop), loop.variable, loop.stop, m.BOOL, span=loop.span)


def advance(loop: m.For) -> m.Assign:
    counter, amount = loop.variable, build.whole(loop.step) or 0
    if amount < 0:
        return m.Assign(counter, m.Constant(-amount, m.INT32), counter.type, "-", span=loop.span)
    return m.Assign(counter, loop.step, counter.type, "+", span=loop.span)
