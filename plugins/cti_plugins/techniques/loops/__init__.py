"""The technique that rewrites loop nests. `rewriting` chains the moves, each from its module."""

import math
import re
from collections.abc import Sequence

from cti.plugin.api import Advice, Choice, Codelet, Device, Traits, UnavailableError
from cti.source import edits, premises
from cti_plugins import toolchain
from cti_plugins.techniques import builds, results
from cti_plugins.techniques.loops import plan
from cti_plugins.techniques.loops.plan import Plan
from cti_plugins.techniques.outcomes import Outcome

LANGUAGES = ("c", "c++", "fortran")
MOVES = {
    "threads": ("share loops among threads", 1.8),
    "pack": ("transpose an operand", 1.1),
    "swap": ("swap loops", 3.0),
    "split": ("split a loop", 3.0),
    "stagger": ("stagger the rows", 2.0),
    "skew": ("skew the time steps", 1.4),
    "fuse": ("fuse loops", 1.15),
    "tile": ("tile for the cache", 1.15),
    "jam": ("unroll and jam", 1.6),
    "accumulate": ("use several accumulators", 1.3),
    "promote": ("keep a sum in a register", 1.2),
    "hoist": ("load before the loop", 1.3),
    "vectorize": ("vectorize", 1.1),
}
"""Each kind's words, and its gain by rule of thumb."""
REASONS_SHOWN = 4
SIMD = re.compile(r"omp simd", re.IGNORECASE)


class Loops:
    """Rewrites loop nests: interchange, fission, fusion, tiles, skews, jams, SIMD and threads."""

    version = 2
    stage = 50

    def choices(self, codelet: Codelet, device: Device) -> Sequence[Choice]:
        return _offered(codelet, threads=False)

    def threaded_choices(self, codelet: Codelet, device: Device) -> Sequence[Choice]:
        can_be_edited = results.can_be_edited(codelet, LANGUAGES)
        if not (can_be_edited and toolchain.has_openmp(_compiler(codelet))):
            return []
        return _offered(codelet, threads=True)

    def variations(self, codelet: Codelet, choice: Choice) -> Sequence[Choice]:
        """Working out their texts takes long, so they name the rewriter that will."""
        varied = plan.variations(Plan.of(choice))
        return [
            {**one.as_choice(), "moves": choice["moves"], "result": results.version()}
            for one in varied
        ]

    def apply(self, codelet: Codelet, choice: Choice) -> Codelet:
        outcome = _as_chosen(codelet, choice)
        changed = edits.apply(codelet, outcome.edits)
        if "threads" in outcome.kinds:
            return builds.with_flags(changed, ["-fopenmp"])
        has_pragmas = any(SIMD.search(edit.text) for edit in outcome.edits)
        needs_flag = has_pragmas and "-fopenmp" not in codelet.flags
        return builds.with_flags(changed, ["-fopenmp-simd"] * needs_flag)

    def explain(self, codelet: Codelet, choice: Choice) -> Advice:
        outcome, chosen = _as_chosen(codelet, choice), Plan.of(choice)
        moves = sorted(outcome.notes, key=lambda move: list(MOVES).index(move.kind))
        first, *others = kinds = list(dict.fromkeys(move.kind for move in moves))
        places = outcome.places(first)
        where = f"at {places[0]}" if len(places) == 1 else f"in {len(places)} places"
        return Advice(
            ", ".join([f"{MOVES[first][0]} {where}", *(MOVES[kind][0] for kind in others)]),
            " ".join(list(dict.fromkeys(move.reason for move in moves))[:REASONS_SHOWN]),
            exact=not chosen.sums,
            assumes=tuple(dict.fromkeys([results.NO_OVERLAP, *outcome.assumes])),
            promise=math.prod(MOVES[kind][1] for kind in kinds),
            edits_source=True,
            threads="threads" in outcome.kinds,
            parameters=chosen.numbers() if choice["result"] == results.version() else {},
            sites=tuple(dict.fromkeys(move.site for move in moves)),
            premises=tuple(dict.fromkeys([premises.APART, *outcome.premises])),
        )

    def traits(self, codelet: Codelet, choice: Choice | None) -> Traits:
        return {f"loops {kind}": "yes" for kind in str(choice["moves"]).split()} if choice else {}

    def objections(self, codelet: Codelet) -> Sequence[str]:
        if codelet.language not in LANGUAGES:
            return []
        if codelet.parameters:
            return ["Loops are not rewritten where there are parameters."]
        plans = plan.offered(sums=builds.math_mode(codelet) == "fast", threads=False)
        return list(dict.fromkeys(plan.outcome(codelet, plans[0]).refusals))


def _offered(codelet: Codelet, *, threads: bool) -> list[Choice]:
    if not (results.can_be_edited(codelet, LANGUAGES) and builds.suits_rewrites(codelet)):
        return []
    distinct: dict[str, Choice] = {}
    seen: list[tuple[Plan, set[str]]] = []
    for one in plan.offered(sums=builds.math_mode(codelet) == "fast", threads=threads):
        if any(
            wider.leaves_out() <= one.leaves_out() and not made & one.leaves_out()
            for wider, made in seen
        ):
            continue  # It would give the same text.
        outcome = plan.outcome(codelet, one)
        seen.append((one, outcome.kinds))
        if outcome.edits and threads == ("threads" in outcome.kinds):
            result, moves = outcome.fingerprint, " ".join(sorted(outcome.kinds))
            distinct.setdefault(result, {**one.as_choice(), "moves": moves, "result": result})
    return list(distinct.values())


def _compiler(codelet: Codelet) -> toolchain.Compiler:
    return toolchain.identify(str(codelet.compiler))


def _as_chosen(codelet: Codelet, choice: Choice) -> Outcome:
    outcome = plan.outcome(codelet, Plan.of(choice))
    if choice["result"] != results.version():
        outcome.chosen(choice)
    if not outcome.edits:
        raise UnavailableError("With those numbers, no loop is rewritten.")
    return outcome
