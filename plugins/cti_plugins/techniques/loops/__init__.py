"""The technique that rewrites C and C++ loop nests. Each kind of move has a module here."""

import dataclasses
import functools
import hashlib
import itertools
import json
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from cti import cache
from cti.codelet.files import File
from cti.plugin.api import Advice, Choice, Codelet, Device, Traits, UnavailableError
from cti.source import reading
from cti_plugins.techniques import flags

PLANS = [
    {"reorder": reorder, "jam": jam, "sums": sums}
    for sums, reorder, jam in itertools.product((False, True), repeat=3)
]
WORDS = {
    "swap": "swap loops",
    "jam": "unroll and jam",
    "promote": "keep a sum in a register",
    "vectorize": "vectorize",
}
PROMISES = {"swap": 3.0, "jam": 1.6, "promote": 1.2, "vectorize": 1.1}
NO_OVERLAP = "The arrays, and their rows, do not overlap, as in the codelet's call."
REASONS_SHOWN = 3


class Loops:
    """Rewrites loop nests: fission, interchange, unroll-and-jam, registers and SIMD."""

    version = 1
    stage = 50

    def choices(self, codelet: Codelet, device: Device) -> Sequence[Choice]:
        if not (_can_be_rewritten(codelet) and flags.suits_rewrites(codelet)):
            return []
        may_reorder_sums = flags.math_mode(codelet) == "fast"
        offered: list[Choice] = []
        for plan in (plan for plan in PLANS if plan["sums"] == may_reorder_sums):
            outcome = _outcome(codelet, plan)
            kinds = {move["kind"] for move in outcome["moves"]}
            if kinds and ("swap" in kinds, "jam" in kinds) == (plan["reorder"], plan["jam"]):
                offered.append({**plan, "result": _fingerprint(outcome)})
        return offered

    def apply(self, codelet: Codelet, choice: Choice) -> Codelet:
        texts: dict[str, str] = _as_chosen(codelet, choice)["files"]
        files = {path: File.of(text.encode("latin-1")) for path, text in texts.items()}
        changed = dataclasses.replace(codelet, files={**codelet.files, **files})
        has_pragmas = any("#pragma omp simd" in text for text in texts.values())
        if has_pragmas and not {"-fopenmp", "-fopenmp-simd"} & set(codelet.flags):
            return changed.with_keys(flags=(*codelet.flags, "-fopenmp-simd"))
        return changed

    def explain(self, codelet: Codelet, choice: Choice) -> Advice:
        outcome = _as_chosen(codelet, choice)
        moves = sorted(outcome["moves"], key=lambda move: list(WORDS).index(move["kind"]))
        kinds = list(dict.fromkeys(move["kind"] for move in moves))
        places = list(dict.fromkeys(move["place"] for move in moves if move["kind"] == kinds[0]))
        where = f"at {places[0]}" if len(places) == 1 else f"in {len(places)} nests"
        titles = [f"{WORDS[kind]} {where}" if kind == kinds[0] else WORDS[kind] for kind in kinds]
        reasons = list(dict.fromkeys(move["reason"] for move in moves))[:REASONS_SHOWN]
        return Advice(
            ", ".join(titles),
            " ".join(reasons),
            exact=not choice["sums"],
            assumes=tuple(dict.fromkeys([NO_OVERLAP, *outcome["assumes"]])),
            promise=math.prod(PROMISES[kind] for kind in kinds),
            edits_source=True,
        )

    def traits(self, codelet: Codelet, choice: Choice | None) -> Traits:
        if choice is None:
            return {}
        return {"loops": "+".join(m for m in ("reorder", "jam") if choice[m]) or "innermost"}

    def objections(self, codelet: Codelet) -> Sequence[str]:
        if not _can_be_rewritten(codelet):
            return ["Loops are rewritten only in C and C++ codelets that have no parameters."]
        found = (
            why for plan in PLANS if plan["reorder"] for why in _outcome(codelet, plan)["refusals"]
        )
        return list(dict.fromkeys(found))


def _can_be_rewritten(codelet: Codelet) -> bool:
    """What is legal for one value of a parameter need not be for another."""
    return codelet.language in ("c", "c++") and not codelet.parameters


def _as_chosen(codelet: Codelet, choice: Choice) -> dict[str, Any]:
    """A choice names its result, so that a patch is always the very text that was checked."""
    outcome = _outcome(codelet, choice)
    if _fingerprint(outcome) != choice["result"]:
        raise UnavailableError("This CTI rewrites those loops in another way. Try the hints again.")
    return outcome


def _fingerprint(outcome: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(outcome["files"], sort_keys=True).encode()).hexdigest()[:12]


def _outcome(codelet: Codelet, plan: Choice) -> dict[str, Any]:
    """All plans are worked out together and kept, since most recipes differ in flags alone."""

    def work_out(folder: Path) -> None:
        from cti.source.loops import finding
        from cti_plugins.techniques.loops import rewriting

        try:
            found = finding.find(codelet)
            rewrites = [rewriting.rewrite(found, **plan) for plan in PLANS]
        except Exception as error:  # Whatever the source holds, the other hints must still come.
            reason = f"CTI failed to analyse the loops ({type(error).__name__}: {error})."
            rewrites = [rewriting.Rewrite(refusals=[reason])] * len(PLANS)
        (folder / "outcomes.json").write_text(json.dumps(list(map(dataclasses.asdict, rewrites))))

    parsed = codelet.with_keys(compiler=None, flags=reading.meaningful_flags(codelet))
    folder = cache.entry("rewrites", [_code_digest(), parsed.digest, parsed.build_key], work_out)
    return _load(folder / "outcomes.json")[PLANS.index({key: bool(plan[key]) for key in PLANS[0]})]


@functools.lru_cache(maxsize=16)
def _load(path: Path) -> list[dict[str, Any]]:
    return list(json.loads(path.read_text()))


@functools.cache
def _code_digest() -> str:
    own = sorted(Path(__file__).parent.glob("*.py"))
    return reading.version() + hashlib.sha256(b"".join(map(Path.read_bytes, own))).hexdigest()
