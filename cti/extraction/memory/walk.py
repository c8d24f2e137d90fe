"""Following pointers from a call's parameters and globals, which gives each object a name and type.

It works on all the pointers of one member at a time, so that a million nodes cost little.
"""

from collections import deque
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from cti.extraction.front import Global
from cti.extraction.memory import pieces, types
from cti.extraction.memory.debug import Symbol
from cti.extraction.memory.dump import Integers, Stretches, extents, words
from cti.extraction.memory.objects import Kind, Objects
from cti.extraction.memory.pieces import Claim
from cti.extraction.memory.types import UNKNOWN, Leaf, Number, Pointer, Raw, Record, Type

MAX_NODE_BYTES = 1024
HAS_DECLARATION = (Kind.GLOBAL, Kind.CONSTANT, Kind.LOCAL)


@dataclass(frozen=True)
class Lead:
    """Pointers of one kind."""

    name: str
    type: Type
    addresses: Integers
    holders: Integers
    """Where each pointer lies."""
    above: tuple[Claim, ...] = ()


class Walk:
    """Without types, every word of a record may be a pointer, which survives any cast."""

    def __init__(
        self,
        objects: Objects,
        wanted: Collection[Global],
        used_names: Collection[str] | None,
        *,
        is_typed: bool,
    ) -> None:
        self.objects, self.dump = objects, objects.dump
        self._used_names, self._is_typed = used_names, is_typed
        self.globals = list(objects.globals(wanted))
        self.functions: set[Symbol] = set()
        self.new_blocks: list[tuple[int, int, int]] = []
        """Each object that the call allocated, where it left a pointer into it, and its value."""
        self._claims: list[Claim] = []
        self._is_claimed, self._is_sealed = np.zeros((2, len(objects.starts)), bool)
        self._leads: deque[Lead] = deque()
        self._vague_leads: deque[Lead] = deque()

        for variable in (*(v for _, v in self.globals), *objects.parameters, objects.result):
            if variable:
                at = np.array([variable.address])
                self._leads.append(Lead(variable.name, variable.type, at, at))
        while self._leads or self._vague_leads:  # A typed pointer says more than a `void *`.
            self._follow((self._leads or self._vague_leads).popleft())

    @cached_property
    def claims(self) -> list[Claim]:
        return pieces.apart(self._claims, self.objects)

    @cached_property
    def leaves(self) -> list[tuple[Claim, Leaf]]:
        return [(claim, leaf) for claim in self.claims for leaf in claim.leaves(self.dump)]

    @cached_property
    def has_changes(self) -> bool:
        changes = (self.dump.has_changed(leaf.runs) for _, leaf in self.leaves)
        return bool(self.objects.result or self.new_blocks) or any(changes)

    @cached_property
    def holders(self) -> Stretches:
        """Where the call left its pointers to new blocks."""
        addresses = np.array([holder for _, holder, _ in self.new_blocks], np.int64)
        return Stretches.merged(addresses, addresses + 8)

    def is_used(self, leaf: Leaf) -> bool:
        return self._used_names is None or all(name in self._used_names for name in leaf.path)

    def _follow(self, lead: Lead) -> None:
        objects = self.objects
        found = objects.around(lead.addresses)
        if lead.type is not UNKNOWN:
            found = np.where(found < 0, objects.just_after(lead.addresses), found)
        order = np.lexsort((lead.addresses, found))
        firsts = np.sort(order[np.unique(found[order], return_index=True)[1]])
        firsts = firsts[found[firsts] >= 0]
        found, addresses, holders = found[firsts], lead.addresses[firsts], lead.holders[firsts]

        kinds = objects.kinds[found]
        self.functions.update(map(objects.symbol, found[kinds == Kind.FUNCTION]))
        taken = self._is_claimed if isinstance(lead.type, Raw) else self._is_sealed
        is_open = ~taken[found] & (kinds != Kind.FUNCTION)
        is_open &= self.dump.touched.meets(objects.starts[found], objects.ends[found])
        for place in np.flatnonzero(is_open & np.isin(kinds, HAS_DECLARATION)):
            is_open[place] = not self._claim_as_declared(lead, int(found[place]))
        is_new = is_open & (kinds == Kind.NEW) & ~self._is_claimed[found]
        self.new_blocks += zip(
            *(a[is_new].tolist() for a in (found, holders, addresses)), strict=True
        )
        for some in (is_open & (kinds != Kind.NEW), is_new):
            if some.any():
                self._claim(lead, found[some], addresses[some])

    def _claim_as_declared(self, lead: Lead, index: int) -> bool:
        at = self.objects.starts[index : index + 1]
        named = (variable for _, variable in self.globals if variable.address == at[0])
        variable = next(named, None) or self.objects.declared(index)
        if variable is None or variable.type.size != self.objects.ends[index] - at[0]:
            return False
        numbers = types.as_numbers(variable.type)
        is_wider = isinstance(lead.type, Record | Number) and lead.type.size > 1
        if numbers and numbers[0].size == 1 and is_wider:  # The bytes are an arena.
            return False
        name = lead.name if numbers and not isinstance(variable.type, Record) else variable.name
        self._is_sealed[index] = True
        self._claim(
            replace(lead, name=name or lead.name, type=variable.type), np.array([index]), at
        )
        return True

    def _claim(self, lead: Lead, found: Integers, addresses: Integers) -> None:
        of, objects = lead.type, self.objects
        if not (self._is_typed or types.as_numbers(of)):
            of = UNKNOWN
        name = next(
            (c.name for c in lead.above if c.type is of and not types.as_numbers(of)), lead.name
        )
        claim = Claim.of(name, of, found, addresses, objects)
        claim = self._with_linked_nodes(claim)
        self._is_claimed[claim.objects] = True
        self._is_sealed[claim.objects] |= not (types.as_numbers(of) or isinstance(of, Raw))
        self._claims.append(claim)
        above = lead.above if name != lead.name else (*lead.above, claim)
        for leaf in claim.leaves(self.dump):
            if not isinstance(leaf.type, Number) and self.is_used(leaf) and not leaf.is_end:
                target = leaf.type.target if isinstance(leaf.type, Pointer) else UNKNOWN
                for holders, values in self._pointers(leaf, claim):
                    onward = Lead("_".join([name, *leaf.path]), target, values, holders, above)
                    (self._vague_leads if target is UNKNOWN else self._leads).append(onward)

    def _pointers(self, leaf: Leaf, claim: Claim) -> Iterator[Integers]:
        """Rows of holders and values: before the call, then those that it set."""
        result = self.objects.result
        has_before = not claim.is_new and not (result and claim.starts[0] == result.address)
        has_after = bool(self.dump.changeable.meets(*extents(leaf.runs)).any())
        for after in [False] * has_before + [True] * has_after:
            batches = (self._among(h, after=after, has_before=has_before) for h in words(leaf.runs))
            if (found := np.hstack(list(batches))).size:
                yield found

    def _among(self, holders: Integers, *, after: bool, has_before: bool) -> Integers:
        objects, values = self.objects, self.dump.words_at(holders, after=after)
        is_pointer = (objects.around(values) >= 0) | (objects.just_after(values) >= 0)
        # The call may allocate a block just where a dangling pointer already leads.
        is_new = objects.kinds[objects.around(values)] == Kind.NEW
        if not after:
            is_pointer &= ~is_new
        elif has_before:
            is_pointer &= is_new | (values != self.dump.words_at(holders))
        return np.vstack([holders[is_pointer], values[is_pointer]])

    def _with_linked_nodes(self, claim: Claim) -> Claim:
        """Takes a whole list or tree at once: all blocks of this size that its links lead to."""
        objects, first = self.objects, claim.objects[0]
        size = int(objects.ends[first] - objects.starts[first])
        if size > MAX_NODE_BYTES or objects.kinds[first] != Kind.HEAP:
            return claim
        offsets = list(self._links(claim, size))
        if not offsets or (claim.starts != objects.starts[claim.objects]).any():
            return claim
        is_node = (objects.ends - objects.starts == size) & (objects.kinds == Kind.HEAP)
        is_node &= ~self._is_claimed & self.dump.touched.meets(objects.starts, objects.ends)
        nodes = np.flatnonzero(is_node)
        if len(nodes) < 64:
            return claim
        held = (self.dump.words_at(objects.starts[nodes] + offset) for offset in offsets)
        targets = (objects.around(values) for values in held)
        links = [
            np.where((t >= 0) & is_node[t], np.searchsorted(nodes, t), -1).tolist() for t in targets
        ]
        reached = np.searchsorted(nodes, claim.objects[is_node[claim.objects]]).tolist()
        seen = {-1, *reached}
        for node in reached:
            for link in links:
                if link[node] not in seen:
                    seen.add(link[node])
                    reached.append(link[node])
        found = np.union1d(claim.objects, nodes[reached])
        return Claim.of(claim.name, claim.type, found, objects.starts[found], objects)

    def _links(self, claim: Claim, size: int) -> Iterator[int]:
        """The offsets of a node's pointers to others of its kind."""
        if claim.type is UNKNOWN:
            yield from range(0, size - 7, 8)
        elif isinstance(claim.type, Record) and claim.type.size <= size:
            for leaf in types.leaves(
                claim.type, np.zeros(1, int), np.ones(1, int), claim.type.size
            ):
                if (
                    isinstance(leaf.type, Pointer)
                    and self.is_used(leaf)
                    and leaf.type.target is claim.type
                ):
                    yield from (
                        o for at, n, _, _ in leaf.runs.tolist() for o in range(at, at + n, 8)
                    )
