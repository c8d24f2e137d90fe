"""Thread coarsening: each work-item does several items, and fewer are launched."""

import math
import re
from collections.abc import Sequence

from cti.codelet.launch import Launch
from cti.plugin.api import Advice, Choice, Codelet, Traits
from cti.source import model as m
from cti.source.loops.scope import written_name
from cti_plugins.techniques.kernels import in_turn, restrict, together
from cti_plugins.techniques.kernels import items as work_items
from cti_plugins.techniques.kernels.items import Items
from cti_plugins.techniques.kernels.kernel import Kernel
from cti_plugins.techniques.kernels.rewrite import NO_OVERLAP, Change, Rewrite
from cti_plugins.techniques.outcomes import RefusedError

FACTORS = (2, 4)
MAX_ITEMS = 1 << 30
"""An `int` index must have room for the items past the end."""
FEWEST_ITEMS = 8
REASONS = {
    "together": "They go through the loops together, so what they share is loaded once, and each "
    "hides the others' waiting.",
    "in turn": "Fewer work-items are started, and what their items share is worked out once.",
}


class Coarsening(Rewrite):
    """Gives each work-item of a kernel several items."""

    stage = 34
    verb = "give a work-item several items"

    def plans(self, kernel: Kernel) -> Sequence[Choice]:
        return [{"factor": factor} for factor in FACTORS] if restrict.is_done(kernel) else []

    def variations(self, codelet: Codelet, choice: Choice) -> Sequence[Choice]:
        return self.offer(Kernel.read(codelet), [{"factor": n} for n in (2, 3, 4, 8)])

    def change(self, kernel: Kernel, plan: Choice) -> Change:
        factor = int(plan["factor"])
        _check_independence(kernel)
        items = _outermost_items(kernel)
        bound = " ".join(kernel.text.of(items.limit.test.span).split())
        assumes = [f"The launch reaches as far as the test `{bound}`, as in the codelet's call."]
        try:
            kernel.require_separate_arrays()
            edits, form = together.edits(kernel, items, factor), "together"
            assumes.insert(0, NO_OVERLAP)
        except RefusedError:
            edits, form = in_turn.edits(kernel, items, factor), "in turn"
        advice = Advice(
            f"give each work-item {factor} values of {items.name}",
            f"{REASONS[form]} Divide the launch by {factor} in dimension {items.dimension}, "
            "rounding up.",
            exact=True,
            assumes=tuple(assumes),
            promise=1 + (0.1 if form == "together" else 0.01) * factor,
            edits_source=True,
            parameters={"items": factor},
        )
        return Change(edits, advice, _shrunk(kernel.codelet, items.dimension, factor), form)

    def traits(self, codelet: Codelet, choice: Choice | None) -> Traits:
        if choice is None:
            return {}
        work = math.log2(int(choice["factor"]))
        return {**restrict.RESTRICTED, "coarsening": str(choice["form"]), "work per item": work}


def factor_of(codelet: Codelet) -> int:
    """As the launch shows it."""
    assert codelet.manifest.launch is not None
    extents = map(str, codelet.manifest.launch.global_)
    return math.prod(int(n[1]) for text in extents if (n := re.search(r"\) // (\d+)$", text)))


def _check_independence(kernel: Kernel) -> None:
    if why := kernel.cooperation():
        raise RefusedError(why)
    if re.search(r"\bgoto\b", kernel.text.of(kernel.function.span)):
        raise RefusedError("it has a `goto`")
    for node in kernel.nodes():
        if isinstance(node, m.Variable) and node.storage == "static" and not node.is_const:
            raise RefusedError(f"its work-items share `{written_name(node.name)}`")
    for parameter in kernel.function.parameters:
        if parameter.name in kernel.changed:
            raise RefusedError(
                f"it changes `{parameter.name}`, which the next item needs as it was"
            )


def _outermost_items(kernel: Kernel) -> Items:
    """Dimension 0 is the last resort, since its neighbours must stay with neighbouring threads."""
    launch = kernel.codelet.manifest.launch
    assert launch is not None
    if any(launch.offset):
        raise RefusedError("its launch has an offset")
    refusal = RefusedError("the launch is too small or too large")
    for dimension, extent in reversed(list(enumerate(launch.global_))):
        if FEWEST_ITEMS <= (launched := int(kernel.codelet.evaluate(extent))) <= MAX_ITEMS:
            try:
                return work_items.find(kernel, dimension, launched)
            except RefusedError as why:
                refusal = why
    raise refusal


def _shrunk(codelet: Codelet, dimension: int, factor: int) -> Launch:
    launch = codelet.manifest.launch
    assert launch is not None
    extents = list(launch.global_)
    extent = str(extents[dimension])
    extent = extent if re.fullmatch(r"\w+( *[-+*] *\w+)*", extent) else f"({extent})"
    extents[dimension] = f"({extent} + {factor - 1}) // {factor}"
    return launch.model_copy(update={"global_": tuple(extents)})
