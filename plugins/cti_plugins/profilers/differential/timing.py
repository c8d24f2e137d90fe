"""Times the variants in turn, in one process, after counting that each runs the whole loop."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from cti.execution import threads
from cti.execution.measurement import Status, TrialError
from cti.mining.features import Profile
from cti.plugin.stage import Stage
from cti_plugins.profilers.differential import copies, variants
from cti_plugins.profilers.differential.slices import Flow
from cti_plugins.profilers.differential.variants import NoVariantError, Variant
from cti_plugins.profilers.machine_code import hot, inspector
from cti_plugins.profilers.machine_code.hot import HotLoop

ORIGINAL = "original"
MAKERS: Mapping[str, Callable[[HotLoop, Flow], Variant | None]] = {
    "memory": variants.without_memory,
    "arithmetic": variants.without_arithmetic,
    "chain": variants.without_chain,
}
BUDGET_SECONDS, MAX_ROUNDS, SHORT_CALL_SECONDS = 0.15, 7, 0.1
BATCH_SECONDS, MAX_CALLS = 0.002, 20
PATIENCE_SECONDS, PATIENCE_FACTOR = 1.0, 12
MAX_FOREIGN_SHARE = 0.3
# Threads may share the iterations out differently each time.
THREADS_TOLERANCE = 0.25
MIN_SHARE = 0.01


@dataclass
class Timings:
    iterations: dict[str, int] = field(default_factory=dict)
    seconds: dict[str, list[float]] = field(default_factory=dict)
    hertz: float = 0.0
    refused: dict[str, str] = field(default_factory=dict)
    """By variant, a clause that says why it has no time."""


def profile(stage: Stage) -> Profile:
    try:
        found = hot.of_baseline(stage)
        copies.check(found)
    except hot.NoLoopError as error:
        is_told = "machine-code" in stage.profiles
        return Profile({}, notes=[] if is_told else [f"No loop was found to time: {error}."])
    except NoVariantError as error:
        return Profile({}, notes=[f"No variants of the hot loop were timed: {error}."])
    flow, timings = Flow(found.loop), Timings()
    made = {ORIGINAL: Variant()} | _variants(found, flow, timings.refused)
    code = copies.of(found, flow, made)
    while not _has_timed(stage, found, code, timings):
        pass
    notes = [
        f"The hot loop was not timed without its {name}: {reason}."
        for name, reason in timings.refused.items()
    ]
    rows = [
        f"# {name}: {timings.iterations[name]} iterations; seconds: {' '.join(map(str, seconds))}"
        for name, seconds in timings.seconds.items()
    ]
    report = "\n".join([*rows, f"# clock: {timings.hertz:.4g} Hz", code.text])
    return Profile(_features(found.share, timings), notes=notes, report=report)


def _variants(found: HotLoop, flow: Flow, refused: dict[str, str]) -> dict[str, Variant]:
    made = {}
    for name, make in MAKERS.items():
        try:
            if any(one.is_opaque for one in found.loop.body.values()):
                raise NoVariantError("it has x87, string or atomic instructions")
            if found.foreign_share > MAX_FOREIGN_SHARE and name != "chain":
                raise NoVariantError("much of its time is in the functions that it calls")
            if variant := make(found, flow):
                made[name] = variant
        except NoVariantError as error:
            refused[name] = str(error)
    return made


def _has_timed(stage: Stage, found: HotLoop, code: copies.Copies, timings: Timings) -> bool:
    """False if a variant was refused. It may have spoilt the process, so all start again."""
    names = [name for name in code.plain if name not in timings.refused]
    limit = PATIENCE_SECONDS + PATIENCE_FACTOR * stage.seconds
    calls = max(1, min(round(BATCH_SECONDS / stage.seconds), MAX_CALLS))
    tolerance = THREADS_TOLERANCE if threads.is_threaded(stage.codelet) else 0.0
    timings.seconds = {name: [] for name in names}
    name = ORIGINAL
    try:
        with inspector.start(stage.runner.bench, stage.codelet, stage.seconds) as running:
            for name in names:
                counted = running.divert(code.code, found.loop.head, code.counting[name], 1, limit)
                timings.iterations[name] = counted.tally
                wanted = timings.iterations[ORIGINAL]
                if abs(counted.tally - wanted) > tolerance * wanted:
                    timings.refused[name] = f"it then ran {counted.tally:,} times, not {wanted:,}"
                    return False
            enough = time.monotonic() + BUDGET_SECONDS
            for done in range(1, MAX_ROUNDS + 1):
                for name in names:
                    timed = running.divert(
                        code.code, found.loop.head, code.plain[name], calls, limit
                    )
                    timings.seconds[name].append(timed.seconds)
                    timings.hertz = max(timings.hertz, timed.hertz)
                if time.monotonic() > enough and (done > 1 or stage.seconds > SHORT_CALL_SECONDS):
                    break
    except TrialError as error:
        # The unchanged copy can fail on what a variant left behind.
        if (blamed := name if name != ORIGINAL else names[-1]) == ORIGINAL:
            raise
        fate = "did not end" if error.status == Status.TIMEOUT else "crashed"
        timings.refused[blamed] = f"the call then {fate}"
        return False
    return True


def _features(share: float, timings: Timings) -> dict[str, float]:
    """The rest of the call takes the same time in all."""
    whole = min(timings.seconds[ORIGINAL])
    features = {
        f"without_{name}_share": round(max(1 - (1 - min(seconds) / whole) / share, MIN_SHARE), 3)
        for name, seconds in timings.seconds.items()
        if name != ORIGINAL
    }
    if iterations := timings.iterations[ORIGINAL]:
        cycles = share * whole * timings.hertz / iterations
        features |= {"loop_iterations": iterations, "loop_cycles": round(cycles, 2)}
    return features
