"""What rewrites make of a codelet. It is kept, since most recipes differ in flags alone."""

import dataclasses
import functools
import hashlib
import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from cti import cache
from cti.plugin.api import Choice, Codelet, UnavailableError
from cti.source import edits, reading
from cti.source.edits import Edit
from cti_plugins.techniques import flags

if TYPE_CHECKING:
    from cti_plugins.techniques.statements.draft import Draft

Rewrite = Callable[["Draft"], None]
ROUNDS = 5
NO_OVERLAP = "The arrays, and their rows, do not overlap, as in the codelet's call."


@dataclass(frozen=True)
class Note:
    """What a hint says about one edit."""

    kind: str
    place: str
    reason: str
    assumes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Outcome:
    edits: tuple[Edit, ...] = ()
    notes: tuple[Note, ...] = ()
    failure: str = ""

    @property
    def fingerprint(self) -> str:
        return edits.fingerprint(self.edits)

    def where(self, kind: str) -> str:
        first, *others = dict.fromkeys(note.place for note in self.notes if note.kind == kind)
        return f"at {first} and {len(others)} more" if others else f"at {first}"

    def chosen(self, choice: Choice) -> "Outcome":
        """A choice names its result, so that a patch is always the very text that was checked."""
        if self.fingerprint != choice["result"]:
            raise UnavailableError("This CTI edits that code in another way. Try the hints again.")
        return self


def can_be_edited(codelet: Codelet) -> bool:
    """What is right for one value of a parameter need not be for another."""
    return codelet.language in ("c", "c++") and not codelet.parameters


def mentions(codelet: Codelet, pattern: re.Pattern[str]) -> bool:
    return any(pattern.search(file.text()) for file in codelet.code.values())


def of(codelet: Codelet, rewrite: Rewrite, *, settles: bool = False) -> Outcome:
    """`rewrite` sees of the flags little but the parser's, and whether math is fast.

    With `settles`, it is repeated until it finds nothing more.
    """
    is_fast = flags.math_mode(codelet) == "fast"
    seen = [flag for flag in codelet.flags if flag in ("-ansi", "-fno-builtin-cos")]
    parsed = codelet.with_keys(compiler=None, flags=(*reading.meaningful_flags(codelet), *seen))

    def work_out(folder: Path) -> None:
        try:
            outcome = (_settled if settles else _once)(parsed, is_fast, rewrite)
        except Exception as error:  # Whatever the source holds, the other hints must still come.
            outcome = Outcome(failure=f"{type(error).__name__}: {error}")
        (folder / "outcome.json").write_text(json.dumps(dataclasses.asdict(outcome)))

    key = [_code_digest(), rewrite.__module__, is_fast, parsed.build_key]
    return _load(cache.entry("statements", key, work_out) / "outcome.json")


def _once(codelet: Codelet, is_fast: bool, rewrite: Rewrite) -> Outcome:
    from cti_plugins.techniques.statements.draft import Draft

    rewrite(draft := Draft(codelet, is_fast))
    return Outcome(tuple(draft.edits), tuple(draft.notes))


def _settled(codelet: Codelet, is_fast: bool, rewrite: Rewrite) -> Outcome:
    """The last parse costs nothing, since the techniques that follow need it too."""
    changed = codelet
    notes: list[Note] = []
    for _ in range(ROUNDS):
        if not (step := _once(changed, is_fast, rewrite)).edits:
            break
        changed = edits.apply(changed, step.edits)
        notes += step.notes
        if problems := reading.read(changed).problems:
            return Outcome(failure=f"after the edits, {problems[0].message}")
    else:
        return Outcome(failure="the edits come to no end")
    whole_files = (
        Edit(path, 0, len(file.read()), changed.files[path].read().decode(edits.ENCODING))
        for path, file in codelet.code.items()
        if file.digest != changed.files[path].digest
    )
    return Outcome(tuple(whole_files), tuple(notes))


@functools.lru_cache(maxsize=64)
def _load(path: Path) -> Outcome:
    stored = json.loads(path.read_text())
    return Outcome(
        tuple(Edit(**edit) for edit in stored["edits"]),
        tuple(Note(**note | {"assumes": tuple(note["assumes"])}) for note in stored["notes"]),
        stored["failure"],
    )


@functools.cache
def _code_digest() -> str:
    own = sorted(Path(__file__).parent.glob("*.py"))
    return reading.version() + hashlib.sha256(b"".join(map(Path.read_bytes, own))).hexdigest()
