"""How near the best known speed the first hints come, for a family that the ranker never saw."""

import math
import statistics
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from cti.execution.backend import Device
from cti.mining import fixed_list
from cti.mining.history import History
from cti.mining.ranking import Question, Ranker, Verdict
from cti.tuning.recipe import Candidate

WORTH_SCORING = 1.2
TRIES = 3


@dataclass(frozen=True)
class Case:
    """A codelet, with a verdict on every recipe that is offered for it on one device."""

    name: str
    family: str
    device: Device
    baseline: Candidate
    candidates: Sequence[Candidate]
    verdicts: Mapping[str, Verdict]
    """By the recipe's key. Those of recipes that are not offered count for the best known."""

    @property
    def best(self) -> float:
        return max(map(_speed, self.verdicts.values()), default=1.0)

    def speed(self, candidate: Candidate) -> float:
        return _speed(self.verdicts[candidate.recipe.key])

    def shares(self, order: Sequence[Candidate]) -> "Shares":
        reached = (max(map(self.speed, order[:tries]), default=1.0) for tries in (1, TRIES))
        return Shares(*(speed / self.best for speed in reached))


@dataclass(frozen=True)
class Shares:
    """Of the best known speed, after one try and after three."""

    top_1: float
    top_3: float


@dataclass(frozen=True)
class Score:
    codelet: str
    family: str
    device: str
    best: float
    hints: Shares
    fixed_list: Shares
    random: Shares
    tried: Sequence[str]
    """The titles of the hints, in order."""


@dataclass(frozen=True)
class Summary:
    """Geometric means."""

    count: int
    hints: Shares
    fixed_list: Shares
    random: Shares


def scores(
    cases: Sequence[Case], families: Mapping[str, str], history: History, ranker: Ranker
) -> Iterator[Score]:
    """`families` is by name, and also holds codelets that are no case here."""
    scored = [case for case in cases if case.best >= WORTH_SCORING]
    for family in dict.fromkeys(case.family for case in scored):
        hidden = {name for name, its in families.items() if its == family}
        fixed = fixed_list.FixedList([_gains(case) for case in scored if case.family != family])
        for case in (case for case in scored if case.family == family):
            tried = hints_tried(case, history.without(hidden, newcomer=case.name), ranker)
            listed = fixed.order(case.baseline, case.candidates)
            yield Score(
                *(case.name, family, case.device.name, case.best),
                hints=case.shares(tried),
                fixed_list=case.shares(listed),
                random=Shares(_by_chance(case, 1), _by_chance(case, TRIES)),
                tried=[candidate.title for candidate in tried],
            )


def hints_tried(case: Case, history: History, ranker: Ranker) -> list[Candidate]:
    """As `cti hints --try` goes: the ranker learns a verdict only after it chose the recipe."""
    question = Question.about(case.name, history, case.device, case.baseline, case.candidates)
    tried: list[Candidate] = []
    for _ in range(min(TRIES, len(case.candidates))):
        known = {one.recipe.key: case.verdicts[one.recipe.key] for one in tried}
        ranked = (one.candidate for one in ranker.rank(question.after(known)))
        tried.append(next(one for one in ranked if one.recipe.key not in known))
    return tried


def summary(found: Sequence[Score]) -> Summary:
    def mean(shares: Sequence[Shares]) -> Shares:
        columns = [s.top_1 for s in shares], [s.top_3 for s in shares]
        return Shares(*map(statistics.geometric_mean, columns))

    return Summary(
        len(found),
        mean([score.hints for score in found]),
        mean([score.fixed_list for score in found]),
        mean([score.random for score in found]),
    )


def _speed(verdict: Verdict) -> float:
    """A failed or unconfirmed recipe leaves a person with the baseline."""
    return verdict.speedup if verdict.speedup and verdict.is_gain else 1.0


def _gains(case: Case) -> fixed_list.Gains:
    gains: dict[fixed_list.Identity, list[float]] = {}
    for candidate in case.candidates:
        identity = fixed_list.identity(candidate, case.baseline)
        gains.setdefault(identity, []).append(math.log(case.speed(candidate)))
    return {identity: statistics.mean(found) for identity, found in gains.items()}


def _by_chance(case: Case, tries: int) -> float:
    """The geometric mean over every way to draw that many of the candidates."""
    speeds = sorted(map(case.speed, case.candidates))
    if not (tries := min(tries, len(speeds))):
        return 1 / case.best
    total = sum(math.comb(slower, tries - 1) * math.log(s) for slower, s in enumerate(speeds))
    return math.exp(total / math.comb(len(speeds), tries)) / case.best
