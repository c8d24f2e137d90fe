"""Which elements can be read even where a condition on the data would have skipped them."""

import dataclasses
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from cti.source import model as m
from cti.source import tree
from cti.source.loops import dependences
from cti.source.loops.indexing import Indexing
from cti.source.loops.nest import Access, Item, Loop, Path, Step
from cti.source.polynomial import Polynomial


def tests_only_data(statement: m.Body, indexing: Indexing) -> bool:
    """Unlike a test of a counter, a flag or a pointer, one of data seldom guards a load."""
    return all(
        indexing.counters_in(test) and any(map(_is_data, tree.walk(test)))
        for test in _tests(statement)
    )


def _tests(statement: m.Body) -> Iterator[m.Expression]:
    for node in tree.walk(statement):
        match node:
            case m.If(condition) | m.Select(condition):
                yield condition
            case m.Binary("&&" | "||", left, right):
                yield from (left, right)


def _is_data(node: m.Node) -> bool:
    is_float = isinstance(node, m.Name) and isinstance(node.type, m.Number) and node.type.is_float
    return is_float or (isinstance(node, m.Element) and isinstance(node.type, m.Number))


@dataclass(frozen=True)
class Shapes:
    """Those of the arrays that a function is given in the codelet's own call, by parameter."""

    known: Mapping[str, tuple[int, ...]]
    values: Mapping[str, int]

    def marked(self, item: Item, path: Path) -> Item:
        if isinstance(item, Loop):
            inside = tuple(self.marked(inner, (*path, item)) for inner in item.body)
            return dataclasses.replace(item, body=inside)
        if not (isinstance(item, Step) and item.tests_only_data):
            return item
        return dataclasses.replace(
            item, accesses=tuple(self._access(a, path) for a in item.accesses)
        )

    def _access(self, access: Access, path: Path) -> Access:
        shape = self.known.get(access.root)
        if shape is None or access.writes or not access.is_conditional or "." in access.path:
            return access
        extents = shape if len(access.indices) > 1 else (math.prod(shape),)
        is_inside = len(extents) == len(access.indices) and all(
            index is not None and self._is_below(index, extent, path)
            for index, extent in zip(access.indices, extents, strict=True)
        )
        return dataclasses.replace(access, is_safe=is_inside)

    def _is_below(self, index: Polynomial, extent: int, path: Path) -> bool:
        index = index.substituted({atom: Polynomial.of(n) for atom, n in self.values.items()})
        margins = index, -index + (extent - 1)
        return all(dependences.never_negative(one, path, dict(self.values)) for one in margins)
