"""Which configurations a header holds, for each device and size and as a fallback."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence

from cti import units
from cti.codelet.expressions import ExpressionError
from cti.errors import InputError
from cti.execution.measurement import Status
from cti.mining.portability import Portability
from cti.repository.models.trials import IMPORTED
from cti.tuning.header import conditions, launching
from cti.tuning.header.table import Configuration, Entry, Table
from cti.tuning.results import Result
from cti.workflows.searches.headers.gathering import Gathered, Standing, Values

MAX_SPARES = 16


class Chooser:
    def __init__(self, gathered: Gathered, top: int) -> None:
        self._gathered, self._top, self.standings = gathered, top, gathered.standings()
        self._values = {key: v for one in self.standings for key, v in one.values.items()}
        self._conditions: dict[str, str] = {}
        failures = [(s, key, t) for s in self.standings for key, t in s.last.items() if not t.ok]
        self._wrong = {key for _, key, trial in failures if trial.status == Status.WRONG_OUTPUT}
        self._failed = {(one.name, key) for one, key, _ in failures}
        self.groups: dict[tuple[str, Sequence[int]], list[Standing]] = {}
        for one in sorted(self.standings, key=lambda one: (one.name, one.sizes)):
            self.groups.setdefault((one.name, one.sizes), []).append(one)
        self.groups = {place: _leader_first(own) for place, own in self.groups.items()}
        self.rankings = {
            (name, sizes): self._kept(
                key for one in own for key in one.ranking if (name, key) not in self._failed
            )
            for (name, sizes), own in self.groups.items()
        }
        self.fallbacks = {sizes: self._portable(sizes) for _, sizes in self.groups}

    def table(self, name: str, held: Sequence[str]) -> Table:
        lists = [*self.rankings.values(), *self.fallbacks.values()]
        baselines = (one.baseline for one in self.standings if one.baseline)
        first = next(itertools.chain(self._kept(baselines), *self.fallbacks.values(), *lists))
        places = {key: n for n, key in enumerate(dict.fromkeys(itertools.chain([first], *lists)))}
        entries = [
            Entry(device, sizes, [places[key] for key in keys], self._remark(device, sizes))
            for (device, sizes), keys in self.rankings.items()
            if keys
        ]
        entries += [
            Entry(None, sizes, [places[key] for key in keys], "The best across those devices")
            for sizes, keys in sorted(self.fallbacks.items())
            if keys
        ]
        configurations = [*map(self._configuration, places)]
        current = self._gathered.current
        values, sizes = current.revision.parameters, self._gathered.sizes
        launches = launching.formulas(current.codelet) if values and current.codelet else []
        return Table(name, sizes, configurations, entries, self._top, values, launches, held)

    def notes(self) -> Iterator[str]:
        if count := self._gathered.left_out:
            yield (
                f"{count} earlier revision{'s have' if count > 1 else ' has'} other code or "
                "parameters, so those trials are left out."
            )
        if self._gathered.has_faster_edit:
            yield "A recipe that edits the kernel has a confirmed gain. --sources includes it."
        leaders = (one.ranking[:1] for one in self.standings)
        if any(key in self._wrong for keys in leaders for key in keys):
            yield "A winner is left out, since it gave wrong outputs on another device or size."

    def _kept(self, keys: Iterable[str]) -> list[str]:
        """The best few and, for sizes that those do not suit, the best of each other condition."""
        kept: list[str] = []
        for key in dict.fromkeys(key for key in keys if key not in self._wrong):
            if len(kept) >= self._top:
                known = set(map(self._condition, kept))
                if "" in known or len(kept) == self._top + MAX_SPARES:
                    break
                if self._condition(key) in known:
                    continue
            kept.append(key)
        return kept

    def _portable(self, sizes: Sequence[int]) -> list[str]:
        """As `cti portability` ranks them. With one device, its own ranking knows more."""
        own = {name: group for (name, at), group in self.groups.items() if at == sizes}
        failed = {key for _, key in self._failed}
        if len(own) == 1:
            keys = [key for group in own.values() for one in group for key in one.ranking]
        else:
            found = Portability({n: _merged(group) for n, group in own.items()}).configurations
            merits = {key: (len(one.efficiencies), one.merit) for key, one in found.items()}
            keys = sorted(merits, key=lambda key: merits[key], reverse=True)
        return self._kept(key for key in keys if key not in failed)

    def _condition(self, key: str) -> str:
        if key not in self._conditions:
            current = self._gathered.current
            try:
                text = conditions.of(current.constraints, self._values[key], self._gathered.sizes)
            except ExpressionError as error:
                raise InputError(f"A header cannot hold one of the constraints: {error}") from None
            self._conditions[key] = text
        return self._conditions[key]

    def _configuration(self, key: str) -> Configuration:
        values: Values = self._values[key]
        if self._gathered.current.revision.parameters:
            return self._of_parameters(values, self._condition(key))
        trial = next(one.last[key] for one in self.standings if key in one.last)
        flags, title = str(values[launching.FLAGS]), values.get(launching.RECIPE)
        if title is None:
            return Configuration(values, trial.parameters, flags)
        source = launching.source(self._gathered.sources[str(title)])
        return Configuration(values, trial.parameters | {launching.RECIPE: title}, flags, source)

    def _of_parameters(self, values: Values, condition: str) -> Configuration:
        if (codelet := self._gathered.current.codelet) is None:
            return Configuration(values, values, condition=condition)
        flags = source = ""
        if self._gathered.with_sources:
            flags = " ".join(codelet.with_parameters(values).flags)
            source = launching.source(codelet)
        launch = launching.extents(codelet, values)
        return Configuration(values, values, flags, source, condition, launch)

    def _remark(self, device: str, sizes: Sequence[int]) -> str:
        key = self.rankings[device, sizes][0]
        one = next(one for one in self.groups[device, sizes] if key in one.last)
        pairs, seconds = one.compared.get(key), units.duration(one.last[key].seconds)
        if pairs and pairs.is_gain:
            return f"{seconds}, a confirmed gain of {units.ratio(pairs.speedup)}"
        if one.device.runtime == IMPORTED:
            return f"{seconds}, imported"
        return seconds + ", the baseline" * (key == one.baseline)


def _leader_first(newest_first: Sequence[Standing]) -> list[Standing]:
    """A later search over other lists does not displace a greater gain that it never tried."""
    newest = newest_first[0]
    rivals = (
        one
        for one in newest_first
        if newest.baseline and one.baseline == newest.baseline
        if newest.last.keys().isdisjoint(one.ranking[:1])
    )
    leader = max([newest, *rivals], key=lambda one: one.gain)
    return [leader, *(one for one in newest_first if one is not leader)]


def _merged(group: Sequence[Standing]) -> Mapping[str, Result]:
    return {key: result for one in reversed(group) for key, result in one.results().items()}
