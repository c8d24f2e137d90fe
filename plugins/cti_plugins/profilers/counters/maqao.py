"""MAQAO's code quality analyzer, CQA: its text and CSV reports."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from cti.errors import CtiError
from cti.execution import process
from cti.mining.features import Profile
from cti.plugin.protocols import Finding
from cti.plugin.stage import Stage
from cti_plugins.profilers.counters import tools, vocabulary
from cti_plugins.profilers.counters.numbers import plain
from cti_plugins.profilers.counters.vocabulary import known, ratio

ADVICE = "Get it from maqao.org. The machine-code profiler does a like job without it."
SECTION = re.compile(r"^Section [\d.]+: Binary (?:\(.*\) )?loop #(\d+)", re.M)
PLACE = re.compile(r"The loop is defined in:?\s++(?:- )?(?>(?:[^\n/:]*+/)*)([^\n/:]++:[\d,-]*\d)")
CYCLES = (
    r"each iteration of the binary loop takes ([\d.]+)",
    r"Overall L1: *([\d.]+)",
    r"lower the cost of an iteration from ([\d.]+)",
)
FLOPS = r"performance is used \(([\d.]+) out of"
WIDTH = (r"\b(\d{1,3})% of vector register length", r"using (\d+)% register length")
SPEEDUP = r"By (?:fully )?vectorizing your loop, [^(]{0,200}\(([\d.]+)x speedup"
CSV_HEADER = re.compile(r"^(?=.*[;,]).*(Vec\. ratio \(%\)|\[L1\] Nb cycles)", re.M)
RATIOS = re.compile(r"Vectorization ratios\n(.*?)(?:Vector efficiency|\Z)", re.S)


@dataclass(frozen=True)
class Loop:
    name: str
    cycles: float | None
    flops_per_cycle: float | None
    vector_percent: float | None
    width_percent: float | None
    speedup: float | None

    @property
    def weight(self) -> tuple[float, float]:
        return (self.cycles or 0) * (self.flops_per_cycle or 0), self.cycles or 0


class Maqao:
    """Static analysis of the loops' machine code, through MAQAO's CQA."""

    version = 1
    turn = None
    features = vocabulary.described(*(n for n in vocabulary.OTHERS if n.startswith("cqa_")))

    def diagnose(self) -> Sequence[Finding]:
        return tools.finding("MAQAO's analysis", lambda: tools.require("maqao", ADVICE))

    def measure(self, stage: Stage) -> Profile:
        if not stage.codelet.manifest.is_native:
            return tools.only_native("MAQAO")
        tools.require("maqao", ADVICE)
        codelet, seconds = stage.codelet, stage.runner.settings.timeout_seconds
        with_lines = codelet.with_keys(flags=(*codelet.flags, "-g"))
        program = stage.runner.bench.backend.build(with_lines, stage.device, seconds)
        name = codelet.manifest.entry.partition("<")[0].rpartition("::")[2]
        name = name.lower() if codelet.language == "fortran" else name
        command = ["maqao", "cqa", program.command[0], f"fct-loops={name}", "conf=all"]
        finished = process.run(command, seconds=seconds, folder=stage.folder)
        if finished.code:
            raise CtiError(f"MAQAO failed: {tools.complaint(finished)}.")
        if not SECTION.search(finished.output):
            return Profile({}, notes=[f"MAQAO finds no loop in {name}."], report=finished.output)
        found = self.read(finished.output)
        assert found is not None
        return found

    def read(self, report: str) -> Profile | None:
        """A static report cannot tell which loop is hot."""
        header = CSV_HEADER.search(report)
        if not (header or SECTION.search(report) or "Target processor is:" in report):
            return None
        found = _from_csv(report[header.start() :]) if header else _from_text(report)
        if not (loops := [loop for loop in found if loop != Loop(loop.name, *[None] * 5)]):
            raise ValueError("it holds no loop's analysis. Run `maqao cqa` with fct-loops=NAME.")
        loop = max(loops, key=lambda one: one.weight)
        features = {
            "cqa_cycles_per_iteration": loop.cycles,
            "cqa_flops_per_cycle": loop.flops_per_cycle,
            "cqa_vector_share": ratio(loop.vector_percent, 100),
            "cqa_vector_width_share": ratio(loop.width_percent, 100),
            "cqa_vectorized_speedup": loop.speedup,
        }
        which = f", which of {len(loops)} does the most in an iteration" if len(loops) > 1 else ""
        note = f"MAQAO's figures are those of {loop.name}{which}."
        return Profile(known(features), notes=[note], report=report)


def _from_text(report: str) -> Iterator[Loop]:
    parts = SECTION.split(report)[1:]
    for label, text in zip(parts[::2], parts[1::2], strict=True):
        place, ratios = PLACE.search(text), RATIOS.search(text)
        # Where integers and floats are apart, their sum comes last.
        percents = re.findall(r"^all *: *(\d+)%", ratios[1], re.M) if ratios else []
        percent = plain(percents[-1]) if percents else None
        if percent is None and (said := re.search(r"Your loop is (not|fully) vectorized", text)):
            percent = 100 if said[1] == "fully" else 0
        name = f"loop {label}" + (f" ({place[1]})" if place else "")
        cycles, flops = _first(text, *CYCLES), _first(text, FLOPS)
        yield Loop(name, cycles, flops, percent, _first(text, *WIDTH), _first(text, SPEEDUP))


def _from_csv(table: str) -> Iterator[Loop]:
    delimiter = ";" if ";" in table.partition("\n")[0] else ","
    try:
        rows = list(csv.DictReader(io.StringIO(table), delimiter=delimiter, restval=""))
    except csv.Error as error:
        raise ValueError(f"it is damaged ({error}). Attach it as MAQAO wrote it.") from None
    for row in rows:
        cycles = plain(row.get("[L1] Nb cycles: min", ""))
        yield Loop(
            f"loop {row.get('ID', '?')} of {row.get('Function name', 'its function')}",
            cycles,
            plain(row.get("[L1] FLOP/cycle: max", "")),
            plain(row.get("Vec. ratio (%): all", "")),
            plain(row.get("Vec. eff. ratio (%): all", "")),
            ratio(cycles, plain(row.get("[L1] Nb cycles if fully vectorized: min", ""))),
        )


def _first(text: str, *patterns: str) -> float | None:
    found = next(filter(None, (re.search(pattern, text) for pattern in patterns)), None)
    return plain(found[1]) if found else None
