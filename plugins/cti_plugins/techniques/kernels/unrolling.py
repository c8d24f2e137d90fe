"""`#pragma unroll` on a kernel's busiest loops."""

import re
from collections.abc import Iterator, Sequence

from cti.plugin.api import Advice, Choice, Codelet, Traits
from cti.source import model as m
from cti.source import tree
from cti.source.loops import sizes
from cti.source.loops.scope import written_name
from cti_plugins.techniques.editing import layout
from cti_plugins.techniques.kernels import coarsening, restrict
from cti_plugins.techniques.kernels.kernel import Kernel
from cti_plugins.techniques.kernels.rewrite import Change, Rewrite

FACTOR = 8
"""CUDA's compiler unrolls by 4 unasked."""
MAX_PASSES_IN_FULL = 32
MAX_DEPTH = 16
"""Of the loops around a call that is followed. A function may call itself in a loop."""


class Unrolling(Rewrite):
    """Unrolls the most deeply nested loops of a kernel."""

    stage = 36
    verb = "unroll"

    def plans(self, kernel: Kernel) -> Sequence[Choice]:
        """Alone and with the most coarsening; what lies between adds little insight."""
        is_between = coarsening.factor_of(kernel.codelet) == min(coarsening.FACTORS)
        return [{"factor": FACTOR}] if restrict.is_done(kernel) and not is_between else []

    def variations(self, codelet: Codelet, choice: Choice) -> Sequence[Choice]:
        return self.offer(Kernel.read(codelet), [{"factor": n} for n in (2, 4, 8, 16)])

    def change(self, kernel: Kernel, plan: Choice) -> Change:
        found = list(_loops(kernel, kernel.function, 0, set()))
        deepest = max((depth for depth, _ in found), default=0)
        loops = {
            loop.span: loop
            for depth, loop in found
            if depth == deepest and isinstance(loop, m.For) and _is_open(kernel, loop)
        }
        edits = []
        for span, loop in loops.items():
            text = kernel.texts[span.file]
            pragma = "#pragma unroll" if _is_short(loop) else f"#pragma unroll {plan['factor']}"
            edits.append(layout.above(text, span.start, [text.indentation(span.start) + pragma]))
        counters = list(dict.fromkeys(written_name(loop.variable.name) for loop in loops.values()))
        amount = "in full" if all(map(_is_short, loops.values())) else f"by {plan['factor']}"
        advice = Advice(
            f"unroll the {' and '.join(counters)} loop{'s' * (len(loops) > 1)} {amount}",
            "The loads of several passes can then wait for memory together, with less counting "
            "between them.",
            exact=True,
            promise=1.05,
            edits_source=True,
            parameters={"unroll": plan["factor"]},
        )
        return Change(edits, advice)

    def traits(self, codelet: Codelet, choice: Choice | None) -> Traits:
        return {} if choice is None else {**restrict.RESTRICTED, "kernel loops": "unrolled"}


def _loops(
    kernel: Kernel, node: m.Node, depth: int, entered: set[tuple[str, int]]
) -> Iterator[tuple[int, m.For | m.While]]:
    """Each with the number of loops around it, in its callers too."""
    if isinstance(node, m.For | m.While):
        yield depth, node
        depth += 1
    if isinstance(node, m.Call) and depth < MAX_DEPTH and (node.function, depth) not in entered:
        entered.add((node.function, depth))
        callee = kernel.program.functions[node.function]
        yield from _loops(kernel, callee, depth, entered)
    for child in tree.children(node):
        yield from _loops(kernel, child, depth, entered)


def _is_open(kernel: Kernel, loop: m.For) -> bool:
    """Whether it is written out, and has no directive, attribute or macro in front."""
    text = kernel.texts.get(loop.span.file)
    if text is None or loop.pragmas or tree.find(loop, m.Barrier):
        return False
    before = text.before(loop.span.start)
    is_marked = re.search(r"(unroll\w*|UNROLL\w*|_Pragma)\s*\([^;{}]*$", before)
    follows_code = before.endswith((";", "{", "}", ")", "else")) and not is_marked
    return follows_code and bool(re.match(r"for\b", text.of(loop.span)))


def _is_short(loop: m.For) -> bool:
    """A factor would keep the compiler from unrolling such a loop altogether."""
    trips = sizes.constant_trips(loop)
    return trips is not None and trips <= MAX_PASSES_IN_FULL
