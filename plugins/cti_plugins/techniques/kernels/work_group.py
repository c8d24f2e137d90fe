"""The shape of an OpenCL work-group or a CUDA block."""

import contextlib
import math
from collections.abc import Sequence

from cti.codelet.expressions import ExpressionError, evaluate
from cti.plugin.api import Advice, Choice, Codelet, Device, Traits
from cti.source import reading
from cti.source.loops import written

SHAPES: dict[int, list[tuple[int, ...]]] = {
    1: [(32,), (64,), (128,), (256,), (512,)],
    2: [(8, 8), (16, 16), (32, 4), (32, 8), (8, 32), (64, 1), (64, 4), (256, 1)],
    3: [(8, 8, 4), (16, 4, 4), (32, 4, 1), (32, 4, 2), (64, 4, 1), (256, 1, 1)],
}
USUAL = {1: (256,), 2: (64, 4), 3: (64, 4, 1)}
"""Seldom far from the best, on a GPU or a CPU."""


class WorkGroup:
    """Another work-group shape, for a kernel that has no parameter for it."""

    version = 1
    stage = 20

    def choices(self, codelet: Codelet, device: Device) -> Sequence[Choice]:
        return [
            {"shape": "x".join(map(str, shape))}
            for shape in shapes(codelet)
            if shape != codelet.launch()[1]
        ]

    def apply(self, codelet: Codelet, choice: Choice) -> Codelet:
        return _with_shape(codelet, tuple(map(int, str(choice["shape"]).split("x"))))

    def explain(self, codelet: Codelet, choice: Choice) -> Advice:
        shape = [int(extent) for extent in str(choice["shape"]).split("x")]
        return Advice(
            f"launch work-groups of {'×'.join(map(str, shape))}",
            "A group's shape decides which accesses go to memory together, and how full the "
            "device is.",
            exact=True,
            assumes=("The kernel ignores work-items past the end of its data.",),
            promise=1.1 if math.prod(shape) == 256 and shape[0] >= 32 else 1.02,
        )

    def traits(self, codelet: Codelet, choice: Choice | None) -> Traits:
        """These carry over between OpenCL and CUDA, whatever the parameters are called."""
        launch = codelet.manifest.launch
        with contextlib.suppress(ExpressionError):
            if launch is not None and (group := codelet.launch()[1]):
                items = math.prod(map(codelet.evaluate, launch.global_))
                return {
                    "group size": math.log2(math.prod(group)),
                    "group width": math.log2(group[0]),
                    "work per item": math.log2(_most_items(codelet) / items),
                }
        return {}


def shapes(codelet: Codelet) -> list[tuple[int, ...]]:
    """Those that the kernel may be launched with."""
    launch = codelet.manifest.launch
    if launch is None or any(name in str(launch.local) for name in codelet.parameters):
        return []
    from cti_plugins.techniques.kernels import grouping

    program = reading.read(codelet)
    if not grouping.ignores_its_group(program, written.texts(codelet.code).values()):
        return []
    total, _ = codelet.launch()
    fixed = [d for d in range(len(total)) if not grouping.can_be_resized(program, d)]
    return [
        shape
        for shape in SHAPES[len(total)]
        if all(_with_shape(codelet, shape).launch()[0][d] == total[d] for d in fixed)
    ]


def _with_shape(codelet: Codelet, shape: tuple[int, ...]) -> Codelet:
    launch = codelet.manifest.launch
    assert launch is not None
    return codelet.with_keys(launch=launch.model_copy(update={"local": shape}))


def _most_items(codelet: Codelet) -> float:
    """The work-items at each parameter's smallest value, which is when each does least."""
    assert codelet.manifest.launch is not None
    smallest = {
        name: min(values)
        for name, values in codelet.manifest.tuning.parameters.items()
        if not any(isinstance(value, str) for value in values)
    }
    scope = {**codelet.manifest.sizes, **codelet.parameters, **smallest}
    return max(math.prod(float(evaluate(n, scope)) for n in codelet.manifest.launch.global_), 1)
