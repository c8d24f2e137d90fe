"""Finding the rows in flat indices: `a[i * n + j]` is `a[i][j]` as long as 0 <= j < n."""

import dataclasses
import math
from collections import defaultdict
from collections.abc import Iterable, Mapping

from cti.source.loops import dependences, linear, nest
from cti.source.loops.indexing import counters_of, is_unknown
from cti.source.loops.nest import Access, Body, Item, Loop, Path, Step
from cti.source.loops.scope import written_name
from cti.source.polynomial import Polynomial
from cti.source.premises import Premise


class Rows:
    """Splits all of an array's indices by the same row lengths, so that they stay comparable."""

    def __init__(self, body: Body, values: Mapping[str, int]) -> None:
        self._values = dict(values)
        self.assumes: dict[str, None] = {}
        self.premises: dict[Premise, None] = {}
        found = nest.accesses(body)
        self._writes = [access for access in found if access.writes]
        self._counters = {inner.counter for path, _ in nest.steps(body) for inner in path}
        atoms = {atom for one in found for index in one.indices if index for atom in index.atoms}
        moving = self._counters.union(filter(is_unknown, atoms))
        indices: dict[tuple[str, str, int], list[Polynomial]] = defaultdict(list)
        for access in found:
            for dimension, index in enumerate(access.indices):
                indices[access.root, access.path, dimension] += [index] if index else []
        self._lengths = {key: _lengths(written, moving) for key, written in indices.items()}

    def split(self, item: Item, path: Path) -> Item:
        if isinstance(item, Step):
            return dataclasses.replace(
                item, accesses=tuple(self._access(a, path) for a in item.accesses)
            )
        assert isinstance(item, Loop)
        return dataclasses.replace(
            item, body=tuple(self.split(i, (*path, item)) for i in item.body)
        )

    def _access(self, access: Access, path: Path) -> Access:
        matters = any(map(access.may_overlap, self._writes))
        indices: list[Polynomial | None] = []
        is_exact = access.is_exact
        for dimension, index in enumerate(access.indices):
            columns: list[Polynomial | None] = []
            for length in self._lengths[access.root, access.path, dimension]:
                if index is None:
                    columns.insert(0, None)
                    continue
                row, column = divmod(index, length)
                if matters and not dependences.never_negative(column, path):
                    row, column = row - 1, column + length  # As in `i * n + n - 1 - j`.
                is_exact = is_exact and matters and self._fits(access, column, length, path)
                columns.insert(0, column)
                index = row
            indices += [index, *columns]
        unknown = [index for index in indices if index and any(map(is_unknown, index.atoms))]
        atoms = {atom for index in unknown for atom in index.atoms}
        return dataclasses.replace(
            access,
            indices=tuple(None if index in unknown else index for index in indices),
            is_exact=is_exact,
            steered_by=access.steered_by.union(
                atoms & self._counters, *map(counters_of, filter(is_unknown, atoms))
            ),
        )

    def _fits(self, access: Access, column: Polynomial, length: Polynomial, path: Path) -> bool:
        margins = (column, length - 1 - column)
        if all(dependences.never_negative(margin, path) for margin in margins):
            return True
        if all(dependences.never_negative(margin, path, self._values) for margin in margins):
            array = written_name(access.root)
            self.assumes[f"No index runs past a row of {array}{_which_has(length)}."] = None
            for margin in (one for one in margins if not dependences.never_negative(one, path)):
                self.premises[Premise("always", "", linear.ranges(path), margin)] = None
            return True
        return False


def _which_has(length: Polynomial) -> str:
    return f", which has {length} elements" if all(map(str.isidentifier, length.atoms)) else ""


def _lengths(indices: Iterable[Polynomial], counters: set[str]) -> list[Polynomial]:
    """The length of a row, then the rows in a plane, and so on."""
    strides = [
        stride
        for index in indices
        for counter in sorted(index.atoms & counters)
        if (stride := index.coefficient(counter)).atoms and not stride.atoms & counters
    ]
    if not strides:
        return []
    least = min(strides, key=lambda stride: (len(stride.terms[0][0]), str(stride)))
    factor = math.gcd(*(k for _, k in least.terms)) * (1 if least.terms[0][1] > 0 else -1)
    shared = math.gcd(*(k for stride in strides for _, k in stride.terms))  # As in RGB rows.
    length, _ = divmod(least, Polynomial.of(factor // shared))
    return [length, *_lengths([divmod(index, length)[0] for index in indices], counters)]
