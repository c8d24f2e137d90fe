"""A codelet's time over the size of its problem, and over its threads."""

import contextlib
import math
import statistics

from cti import host
from cti.codelet.codelet import Codelet
from cti.execution import threads
from cti.execution.measurement import TrialError
from cti.mining.exhibits import Series
from cti.mining.features import Feature, Profile
from cti.plugin.stage import Stage
from cti_plugins.profilers.scaling import resizing

FEATURES = (
    Feature("size_exponent", "Time grows as the data's bytes to this power"),
    Feature("thread_speedup", "Time on one thread over time on all"),
    Feature("parallel_efficiency", "That speedup over the number of threads"),
)
SMALLER, LARGER = (1 / 2, 1 / 4, 1 / 8, 1 / 16), (2, 4, 8, 16)
MAX_BYTES, LONG_SECONDS = 256 << 20, 0.15


class ScalingProfiler:
    """Times the baseline at other sizes, and on other numbers of threads."""

    version = 1
    features = FEATURES
    turn = None

    def measure(self, stage: Stage) -> Profile:
        with stage.runner.bench.reserved():
            sizes, counts = _over_sizes(stage), _over_threads(stage)
        return Profile(
            {**sizes.features, **counts.features},
            notes=[*sizes.notes, *counts.notes],
            report=sizes.report + counts.report,
            exhibits=[*sizes.exhibits, *counts.exhibits],
        )


def _over_sizes(stage: Stage) -> Profile:
    codelet, own_bytes = stage.codelet, resizing.data_bytes(stage.codelet)
    if not (names := resizing.free_sizes(codelet)):
        return Profile({}, notes=["It has no size that can change: its data fix them all."])
    times, failed = {own_bytes: stage.time(codelet)}, []
    for factor in (*SMALLER, *LARGER):
        if factor > 1 and times[max(times)] > LONG_SECONDS:
            break
        if (changed := resizing.scaled(codelet, names, factor)) is None:
            continue
        size_bytes = resizing.data_bytes(changed)
        if size_bytes in times or size_bytes > max(MAX_BYTES, own_bytes):
            continue
        try:
            times[size_bytes] = stage.time(changed)
        except TrialError:
            failed.append(f"{factor:g}")
            if factor > 1:
                break
    varied = ", ".join(names)
    notes = [f"It failed at {', '.join(failed)} times its {varied}."] if failed else []
    if len(times) < 2:
        return Profile({}, notes=notes or [f"No other value of {varied} is allowed."])
    points = sorted(times.items())
    # The smallest sizes show only the cost of a call.
    xs, ys = zip(*((math.log(x), math.log(y)) for x, y in points[-4:]), strict=True)
    return Profile(
        {"size_exponent": statistics.linear_regression(xs, ys).slope},
        notes=notes,
        report="".join(f"{size} bytes\t{seconds:.6g} s\n" for size, seconds in points),
        exhibits=[Series(f"Time over {varied}", "Bytes of data", "Time", "s", points, True)],
    )


def _over_threads(stage: Stage) -> Profile:
    codelet, most = stage.codelet, host.cpu_count()
    if not threads.is_threaded(codelet):
        return Profile({})
    if most == 1 or not _follows_the_count(codelet):
        reason = "there is one CPU" if most == 1 else "it starts its own"
        return Profile({}, notes=[f"Its threads cannot be varied: {reason}."])
    times = {}
    for count in sorted({most, *(1 << n for n in range(most.bit_length()))}):
        with contextlib.suppress(TrialError):
            times[count] = min(stage.time(codelet.with_keys(threads=count)) for _ in range(2))
    if 1 not in times or len(times) < 2:
        return Profile({}, notes=["It failed on other numbers of threads."])
    points = [(count, times[1] / seconds) for count, seconds in times.items()]
    count, speedup = points[-1]
    return Profile(
        {"thread_speedup": speedup, "parallel_efficiency": speedup / count},
        report="".join(f"{n} threads\t{seconds:.6g} s\n" for n, seconds in times.items()),
        exhibits=[Series("Speedup over threads", "Threads", "Speedup", "×", points)],
    )


def _follows_the_count(codelet: Codelet) -> bool:
    return not threads.is_threaded(codelet.with_keys(flags=()))
