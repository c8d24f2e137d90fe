"""An axis: where a value lies along it, and its round marks."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from cti import units

MAX_MARKS = 6
MARGIN = 0.05
MAX_DECADES = 307
"""Of a float, on either side of 1."""


@dataclass(frozen=True)
class Axis:
    label: str
    low: float
    high: float
    is_logarithmic: bool = False
    shown: Callable[[float], str] = units.quantity
    marks: Sequence[float] | None = None
    """By default, round numbers."""

    @classmethod
    def around(
        cls,
        label: str,
        values: Iterable[float],
        is_logarithmic: bool = False,
        shown: Callable[[float], str] = units.quantity,
    ) -> Self:
        """With a margin. On a logarithmic one, all values must be above 0."""
        found = [math.log10(value) if is_logarithmic else value for value in values] or [0]
        low, high = min(found), max(found)
        margin = MARGIN * (high - low) or (0.1 if is_logarithmic else MARGIN * abs(high) or 1)
        low, high = low - margin, high + margin
        if is_logarithmic:
            low, high = 10 ** max(low, -MAX_DECADES), 10 ** min(high, MAX_DECADES)
        return cls(label, low, high, is_logarithmic, shown)

    @classmethod
    def counting(cls, label: str, low: int, high: int) -> Self:
        """With marks at whole numbers alone."""
        marks = [mark for mark in cls(label, low, high).round_marks() if mark.is_integer()]
        return cls(label, low, high, marks=marks)

    def share(self, value: float) -> float:
        """0 at its start, and 1 at its end."""
        if self.is_logarithmic:
            low, high = math.log(self.low), math.log(self.high)
            return (math.log(value) - low) / (high - low)
        return (value - self.low) / (self.high - self.low)

    def round_marks(self) -> Sequence[float]:
        if self.marks is not None:
            return self.marks
        if self.is_logarithmic:
            decades = range(math.floor(math.log10(self.low)), math.ceil(math.log10(self.high)) + 1)
            for leading in ((1,), (1, 3), (1, 2, 5)):
                marks = [n * 10.0**d for d in decades for n in leading]
                if len(inside := [mark for mark in marks if self.low <= mark <= self.high]) >= 3:
                    return inside[:: math.ceil(len(inside) / MAX_MARKS)]
        least = (self.high - self.low) / MAX_MARKS
        step = next(
            s for n in (1, 2, 5, 10) if (s := n * 10 ** math.floor(math.log10(least))) >= least
        )
        counts = np.arange(math.ceil(self.low / step), math.floor(self.high / step) + 1)
        return [float(count * step) for count in counts]
