"""How near a codelet comes to its device's measured limits."""

import contextlib
import os
from typing import TYPE_CHECKING

from cti import host, units
from cti.execution import threads
from cti.execution.measurement import TrialError
from cti.mining.exhibits import TOLERANCE, Roof, Roofline
from cti.mining.features import Feature, Profile
from cti.plugin.stage import Stage
from cti_plugins.profilers.roofline.placing import Place, Work, places

if TYPE_CHECKING:
    from cti_plugins.profilers.roofline.roofs import Roofs

FEATURES = (
    Feature("roof_share", "Achieved flop/s over the roof at this arithmetic intensity"),
    Feature("peak_share", "Achieved flop/s over the device's peak"),
    Feature("bandwidth_share", "Achieved bytes a second over the bandwidth of the data's level"),
    Feature("headroom", "The speedup that would reach the roof", logarithmic=True),
    Feature("cache_level", "The nearest cache that holds the data; 0 for memory"),
)
MAX_SURVEYS = 4
IMPOSSIBLE = (
    "It has no place under the roofs: its time is too short for the flops and bytes in its "
    "source, so the compiler has removed some of them."
)


class RooflineProfiler:
    """Places a codelet under its device's peak and bandwidths, which it measures once."""

    version = 1
    features = FEATURES
    turn = 10
    shows_the_best = True

    def measure(self, stage: Stage) -> Profile:
        from cti_plugins.profilers.roofline import keeping

        if not (stage.features.get("flops") or stage.features.get("bytes")):
            return Profile({})
        work, count = Work.of(stage.codelet, stage.features), _thread_count(stage)
        cold, fastest_seconds = stage.runner.settings.cold, _fastest_seconds(stage)
        obtain = keeping.measured_again if os.environ.get("CTI_MEASURE_ROOFS") else keeping.kept
        roofs = obtain(stage.device, count)
        is_beaten = next(places(work, roofs, cold=cold)).share(fastest_seconds) > 1.03
        if is_beaten and roofs.surveys < MAX_SURVEYS:
            roofs = keeping.measured_again(stage.device, count, roofs)
        for seconds in (fastest_seconds, stage.seconds):
            for place in places(work, roofs, cold=cold):
                if place.share(seconds) <= TOLERANCE:
                    return _profile(place, stage.seconds, count, _report(roofs))
        return Profile({}, notes=[IMPOSSIBLE], report=_report(roofs))


def _thread_count(stage: Stage) -> int:
    if not stage.codelet.manifest.is_native:
        return host.cpu_count() if stage.device.kind == "cpu" else 1
    if not threads.is_threaded(stage.codelet):
        return 1
    return min(stage.codelet.manifest.threads or threads.count(), host.cpu_count())


def _fastest_seconds(stage: Stage) -> float:
    """The best recipe goes on the same plot, so the roofs must hold for it too."""
    if stage.best:
        with contextlib.suppress(TrialError):
            return min(stage.seconds, stage.time(stage.best.codelet))
    return stage.seconds


def _profile(place: Place, seconds: float, thread_count: int, report: str) -> Profile:
    work, features, exhibits = place.work, {}, []
    if work.flops:
        share = place.share(seconds)
        features = {"roof_share": share, "peak_share": place.peak_share(seconds)}
        features["headroom"] = 1 / share
    if work.bytes:
        features |= {"bandwidth_share": place.bandwidth_share(seconds), "cache_level": place.level}
    if work.flops and work.bytes:
        name = place.peak.name + (f", {thread_count} threads" if thread_count > 1 else "")
        peak, intensity = Roof(name, place.peak.rate), work.flops / work.bytes
        bound = place.bound.name
        exhibits = [Roofline(peak, place.bandwidths, bound, intensity, work.flops / seconds)]
    return Profile(features, report=report, exhibits=exhibits)


def _report(roofs: "Roofs") -> str:
    peaks = {"float32": roofs.float32, "float64": roofs.float64}
    lines = [f"{name}: {units.quantity(rate, 'flop/s')}" for name, rate in peaks.items() if rate]
    for sweep in roofs.sweeps:
        rates = {"read": sweep.read, "write": sweep.write, "update": sweep.update}
        shown = ", ".join(f"{k} {units.quantity(v, 'B/s')}" for k, v in rates.items() if v)
        level = f"L{sweep.level}" if sweep.level else "memory"
        lines.append(f"{level}, over {units.quantity(sweep.size_bytes, 'B')}: {shown}")
    return "".join(f"{line}\n" for line in lines)
