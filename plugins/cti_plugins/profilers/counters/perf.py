"""`perf stat`: its plain, -x and -j reports."""

import dataclasses
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

from cti.errors import UnavailableError
from cti.execution import process
from cti.mining.features import Profile
from cti.plugin.protocols import Finding
from cti.plugin.stage import Stage
from cti_plugins.profilers.counters import tools, vocabulary
from cti_plugins.profilers.counters.numbers import GROUPED, number, plain
from cti_plugins.profilers.counters.vocabulary import known, ratio

ADVICE = f"Install it (on Debian: apt install linux-perf) for hardware counters. {tools.INSTEAD}"
# In user mode alone, which leaves out the system calls that restore the data.
EVENTS = (
    *("cycles:u", "instructions:u", "branches:u", "branch-misses:u", "cache-references:u"),
    *("cache-misses:u", "L1-dcache-loads:u", "L1-dcache-load-misses:u"),
)
ALIASES = {"cpu-cycles": "cycles", "branch-instructions": "branches", "faults": "page-faults"}

HEADING = re.compile(r"Performance counter stats for|^#\s+time\s.*counts\s+unit\s+events", re.M)
MISSING = "<not (?:supported|counted)>"
STAMP, PLACE = r"\d++[.,]\d{9}", r"[SN]\d++(?>(?:-[A-Z]++\d++)*)"
PLAIN = re.compile(
    rf"^ *+(?P<when>(?:{STAMP} ++)?(?:CPU\d++ ++|{PLACE} ++\d++ ++)?)"
    rf"(?P<count>{MISSING}|{GROUPED})"
    r" ++(?:(?P<unit>msec|ns|Joules|MiB) ++)?(?!seconds)(?P<event>[A-Za-z]\S*+)"
    r"(?:.*\((?P<percent>[\d.,]++)%\))?",
    re.M,
)
SEPARATED = (
    rf"^ *+(?P<when>(?:{STAMP}~)?(?:CPU\d++~|{PLACE}~\d++~)?)"
    rf"(?P<count>{MISSING}|\d++(?:[.,]\d++)?)~"
    r"(?P<unit>[A-Za-z]*+)~(?P<event>[A-Za-z][\w.:/=-]{0,200})~(?:[\d.,]++%~)?\d++~"
    r"(?P<percent>\d++[.,]\d\d)\b"
)
# Not read as JSON, which it is not in a locale with a decimal comma.
JSON = re.compile(
    r'^(?P<when>.*?)"counter-value" *: *"(?P<count>[^"\n]*)", *"unit" *: *"(?P<unit>[^"\n]*)", *'
    r'"event" *: *"(?P<event>[^"\n]+)"(?:.*?"pcnt-running" *: *(?P<percent>\d+(?:[.,]\d+)?))?',
    re.M,
)
WHOLE_CPUS = re.compile(r"Performance counter stats for '(system wide|CPU\(s\))")
ELAPSED = re.compile(r"^ *([\d.,]+)(?: \+- [\d.,]+)? seconds time elapsed", re.M)
EVENT = re.compile(r"(?:(cpu\w*)/)?(.*?)(?:[:/]/?([ukhHGpP]{0,8})/?)?")


@dataclasses.dataclass(frozen=True)
class Row:
    when: str
    """Its interval and its CPU, where the report tells them apart."""
    cores: str
    """On a hybrid processor, the kind that counted: `cpu_core` or `cpu_atom`."""
    event: str
    modifiers: str
    count: float | None
    running_share: float
    """Of the time. perf has scaled the count up to all of it."""


class Perf:
    """Hardware counters, through perf stat."""

    version = 2
    turn = None
    features = vocabulary.described(
        *("instructions", "cycles", "instructions_per_cycle", "branch_miss_share", "l1_misses"),
        *("l1_miss_share", "last_level_misses", "last_level_miss_share", "page_faults"),
        *("cpu_seconds", "counted_seconds", "joules"),
    )

    def diagnose(self) -> Sequence[Finding]:
        def probe() -> str:
            command = [tools.require("perf", ADVICE), "stat", "-e", EVENTS[0], "true"]
            finished = process.run(command, seconds=tools.PROBE_SECONDS)
            self._counted(finished, finished.log, works=finished.code == 0)
            return "It reads the hardware counters."

        return tools.finding("Counters with perf", probe)

    def measure(self, stage: Stage) -> Profile:
        if not stage.codelet.manifest.is_native:
            return tools.only_native("perf")
        tools.require("perf", ADVICE)
        tools.refuse_in_a_cell("perf")
        calls, report = tools.calls_to_count(stage), stage.folder / "perf.txt"
        command = ["perf", "stat", "-o", report.name, "-e", ",".join(EVENTS), "--"]
        finished = tools.run(stage, command, calls)
        text = report.read_text(errors="replace") if report.exists() else ""
        found = self._counted(finished, text, works=tools.has_called(finished))
        counts = {n: v for n, v in found.features.items() if n != "counted_seconds"}
        return dataclasses.replace(found, features=vocabulary.per_call(counts, calls))

    def read(self, report: str) -> Profile | None:
        rows = list(_rows(report))
        if not rows:
            if HEADING.search(report) or '"counter-value"' in report:
                raise ValueError("it holds no counter. Attach all that perf stat printed.")
            return None
        counts = _totals(rows, of_whole_cpus=bool(WHOLE_CPUS.search(report)))
        count, elapsed = counts.get, ELAPSED.search(report)
        last = ("cache-misses", "cache-references")
        if "LLC-load-misses" in counts and "LLC-loads" in counts:
            last = ("LLC-load-misses", "LLC-loads")
        features = {
            "instructions": count("instructions"),
            "cycles": count("cycles"),
            "instructions_per_cycle": ratio(count("instructions"), count("cycles")),
            "branch_miss_share": ratio(count("branch-misses"), count("branches")),
            "l1_misses": count("L1-dcache-load-misses"),
            "l1_miss_share": ratio(count("L1-dcache-load-misses"), count("L1-dcache-loads")),
            "last_level_misses": count(last[0], count("LLC-load-misses")),
            "last_level_miss_share": ratio(*map(count, last)),
            "page_faults": count("page-faults"),
            "cpu_seconds": ratio(count("task-clock", count("cpu-clock")), 1e3),
            "counted_seconds": plain(elapsed[1]) if elapsed else None,
            "joules": count("power/energy-pkg"),
        }
        missing = [e for e in dict.fromkeys(row.event for row in rows) if e not in counts]
        notes = [f"perf could not count {', '.join(missing)}."] if missing else []
        return Profile(known(features), notes=notes, report=report)

    def _counted(self, finished: process.Finished, report: str, *, works: bool) -> Profile:
        if not works:
            reason = tools.complaint(finished)
            raise UnavailableError(f"perf cannot read the counters: {reason}. {tools.INSTEAD}")
        found = self.read(report)
        if found is None or not found.features.keys() - {"counted_seconds"}:
            raise UnavailableError(
                f"perf finds no hardware counters, as in most virtual machines. {tools.INSTEAD}"
            )
        return found


def _rows(report: str) -> Iterator[Row]:
    patterns = [JSON, *(re.compile(SEPARATED.replace("~", re.escape(s)), re.M) for s in ",;\t|:")]
    if heading := HEADING.search(report):
        patterns, report = [PLAIN], report[heading.start() :]
    names_milliseconds = "(msec)" in report
    for row in (row for pattern in patterns for row in pattern.finditer(report)):
        cores, name, modifiers = EVENT.fullmatch(row["event"]).groups("")  # type: ignore[union-attr]
        count = (number if heading else plain)(row["count"])
        is_in_nanoseconds = name.endswith("-clock") and row["unit"] in (None, "", "ns")
        if count and is_in_nanoseconds and not names_milliseconds:
            count /= 1e6
        share = (plain(row["percent"] or "") or 100) / 100
        yield Row(row["when"], cores, ALIASES.get(name, name), modifiers, count, share)


def _totals(rows: Sequence[Row], *, of_whole_cpus: bool) -> dict[str, float]:
    """Over intervals, CPUs and modes. An event without a modifier holds those with one."""
    counted = [row for row in rows if row.count is not None]
    whole = {row.event for row in counted if not row.modifiers}
    groups = defaultdict[tuple[str, str, str], dict[str, Row]](dict)
    for row in counted:
        if not (row.modifiers and row.event in whole):
            # An event that is listed again, as for a group of metrics, counts once.
            groups[row.event, row.modifiers, row.when].setdefault(row.cores, row)
    totals = defaultdict[str, float](float)
    for (event, _, _), by_cores in groups.items():
        totals[event] += _over_cores(by_cores.values(), of_whole_cpus=of_whole_cpus)
    return dict(totals)


def _over_cores(rows: Collection[Row], *, of_whole_cpus: bool) -> float:
    """A program is on one kind of core at a time, yet perf scales each kind's count to its run."""
    if of_whole_cpus or len(rows) == 1:
        return sum(row.count or 0 for row in rows)
    counted = sum((row.count or 0) * row.running_share for row in rows)
    return counted / min(sum(row.running_share for row in rows), 1)
