"""The cases of one array's touches, and the pairs of them that are worth comparing."""

import dataclasses
import itertools
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from cti.slicer.checking import values
from cti.slicer.checking.places import Touch
from cti.slicer.checking.values import Facts
from cti.source import model as m
from cti.source.loops import dependences, nest
from cti.source.loops.indexing import is_unknown
from cti.source.loops.nest import Access, Loop
from cti.source.loops.rows import Rows
from cti.source.polynomial import Polynomial

Aliases = Mapping[m.Name, tuple[m.Name, str]]
"""For arguments that point into one array: one of them, and any offset from it."""


@dataclass(frozen=True)
class Instance:
    """One case of a touch."""

    touch: Touch
    shape: tuple[str, ...]
    access: Access
    facts: Facts
    path: nest.Path

    @property
    def unbounded_path(self) -> nest.Path:
        """Without the conditions and limits, which are slow to solve."""
        return tuple(loop for loop in self.path if not loop.highs)

    @property
    def has_quotient(self) -> bool:
        atoms = (atom for index in self.access.indices if index for atom in index.atoms)
        return any(atom.startswith(values.QUOTIENT) for atom in atoms)


def of(touches: list[Touch], counters: list[Loop], aliases: Aliases) -> list[Instance]:
    found: dict[object, Instance] = {}
    for touch in touches:
        offset = aliases.get(touch.place.root, (None, ""))[1]
        place = touch.place.moved(values.of(offset)) if offset else touch.place
        shape = tuple(step if isinstance(step, str) else "" for step in place.steps)
        indices = [step for step in place.steps if not isinstance(step, str)]
        for way, cases in itertools.product(touch.ways, itertools.product(*indices)):
            facts = way
            for case in cases:
                facts &= case.facts
            access = Access(
                "data", "data", indices=tuple(c.value for c in cases), writes=touch.writes
            )
            path = tuple(dict.fromkeys((*counters, *facts.loops)))
            key = (
                shape,
                access,
                facts,
                touch.stored,
                touch.appends,
                touch.update and id(touch.update.statement),
            )
            found.setdefault(key, Instance(touch, shape, access, facts, path))
    return _in_rows(list(found.values()))


def _in_rows(instances: list[Instance]) -> list[Instance]:
    """`a[y * width + x]` as `a[y][x]`, without an offset that all have in common."""
    firsts = [one.access.indices[0] for one in instances if one.access.indices]
    fixed = [{t for t in index.varying if is_fixed(t[0])} for index in firsts if index is not None]
    common = Polynomial(tuple(set.intersection(*fixed))) if fixed else Polynomial()
    chains = []
    for one in instances:
        indices = [i if k or i is None else i - common for k, i in enumerate(one.access.indices)]
        item: nest.Item = nest.Step("", (dataclasses.replace(one.access, indices=tuple(indices)),))
        for loop in reversed(one.path):
            item = dataclasses.replace(loop, body=(item,))
        chains.append(item)
    rows = Rows(tuple(chains), {})
    split = (nest.accesses((rows.split(chain, ()),))[0] for chain in chains)
    return [
        dataclasses.replace(one, access=access)
        for one, access in zip(instances, split, strict=True)
    ]


def is_fixed(term: tuple[str, ...]) -> bool:
    return not any(values.is_counter(atom) or is_unknown(atom) for atom in term)


def neighbours(instances: list[Instance], depth: int) -> Iterator[tuple[Instance, Instance]]:
    """The pairs with a write that their indices alone do not keep apart.

    Unrolled code has hundreds of touches, so they are sorted by their indices first.
    """
    if any(one.has_quotient and not one.access.is_exact for one in instances):
        yield from itertools.combinations_with_replacement(instances, 2)  # Rows may mislead here.
        return
    classes: dict[object, dict[object, list[Instance]]] = defaultdict(lambda: defaultdict(list))
    for one, remainders in zip(instances, _remainders(instances), strict=True):
        classes[remainders][one.access, one.unbounded_path].append(one)
    for alike in classes.values():
        for these, those in itertools.combinations_with_replacement(alike.values(), 2):
            first, second = these[0], those[0]
            if not (first.touch.writes or second.touch.writes):
                continue
            if these is those and may_meet(first, second, depth):
                yield from itertools.combinations_with_replacement(these, 2)
            elif these is not those and may_meet(first, second, depth):
                yield from itertools.product(these, those)


def _remainders(instances: Sequence[Instance]) -> Iterator[tuple[int, ...]]:
    """Where these differ, so do the elements: `a[8 * i + 1]` is never `a[4 * j + 2]`."""
    strides = {}
    columns = zip(*(one.access.indices for one in instances), strict=False)
    for at, column in enumerate(columns):
        known = [index for index in column if index is not None]
        if len(known) == len(column):
            strides[at] = math.gcd(*(factor for index in known for _, factor in index.varying))
    for one in instances:
        offsets = {at: (one.access.indices[at] or Polynomial()).offset for at in strides}
        yield tuple(
            offsets[at] % stride if stride else offsets[at] for at, stride in strides.items()
        )


def may_meet(first: Instance, second: Instance, depth: int) -> bool:
    """In different iterations of the `depth` parallel loops, whatever the conditions."""
    return _meet(first, first.unbounded_path, second, second.unbounded_path, depth)


def meet(first: Instance, second: Instance, depth: int) -> bool:
    """Also under their conditions."""
    return _meet(first, first.path, second, second.path, depth)


def _meet(first: Instance, here: nest.Path, second: Instance, there: nest.Path, depth: int) -> bool:
    count = min(len(first.access.indices), len(second.access.indices))
    a, b = (
        dataclasses.replace(one.access, indices=one.access.indices[:count], is_exact=True)
        for one in (first, second)
    )
    orders = dict.fromkeys([(a, here, b, there), (b, there, a, here)])
    return any(dependences.meet_across(*order, level) for level in range(depth) for order in orders)
