"""The configurations that parameters and constraints allow: listed if few, and sampled if many."""

import itertools
import math
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from cti.codelet import columns, expressions
from cti.codelet.expressions import Expression, ExpressionError, Scope, Value
from cti.codelet.manifest import Tuning

Configuration = dict[str, Value]
Point = tuple[int, ...]
"""A configuration, as the place of each parameter's value in its list."""
Points = NDArray[np.int32]
"""A row for each."""

MAX_LISTED = 300_000
MAX_TESTED, MAX_CELLS = 10_000_000, 12_000_000
"""The combinations that one more parameter may make, and the values in those that are allowed."""
MAX_DRAWN, SAMPLED = 500_000, 40_000
FEW, CORNER = 1000, 2_000_000
"""Where a draw finds so few, so many combinations of the lists' first values are tested as well."""
NONE_FOUND = (
    "the space is too large to list, and no configuration that was drawn satisfies the "
    "constraints. Put the values of one that does first in their lists."
)
NONE_ALLOWED = "no configuration satisfies the constraints. Take other sizes or values."


@dataclass(frozen=True)
class _Part:
    """Parameters that constraints tie together, and their allowed combinations or some of those."""

    axes: list[int]
    rows: Points
    size: int
    is_whole: bool = True


class Space:
    """Its properties and methods raise ExpressionError if a constraint has no value."""

    def __init__(
        self,
        values: Mapping[str, Sequence[Value]],
        constraints: Sequence[Expression] = (),
        sizes: Mapping[str, Value] = {},
    ) -> None:
        self.values, self.names = values, list(values)
        self._constraints, self._sizes = constraints, sizes

    @classmethod
    def of(cls, tuning: Tuning, sizes: Scope) -> Self:
        return cls(tuning.parameters, [*map(expressions.parse, tuning.constraints)], sizes)

    @staticmethod
    def listing(configurations: Iterable[Mapping[str, Value]]) -> "Space":
        """Just these, in this order. One that lacks a parameter has "" for it."""
        return _Listing(list(configurations))

    @property
    def size(self) -> int:
        return math.prod(part.size for part in self._parts)

    @property
    def is_counted(self) -> bool:
        """Otherwise `size` is an estimate."""
        return all(part.is_whole for part in self._parts)

    @cached_property
    def listed(self) -> Points | None:
        """Every point, the last parameter varying fastest. None if there are too many."""
        if self.size > MAX_LISTED or not self.is_counted:
            return None
        rows = np.indices([part.size for part in self._parts]).reshape(len(self._parts), self.size)
        return _in_order(self._joined(rows, self.size))

    @property
    def first(self) -> Point:
        """Each list's first value or, if a constraint forbids that, the first allowed choice."""
        scope = {**self._sizes, **{name: values[0] for name, values in self.values.items()}}
        if not (broken := [one.text for one in self._constraints if not one(scope)]):
            return (0,) * len(self.names)
        if not self.size:
            problem = NONE_ALLOWED if self.is_counted else NONE_FOUND
            raise ExpressionError(f'{problem} The first ones break "{broken[0]}".')
        point = np.zeros(len(self.names), int)
        for part in self._parts:
            point[part.axes] = _in_order(part.rows)[0]
        return tuple(point.tolist())

    def __iter__(self) -> Iterator[Point]:
        """Of a space that is not counted, only a sample."""
        if self.listed is not None:
            return (tuple(row.tolist()) for row in self.listed)
        rows = itertools.product(*(range(len(part.rows)) for part in self._parts))
        return (tuple(self._joined(np.array(r)[:, None], 1)[0].tolist()) for r in rows)

    def sample(self, random: np.random.Generator, count: int) -> Points:
        """Some may repeat."""
        return self._joined([random.integers(len(p.rows), size=count) for p in self._parts], count)

    def allowed(self, points: Points) -> Points:
        for constraint in self._constraints:
            points = self._pruned(constraint, range(len(self.names)), points)
        return points

    def neighbours(self, point: Point) -> Points:
        """The allowed points that differ in one parameter."""
        lengths = [len(values) for values in self.values.values()]
        axes = np.repeat(np.arange(len(point)), lengths)
        places = np.arange(len(axes)) - np.repeat(np.cumsum(lengths) - lengths, lengths)
        points = np.tile(np.array(point, np.int32), (len(axes), 1))
        points[np.arange(len(axes)), axes] = places
        return self.allowed(points[(points != point).any(axis=1)])

    def configuration(self, point: Point) -> Configuration:
        return {name: self.values[name][at] for name, at in zip(self.names, point, strict=True)}

    def point(self, configuration: Mapping[str, Value]) -> Point | None:
        """None unless each parameter has a value from its list. It need not be allowed."""
        places = tuple(own.get(_key(configuration.get(n)), -1) for n, own in self._places.items())
        return None if -1 in places else places

    def varying(self, names: Collection[str], others: Mapping[str, Value]) -> "Space":
        """With the other parameters held at these values."""
        values = {n: own if n in names else [others[n]] for n, own in self.values.items()}
        return Space(values, self._constraints, self._sizes)

    @cached_property
    def _places(self) -> dict[str, dict[object, int]]:
        return {n: {_key(v): at for at, v in enumerate(own)} for n, own in self.values.items()}

    @cached_property
    def _parts(self) -> list[_Part]:
        groups = [{axis} for axis in range(len(self.names))]
        for tied in map(self._axes, self._constraints):
            joined = set[int]().union(*(group for group in groups if group & tied))
            groups = [group for group in groups if not group & tied]
            if joined:
                groups.append(joined)
        if not all(c(self._sizes) for c in self._constraints if not self._axes(c)):
            return [_Part([], np.zeros((0, 0), np.int32), 0)]
        return [self._part(group) for group in sorted(groups, key=min)]

    def _part(self, group: set[int]) -> _Part:
        """What a tight constraint allows is rarely drawn, and mostly has small values."""
        if (part := self._grown(group)).is_whole or len(part.rows) >= FEW:
            return part
        side = int(CORNER ** (1 / len(group)))
        firsts = {name: values[:side] for name, values in self.values.items()}
        corner = Space(firsts, self._constraints, self._sizes)._grown(group)
        rows = np.unique(np.vstack([part.rows, corner.rows]), axis=0)
        return _Part(part.axes, rows, max(part.size, len(rows)), is_whole=False)

    def _grown(self, group: set[int]) -> _Part:
        """Adds one parameter after another, and prunes as soon as a constraint can be tested."""
        waiting = [constraint for constraint in self._constraints if self._axes(constraint) & group]
        part = _Part([], np.zeros((1, 0), np.int32), 1)
        while missing := group - set(part.axes):
            lacks = (self._axes(constraint) & missing for constraint in waiting)
            axes = [*part.axes, min(min(lacks, key=self._combinations, default=missing))]
            due = [constraint for constraint in waiting if self._axes(constraint) <= set(axes)]
            waiting = [constraint for constraint in waiting if constraint not in due]
            part = self._extended(part, axes, due)
        return _Part(sorted(group), part.rows[:, np.argsort(part.axes)], part.size, part.is_whole)

    def _extended(self, part: _Part, axes: list[int], due: Sequence[Expression]) -> _Part:
        """Past the limits only a random share goes on, and the size is scaled up by that share."""
        length = self._combinations({axes[-1]})
        count = len(part.rows) * length

        def survivors(pairs: NDArray[np.int64], most: int) -> tuple[Points, int]:
            kept, tested = [np.zeros((0, len(axes)), np.int32)], 0
            while tested < len(pairs) and sum(map(len, kept)) <= most:
                some = pairs[tested : tested + SAMPLED]
                rows = np.column_stack(
                    [part.rows.take(some // length, 0), (some % length).astype(np.int32)]
                )
                for constraint in due:
                    rows = self._pruned(constraint, axes, rows)
                kept.append(rows)
                tested += len(some)
            return np.vstack(kept), tested

        random, most = np.random.default_rng(0), MAX_CELLS // len(axes)
        may_fit = part.is_whole and count <= MAX_TESTED
        if may_fit and count > most:  # A glance spares listing millions only to drop them.
            rows, tested = survivors(random.integers(count, size=FEW), FEW)
            may_fit = len(rows) / tested * count < 2 * most
        if may_fit:
            rows, tested = survivors(np.arange(count), most)
            if tested == count:
                return _Part(axes, rows, len(rows))
        drawn = random.choice(count, min(count, MAX_DRAWN), replace=False)
        rows, tested = survivors(drawn, SAMPLED // 2)
        size = max(len(rows) * part.size * length // max(tested, 1), len(rows))
        return _Part(axes, rows, size, is_whole=False)

    def _pruned(self, constraint: Expression, axes: Sequence[int], rows: Points) -> Points:
        own = {
            self.names[axis]: (self.values[self.names[axis]], rows[:, axes.index(axis)])
            for axis in sorted(self._axes(constraint))
        }
        if not own or not len(rows):
            return rows
        return rows.compress(columns.holds(constraint, self._sizes, own), 0)

    def _axes(self, constraint: Expression) -> set[int]:
        return {axis for axis, name in enumerate(self.names) if name in constraint.names}

    def _combinations(self, axes: set[int]) -> int:
        return math.prod(len(self.values[self.names[axis]]) for axis in axes)

    def _joined(self, rows: Iterable[NDArray[np.int64]], count: int) -> Points:
        points = np.zeros((count, len(self.names)), np.int32)
        for part, own in zip(self._parts, rows, strict=True):
            points[:, part.axes] = part.rows[own]
        return points


class _Listing(Space):
    def __init__(self, configurations: Sequence[Mapping[str, Value]]) -> None:
        names = dict.fromkeys(name for one in configurations for name in one)
        seen = {name: {_key(v := c.get(name, "")): v for c in configurations} for name in names}
        super().__init__({name: list(values.values()) for name, values in seen.items()})
        blank = dict.fromkeys(names, "")
        self._points = dict.fromkeys(self.point(blank | dict(one)) for one in configurations)
        self.listed = np.array(list(self._points), np.int32).reshape(len(self._points), len(names))
        self._parts = [_Part(list(range(len(names))), self.listed, len(self.listed))]

    @property
    def first(self) -> Point:
        return next(iter(self))

    def allowed(self, points: Points) -> Points:
        return points[[tuple(row) in self._points for row in points.tolist()]]

    def varying(self, names: Collection[str], others: Mapping[str, Value]) -> Space:
        held = {name: _key(others.get(name, "")) for name in self.names if name not in names}
        every = map(self.configuration, self)
        return _Listing([c for c in every if all(_key(c[n]) == key for n, key in held.items())])


def broken_constraint(tuning: Tuning, scope: Scope) -> str | None:
    return next((c for c in tuning.constraints if not expressions.evaluate(c, scope)), None)


def _key(value: object) -> object:
    """To Python 1, 1.0 and True are equal. To a compiler they are not."""
    return type(value), value


def _in_order(points: Points) -> Points:
    return points[np.lexsort(points.T[::-1])] if points.size else points
