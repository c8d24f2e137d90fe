"""What a few hundred traced instructions tell: the path taken, the chain, and the addresses."""

import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from cti_plugins.profilers.machine_code.inspector import Step
from cti_plugins.profilers.machine_code.x86 import Operation

# Usual for the cores of the last ten years. Their differences are smaller than those that matter.
LOAD_CYCLES, FLOAT_FORWARDING_CYCLES = 5, 8
LATENCIES = (
    (re.compile(r"v?sqrt"), 17),
    (re.compile(r"[vif]?div"), 13),
    (re.compile(r"vfn?m|v?cvt|v?round|v?rcp|v?rsqrt"), 4),
    (re.compile(r"v?(add|sub|mul)[sp][sd]|f(add|sub|mul)|v?pmul|i?mul|crc32|v?perm|vextract"), 3),
    (re.compile(r"v?mov(?!s[bwl][wlq])"), 0),
)
FEWEST_ITERATIONS = 4
LINE_BYTES, NEAR_LINES, CACHED_BYTES = 64, 3, 128 << 10


@dataclass(frozen=True)
class Event:
    operation: Operation
    location: int | None
    """The address of its memory operand, where that can be told."""


@dataclass(frozen=True)
class Chain:
    """The longest path of results from iteration to iteration, if all loads hit the first cache."""

    cycles: float = 0.0
    """An iteration."""
    operations: Sequence[Operation] = ()
    chases: bool = False
    """Whether a load's address waits for an earlier load."""
    through_memory: bool = False
    """Whether a load waits for an earlier store."""


@dataclass(frozen=True)
class Trace:
    path: Sequence[int]
    """The addresses that the commonest iteration runs, with those of its callees."""
    chain: Chain
    scattered_share: float
    """Of the cache lines that it newly touches, those far from any that it just touched."""
    read_back: frozenset[int]
    """The addresses of the stores whose values are soon loaded again."""
    erratic_branches: float
    """How often in an iteration a branch goes another way than the last time, at least."""


@dataclass(frozen=True)
class _Result:
    cycles: int
    operation: Operation
    source: "_Result | None"
    way: str


def analyse(
    bursts: Sequence[Sequence[Step]], operations: Mapping[int, Operation], head: int
) -> Trace | None:
    runs, paths = [], Counter[tuple[int, ...]]()
    for burst in bursts:
        starts = [index for index, step in enumerate(burst) if step.address == head]
        if len(starts) > FEWEST_ITERATIONS:
            steps = burst[starts[0] : starts[-1]]
            runs.append(([_event(operations[s.address], s) for s in steps], len(starts) - 1))
            paths.update(
                tuple(s.address for s in burst[a:b]) for a, b in itertools.pairwise(starts)
            )
    if not runs:
        return None
    chains = sorted((_chain(*run) for run in runs), key=lambda chain: chain.cycles)
    events = [run for run, _ in runs]
    return Trace(
        paths.most_common(1)[0][0],
        chains[len(chains) // 2],
        _scattered_share(events),
        frozenset(store for run in events for store in _read_back(run)),
        sum(map(_changes, events)) / sum(iterations for _, iterations in runs),
    )


def _event(operation: Operation, step: Step) -> Event:
    memory = operation.memory
    if memory is None or not memory.registers <= step.registers.keys():
        return Event(operation, None)
    base = operation.end if "%rip" in memory.text else step.registers.get(memory.base or "", 0)
    index = step.registers.get(memory.index or "", 0)
    return Event(operation, (memory.offset + base + memory.scale * index) % 2**64)


def _chain(events: Sequence[Event], iterations: int) -> Chain:
    """What lies on the longest path only now and then is a side branch, not the chain."""
    path = list(_longest_path(events))
    counts = Counter(result.operation.address for result in path)
    often = max(3, iterations // 4)
    links = [result for result in path if counts[result.operation.address] >= often]
    ways = Counter(link.way for link in links)
    if ways["address"] < often and all(_only_steps(link.operation) for link in links):
        return Chain()
    cycles = sum(link.cycles - (link.source.cycles if link.source else 0) for link in links)
    return Chain(
        cycles / iterations,
        list({link.operation.address: link.operation for link in reversed(links)}.values()),
        ways["address"] >= often,
        ways["memory"] >= often,
    )


def _only_steps(operation: Operation) -> bool:
    return operation.is_step or operation.kind == "move"


def _longest_path(events: Sequence[Event]) -> Iterator[_Result]:
    """From its end."""
    latest: dict[str | int | None, _Result] = {}
    last = None
    for event in events:
        one = event.operation
        if one.kind in ("call", "branch", "nothing"):  # A callee's own instructions follow.
            continue
        inputs = [(latest.get(name), 0, "register") for name in sorted(one.reads)]
        if one.memory and one.loads:
            inputs += [(latest.get(n), LOAD_CYCLES, "address") for n in one.memory.registers]
            forwarding = FLOAT_FORWARDING_CYCLES if "mm" in one.plain else LOAD_CYCLES
            inputs.append((latest.get(event.location), forwarding, "memory"))
        ready = [(source.cycles + wait, source, way) for source, wait, way in inputs if source]
        start, source, way = max(ready, key=lambda one: one[0], default=(0, None, ""))
        result = _Result(start + _latency(one.name), one, source, way)
        latest.update(dict.fromkeys(one.writes, result))
        if one.stores and event.location is not None:
            latest[event.location] = result
        if last is None or result.cycles >= last.cycles:
            last = result
    while last:
        yield last
        last = last.source


def _latency(name: str) -> int:
    return next((cycles for pattern, cycles in LATENCIES if pattern.match(name)), 1)


def _read_back(events: Sequence[Event]) -> Iterator[int]:
    writers: dict[int | None, int] = {}
    for event in events:
        if event.operation.loads and event.location in writers:
            yield writers[event.location]
        if event.operation.stores and event.location is not None:
            writers[event.location] = event.operation.address


def _changes(events: Sequence[Event]) -> int:
    """A branch that seldom goes the other way, as at a loop's end, is easy to predict."""
    ways = defaultdict(list)
    for event, after in itertools.pairwise(events):
        if event.operation.is_conditional:
            ways[event.operation.address].append(after.operation.address)
    changes = ((sum(a != b for a, b in itertools.pairwise(w)), w) for w in ways.values())
    return sum(count for count, taken in changes if count > len(taken) / 5 and not _repeats(taken))


def _repeats(ways: Sequence[int]) -> bool:
    return any(ways[period:] == ways[:-period] for period in range(1, len(ways) // 2 + 1))


def _scattered_share(runs: Sequence[Sequence[Event]]) -> float:
    """The first third of a run only shows where its streams are."""
    places, far, new = defaultdict(list), Counter[int](), 0
    for events in runs:
        lines: set[int] = set()
        for index, event in enumerate(events):
            if event.location is None:
                continue
            places[event.operation.address].append(event.location)
            line = event.location // LINE_BYTES
            if line not in lines and index > len(events) // 3:
                new += 1
                near = range(line - NEAR_LINES, line + NEAR_LINES + 1)
                far[event.operation.address] += lines.isdisjoint(near)
            lines.add(line)
    wide = (n for at, n in far.items() if max(places[at]) - min(places[at]) > CACHED_BYTES)
    # A gather's addresses are in a vector register, which is not recorded.
    gathered = sum(e.operation.vector_bits // 64 for run in runs for e in run if _gathers(e))
    return (sum(wide) + gathered) / max(new + gathered, 1)


def _gathers(event: Event) -> bool:
    return event.operation.memory is not None and event.location is None
