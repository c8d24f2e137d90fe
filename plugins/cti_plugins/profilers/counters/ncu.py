"""Nsight Compute's `ncu`: its details and raw pages, as text and as CSV."""

import csv
import dataclasses
import io
import re
from collections.abc import Iterator, Sequence

from cti.confinement import cell
from cti.errors import CtiError, UnavailableError
from cti.execution import process
from cti.mining.features import Profile
from cti.plugin.protocols import Finding
from cti.plugin.stage import Stage
from cti_plugins.profilers.counters import tools, vocabulary
from cti_plugins.profilers.counters.numbers import number

ADVICE = "It comes with the CUDA toolkit, and with Nsight Compute."
MAX_LAUNCHES = 40
SECTIONS = ("SpeedOfLight", "MemoryWorkloadAnalysis", "LaunchStats", "Occupancy")
OF_PEAK = "throughput.avg.pct_of_peak_sustained_elapsed"

METRICS = {
    "counted_seconds": ("Duration", "gpu__time_duration.sum"),
    "sm_busy_share": ("Compute (SM) Throughput", "Compute (SM) [%]", "SM [%]", f"sm__{OF_PEAK}"),
    "dram_busy_share": ("DRAM Throughput", "SOL DRAM", f"gpu__dram_{OF_PEAK}", f"dram__{OF_PEAK}"),
    "l2_busy_share": ("L2 Cache Throughput", "SOL L2", f"lts__{OF_PEAK}"),
    "achieved_occupancy": (
        "Achieved Occupancy",
        "sm__warps_active.avg.pct_of_peak_sustained_active",
    ),
    "theoretical_occupancy": ("Theoretical Occupancy", "sm__maximum_warps_per_active_cycle_pct"),
    "registers_per_thread": ("Registers Per Thread", "launch__registers_per_thread"),
    "l1_miss_share": ("L1/TEX Hit Rate", "l1tex__t_sector_hit_rate.pct"),
    "l2_miss_share": ("L2 Hit Rate", "lts__t_sector_hit_rate.pct"),
    "memory_bytes_per_second": ("Memory Throughput", "dram__bytes.sum.per_second"),
    "clock_hertz": ("SM Frequency", "gpc__cycles_elapsed.avg.per_second"),
}
FEATURE_OF = {label: name for name, labels in METRICS.items() for label in labels}
PREFIXES = {"n": 1e-9, "u": 1e-6, "m": 1e-3, "": 1, "K": 1e3, "M": 1e6, "G": 1e9, "T": 1e12}
UNIT = re.compile(r"([numKMGT]?)(?:s|second|byte|cycle|[Hh]z)(?:/([num]?)(?:s|second))?")
LAUNCH = re.compile(r"^ *\S.*, (?:Context \d+, Stream \d+|Invocations (\d{1,12}))", re.M)
# A summary has a minimum and a maximum before the average.
ROW = re.compile(
    r"(?m)^ ++(\S++(?>(?: \S++)*))  ++(?:([^\d\s]\S*+) ++)?(?:\d\S*+ ++)*(\d[\d.,'\xa0\u202f]*+) *$"
)
CSV_HEADER = re.compile(r'^"?ID"?,"?Process ID"?,.*Kernel Name', re.M)

Row = tuple[str, str, str]
"""A metric's name, unit and value."""


class Ncu:
    """An NVIDIA GPU's counters, through Nsight Compute."""

    version = 1
    turn = None
    features = vocabulary.described(*METRICS)

    def diagnose(self) -> Sequence[Finding]:
        def probe() -> str:
            command = [tools.require("ncu", ADVICE), "--version"]
            said = process.run(command, seconds=tools.PROBE_SECONDS).output
            return said.strip().rpartition("\n")[2]

        return tools.finding("GPU counters with ncu", probe)

    def measure(self, stage: Stage) -> Profile:
        if stage.device.runtime != "cuda":
            return Profile({}, notes=["ncu is for CUDA codelets."])
        tools.require("ncu", ADVICE)
        if cell.current():
            raise UnavailableError("ncu cannot start confined code. `--profiler nvml` can.")
        manifest, report = stage.codelet.manifest, stage.folder / "ncu.txt"
        entries = {manifest.entry, *(one.entry for s in manifest.steps for one in s.launching)}
        names = sorted(str(entry).partition("<")[0].rpartition("::")[2] for entry in entries)
        command = [
            *("ncu", "--target-processes", "all", "--log-file", report.name),
            *("--kernel-name", f"regex:^({'|'.join(names)})$"),
            *("--launch-count", str(MAX_LAUNCHES)),
            *("--clock-control", "none"),  # By default it locks the clocks, for every user.
            *("--cache-control", "all" if stage.runner.settings.cold else "none"),
            *(word for section in SECTIONS for word in ("--section", section)),
        ]
        finished = tools.run(stage, command, 1)
        text = report.read_text(errors="replace") if report.exists() else ""
        if "ERR_NVGPUCTRPERM" in text + finished.output:
            raise UnavailableError(
                "The driver keeps the GPU's counters for administrators (ERR_NVGPUCTRPERM). "
                "Ask for NVreg_RestrictProfilingToAdminUsers=0."
            )
        if not (LAUNCH.search(text) and tools.has_called(finished) and (found := self.read(text))):
            said = " ".join(re.findall(r"==(?:ERROR|WARNING)== (.*)", text)[:2]).rstrip(".")
            raise CtiError(f"ncu failed: {said or tools.complaint(finished)}.")
        if len(LAUNCH.findall(text)) < MAX_LAUNCHES:
            return found
        return dataclasses.replace(found, notes=[f"ncu saw the first {MAX_LAUNCHES} launches."])

    def read(self, report: str) -> Profile | None:
        """Each launch counts by its duration."""
        if header := CSV_HEADER.search(report):
            tables = _from_csv(report[header.start() :])
            counts = [1] * len(tables)
        else:
            parts = LAUNCH.split(report)[1:]
            tables = [ROW.findall(part) for part in parts[1::2]]
            counts = [int(count or 1) for count in parts[::2]]
        if not (header or tables or re.search(r"^==PROF== ", report, re.M)):
            return None
        if not any(tables):
            raise ValueError("it holds no kernel's metrics. Attach what `ncu --import` prints.")
        launches, features = [dict(_features(rows)) for rows in tables], {}
        for launch, count in zip(launches, counts, strict=True):
            if "counted_seconds" in launch:
                launch["counted_seconds"] *= count
        for name in METRICS:
            pairs = [(o[name], o.get("counted_seconds") or 1) for o in launches if name in o]
            if pairs and name == "counted_seconds":
                features[name] = sum(value for value, _ in pairs)
            elif pairs:
                features[name] = sum(v * w for v, w in pairs) / sum(w for _, w in pairs)
        return Profile(features, report=report)


def _from_csv(text: str) -> list[list[Row]]:
    try:
        rows = list(csv.DictReader(io.StringIO(text), restval=""))
    except csv.Error as error:
        raise ValueError(f"it is damaged ({error}). Attach it as ncu wrote it.") from None
    launches: dict[str, list[Row]] = {}
    units = next((row for row in rows if not row.get("ID", "")), {})
    for row in (row for row in rows if row.get("ID", "").isdigit()):
        found = launches.setdefault(row.get("ID", ""), [])
        if "Metric Name" in row:
            found.append(
                (row["Metric Name"], row.get("Metric Unit", ""), row.get("Metric Value", ""))
            )
        else:
            found += [(name, units.get(name, ""), row[name]) for name in FEATURE_OF if name in row]
    return list(launches.values())


def _features(rows: Sequence[Row]) -> Iterator[tuple[str, float]]:
    for label, unit, written in rows:
        if (name := FEATURE_OF.get(label)) is None or (value := number(written)) is None:
            continue
        if name.endswith(("_share", "_occupancy")):
            # A hit rate can pass 100%, as its counts come from different passes.
            yield name, max(1 - value / 100, 0) if "_miss_" in name else value / 100
        elif scaled := UNIT.fullmatch(unit):
            yield name, value * PREFIXES[scaled[1]] / PREFIXES[scaled[2] or ""]
        elif name == "registers_per_thread":
            yield name, value
