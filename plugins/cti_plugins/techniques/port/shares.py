"""Roughly how much of a call's work lies in the loops that a port takes."""

from collections.abc import Collection

from cti.source import build, tree
from cti.source import model as m
from cti.source.loops import sizes
from cti.source.loops.nest import UNKNOWN_TRIPS
from cti_plugins.techniques.port.regions import Selection, kernels_of


def ported(chosen: Selection) -> float:
    """From 0 to 1, by statements run. A function that kernels call counts as one."""
    taken = {kernel.loop.span for region in chosen.regions for kernel in kernels_of(region.body)}
    left = whole = 0.0
    for name, scope in chosen.scopes.items():
        body, use = scope.program.functions[name].body, scope.use
        left += use.runs * _statements(body, use, taken)
        whole += use.runs * _statements(body, use, ())
    return 1 - left / max(whole, 1)


def _statements(body: m.Body, use: sizes.Use, skipped: Collection[m.Span]) -> float:
    total = 0.0
    for node in body:
        if isinstance(node, m.For | m.While):
            trips = 0 if node.span in skipped else _trips(node, use)
            total += trips * _statements(node.body, use, skipped)
        elif isinstance(node, m.If) and tree.find(node, m.For):
            total += _statements(node.then + node.otherwise, use, skipped)
        else:
            total += 1
    return total


def _trips(loop: m.For | m.While, use: sizes.Use) -> float:
    if isinstance(loop, m.While):
        return UNKNOWN_TRIPS
    first, last = (sizes.value(end, use.values) for end in (loop.start, loop.stop))
    if last is None:
        return UNKNOWN_TRIPS
    return max(abs(last - (first or 0)) / abs(build.whole(loop.step) or 1), 1)
