"""Valgrind's cache simulation: cachegrind's and callgrind's summaries and files."""

import dataclasses
import re
from collections.abc import Sequence

from cti import host
from cti.codelet.codelet import Codelet
from cti.errors import CtiError
from cti.execution import process, threads
from cti.mining.features import Profile
from cti.plugin.protocols import Finding
from cti.plugin.stage import Stage
from cti_plugins.profilers.counters import tools, vocabulary
from cti_plugins.profilers.counters.numbers import number, plain
from cti_plugins.profilers.counters.vocabulary import known, ratio

ADVICE = "Install it (on Debian: apt install valgrind)."
OUT, MAX_OUT_BYTES = "callgrind.out", 64 << 20
# Callgrind has cachegrind's simulator, and can count a single call.
COMMAND = (
    *("valgrind", "--tool=callgrind", "--cache-sim=yes", "--branch-sim=yes", "--vgdb=no", "-q"),
    *("--trace-children=yes", "--collect-atstart=no", "--toggle-collect=cti_call"),
    *("--zero-before=cti_call", "--dump-line=no", f"--callgrind-out-file={OUT}"),
)
LONG_SECONDS = 0.1
TOO_NEW = re.compile(r"-march=(?!x86-64(-v[23])?$).*|-mavx512.*|-mavx10.*")

EVENTS = re.compile(r"^(?:events|Events shown): +(Ir\b.*)", re.M)
TOTALS = re.compile(r"^(?:totals|summary):(.*)|^(.*)PROGRAM TOTALS", re.M)
SUMMARY = re.compile(r"^(?:==\d+== +)?([A-Z]\w*(?: +refs| +misses)?): +(\d[\d,]*)", re.M)
SUMS = {
    "I refs": ("Ir",),
    "D refs": ("Dr", "Dw"),
    "D1 misses": ("D1mr", "D1mw"),
    "LLd misses": ("DLmr", "DLmw"),
    "Branches": ("Bc", "Bi"),
    "Mispredicts": ("Bcm", "Bim"),
}


class Cachegrind:
    """Simulated caches and branches, through Valgrind. It needs no hardware counters."""

    version = 1
    turn = None
    features = vocabulary.described(
        *("instructions", "l1_misses", "l1_miss_share", "last_level_misses"),
        *("last_level_miss_share", "branch_miss_share"),
    )

    def diagnose(self) -> Sequence[Finding]:
        def probe() -> str:
            command = [tools.require("valgrind", ADVICE), "--version"]
            return process.run(command, seconds=tools.PROBE_SECONDS).output.strip()

        return tools.finding("Cache simulation", probe)

    def measure(self, stage: Stage) -> Profile:
        if not stage.codelet.manifest.is_native:
            return tools.only_native("cachegrind")
        tools.require("valgrind", ADVICE)
        changed, notes = _for_valgrind(stage.codelet)
        is_cold = stage.runner.settings.cold or stage.seconds > LONG_SECONDS
        finished = tools.run(stage, (*COMMAND, _last_level()), 1 if is_cold else 2, changed)
        out = stage.folder / OUT
        is_readable = out.exists() and out.stat().st_size < MAX_OUT_BYTES
        found = self.read(out.read_text(errors="replace")) if is_readable else None
        if not (found and tools.has_called(finished)):
            if re.search("unhandled instruction|Illegal instruction", finished.log, re.I):
                raise CtiError("Valgrind does not know an instruction in it, such as AVX-512's.")
            raise CtiError(f"Valgrind failed: {tools.complaint(finished)}.")
        if is_cold:
            notes.append("The simulated caches began empty.")
        return dataclasses.replace(found, notes=notes)

    def read(self, report: str) -> Profile | None:
        if (counts := _from_file(report) or _from_summary(report)) is None:
            return None
        count = counts.get
        features = {
            "instructions": count("I refs"),
            "l1_misses": count("D1 misses"),
            "l1_miss_share": ratio(count("D1 misses"), count("D refs")),
            "last_level_misses": count("LLd misses"),
            "last_level_miss_share": ratio(count("LLd misses"), count("D1 misses")),
            "branch_miss_share": ratio(count("Mispredicts"), count("Branches")),
        }
        notes = [] if "D1 misses" in counts else ["It has no caches: add --cache-sim=yes."]
        return Profile(known(features), notes=notes, report=report)


def _last_level() -> str:
    """In a virtual machine, Valgrind would take the whole socket's. It needs a power of 2."""
    return f"--LL={1 << host.last_level_cache_bytes().bit_length() - 1},16,64"


def _for_valgrind(codelet: Codelet) -> tuple[Codelet, list[str]]:
    """It knows neither AVX-512 nor all of DWARF 5, and counts only the thread that calls."""
    flags, notes = [flag for flag in codelet.flags if not flag.startswith("-g")], []
    if "avx2" in host.cpu_flags() and any(map(TOO_NEW.fullmatch, flags)):
        flags = [*(flag for flag in flags if not TOO_NEW.fullmatch(flag)), "-march=x86-64-v3"]
        notes.append("For Valgrind it was built with -march=x86-64-v3.")
    if threads.is_threaded(codelet):
        notes.append("Valgrind counted one thread, which was all that OpenMP got.")
    return codelet.with_keys(flags=tuple(flags), threads=1), notes


def _from_file(report: str) -> dict[str, float] | None:
    if not (events := EVENTS.search(report)):
        return None
    if not (lines := TOTALS.findall(report)):
        raise ValueError("it ends before its totals. Let the program finish under Valgrind.")
    words = re.sub(r"\([^()]*\)", "", "".join(lines[-1])).split()
    numbers = [number(word) for word in words if word != "."]
    if not numbers or None in numbers:
        raise ValueError("its totals are not numbers. Attach the file as Valgrind wrote it.")
    names = events[1].split()
    totals = dict(zip(names, [*numbers, *[0] * len(names)], strict=False))  # It drops last zeros.
    return {
        name: sum(totals[part] or 0 for part in parts)
        for name, parts in SUMS.items()
        if totals.keys() >= set(parts)
    }


def _from_summary(report: str) -> dict[str, float] | None:
    """Of several processes, the sum."""
    counts: dict[str, float] = {}
    for label, digits in SUMMARY.findall(report):
        name = " ".join(label.split()).replace("L2d", "LLd")
        counts[name] = counts.get(name, 0) + (plain(digits.replace(",", "")) or 0)
    if "I refs" in counts or "D1 misses" in counts:
        return counts
    if re.search(r"^==\d+== C(ache|all)grind, ", report, re.M):
        raise ValueError("it ends before its summary. Let the program finish under Valgrind.")
    return None
