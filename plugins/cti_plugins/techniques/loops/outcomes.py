"""What a plan makes of a codelet. It is kept on disk, since most recipes differ in flags alone."""

import dataclasses
import functools
import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from cti import cache
from cti.plugin.api import Codelet
from cti.source import reading
from cti.source.edits import Edit
from cti_plugins.techniques.loops.plan import Plan

if TYPE_CHECKING:
    from cti.source.loops.finding import Found


@dataclass(frozen=True)
class Move:
    kind: str
    file: str
    first_line: int
    last_line: int
    reason: str


@dataclass(frozen=True)
class Outcome:
    edits: Sequence[Edit] = ()
    moves: Sequence[Move] = ()
    refusals: Sequence[str] = ()
    assumes: Sequence[str] = ()

    @property
    def kinds(self) -> set[str]:
        return {move.kind for move in self.moves}


def of(codelet: Codelet, plan: Plan) -> Outcome:
    parsed = codelet.with_keys(compiler=None, flags=reading.meaningful_flags(codelet))
    key = (parsed.digest, parsed.build_key)

    def work_out(folder: Path) -> None:
        from cti_plugins.techniques.loops import rewriting

        try:
            outcome = rewriting.rewrite(_nests(_Keyed(key, codelet)), plan)
        except Exception as error:  # Whatever the source holds, the other hints must still come.
            reason = f"CTI failed to analyse the loops ({type(error).__name__}: {error})."
            outcome = Outcome(refusals=[reason])
        (folder / "outcome.json").write_text(json.dumps(dataclasses.asdict(outcome)))

    return _load(cache.entry("rewrite", [version(), key, vars(plan)], work_out) / "outcome.json")


@functools.cache
def version() -> str:
    own = sorted(Path(__file__).parent.rglob("*.py"))
    code = b"".join([reading.version().encode(), *map(Path.read_bytes, own)])
    return hashlib.sha256(code).hexdigest()[:12]


def place(file: str, first_line: int, last_line: int) -> str:
    return f"{file}:{first_line}" + f"-{last_line}" * (last_line != first_line)


@dataclass(frozen=True)
class _Keyed:
    key: tuple[str, ...]
    codelet: Codelet = dataclasses.field(compare=False)


@functools.lru_cache(maxsize=8)
def _nests(keyed: _Keyed) -> "Found":
    from cti.source.loops import finding

    return finding.find(keyed.codelet)


@functools.lru_cache(maxsize=128)
def _load(path: Path) -> Outcome:
    stored = json.loads(path.read_text())
    edits, moves = (
        (Edit(**one) for one in stored["edits"]),
        (Move(**one) for one in stored["moves"]),
    )
    return Outcome(list(edits), list(moves), stored["refusals"], stored["assumes"])
