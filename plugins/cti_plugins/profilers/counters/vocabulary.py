"""The counters' features. A name means the same whichever tool gave it."""

from collections.abc import Mapping

from cti.mining.features import Feature

COUNTS = {
    "instructions": "Instructions executed",
    "cycles": "Processor cycles",
    "l1_misses": "Data accesses that miss the first cache",
    "last_level_misses": "Data accesses that miss the last cache",
    "page_faults": "Page faults",
    "cpu_seconds": "Processor time, over all threads",
    "counted_seconds": "The time that the tool counted for",
    "joules": "Energy",
}
"""Of one call where CTI runs the tool, and of all that it watched in an attached report."""

OTHERS = {
    "instructions_per_cycle": "Instructions a cycle",
    "branch_miss_share": "Branches that are mispredicted",
    "l1_miss_share": "Share of the first cache's data accesses that miss",
    "l2_miss_share": "Share of the second cache's accesses that miss",
    "last_level_miss_share": "Share of the last cache's accesses that miss",
    "counted_flops_per_second": "Rate of the arithmetic that the processor executes",
    "memory_bytes_per_second": "Traffic to and from main memory",
    "clock_hertz": "The processor's clock",
    "memory_clock_hertz": "The memory's clock",
    "watts": "Power",
    "celsius": "The processor's temperature",
    "gpu_busy_share": "Time in which some kernel runs",
    "sm_busy_share": "Throughput of the multiprocessors' busiest unit, over its peak",
    "dram_busy_share": "Throughput of the GPU's memory, over its peak",
    "l2_busy_share": "Throughput of the GPU's L2 cache, over its peak",
    "achieved_occupancy": "Active warps over the most that a multiprocessor holds",
    "theoretical_occupancy": "The occupancy that registers and shared memory allow",
    "registers_per_thread": "Registers of each thread",
    "cqa_cycles_per_iteration": "MAQAO's estimate for a loop whose data lie in L1",
    "cqa_flops_per_cycle": "Flops a cycle at that pace",
    "cqa_vector_share": "That loop's instructions that are vectorized, of those that could be",
    "cqa_vector_width_share": "The part of the vector registers' width that it uses",
    "cqa_vectorized_speedup": "What MAQAO expects of vectorizing it fully",
}


def described(*names: str) -> tuple[Feature, ...]:
    return tuple(Feature(n, (COUNTS | OTHERS)[n], logarithmic=n in COUNTS) for n in names)


def known(features: Mapping[str, float | None]) -> dict[str, float]:
    return {name: value for name, value in features.items() if value is not None}


def ratio(part: float | None, whole: float | None) -> float | None:
    return part / whole if part is not None and whole else None


def per_call(features: Mapping[str, float], calls: int) -> dict[str, float]:
    return {name: value / calls if name in COUNTS else value for name, value in features.items()}
