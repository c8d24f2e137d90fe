"""`likwid-perfctr`: its tables, and its CSV."""

import re
import statistics
from collections.abc import Sequence

from cti import host
from cti.errors import UnavailableError
from cti.execution import process, threads
from cti.mining.features import Profile
from cti.plugin.protocols import Finding
from cti.plugin.stage import Stage
from cti_plugins.profilers.counters import tools, vocabulary
from cti_plugins.profilers.counters.numbers import plain
from cti_plugins.profilers.counters.vocabulary import known, ratio

PROGRAM = "likwid-perfctr"
ADVICE = f"Install it (on Debian: apt install likwid) for hardware counters. {tools.INSTEAD}"
GROUPS = ("BRANCH", "CACHE", "L2CACHE", "L3CACHE", "MEM")
RUNTIME = "Runtime (RDTSC) [s]"
REGION = re.compile(r"(?:TABLE,)?Region (.+?), ?Group")
HEADER = re.compile(r"(Event,Counter|Metric),((HWThread|Core|GPU) \d|Sum,Min)", re.I)

SUMMED = {
    "instructions": (r"INSTR_RETIRED_ANY|RETIRED_INSTRUCTIONS|INST_RETIRED", 1),
    "cycles": (r"CPU_CLK_UNHALTED_CORE|CPU_CLOCKS_UNHALTED|CPU_CYCLES", 1),
    "l1_misses": (r"data cache misses", 1),
    "counted_flops_per_second": (r"([DS]P )?\[?MFLOP/s\]?", 1e6),
    "memory_bytes_per_second": (r"Memory bandwidth( \(channels.*\))? \[MBytes/s\]", 1e6),
    "joules": (r"Energy( PKG)? \[J\]", 1),
    "watts": (r"Power( PKG)? \[W\]", 1),
}
AVERAGED = {
    "branch_miss_share": (r"Branch misprediction ratio", 1),
    "l1_miss_share": (r"data cache miss ratio", 1),
    "l2_miss_share": (r"L2 miss ratio", 1),
    "last_level_miss_share": (r"L3 miss ratio", 1),
    "clock_hertz": (r"Clock \[MHz\]", 1e6),
    "counted_seconds": (re.escape(RUNTIME), 1),
}

Rows = dict[str, list[float]]
"""Each event's and metric's values, one for each hardware thread."""


class Likwid:
    """Hardware counters, through likwid-perfctr."""

    version = 1
    turn = None
    features = vocabulary.described(*SUMMED, *AVERAGED, "instructions_per_cycle")

    def diagnose(self) -> Sequence[Finding]:
        def probe() -> str:
            command = [tools.require(PROGRAM, ADVICE), *_options(GROUPS[0], 1), "true"]
            if (finished := process.run(command, seconds=tools.PROBE_SECONDS)).code:
                raise _refusal(finished)
            return "It reads the hardware counters."

        return tools.finding("Counters with LIKWID", probe)

    def measure(self, stage: Stage) -> Profile:
        """One run for each group, as the counters hold only one at a time."""
        if not stage.codelet.manifest.is_native:
            return tools.only_native(PROGRAM)
        tools.require(PROGRAM, ADVICE)
        tools.refuse_in_a_cell(PROGRAM)
        codelet, calls = stage.codelet, tools.calls_to_count(stage)
        count = (codelet.manifest.threads or threads.count()) if threads.is_threaded(codelet) else 1
        flops = "FLOPS_DP" if stage.features.get("float64_share", 1) >= 0.5 else "FLOPS_SP"
        runs = [tools.run(stage, [PROGRAM, *_options(GROUPS[0], count)], calls)]
        if not tools.has_called(runs[0]):
            raise _refusal(runs[0])
        for group in (flops, *GROUPS[1:]):  # Each processor has only some of them.
            runs.append(tools.run(stage, [PROGRAM, *_options(group, count)], calls))
        outputs = "".join(run.output for run in runs if tools.has_called(run))
        if (found := self.read(re.sub(r"(?m)^ok\b.*\n", "", outputs))) is None:
            raise _refusal(runs[0])
        # These span the restoring of the data too.
        whole: tuple[str, ...] = ("counted_seconds", "joules", "watts")
        whole += ("counted_flops_per_second", "memory_bytes_per_second")
        counts = {name: value for name, value in found.features.items() if name not in whole}
        return Profile(vocabulary.per_call(counts, calls), report=found.report)

    def read(self, report: str) -> Profile | None:
        if not (regions := _regions(report)):
            return None
        region, rows = max(regions.items(), key=lambda one: max(one[1].get(RUNTIME) or [0]))
        if not any(rows.values()):
            raise ValueError("its tables hold no number. Attach all that likwid-perfctr printed.")
        features: dict[str, float | None] = {}
        for name, (pattern, scale) in (SUMMED | AVERAGED).items():
            matching = (row for key, row in rows.items() if re.fullmatch(pattern, key, re.I))
            if values := [value for row in matching for value in row]:
                # A thread that was idle, or that does not read its socket's counter, shows 0.
                busy = [value for value in values if value] or [0]
                features[name] = scale * (sum(values) if name in SUMMED else statistics.fmean(busy))
        pace = ratio(features.get("instructions"), features.get("cycles"))
        if pace is None and (cycles := [value for value in rows.get("CPI", ()) if value]):
            pace = 1 / statistics.fmean(cycles)
        several = [f"Of {len(regions)} regions, these are the counts of the longest, {region}."]
        features["instructions_per_cycle"] = pace
        return Profile(known(features), notes=several if len(regions) > 1 else (), report=report)


def _options(group: str, thread_count: int) -> list[str]:
    return ["-C", ",".join(map(str, host.cpus()[:thread_count])), "-g", group]


def _refusal(finished: process.Finished) -> UnavailableError:
    reason = tools.complaint(finished)
    return UnavailableError(f"{PROGRAM} cannot read the counters: {reason}. {tools.INSTEAD}")


def _regions(report: str) -> dict[str, Rows]:
    """Where groups repeat a row, the first counts. STAT tables only sum the others up."""
    regions: dict[str, Rows] = {}
    region, first_value = "", 0
    for line in map(str.strip, report.splitlines()):
        cells = [cell.strip() for cell in line.strip("|").split("|" if line[:1] == "|" else ",")]
        if named := REGION.match(line):
            region, first_value = named[1], 0
        elif HEADER.match(",".join(cells)):
            first_value = 2 if cells[0] == "Event" else 1
            regions.setdefault(region, {})
        elif cells[0] in ("", "TABLE", "STRUCT"):
            first_value = 0
        elif first_value and len(cells) > first_value:
            name = cells[0].removesuffix(" STAT")
            values = cells[first_value:]
            if name != cells[0]:  # Sum, Min, Max and Avg.
                is_summed = any(re.fullmatch(one, name, re.I) for one, _ in SUMMED.values())
                values = values[:1] if is_summed else values[3:4]
            numbers = [value for value in map(plain, values) if value is not None]
            regions[region].setdefault(name, numbers)
    return regions
