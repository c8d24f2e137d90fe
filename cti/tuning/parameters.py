"""The technique that gives a codelet's own tuning parameters other values."""

import contextlib
import itertools
import math
import random
from collections.abc import Sequence

from cti.codelet import space
from cti.codelet.codelet import Codelet
from cti.codelet.expressions import ExpressionError
from cti.execution.backend import Device
from cti.tuning.technique import Advice, Choice, Traits

NAME = "parameters"
SAME_ARITHMETIC = "These parameters leave the arithmetic alone. CTI can compare only the bits."
MAX_LOOKED_AT, MAX_OFFERED = 20_000, 200


class Parameters:
    """Other values for a codelet's own tuning parameters."""

    version = 1
    stage = None

    def choices(self, codelet: Codelet, device: Device) -> Sequence[Choice]:
        """A sample, where there are many. `cti tune` searches them all."""
        if not codelet.parameters:
            return []
        found: list[Choice] = []
        allowed = space.configurations(codelet.manifest.tuning, codelet.manifest.sizes)
        with contextlib.suppress(ExpressionError):
            found.extend(itertools.islice(allowed, 1, MAX_LOOKED_AT))
        return found if len(found) <= MAX_OFFERED else random.Random(0).sample(found, MAX_OFFERED)

    def apply(self, codelet: Codelet, choice: Choice) -> Codelet:
        return codelet.with_parameters(choice)

    def explain(self, codelet: Codelet, choice: Choice) -> Advice:
        changes = ", ".join(
            f"{name}={str(value).lower() if isinstance(value, bool) else value}"
            for name, value in choice.items()
            if repr(value) != repr(codelet.parameters[name])
        )
        reason = _launch_change(codelet, self.apply(codelet, choice))
        return Advice(f"set {changes}", reason, exact=True, assumes=(SAME_ARITHMETIC,))

    def traits(self, codelet: Codelet, choice: Choice | None) -> Traits:
        """Numbers under a name that another author may have used too, such as UNROLL."""
        launch = codelet.manifest.launch
        in_launch = " ".join(map(str, (*launch.global_, *(launch.local or ())))) if launch else ""
        return {
            f"parameter {name.lower()}": math.log2(value)
            for name, value in codelet.parameters.items()
            if not isinstance(value, str) and value > 0 and name not in in_launch
        }


def _launch_change(before: Codelet, after: Codelet) -> str:
    with contextlib.suppress(ExpressionError):
        if before.manifest.launch and before.launch() != after.launch():
            old, new = (_describe_launch(*codelet.launch()) for codelet in (before, after))
            return f"This launches {new}, where the baseline launches {old}."
    return "The codelet declares these values as alternatives."


def _describe_launch(total: tuple[int, ...], group: tuple[int, ...] | None) -> str:
    items = f"{math.prod(total):,} work-items"
    return f"{items} in groups of {'×'.join(map(str, group))}" if group else items
