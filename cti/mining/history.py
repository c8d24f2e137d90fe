"""History: what recipes did for other codelets, and the part of it that bears on one."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from cti.execution.backend import Device
from cti.mining.similarity import Footprint, Population
from cti.mining.traits import Word, words
from cti.tuning.recipe import Candidate
from cti.tuning.technique import Traits

MAX_PRECEDENTS = 200


@dataclass(frozen=True)
class Outcome:
    """The verdict on one recipe, for one codelet on one device."""

    codelet: str
    title: str
    traits: Traits
    device: str
    kind: str
    status: str
    speedup: float | None
    """From a comparison; 1 for the baseline itself, and None for a failure."""
    is_baseline: bool = False
    is_gain: bool = False

    @cached_property
    def words(self) -> frozenset[Word]:
        return words(self.traits)


@dataclass(frozen=True)
class Precedent:
    """Another codelet, with its trials on the device that is most like the one in hand."""

    name: str
    distance: float
    footprint: Footprint
    baseline: Outcome
    outcomes: Sequence[Outcome]
    """Without the baseline's."""


@dataclass(frozen=True)
class History:
    """All that a viewer's hints may draw on, by the codelets' names."""

    population: Population
    outcomes: Sequence[Outcome]

    def without(self, hidden: Collection[str], *, newcomer: str) -> "History":
        """As if those codelets were unknown, and one of them had just come in, with no trials."""
        members = self.population.members.items()
        kept = {name: member for name, member in members if name not in hidden or name == newcomer}
        outcomes = [outcome for outcome in self.outcomes if outcome.codelet not in hidden]
        return History(Population(kept, self.population.catalogue), outcomes)

    def precedents(
        self, name: str, device: Device, candidates: Iterable[Candidate]
    ) -> list[Precedent]:
        """The nearest other codelets that tried anything of the kind, nearest first."""
        if name not in self.population.members:
            return []
        records: dict[str, dict[str, list[Outcome]]] = defaultdict(lambda: defaultdict(list))
        for outcome in self.outcomes:
            records[outcome.codelet][outcome.device].append(outcome)
        wanted = {trait for candidate in candidates for trait in candidate.traits}
        found = []
        for other, distance in self.population.distances(name).items():
            if other not in records:
                continue
            usable = [record for record in records[other].values() if _bears_on(wanted, record)]
            if usable:
                record = max(usable, key=lambda record: _relevance(record, device))
                baseline = next(outcome for outcome in record if outcome.is_baseline)
                tried = [outcome for outcome in record if not outcome.is_baseline]
                footprint = self.population.footprint(other)
                found.append(Precedent(other, distance, footprint, baseline, tried))
            if len(found) == MAX_PRECEDENTS:
                break
        return found


def _bears_on(wanted: set[str], record: Sequence[Outcome]) -> bool:
    tried = (outcome for outcome in record if not outcome.is_baseline)
    has_baseline = any(outcome.is_baseline for outcome in record)
    return has_baseline and any(not wanted.isdisjoint(outcome.traits) for outcome in tried)


def _relevance(record: Sequence[Outcome], device: Device) -> tuple[bool, bool, int]:
    return record[0].device == device.name, record[0].kind == device.kind, len(record)
