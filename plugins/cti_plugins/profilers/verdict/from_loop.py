"""The bound of native code, from its hot loop: the timed variants first, then the trace."""

from dataclasses import dataclass

from cti import units
from cti.mining.features import Features
from cti_plugins.profilers.verdict.finding import Finding, level, sentence

MATTERS = 0.7
"""A part matters if the loop takes at most this share of its time without it."""
HELPS = 0.8
"""Up to here it matters if the trace agrees."""
EXPLAINS = 0.55
"""A model explains the measured cycles if it comes to this share of them."""
OVERLAP_MARGIN = 0.1
"""Arithmetic hides behind a stream less than fully, so a near tie goes to the stream."""
SCATTERED, SATURATED, ERRATIC = 0.4, 0.6, 0.15
NEAR_ACCESSES_AN_OPERATION = 1.75
MISPREDICTION_CYCLES, INSTRUCTIONS_A_CYCLE = 15, 3


@dataclass(frozen=True)
class Loop:
    features: Features
    place: str

    def __getitem__(self, name: str) -> float:
        """For the features where unknown may count as none."""
        return self.features.get(name, 0.0)

    def left_without(self, part: str) -> float | None:
        return self.features.get(f"without_{part}_share")

    @property
    def port_cycles(self) -> float:
        return self["port_cycles"] or self["loop_instructions"] / INSTRUCTIONS_A_CYCLE


def judge(features: Features, place: str) -> Finding | None:
    """None if the loop was not timed, or if its figures tell nothing."""
    loop = Loop(features, f"the loop at {place}" if place else "the hot loop")
    if not loop["loop_cycles"]:
        return None
    is_scattered = loop["scattered_share"] >= SCATTERED
    if loop["chain_chases"] and (is_scattered or loop["chain_cycles"] > loop.port_cycles):
        if loop["chain_cycles"] >= EXPLAINS * loop["loop_cycles"]:
            return _chain(loop)
        if is_scattered or not _is_erratic(loop):
            return _chase(loop)
    # Taking out the accesses would break such a chain too, so it is tested first.
    if loop["chain_through_memory"] and _is_chained(loop):
        return _chain(loop)
    if _waits_for_memory(loop):
        misses = loop["without_memory_share"] <= HELPS
        return _scatter(loop) if is_scattered and misses else _stream(loop)
    if _is_chained(loop):
        return _chain(loop)
    if _is_erratic(loop):
        return _branches(loop)
    is_timed = (
        loop.left_without("memory") is not None or loop.left_without("arithmetic") is not None
    )
    is_busy = loop.port_cycles >= EXPLAINS * loop["loop_cycles"] or loop["call_mix"] > 0
    return _arithmetic(loop) if is_timed or is_busy else None


def _waits_for_memory(loop: Loop) -> bool:
    computing, moving = loop.left_without("memory"), loop.left_without("arithmetic")
    if computing is not None and moving is not None:
        is_far = loop.features.get("cache_level", 0) not in (1, 2)
        if min(computing, moving) >= 1 - OVERLAP_MARGIN:
            return _mostly_accesses(loop, is_far=is_far) and not _is_chained(loop)
        return computing < 1 - OVERLAP_MARGIN and moving + OVERLAP_MARGIN * is_far > computing
    if computing is not None:
        return computing < MATTERS
    if moving is not None and moving < MATTERS:
        return False
    branch_cycles = loop["erratic_branches"] * MISPREDICTION_CYCLES
    core_cycles = max(loop.port_cycles, loop["chain_cycles"]) + branch_cycles
    is_unexplained = core_cycles < EXPLAINS * loop["loop_cycles"]
    is_scattered = loop["scattered_share"] >= SCATTERED
    return loop["bandwidth_share"] >= SATURATED or (is_unexplained and is_scattered)


def _mostly_accesses(loop: Loop, *, is_far: bool) -> bool:
    """Breaks a tie. Arithmetic takes its operands from a near cache almost for free."""
    work = loop["float_mix"] + loop["divide_mix"] or loop["integer_mix"]
    accesses = loop["load_mix"] + 2 * loop["store_mix"]
    return accesses > work * (1 if is_far else NEAR_ACCESSES_AN_OPERATION)


def _is_chained(loop: Loop) -> bool:
    share = loop["chain_cycles"] / loop["loop_cycles"]
    if (unchained := loop.left_without("chain")) is not None:
        has_idle_ports = loop.port_cycles <= MATTERS * min(
            loop["loop_cycles"], loop["chain_cycles"]
        )
        is_clear = unchained <= EXPLAINS and share >= EXPLAINS / 2
        return is_clear or (unchained <= HELPS and share >= MATTERS and has_idle_ports)
    return share >= EXPLAINS and loop["chain_cycles"] > loop.port_cycles


def _is_erratic(loop: Loop) -> bool:
    is_slow = loop.port_cycles < EXPLAINS * loop["loop_cycles"]
    lost_cycles = loop["erratic_branches"] * MISPREDICTION_CYCLES
    return is_slow and loop["erratic_branches"] >= ERRATIC and lost_cycles > loop["loop_cycles"] / 3


def _chase(loop: Loop) -> Finding:
    cause = f"in {loop.place}, each load's address comes from the load before"
    hits = f"would take about {loop['chain_cycles']:.0f} if its loads hit the first cache"
    return Finding("latency", cause, _evidence(loop, hits), _remedy(loop, "memory"))


def _scatter(loop: Loop) -> Finding:
    cause = f"{loop.place} jumps about in its data, where no prefetcher follows"
    far = f"{loop['scattered_share']:.0%} of its new cache lines are far from the last ones"
    return Finding("latency", cause, _evidence(loop, aside=far), _remedy(loop, "memory"))


def _stream(loop: Loop) -> Finding:
    cause = f"{loop.place} waits for data from {level(loop.features)}"
    share = loop["bandwidth_share"]
    used = f"the call uses {share:.0%} of that bandwidth" if share else ""
    return Finding("bandwidth", cause, _evidence(loop, aside=used), _remedy(loop, "memory"))


def _chain(loop: Loop) -> Finding:
    way = ", through memory" if loop["chain_through_memory"] else ""
    way = ", through a table in the cache" if loop["chain_chases"] else way
    cause = f"each iteration of {loop.place} waits for the last one's result{way}"
    chain = f"its chain about {loop['chain_cycles']:.0f}"
    return Finding("dependence", cause, _evidence(loop, chain), _remedy(loop, "chain"))


def _arithmetic(loop: Loop) -> Finding:
    bits = loop["vector_bits"] if loop["vector_ratio"] >= 0.5 else 0
    what = f"{bits:.0f}-bit vector instructions" if bits else "scalar instructions"
    if loop["divide_mix"]:
        what += ", with divisions or square roots"
    cause = f"{loop.place} is busy with {'its calls' if loop['call_mix'] else what}"
    has_model = loop["port_cycles"] and not loop["call_mix"]
    ports = f"its instructions need {loop['port_cycles']:.1f} by llvm-mca" if has_model else ""
    return Finding("arithmetic", cause, _evidence(loop, ports))


def _branches(loop: Loop) -> Finding:
    cause = f"{loop.place} probably loses its time to mispredicted branches"
    changes = f"branches change their way {loop['erratic_branches']:.1f} times an iteration"
    return Finding(None, cause, _evidence(loop, aside=changes))


def _evidence(loop: Loop, model: str = "", aside: str = "") -> str:
    cycles = f"an iteration takes {loop['loop_cycles']:.1f} cycles" + f", and {model}" * bool(model)
    parts = {"memory": "its memory traffic", "arithmetic": "its arithmetic", "chain": "the chain"}
    timed = [part for part in parts if loop.left_without(part) is not None]
    shares = [
        f"{loop.left_without(part):.0%}{' of its time' * (part == timed[0])} without {parts[part]}"
        for part in timed
    ]
    return sentence(cycles, f"the loop takes {', '.join(shares)}" if shares else "", aside)


def _remedy(loop: Loop, part: str) -> str:
    if (left := loop.left_without(part)) is None or left >= 1 - OVERLAP_MARGIN:
        return ""
    gain = units.ratio(1 / (1 - loop["loop_share"] * (1 - left)))
    change = {
        "memory": "with this loop's data in the first cache",
        "chain": "with independent iterations",
    }[part]
    return f"{change} the call would be {gain} as fast"
