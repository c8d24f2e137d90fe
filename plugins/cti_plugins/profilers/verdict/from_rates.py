"""The bound where no loop was timed: from the achieved rates, and then from the source."""

from cti import units
from cti.mining.features import Features
from cti_plugins.profilers.verdict.finding import Finding, level, percent, sentence

BUSY, NEAR_ROOF, MOST = 0.6, 0.4, 0.5
CACHED_BYTES, FAR_STRIDE_BYTES = 1 << 20, 256
LOW_OCCUPANCY, LONG_CHAIN = 0.25, 64
RATES = {
    "dram_busy_share": "the device's memory is busy {} of the time",
    "sm_busy_share": "its multiprocessors are busy {}",
    "achieved_occupancy": "occupancy is {}",
    "bandwidth_share": "it uses {} of the bandwidth",
    "peak_share": "it reaches {} of the peak flop rate",
}


def judge(features: Features, *, is_serial: bool, is_memory_side: bool | None) -> Finding:
    """`is_serial`: no other work-items fill a chain's waits. `is_memory_side`: of the ridge."""

    def get(name: str) -> float:
        return features.get(name, 0.0)

    def evidence(*more: str) -> str:
        rates = (
            words.format(percent(features[name]))
            for name, words in RATES.items()
            if name in features
        )
        return sentence(*rates, *more)

    moving = max(get("dram_busy_share") / BUSY, get("bandwidth_share") / BUSY)
    computing = max(get("sm_busy_share") / BUSY, get("peak_share") / NEAR_ROOF)
    is_large = get("bytes") > CACHED_BYTES
    indirect = get("indirect_share") > 0.2 or get("scattered_share") > MOST
    strided = get("strided_share") > 0.3 and get("stride_bytes") >= FAR_STRIDE_BYTES
    if max(moving, computing) >= 1:
        if moving >= computing:
            return Finding("bandwidth", f"it runs near the limit of {level(features)}", evidence())
        return Finding("arithmetic", "it keeps the arithmetic units busy", evidence())
    if is_large and (indirect or strided) and is_memory_side is not False:
        how = "addresses that come from data" if indirect else "long strides"
        size = f"they range over {units.quantity(get('bytes'), 'B')}"
        return Finding("latency", f"probably, since it reads at {how}", evidence(size))
    chained = max(get("recurrence_share"), get("reduction_share") * (1 - get("vectorized_share")))
    is_alone = is_serial or 0 < get("achieved_occupancy") < LOW_OCCUPANCY
    is_heavy = get("math_share") + get("divide_share") > 0.05
    has_chain = chained > MOST and get("inner_trip_count") >= LONG_CHAIN
    if has_chain and is_alone and (not is_heavy or get("recurrence_share") > MOST):
        work = f"{chained:.0%} of its work is in loops that wait for their last iteration"
        return Finding(
            "dependence", "probably, since its iterations wait for each other", evidence(work)
        )
    intensity = f"it does {units.quantity(get('arithmetic_intensity'))} flops a byte" * (
        "flops" in features
    )
    if is_heavy and moving < MOST:
        cause = (
            "probably, since it divides or calls math functions, which the peak does not allow for"
        )
        return Finding("arithmetic", cause, evidence(intensity))
    if is_memory_side is False:
        return Finding(
            "arithmetic", "probably, since it lies right of the ridge", evidence(intensity)
        )
    if moving >= MOST and computing < moving:
        return Finding("bandwidth", "probably, since that is the nearest limit", evidence())
    if evidence():
        return Finding(None, "it is far from both roofs", evidence())
    return Finding(None, "too little was measured", "The notes say what is missing.")
