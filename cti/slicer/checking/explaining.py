"""What to tell a person about two touches that meet, or may."""

from collections.abc import Callable

from cti.slicer.checking import values
from cti.slicer.checking.places import Touch
from cti.source import model as m

UNPROVEN = "cannot tell whether"
Quote = Callable[[m.Node], str]


def dependence(write: Touch, other: Touch, loop: m.For, quote: Quote) -> str:
    name, line = quote(write.node), other.node.span.line
    if write.appends:
        reason = f"line {line} uses the size of a vector that the loop appends to"
        fix = "Do that after the loop"
    elif write.update and not other.update and write.place == other.place:
        reason = f"it accumulates into {name}, and line {line} uses the value so far"
        fix = (
            "Use the total after the loop. For running sums call std::exclusive_scan in the "
            "control function, and to collect items use push_back"
        )
    elif all(isinstance(step, str) or values.is_invariant(step) for step in write.place.steps):
        reason = f"its iterations write {name}, whose value then depends on their order"
        fix = (
            "Declare it inside the loop, or update it with just one of +, *, min, max, &, | and ^. "
            "For the place of a maximum, take the `min` of the counters that reach it, in a "
            "second loop"
        )
    elif other.writes:
        reason = f"one iteration writes {name}, and another the same element (line {line})"
        fix = "Give each iteration elements of its own, or accumulate with +="
    else:
        reason = f"one iteration writes {name}, which another reads as {quote(other.node)}"
        reason += f" (line {line})" * (line != write.node.span.line)
        fix = (
            "Write to a second array, or keep the loop that needs an order out of the outer ones. "
            "For running sums call std::inclusive_scan in the control function"
        )
    return f"the loop at line {loop.span.line} carries a dependence: {reason}. {fix}"


def between_loops(write: Touch, quote: Quote) -> str:
    reason = f"{quote(write.node)} is written outside the innermost parallel loop"
    fix = f"Move that into a kernel of its own, or name this one kernel{max(write.depth, 1)}D_…"
    return f"{reason}. {fix}"


def assumption(write: Touch, loop: m.For, quote: Quote) -> str:
    condition = f"the index of {quote(write.node)} never runs from one row into the next"
    return f"the loop at line {loop.span.line} is parallel as long as {condition}."


def doubt(write: Touch, other: Touch, loop: m.For, quote: Quote) -> str:
    clash = f"{'writes' if other.writes else 'reads'} {quote(other.node)}"
    return (
        f"{UNPROVEN} the loop at line {loop.span.line} is parallel: one iteration may write "
        f"{quote(write.node)} where another {clash}. It is translated as the kernel's name asks, "
        "so make sure that they never meet."
    )
