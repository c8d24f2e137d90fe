"""The technique that brings hot calls of exp, log, sin, cos and pow to glibc's vector library."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from cti import host
from cti.execution import process
from cti.plugin.api import Advice, Choice, Codelet, Device, Traits
from cti.source import edits
from cti_plugins import toolchain
from cti_plugins.techniques import builds, results
from cti_plugins.techniques.outcomes import Outcome
from cti_plugins.techniques.statements import rounds

if TYPE_CHECKING:
    from cti_plugins.techniques.statements.draft import HotDraft

LIBRARY = "-fveclib=libmvec"
APART = ("-fno-builtin-cos", "-fno-builtin-cosf")
APART_IN_FORTRAN = "-fdisable-tree-sincos"
CALLS = re.compile(r"\b[ad]?(exp|log|sin|cos|tan|pow|erf|cbrt|hypot)\w*\s*\(|\*\*", re.IGNORECASE)
PROBE = Path(__file__).with_name("probe.c")
TITLES = {
    "library": "call vector math functions",
    "apart": "keep sin and cos apart",
}
REASONS = {
    "library": "clang calls math functions for one value at a time, unless it is told that glibc "
    "has versions for whole vectors.",
    "apart": "gcc merges the sine and cosine of one angle into sincos, which it cannot vectorize; "
    "apart, each has a vector version.",
}
ASSUMES = "The program links with glibc, whose vector functions may be off by 4 in the last place."


class VectorMath:
    """Vector versions of math functions, under -ffast-math."""

    version = 1
    stage = 35
    is_groundwork = True

    def choices(self, codelet: Codelet, device: Device) -> Sequence[Choice]:
        if not (moves := _moves(codelet)):
            return []
        result = _outcome(codelet).fingerprint if "apart" in moves else ""
        return [{"moves": "+".join(moves), "result": result}]

    def apply(self, codelet: Codelet, choice: Choice) -> Codelet:
        moves = str(choice["moves"]).split("+")
        added = [flag for move in moves for flag in _flags(codelet, move)]
        if "apart" in moves:
            codelet = edits.apply(codelet, _outcome(codelet).chosen(choice).edits)
        return codelet.with_keys(flags=(*codelet.flags, *added))

    def explain(self, codelet: Codelet, choice: Choice) -> Advice:
        first, *others = moves = str(choice["moves"]).split("+")
        outcome = _outcome(codelet)
        where = f" {outcome.where(first)}" if first in outcome.kinds else ""
        return Advice(
            ", ".join([TITLES[first] + where, *(TITLES[move] for move in others)]),
            " ".join(REASONS[move] for move in moves),
            exact=False,
            assumes=(ASSUMES,),
            premises=(),
            promise=2.0,
            edits_source="apart" in moves and bool(outcome.edits),
        )

    def traits(self, codelet: Codelet, choice: Choice | None) -> Traits:
        made = (move for move in TITLES if _flags(codelet, move)[0] in codelet.flags)
        return {f"vector math: {move}": "yes" for move in made}


def _moves(codelet: Codelet) -> list[str]:
    is_optimized = codelet.manifest.is_native and {"-O3", "-Ofast"} & set(codelet.flags)
    if not (is_optimized and builds.math_mode(codelet) == "fast"):
        return []
    given = {flag.partition("=")[0] for flag in codelet.flags}
    wanted = {"clang": ["library"], "gcc": ["apart"]}.get(builds.family(codelet), [])
    wanted = [move for move in wanted if _flags(codelet, move)[0].partition("=")[0] not in given]
    if not (wanted and results.mentions(codelet, CALLS)):
        return []
    found = _outcome(codelet).kinds
    return [move for move in wanted if move in found and _works(codelet, move)]


def _flags(codelet: Codelet, move: str) -> tuple[str, ...]:
    apart = (APART_IN_FORTRAN,) if codelet.language == "fortran" else APART
    return {"library": (LIBRARY,), "apart": apart}[move]


def _works(codelet: Codelet, move: str) -> bool:
    """Whether a program with these flags links, and calls the vector functions in question."""
    compiler = toolchain.identify(str(codelet.compiler))
    machine = [flag for flag in codelet.flags if flag.startswith("-march=")]
    options = ["-O3", "-ffast-math", *machine, *_flags(codelet, move)]
    command = [*compiler.words, *options, "-x", "c", str(PROBE), "-o", "probe", "-lm"]

    def build(folder: Path) -> None:
        built = process.run(command, seconds=60, folder=folder).code == 0
        program = (folder / "probe").read_bytes() if built else b""
        (folder / "calls").write_bytes(b" ".join(re.findall(rb"_ZGV\w+", program)))

    key = [command, PROBE.read_text(), host.cpu_identity()]
    calls = (toolchain.probed(compiler, "vector-math", key, build) / "calls").read_text()
    return "_ZGV" in calls


def _outcome(codelet: Codelet) -> Outcome:
    return rounds.outcome(codelet, _survey)


def _survey(draft: "HotDraft") -> None:
    from cti_plugins.techniques.statements import math_calls

    math_calls.survey(draft)
