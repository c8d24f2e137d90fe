"""The technique that gives a range's edges loops of their own, so that the rest has no tests."""

import dataclasses
import functools
import hashlib
import json
import re
from collections.abc import Sequence
from pathlib import Path

from cti import cache
from cti.plugin.api import Advice, Choice, Codelet, Device, Traits, UnavailableError
from cti.source import edits, reading
from cti_plugins.techniques import flags
from cti_plugins.techniques.boundaries.outcome import Outcome

MAY_TEST = re.compile(r"\b(if|while|min|max|clamp|l?abs)\b|[?%]|\w\s*&\s*[\w(]|\)\s*&|[=!]=")
FITS = "Sizes and indices are far from overflowing an int, and no array overlaps a size."
REASONS_SHOWN = 2


class Boundaries:
    """Splits the border of a loop from its interior, which then needs no boundary conditions."""

    version = 1
    stage = 44
    is_groundwork = True

    def choices(self, codelet: Codelet, device: Device) -> Sequence[Choice]:
        if not (_may_apply(codelet) and flags.suits_rewrites(codelet)):
            return []
        found = _outcome(codelet).edits
        return [{"result": edits.fingerprint(found)}] if found else []

    def apply(self, codelet: Codelet, choice: Choice) -> Codelet:
        return edits.apply(codelet, _as_chosen(codelet, choice).edits)

    def explain(self, codelet: Codelet, choice: Choice) -> Advice:
        splits = _as_chosen(codelet, choice).splits
        parts = " and ".join(dict.fromkeys(split.part for split in splits))
        others = len(splits) - 1
        more = f" and in {others} more loop{'s' * (others > 1)}" if others else ""
        return Advice(
            f"split off the {parts} at {splits[0].place}{more}",
            " ".join(list(dict.fromkeys(split.reason for split in splits))[:REASONS_SHOWN]),
            exact=True,
            assumes=(FITS,),
            promise=2.0,
            edits_source=True,
        )

    def traits(self, codelet: Codelet, choice: Choice | None) -> Traits:
        return {} if choice is None else {"boundaries": "split"}

    def objections(self, codelet: Codelet) -> Sequence[str]:
        return _outcome(codelet).refusals if _may_apply(codelet) else []


def _may_apply(codelet: Codelet) -> bool:
    if codelet.language not in ("c", "c++") or codelet.parameters:
        return False
    return any(MAY_TEST.search(file.text()) for file in codelet.code.values())


def _as_chosen(codelet: Codelet, choice: Choice) -> Outcome:
    outcome = _outcome(codelet)
    if edits.fingerprint(outcome.edits) != choice["result"]:
        raise UnavailableError("This CTI splits those loops in another way. Try the hints again.")
    return outcome


def _outcome(codelet: Codelet) -> Outcome:
    """It is kept, since most recipes differ in flags alone."""

    def work_out(folder: Path) -> None:
        from cti_plugins.techniques.boundaries import splitting

        try:
            outcome = splitting.split(codelet)
        except Exception as error:  # Whatever the source holds, the other hints must still come.
            cause = f"{type(error).__name__}: {error}"
            outcome = Outcome(refusals=[f"CTI failed to analyse boundary conditions ({cause})."])
        (folder / "outcome.json").write_text(json.dumps(dataclasses.asdict(outcome)))

    parsed = codelet.with_keys(compiler=None, flags=reading.meaningful_flags(codelet))
    folder = cache.entry("boundaries", [_code_digest(), parsed.digest, parsed.build_key], work_out)
    return Outcome.from_json(json.loads((folder / "outcome.json").read_text()))


@functools.cache
def _code_digest() -> str:
    own = sorted(Path(__file__).parent.glob("*.py"))
    return reading.version() + hashlib.sha256(b"".join(map(Path.read_bytes, own))).hexdigest()
