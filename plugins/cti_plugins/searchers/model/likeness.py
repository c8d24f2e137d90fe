"""The ways in which two configurations can differ. The model learns how much each one matters."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cti.codelet.expressions import Value
from cti.plugin.api import Points, Space

Floats = NDArray[np.floating[Any]]

MAX_STEPS, MAX_PRODUCTS = 24, 15
PRIOR = {"size": 0.7, "name": 0.15, "twos": 0.1, "power": 0.15, "product": 0.1}


class Likeness:
    """Codes each point so that the squared distance of two codes is the points' distance.

    A number becomes a thermometer, and a name becomes one bit among several.
    """

    def __init__(self, space: Space) -> None:
        self._tables: list[tuple[int, Floats]] = []
        self._products: list[tuple[int, int, Floats]] = []
        self._logarithms: dict[int, Floats] = {}
        kinds = []
        for axis, values in enumerate(space.values.values()):
            for kind, table in _tables(values) if len(values) > 1 else ():
                self._tables.append((axis, np.vstack([table, table.mean(axis=0)])))
                kinds.append(kind)
            if len(values) > 2 and all(type(value) is int and value > 0 for value in values):
                logarithms = np.log(np.array(values, float))
                self._logarithms[axis] = np.append(logarithms, logarithms.mean())
        pairs = list(itertools.combinations(self._logarithms, 2))
        for a, b in pairs if len(pairs) <= MAX_PRODUCTS else ():
            ends = [end(self._logarithms[a]) + end(self._logarithms[b]) for end in (min, max)]
            self._products.append((a, b, np.linspace(ends[0], ends[1], 14)[1:-1]))
            kinds.append("product")
        widths = [t.shape[1] for _, t in self._tables] + [len(p[2]) for p in self._products]
        self.owners = np.repeat(np.arange(len(kinds)), widths)
        """For each column of a code, the difference that it belongs to."""
        varied = sum(len(values) > 1 for values in space.values.values())
        self.usual = np.array([PRIOR[kind] for kind in kinds]) * min(1, 7 / max(varied, 1))
        """The weight of each difference, before anything is known."""

    def codes(self, points: Points) -> Floats:
        parts = [table[points[:, axis]] for axis, table in self._tables]
        for a, b, steps in self._products:
            size = self._logarithms[a][points[:, a]] + self._logarithms[b][points[:, b]]
            parts.append((size[:, None] > steps) / np.sqrt(len(steps)))
        return np.hstack([np.zeros((len(points), 0)), *parts], dtype=np.float32)


def _tables(values: Sequence[Value]) -> list[tuple[str, Floats]]:
    """For each way in which these values differ, a row for each."""
    if len(values) == 2:
        return [("size", np.array([[0.0], [0.7]]))]
    bits = np.eye(min(len(values), 2 * MAX_STEPS))
    names = bits[np.arange(len(values)) % len(bits)] / np.sqrt(2)
    if any(isinstance(value, str) for value in values):
        return [("size", 0.7 * names)]
    numbers = np.array(values, float)
    unit = np.abs(numbers[numbers != 0]).min(initial=np.inf)
    found = [("size", _thermometer(np.arcsinh(2 * numbers / unit))), ("name", names)]
    if all(type(value) is int for value in values):  # Hardware comes in powers of two.
        twos = np.array([(int(value) & -int(value)).bit_length() for value in values], float)
        is_power = np.abs(numbers) == 2 ** (twos - 1)
        if not is_power.all():
            found += [("twos", _thermometer(twos)), ("power", is_power[:, None] * 1.0)]
    return found


def _thermometer(levels: Floats) -> Floats:
    marks = np.unique(levels)
    if len(marks) > MAX_STEPS:
        marks = np.unique(np.quantile(marks, np.linspace(0, 1, MAX_STEPS)))
    return np.asarray((levels[:, None] > marks[:-1]) * np.sqrt(np.diff(marks) / np.ptp(marks)))
