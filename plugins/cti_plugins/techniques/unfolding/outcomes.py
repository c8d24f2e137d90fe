"""What unfolding makes of a codelet. It is kept, since most recipes differ in flags alone."""

import dataclasses
import functools
import hashlib
import json
from dataclasses import dataclass
from pathlib import Path

from cti import cache
from cti.plugin.api import Codelet
from cti.source import reading
from cti.source.edits import Edit
from cti_plugins.techniques.loops import outcomes as loop_outcomes


@dataclass(frozen=True)
class Note:
    """What a hint says about one edit. The lines are those of the source as it was typed."""

    title: str
    reason: str
    file: str
    first_line: int
    last_line: int


@dataclass(frozen=True)
class Outcome:
    edits: tuple[Edit, ...] = ()
    notes: tuple[Note, ...] = ()
    failure: str = ""


def of(codelet: Codelet) -> Outcome:
    seen = (*reading.meaningful_flags(codelet), *(f for f in codelet.flags if f == "-ansi"))
    parsed = codelet.with_keys(compiler=None, flags=seen)

    def work_out(folder: Path) -> None:
        from cti_plugins.techniques.unfolding import gains

        try:
            outcome = gains.worthwhile(parsed)
        except Exception as error:  # Whatever the source holds, the other hints must still come.
            outcome = Outcome(failure=f"{type(error).__name__}: {error}")
        (folder / "outcome.json").write_text(json.dumps(dataclasses.asdict(outcome)))

    key = [_code_digest(), parsed.digest, parsed.build_key]
    return _load(cache.entry("unfolding", key, work_out) / "outcome.json")


@functools.lru_cache(maxsize=64)
def _load(path: Path) -> Outcome:
    stored = json.loads(path.read_text())
    return Outcome(
        tuple(Edit(**edit) for edit in stored["edits"]),
        tuple(Note(**note) for note in stored["notes"]),
        stored["failure"],
    )


@functools.cache
def _code_digest() -> str:
    here = Path(__file__).parent
    used = sorted([*here.glob("*.py"), *here.with_name("statements").glob("*.py")])
    own = hashlib.sha256(b"".join(map(Path.read_bytes, used))).hexdigest()
    return loop_outcomes.version() + own
