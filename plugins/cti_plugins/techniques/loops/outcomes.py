"""What a plan makes of a codelet. It is kept on disk, since most recipes differ in flags alone."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from cti.plugin.api import Codelet
from cti.source.edits import Edit
from cti.source.premises import Premise
from cti_plugins.techniques import results
from cti_plugins.techniques.loops.plan import Plan
from cti_plugins.techniques.results import Subject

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
    premises: Sequence[Premise] = ()

    @property
    def kinds(self) -> set[str]:
        return {move.kind for move in self.moves}


def of(codelet: Codelet, plan: Plan) -> Outcome:
    subject = Subject.of(codelet, *(f for f in codelet.flags if f.startswith("-fdefault-")))

    def work_out() -> Outcome:
        from cti_plugins.techniques.loops import rewriting

        return rewriting.rewrite(_nests(subject), plan)

    def failed(cause: str) -> Outcome:
        return Outcome(refusals=[f"CTI failed to analyse the loops ({cause})."])

    return results.kept(Outcome, [subject.key, vars(plan)], work_out, failed)


def place(file: str, first_line: int, last_line: int) -> str:
    return f"{file}:{first_line}" + f"-{last_line}" * (last_line != first_line)


@functools.lru_cache(maxsize=8)
def _nests(subject: Subject) -> "Found":
    from cti.source.loops import finding

    return finding.find(subject.codelet)
