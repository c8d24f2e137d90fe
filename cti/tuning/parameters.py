"""The technique that gives a codelet's own tuning parameters other values."""

import contextlib
import math
from collections.abc import Sequence

import numpy as np

from cti.codelet.codelet import Codelet
from cti.codelet.expressions import ExpressionError
from cti.codelet.launch import Launch
from cti.execution.backend import Device
from cti.tuning.recipe import Recipe, Step
from cti.tuning.results import spelled
from cti.tuning.technique import Advice, Choice, Traits

NAME = "parameters"
SAME_ARITHMETIC = "These parameters leave the arithmetic alone. CTI can compare only the bits."
DECLARED = "The codelet declares these values as alternatives."
MAX_OFFERED = 200


class Parameters:
    """Other values for a codelet's own tuning parameters."""

    version = 1
    stage = None

    def choices(self, codelet: Codelet, device: Device) -> Sequence[Choice]:
        """A sample, where there are many. `cti tune` searches them all."""
        if not codelet.parameters:
            return []
        found: list[Choice] = []
        with contextlib.suppress(ExpressionError):
            space, first = codelet.space, codelet.space.first
            some = map(tuple, space.sample(np.random.default_rng(0), MAX_OFFERED).tolist())
            points = dict.fromkeys(space if space.size <= MAX_OFFERED else some)
            found = [space.configuration(point) for point in points if point != first]
        return found

    def apply(self, codelet: Codelet, choice: Choice) -> Codelet:
        return codelet.with_parameters(choice)

    def explain(self, codelet: Codelet, choice: Choice) -> Advice:
        changes = spelled(
            {n: v for n, v in choice.items() if repr(v) != repr(codelet.parameters[n])}
        )
        reason = launch_change(codelet, self.apply(codelet, choice)) or DECLARED
        return Advice(f"set {changes}", reason, exact=True, assumes=(SAME_ARITHMETIC,))

    def traits(self, codelet: Codelet, choice: Choice | None) -> Traits:
        """Numbers under a name that another author may have used too, such as UNROLL."""
        extents = (
            e for one in codelet.manifest.launches for e in (*one.global_, *(one.local or ()))
        )
        in_launch = " ".join(map(str, extents))
        return {
            f"parameter {name.lower()}": math.log2(value)
            for name, value in codelet.parameters.items()
            if not isinstance(value, str) and value > 0 and name not in in_launch
        }


def recipe(choice: Choice) -> Recipe:
    return Recipe((Step(NAME, Parameters.version, choice),))


def launch_change(before: Codelet, after: Codelet) -> str | None:
    with contextlib.suppress(ExpressionError):
        if before.manifest.launch and before.launch() != after.launch():
            old, new = (_describe_launch(*codelet.launch()) for codelet in (before, after))
            return f"This launches {new}, where the baseline launches {old}."
    return None


def launch_formula(launch: Launch) -> str:
    total, group = (", ".join(map(str, one or ())) for one in (launch.global_, launch.local))
    return f"({total}) work-items in groups of {f'({group})' if group else 'any shape'}"


def _describe_launch(total: tuple[int, ...], group: tuple[int, ...] | None) -> str:
    items = f"{'×'.join(f'{extent:,}' for extent in total)} work-items"
    return f"{items} in groups of {'×'.join(map(str, group))}" if group else items
