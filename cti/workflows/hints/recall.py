"""What mining reads from the repository, kept in memory for as long as its stamps hold.

Who sees what is asked anew each time. Only what was derived from a row is remembered.
"""

import functools
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from django.contrib.auth.models import User

from cti.mining.history import Outcome
from cti.mining.similarity import Member, Neighbour, Population
from cti.repository import naming, profiles, trials
from cti.workflows.profiles import profiling

POPULATIONS_KEPT = 8
MAX_OUTCOMES_KEPT = 3000
"""Counted in codelets."""

_members: dict[int, Member] = {}
_outcomes: dict[tuple[int, str, tuple[int, int]], list[Outcome]] = {}
_loading = threading.Lock()


@dataclass(frozen=True)
class Known:
    """The codelets that one viewer may see."""

    population: Population
    """The profiled ones."""
    names: Mapping[int, str]
    """By id."""

    @functools.cached_property
    def keys(self) -> dict[str, int]:
        return {name: key for key, name in self.names.items()}

    def neighbours(self, key: int, count: int) -> list[Neighbour]:
        name = self.names.get(key, "")
        return self.population.neighbours(name, count) if name in self.population.members else []

    def outcomes(self, names: Sequence[str], most: int | None = None) -> list[Outcome]:
        """Of the first of these that have tried any recipe."""
        stamps = trials.stamps([self.keys[name] for name in names], most)
        wanted = [(key, self.names[key], stamp) for key, stamp in stamps.items()]
        with _loading:
            if len(_outcomes) > MAX_OUTCOMES_KEPT:
                _outcomes.clear()
            lacking = [entry for entry in wanted if entry not in _outcomes]
            found = trials.outcomes([key for key, _, _ in lacking]) if lacking else {}
            for key, name, stamp in lacking:
                _outcomes[key, name, stamp] = [replace(one, codelet=name) for one in found[key]]
            return [outcome for entry in wanted for outcome in _outcomes[entry]]


def known_to(viewer: User | None) -> Known:
    return _known(viewer, tuple(profiles.stamps(viewer)))


@functools.lru_cache(POPULATIONS_KEPT)
def _known(viewer: User | None, rows: tuple[tuple[int, str, str, int | None], ...]) -> Known:
    names, catalogue = naming.shortest(viewer, [row[:3] for row in rows]), profiling.catalogue()
    with _loading:
        if lacking := [stamp for *_, stamp in rows if stamp and stamp not in _members]:
            for stamp, (features, nests) in profiles.stamped(lacking).items():
                _members[stamp] = Member.of(features, nests, catalogue)
    found = {names[key]: _members[stamp] for key, _, _, stamp in rows if stamp in _members}
    return Known(Population({n: one for n, one in found.items() if one.features}, catalogue), names)
