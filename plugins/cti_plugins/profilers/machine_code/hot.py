"""Finds the loop in which a call spends most of its time, and traces it."""

import functools
import platform
import weakref
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from cti.codelet.codelet import Codelet
from cti.execution import threads
from cti.execution.measurement import TrialError
from cti.execution.runner import Runner
from cti.plugin.stage import Stage
from cti_plugins.profilers.machine_code import binutils, inspector, loops, trace
from cti_plugins.profilers.machine_code.loops import Loop
from cti_plugins.profilers.machine_code.x86 import Operation

HARNESS = ("cti_timed_call", "cti_inspected_call", "main")
FEWEST_SAMPLES, MIN_SHARE = 10, 0.05
FEWEST_STEPS, STEPS_WITH_CALLS, MAX_STEPS, TRACED_ITERATIONS = 700, 1500, 4000, 8


class NoLoopError(Exception):
    """With a clause that says why."""


@dataclass(frozen=True)
class HotLoop:
    program: Path
    layout: inspector.Layout
    loop: Loop
    share: float
    """Of the call's time, with its callees."""
    foreign_share: float
    """Of its own time, in callees that are not math functions."""
    trace: trace.Trace | None

    @property
    def iteration(self) -> list[Operation]:
        """What the commonest iteration runs, without its callees. Untraced, the whole body."""
        path, body = self.trace.path if self.trace else self.loop.body, self.loop.body
        return [body[at] for at in path if at in body and body[at].kind != "nothing"]


_baselines = weakref.WeakKeyDictionary[Runner, HotLoop]()


def of_baseline(stage: Stage) -> HotLoop:
    """Found once, so that all profilers speak of the same loop."""
    if stage.runner not in _baselines:
        _baselines[stage.runner] = find(stage, stage.codelet)
    return _baselines[stage.runner]


def find(stage: Stage, codelet: Codelet) -> HotLoop:
    """Raises NoLoopError, or CtiError if a tool is missing or the codelet fails."""
    if platform.machine() != "x86_64" or platform.libc_ver()[0] != "glibc":
        raise NoLoopError("CTI reads machine code only on x86-64 Linux with glibc")
    program = inspector.program_of(stage.runner.bench, codelet)
    listing, found, bursts = binutils.Listing(program), None, []
    try:
        with inspector.start(stage.runner.bench, codelet, stage.seconds) as running:
            stacks = running.sample()
            found = _busiest(stacks, listing, waits=threads.is_threaded(codelet))
            layout = running.layout
            bursts = running.trace(found[0].span, found[1], _steps(found[0]))
    except TrialError:
        if found is None:  # Otherwise only the trace is lost: a program may block its signal.
            raise
    loop, share, foreign_share = found
    others = {s.address: s.code for burst in bursts for s in burst if s.address not in loop.body}
    traced = trace.analyse(bursts, {**binutils.decode(others), **loop.body}, loop.head)
    return HotLoop(program, layout, loop, share, foreign_share, traced)


def _steps(loop: Loop) -> int:
    calls = any(one.kind == "call" and "sqrt" not in one.callee for one in loop.body.values())
    least = STEPS_WITH_CALLS if calls else FEWEST_STEPS
    return min(max(least, TRACED_ITERATIONS * len(loop.body)), MAX_STEPS)


def _busiest(
    stacks: Sequence[Sequence[int]], listing: binutils.Listing, *, waits: bool
) -> tuple[Loop, float, float]:
    """A sample belongs to the innermost loop around it, in its own function or in a caller."""
    known: dict[int, list[Loop]] = {}

    @functools.cache
    def loop_at(address: int) -> Loop | None:
        if not (function := listing.function_at(address)):
            return None
        if function[0].address not in known:
            known[function[0].address] = loops.of(function)
        return next((loop for loop in known[function[0].address] if loop.holds(address)), None)

    # A caller's frame holds the address after its call.
    frames = [[a - bool(depth) for depth, a in enumerate(stack)] for stack in stacks if stack]
    frames = [_within_call(stack, listing) for stack in frames]
    owners = [next(filter(None, map(loop_at, stack)), None) for stack in frames]
    if waits:  # For other threads, in a library.
        kept = [n for n, stack in enumerate(frames) if owners[n] or _is_own(stack, listing)]
        frames, owners = [frames[n] for n in kept], [owners[n] for n in kept]
    if len(frames) < FEWEST_SAMPLES:
        raise NoLoopError("the call is too short to be sampled")
    for loop, count in Counter(filter(None, owners)).most_common(1):
        inside = [stack for stack in frames if any(map(loop.holds, stack))]
        if count >= MIN_SHARE * len(frames):
            calls = {o.end - 1 for o in loop.body.values() if o.kind == "call" and not o.calls_math}
            foreign = sum(not calls.isdisjoint(stack[1:]) for stack in inside)
            return loop, len(inside) / len(frames), foreign / len(inside)
    raise NoLoopError("its time is spent in libraries or outside loops")


def _is_own(stack: Sequence[int], listing: binutils.Listing) -> bool:
    return bool(stack and listing.function_at(stack[0]))


def _within_call(stack: list[int], listing: binutils.Listing) -> list[int]:
    """Without the harness, whose loop repeats the call."""
    names = [listing.name_at(address) for address in stack]
    return stack[: next((n for n, name in enumerate(names) if name in HARNESS), len(stack))]
