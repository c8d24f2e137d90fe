"""Which values are the same in all of ISPC's lanes. Those need no gather and no mask."""

from collections import Counter

from cti.slicer import kernels
from cti.slicer.kernels import Kernel, Stage
from cti.slicer.lowering.effects import Effects
from cti.source import model as m
from cti.source import tree

WITH_UNIFORM_FORM = ("min", "max", "abs", "clamp", "sqrt", "floor", "ceil")


class Uniformity:
    """Of the variables of one function."""

    def __init__(self, body: m.Body, known: Effects, given: set[str], varying: set[m.Name]) -> None:
        """`given` are the parameters whose arguments are uniform, and `varying` are exceptions."""
        self._varying, changed = varying, {n.name for n in known.changed(body) if not n.is_global}
        self.names = given - changed
        uses = Counter(name.name for name in tree.find(body, m.Name) if not name.is_global)
        loops = tree.find(body, m.For)
        for loop in loops:
            uses[loop.variable.name] -= tree.find(loop, m.Name).count(loop.variable)
        counters = {loop.variable.name for loop in loops if loop.variable not in varying}
        self.names |= {name for name in counters if uses[name] <= 0}
        # Every candidate starts as uniform, and is struck off once something that it follows is.
        sources = [(loop.variable.name, part) for loop in loops for part in (loop.start, loop.step)]
        for declare in tree.find(body, m.Declare):
            name = declare.variable.name
            if declare.value and (name not in changed or name in self.names):
                self.names.add(name)
                sources.append((name, declare.value))
        while struck := {name for name, value in sources if name in self.names and not self(value)}:
            self.names -= struck

    def __call__(self, node: m.Node) -> bool:
        match node:
            case m.Name(name, _, is_global):
                return node not in self._varying and (is_global or name in self.names)
            case m.Builtin("extract" | "any"):
                return True
            case m.Call() | m.Aggregate() | m.Assign():
                return False
            case m.Element(vector) if isinstance(vector.type, m.Number):
                return False
            case m.Lanes() if not kernels.is_place(node):
                return False
            case m.Builtin(name) if name not in WITH_UNIFORM_FORM:
                return False
            case m.Binary() | m.Unary() | m.Cast() | m.Builtin() if (
                getattr(node.type, "lanes", 1) > 1
            ):
                return False
        return all(map(self, tree.children(node)))


def of_kernel(kernel: Kernel, stages: list[Stage]) -> dict[str, Uniformity]:
    """By the name of each stage and helper. A parameter is uniform if every call makes it so."""
    known = Effects({helper.name: helper for helper in kernel.helpers})
    parts = {each.name for stage in stages for each in stage.accumulators}
    found, varying = {}, {helper.name: set[int]() for helper in kernel.helpers}

    def note(key: str, body: m.Body, given: set[str], counters: set[m.Name]) -> None:
        found[key] = is_uniform = Uniformity(body, known, given, parts | counters)
        for call in tree.find(body, m.Call):
            varying[call.function] |= {
                k for k, one in enumerate(call.arguments) if not is_uniform(one)
            }

    for stage in stages:
        note(f"stage {stage.name}", stage.body, set(), {loop.variable for loop in stage.loops[-1:]})
    for helper in reversed(kernel.helpers):
        fixed = (p for k, p in enumerate(helper.parameters) if k not in varying[helper.name])
        note(helper.name, helper.body, {p.name for p in fixed if not p.by_reference}, set())
    return found
