"""The loops of a function's machine code."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from cti_plugins.profilers.machine_code.x86 import Operation

Edges = Mapping[int, Sequence[int]]


@dataclass(frozen=True, eq=False)
class Loop:
    head: int
    """The address at which it is entered."""
    body: Mapping[int, Operation]
    """In the order of their addresses, with those of inner loops."""
    predecessors: Edges
    """Within the body."""

    @cached_property
    def span(self) -> range:
        return range(min(self.body), self.body[max(self.body)].end)

    def holds(self, address: int) -> bool:
        """Any byte of an instruction."""
        return address in self._bytes

    @cached_property
    def _bytes(self) -> frozenset[int]:
        return frozenset(at for one in self.body.values() for at in range(one.address, one.end))


def of(function: Sequence[Operation]) -> list[Loop]:
    """The smallest first."""
    operations = {one.address: one for one in function}
    successors = _successors(operations)
    predecessors = defaultdict(list)
    for source, targets in successors.items():
        for target in targets:
            predecessors[target].append(source)
    latches = defaultdict(list)
    for source, head in _back_edges(function[0].address, successors):
        latches[head].append(source)
    found = []
    for head, sources in latches.items():
        before = _reached(sources, predecessors, head)
        onward = {at: [to for to in successors[at] if to in before] for at in before}
        inside = _reached(onward[head], onward, head)
        inner = {at: [p for p in predecessors[at] if p in inside] for at in inside}
        found.append(Loop(head, {at: operations[at] for at in sorted(inside)}, inner))
    return sorted(found, key=lambda loop: len(loop.body))


def falls_through(one: Operation) -> bool:
    return one.kind != "branch" or one.is_conditional


def _successors(operations: Mapping[int, Operation]) -> Edges:
    found = {}
    for at, one in operations.items():
        jump = one.target if one.kind == "branch" and not one.is_indirect else None
        ways = (one.end if falls_through(one) else None, jump)
        found[at] = [way for way in ways if way is not None and way in operations]
    # A switch's table is not read: it may lead to whatever nothing else leads to.
    named = {min(operations)} | {way for ways in found.values() for way in ways}
    cases = [at for at in operations if at not in named]
    switches = (at for at, one in operations.items() if one.kind == "branch" and one.is_indirect)
    return found | dict.fromkeys(switches, cases)


def _back_edges(entry: int, successors: Edges) -> Iterator[tuple[int, int]]:
    seen, path = {entry}, {entry: iter(successors[entry])}
    while path:
        source = next(reversed(path))
        target = next(path[source], None)
        if target is None:
            del path[source]
        elif target in path:
            yield source, target
        elif target not in seen:
            seen.add(target)
            path[target] = iter(successors[target])


def _reached(starts: Iterable[int], edges: Edges, barrier: int) -> set[int]:
    seen, due = {barrier}, list(starts)
    while due:
        if (address := due.pop()) not in seen:
            seen.add(address)
            due += edges[address]
    return seen
