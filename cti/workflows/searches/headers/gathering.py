"""A codelet's trials at every size and on every device, as rankings of configurations."""

import contextlib
import functools
import json
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from django.contrib.auth.models import User
from django.db.models import Q

from cti.codelet import expressions, manifest_text
from cti.codelet.codelet import Codelet
from cti.codelet.expressions import ExpressionError, Value
from cti.errors import InputError, UnavailableError
from cti.execution.measurement import Status
from cti.plugin import discovery
from cti.repository import codelets, models, results, trials
from cti.repository.models.trials import IMPORTED
from cti.tuning.header import launching
from cti.tuning.recipe import Cookbook
from cti.tuning.results import Result
from cti.workflows.programs.trying import STATE, goal_of

Values = Mapping[str, Value]

UNREAD = ("samples", "log", "title", "traits", "message", "warnings", "created", "recipe_checksum")
"""Of a trial's columns. A codelet may have 100,000 trials."""


@dataclass(frozen=True)
class Version:
    """A revision that has the current one's code."""

    revision: models.Revision
    codelet: Codelet | None

    @functools.cached_property
    def keys(self) -> dict[str, Any]:
        return manifest_text.keys(bytes(self.revision.manifest))

    @property
    def constraints(self) -> Sequence[str]:
        return [
            one for one in self.keys.get("tuning", {}).get("constraints", ()) if type(one) is str
        ]

    @functools.cached_property
    def sizes(self) -> Mapping[str, int]:
        """A captured kernel declares none. Its integer arguments stand in, or else its launch."""
        if (declared := self.keys.get("sizes")) or (codelet := self.codelet) is None:
            return dict(declared or {})
        scalars = (a for a in codelet.manifest.arguments if type(a.value) is int)
        found = {a.name: int(codelet.value(a)) for a in scalars if a.dtype.kind in "iu"}
        if not found and codelet.manifest.launch:
            return {"items": math.prod(codelet.launch()[0])}
        return {name: value for name, value in found.items() if abs(value) < 2**63}

    @property
    def kernel(self) -> object:
        names, own = sorted(self.revision.parameters), self.codelet
        if own is None:
            return names
        digests = {path: file.digest for path, file in own.code.items()}
        return names, own.language, own.manifest.entry, digests


@dataclass
class Standing:
    """What one search or file, or several alike, found on one device at one size.

    All its trials are added before it is asked anything.
    """

    version: Version
    device: models.Device
    sizes: Sequence[int]
    last: dict[str, models.Trial] = field(default_factory=dict)
    """Each configuration's last word, by its key. A wrong output stands."""
    values: dict[str, Values] = field(default_factory=dict)
    compared: dict[str, models.Comparison] = field(default_factory=dict)
    checked: set[str] = field(default_factory=set)
    """Those that passed on other inputs than the codelet's own."""
    newest: models.Trial | None = None

    @property
    def name(self) -> str:
        """The device's own, which a program gets from its driver."""
        return re.sub(r" \((opencl|cuda)\)$", "", self.device.name)

    @property
    def baseline(self) -> str | None:
        return next((key for key, trial in self.last.items() if trial.is_baseline), None)

    def add(self, trial: models.Trial, values: Values) -> None:
        key, self.newest = json.dumps(values), trial
        if key not in self.last or self.last[key].status != Status.WRONG_OUTPUT:
            self.last[key], self.values[key] = trial, values
        if trial.comparison:
            self.compared[key] = trial.comparison
        if len(trial.checks) > 1 or trial.comparison or trial.is_baseline:
            self.checked.add(key)

    @functools.cached_property
    def costs(self) -> dict[str, float | None]:
        """By the objective that was searched for; None for a failure."""
        worked = [trial for trial in self.last.values() if trial.ok]
        sizes = self.version.sizes
        cost = goal_of(worked[-1], sizes).cost if worked else lambda _: None
        return {key: cost(trial) for key, trial in self.last.items()}

    @functools.cached_property
    def ranking(self) -> list[str]:
        """A confirmed gain leads. Where pairs of runs showed none, the baseline does."""
        costs = {key: cost for key, cost in self.costs.items() if cost is not None}
        gains = {key: one.speedup for key, one in self.compared.items() if one.is_gain}
        first = self.baseline if self.compared else None
        return sorted(costs, key=lambda key: (-gains.get(key, key == first), costs[key]))

    @property
    def gain(self) -> float:
        return max((one.speedup for one in self.compared.values() if one.is_gain), default=1)

    def results(self) -> dict[str, Result]:
        """With the objective in the place of seconds. Only ratios between them mean anything."""
        costs = self.costs
        least = min((cost for cost in costs.values() if cost is not None), default=0)
        return {
            key: Result(self.values[key], self.last[key].status, None)
            if cost is None
            else Result(self.values[key], Status.OK, math.exp(cost - least))
            for key, cost in costs.items()
        }


class Gathered:
    def __init__(self, row: models.Codelet, viewer: User, *, with_sources: bool) -> None:
        self.current = _version(row.revision)
        codelet = self.current.codelet
        if not (row.revision.parameters or (codelet and codelet.manifest.launch)):
            raise InputError(
                f"{row.name} has no parameters for a header to choose. Give it one with "
                "`cti tune --param`, or take its best recipe with `cti patch`."
            )
        if with_sources and codelet is None:
            raise InputError(f"{row.name} has no source to ship. Leave out --sources.")
        self.with_sources, self.sources = with_sources, dict[str, Codelet]()
        """By each recipe's title, the codelet that it makes."""
        tried = codelets.revisions(viewer, row).filter(trials__isnull=False).distinct()
        versions = [*map(_version, tried)]
        self.versions = [one for one in versions if one.kernel == self.current.kernel]
        others = (one.revision.trials for one in versions if one.kernel != self.current.kernel)
        self.left_out = sum(own.exclude(trials.OF_THE_BASELINE).exists() for own in others)
        """How many revisions have trials of other code."""
        self.cookbook = Cookbook(discovery.techniques.working)
        self.sizes = list(self.current.sizes) or self._imported_sizes()
        self.has_faster_edit = False
        self._constraints = [*map(expressions.parse, self.current.constraints)]

    def standings(self) -> list[Standing]:
        """The newest first. Of a whole program, only those of its latest state at each size."""
        found: dict[object, Standing] = {}
        for version in self.versions:
            devices = {device.id: device for device in results.devices(version.revision)}
            for trial, values in self._trials(version):
                device = devices.get(trial.device_id) or trial.device  # It may have just come.
                sizes, about = self._sizes_of(trial, device, version), _state(trial)
                key = version.revision.id, trial.device_id, sizes, about
                if key not in found:
                    found[key] = Standing(version, device, sizes)
                found[key].add(trial, values)
        kept, states = [], dict[object, object]()
        for one in sorted(found.values(), key=lambda s: -(s.newest.id if s.newest else 0)):
            state = one.newest and _state(one.newest)
            if not state or states.setdefault((one.name, one.sizes), state) == state:
                kept.append(one)
        return kept

    def _trials(self, version: Version) -> Iterator[tuple[models.Trial, Values]]:
        rows = trials.of(version.revision).filter(
            results.CONFIGURATIONS, Q(cold=False) | trials.WRONG
        )
        rows = rows.exclude(trials.HURRIED).exclude(trials.THREADED).defer(*UNREAD)
        rows = rows.select_related(None).select_related("compared")
        lists, launch = self.current.revision.parameters, functools.cache(self._launch)
        constants = {name: own[0] for name, own in lists.items() if len(own) == 1}
        for trial in rows.iterator():
            if lists and (given := constants | trial.parameters).keys() >= lists.keys():
                if self._allows(given):
                    yield trial, {name: given[name] for name in lists}
            elif not lists and (values := launch(version.revision.id, trial.recipe)):
                yield trial, values
            else:
                self.has_faster_edit |= trial.is_gain and not lists

    def _allows(self, values: Values) -> bool:
        """A constraint may be newer than a trial. Those on sizes are the header's to test."""
        known = (one for one in self._constraints if one.names <= values.keys())
        try:
            return all(constraint(values) for constraint in known)
        except ExpressionError:
            return False

    def _launch(self, revision: int, recipe: str) -> Values | None:
        before = next(one.codelet for one in self.versions if one.revision.id == revision)
        with contextlib.suppress(UnavailableError):
            if before:
                candidate = self.cookbook.recall(before, recipe)
                if self.with_sources:
                    self.sources[candidate.title] = candidate.codelet
                return launching.values(before, candidate, with_source=self.with_sources)
        return None

    def _sizes_of(
        self, trial: models.Trial, device: models.Device, version: Version
    ) -> tuple[int, ...]:
        if device.runtime == IMPORTED and len(stated := _stated(trial)) == len(self.sizes):
            return stated
        return tuple(version.sizes.get(name, 0) for name in self.sizes)

    def _imported_sizes(self) -> list[str]:
        stated = (s for one in self.versions for s in results.imported_sizes(one.revision))
        count = max((len(_numbers(one)) for one in stated), default=0)
        return ["size"] if count == 1 else [f"size_{axis + 1}" for axis in range(count)]


def _version(revision: models.Revision) -> Version:
    return Version(revision, codelets.load(revision) if revision.has_source else None)


def _state(trial: models.Trial) -> tuple[str, ...]:
    return tuple(trial.provenance[key] for key in STATE if key in trial.provenance)


def _stated(trial: models.Trial) -> tuple[int, ...]:
    return _numbers(trial.provenance.get("size", "[]"))


@functools.lru_cache(64)
def _numbers(written: str) -> tuple[int, ...]:
    with contextlib.suppress(ValueError, TypeError):
        return tuple(n if type(n) is int and 0 < n < 2**63 else 0 for n in json.loads(written))
    return ()
