"""Parallel loops in the one form that targets print: upward by one, to a limit that is left out."""

import dataclasses

from cti.slicer.lowering import effects, simplifying
from cti.slicer.lowering.effects import Effects
from cti.slicer.refusal import refusal
from cti.source import build, counting, tree
from cti.source import model as m
from cti.source.classes.records import size_bytes
from cti.source.loops.scope import written_name


def normalized(body: m.Body, depth: int) -> m.Body:
    if not depth:
        return body
    *before, loop = body
    assert isinstance(loop, m.For)
    counter, inner = loop.variable, normalized(loop.body, depth - 1)
    before = [
        s for s in before if not (isinstance(s, m.Declare) and s.variable.name == counter.name)
    ]
    of = counter.type
    assert isinstance(of, m.Number)
    _check_counter(loop)
    start = build.whole(loop.start)
    fits_an_int = of == m.INT32 or (start is not None and abs(start) < 1 << 30)
    if build.whole(loop.step) == 1 and size_bytes(of) >= 4 and fits_an_int:
        stop = (
            m.Binary("+", loop.stop, build.cast(build.ONE, loop.stop.type), loop.stop.type)
            if loop.inclusive
            else loop.stop
        )
        if (
            simplifying.is_unsigned(of)
            and not simplifying.is_unsigned(stop.type)
            and (build.whole(stop) or -1) < 0
        ):
            # The limit of `i + 1 < size` is -1 for no elements, and would wrap around.
            stop = m.Builtin("max", (stop, m.Constant(0, stop.type)), stop.type)
        made = dataclasses.replace(
            loop, stop=simplifying.cast(stop, of), body=inner, inclusive=False
        )
        return (*before, simplifying.simplified(made))
    trip = m.Name(f"{written_name(counter.name)}_trip__{depth}", m.INT32)
    step = simplifying.cast(loop.step, of)
    value: m.Expression = m.Binary("*", simplifying.cast(trip, of), step, of)
    if build.whole(loop.step) == -1:
        value = m.Binary("-", loop.start, simplifying.cast(trip, of), of)
    elif build.whole(loop.start) != 0:
        value = m.Binary("+", loop.start, value, of)
    first = m.Declare(m.Variable(counter.name, of, is_const=True), value)
    made = m.For(trip, build.ZERO, _trips(loop), build.ONE, (first, *inner), span=loop.span)
    return (*before, simplifying.simplified(made))


def _check_counter(loop: m.For) -> None:
    if loop.variable.type == m.BOOL:
        raise refusal(loop.span, "a bool cannot count a loop. Use an int")
    if (build.whole(loop.start) or 0) < 0 and simplifying.is_unsigned(loop.stop.type):
        reason = "the counter starts below zero, which C++ takes for huge beside an unsigned limit"
        raise refusal(loop.span, f"{reason}. Convert the limit to int")


def _trips(loop: m.For) -> m.Expression:
    """Not above zero if there are none. A strided loop's ends may be over 2³¹ apart."""
    of = m.INT32 if build.whole(loop.step) in (1, -1) else m.INT64
    start, stop, step = loop.start, loop.stop, loop.step
    if counting.is_down(loop):
        start, stop, step = stop, start, build.negated(step)
    start, stop, step = (simplifying.cast(part, of) for part in (start, stop, step))
    length = build.integer("+", build.integer("-", stop, start), step)
    if not loop.inclusive:
        length = build.integer("-", length, build.ONE)
    return simplifying.cast(build.integer("/", length, step), m.INT32)


def check_locals(loops: list[m.For], known: Effects) -> None:
    """A variable from outside a parallel loop may be set in it, and never passed on by it."""
    for depth, loop in enumerate(loops):
        own = {declare.variable.name for declare in tree.find(loop, m.Declare)}
        for name in sorted(known.changed(loop.body), key=lambda name: name.name):
            use = effects.reads_first(loop.body, name)
            if use and not name.is_global and name.name not in own:
                reason = f"{written_name(name.name)} passes a value from one iteration to the next"
                fix = "make it a member"
                if depth:
                    fix = f"name the kernel kernel{depth}D_…, so that one thread runs that loop"
                carried = f"the loop at line {loop.span.line} carries a dependence: {reason}"
                raise refusal(use.span, f"{carried}. Declare it inside the loop, or {fix}")
