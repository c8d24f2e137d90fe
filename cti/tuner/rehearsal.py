"""Trying a configuration on copies of a call's arrays, so that no result depends on it."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from cti.codelet import arrays as codelet_arrays
from cti.codelet.argument import Argument
from cti.execution import checking, poison
from cti.execution.in_place import Call, Place
from cti.execution.measurement import Status, TrialError


@dataclass(frozen=True)
class OnCopies:
    place: Place
    arguments: Sequence[Argument]
    arrays: Sequence[int]
    """Which of the values are arrays."""
    values: Sequence[Any]
    """They are only read."""
    queue: Any

    @property
    def is_possible(self) -> bool:
        """Copies cannot overlap in part, as the application's arrays may."""
        views = {(self.place.span(self.values[n]), self.values[n].dtype) for n in self.arrays}
        spans = sorted((span.start, span.stop) for span, _ in views)
        return all(low[1] <= high[0] for low, high in itertools.pairwise(spans))

    def seconds(self, call: Call) -> float:
        return self._run(call)[0]

    def check(self, call: Call, trusted: Call) -> float:
        seconds, want = self._run(trusted)
        if call is not trusted:
            self._compare(self._run(call)[1], want)
        return seconds

    def vouches_for(self, call: Call, baseline: Call) -> bool:
        other = self._on_other_data()
        other._compare(other._run(call)[1], after := other._run(baseline)[1], inputs_too=True)
        return other._changes_anything(after)

    def _run(self, call: Call) -> tuple[float, list[Any]]:
        """Its seconds, and the copies afterwards."""
        copies = self._copies()
        return self.place.timed(call, copies, self.queue), copies

    def _compare(
        self, got: Sequence[Any], want: Sequence[Any], *, inputs_too: bool = False
    ) -> None:
        for place in self.arrays:
            argument = self.arguments[place]
            if argument.is_output or (inputs_too and argument.role == "in"):
                sides = (
                    self.place.fetch(side[place], self.queue) for side in (got, want, self.values)
                )
                if mismatch := checking.mismatch(argument, *sides):
                    raise TrialError(Status.WRONG_OUTPUT, mismatch)

    def _changes_anything(self, after: Sequence[Any]) -> bool:
        outputs = (place for place in self.arrays if self.arguments[place].is_output)
        pairs = (
            [self.place.fetch(side[n], self.queue) for side in (self.values, after)]
            for n in outputs
        )
        return any(old.tobytes() != new.tobytes() for old, new in pairs)

    def _on_other_data(self) -> "OnCopies":
        """An output often holds the last call's result, which hides what a kernel leaves out."""
        copies, random = self._copies(), np.random.default_rng(0)
        for place in self.arrays:
            argument, data = self.arguments[place], self.place.fetch(copies[place], self.queue)
            real = codelet_arrays.real_type(argument.dtype)
            if argument.role == "out":
                poison.bits(data.view(real))[:] = poison.pattern(real)
            elif real.kind == "f":
                noise = random.uniform(-1, 1, data.view(real).size) * codelet_arrays.PERTURBATION
                with np.errstate(all="ignore"):
                    data.view(real)[:] *= 1 + noise
            self.place.put(copies[place], data, self.queue)
        return OnCopies(self.place, self.arguments, self.arrays, copies, self.queue)

    def _copies(self) -> list[Any]:
        """Memory that is passed twice is copied once."""
        spans = {n: self.place.span(self.values[n]) for n in self.arrays}
        distinct = {span: self.values[n] for n, span in spans.items()}
        copies = {span: self.place.clone(array, self.queue) for span, array in distinct.items()}
        return [copies[spans[n]] if n in spans else value for n, value in enumerate(self.values)]
