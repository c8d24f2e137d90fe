"""A loop's body as a function, so that a GPU's thread can run several iterations side by side."""

from dataclasses import dataclass

from cti.slicer.lowering import effects
from cti.slicer.lowering.effects import Effects
from cti.slicer.printing.vulkan import stencils
from cti.source import model as m
from cti.source import tree

LIGHT = 400
"""A body with fewer nodes, and no loop, spends its time waiting for memory."""


@dataclass(frozen=True)
class Iteration:
    function: m.Function
    call: m.Call
    is_stencil: bool
    """Whether its batches are rows of a column, and not parts of a row."""


def outlined(loops: list[m.For], name: str, known: Effects) -> Iteration | None:
    """Of the innermost of a stage's parallel loops, if its body is light."""
    reached = list(known.reached(loops[-1].body))
    if not 0 < len(reached) < LIGHT or any(isinstance(n, m.For | m.While) for n in reached):
        return None
    stencil = stencils.in_rows(loops[-2], known) if loops[1:] else None
    body = stencil or tree.transform(loops[-1].body, _leaving)
    own = {declare.variable.name for declare in tree.find(body, m.Declare)}
    used = dict.fromkeys(tree.find(body, m.Name))
    outer = [one for one in used if not one.is_global and one.name not in own]
    given = tuple(one for one in outer if effects.reads_first(body, one))
    private = (m.Declare(m.Variable(one.name, one.type)) for one in outer if one not in given)
    parameters = tuple(m.Variable(one.name, one.type) for one in given)
    function = m.Function(name, parameters, m.VOID, (*private, *body))
    return Iteration(function, m.Call(name, given, m.VOID), is_stencil=bool(stencil))


def _leaving(node: m.Node) -> m.Node:
    return m.Return(span=node.span) if isinstance(node, m.Continue) else node
