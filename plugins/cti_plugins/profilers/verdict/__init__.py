"""Says what limits a codelet, from the other profilers' findings."""

import math

from cti import units
from cti.mining.exhibits import Assembly, Roofline
from cti.mining.features import Feature, Features, Profile
from cti.plugin.stage import Stage
from cti_plugins.profilers.verdict import from_loop, from_rates
from cti_plugins.profilers.verdict.finding import TITLES, Finding, sentence

FEW_WORK_ITEMS = 1024
AT_ROOF, FAR_FROM_ROOF, MAX_OF_THE_CALL = 1.1, 100, 0.6


class VerdictProfiler:
    """Names the bound, with the evidence and the headroom."""

    version = 1
    features: tuple[Feature, ...] = ()
    turn = 90

    def measure(self, stage: Stage) -> Profile:
        exhibits = [shown for one in stage.profiles.values() for shown in one.exhibits]
        place = next((shown.place for shown in exhibits if isinstance(shown, Assembly)), "")
        roofline = next((shown for shown in exhibits if isinstance(shown, Roofline)), None)
        return verdict(stage.features, place, roofline, is_serial=_is_serial(stage))


def verdict(
    features: Features, place: str = "", roofline: Roofline | None = None, *, is_serial: bool = True
) -> Profile:
    is_memory_side = roofline.ceiling < roofline.peak.rate if roofline else None
    found = from_loop.judge(features, place) or from_rates.judge(
        features, is_serial=is_serial, is_memory_side=is_memory_side
    )
    share = features.get("loop_share", 1.0)
    is_partial = share < MAX_OF_THE_CALL and found.cause.count("loop")
    part = f" (it takes {share:.0%} of the call)" if is_partial else ""
    joint = ", " if found.cause.startswith("probably") else ": "
    opening = f"{TITLES[found.bound]}{joint}{found.cause}{part}."
    text = " ".join(filter(None, (opening, found.evidence, _headroom(features, found))))
    return Profile({}, bound=found.bound, verdict=text)


def _headroom(features: Features, found: Finding) -> str:
    share = features.get("bandwidth_share")
    headroom = features.get("headroom") or (1 / share if share else None)
    roof = ""
    if headroom is not None:
        limit = "roofline" if "headroom" in features else "bandwidth"
        room = "no headroom" if headroom < AT_ROOF else f"a headroom of {units.ratio(headroom)}"
        is_far = headroom > FAR_FROM_ROOF
        roof = (
            f"the {limit} is over {FAR_FROM_ROOF}× away" if is_far else f"the {limit} leaves {room}"
        )
    return sentence(roof, found.remedy) or "The headroom is unknown."


def _is_serial(stage: Stage) -> bool:
    """Whether a chain's waits stay empty. A CPU runs work-items one after another."""
    codelet = stage.codelet
    if stage.device.kind == "cpu":
        return True
    return codelet.manifest.launch is not None and math.prod(codelet.launch()[0]) < FEW_WORK_ITEMS
