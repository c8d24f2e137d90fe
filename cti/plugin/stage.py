"""Profilers that run a codelet on a device, or read a tool's report of such a run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol, runtime_checkable

from cti.codelet.codelet import Codelet
from cti.execution import process
from cti.execution.backend import Device
from cti.execution.runner import Runner
from cti.mining.features import Feature, Profile
from cti.tuning.recipe import Candidate


@dataclass(frozen=True)
class Stage:
    """A codelet whose baseline has just run correctly on a device."""

    runner: Runner
    profiles: Mapping[str, Profile] = field(default_factory=dict)
    """By profiler: the static ones, and those that have had their turn on this device."""
    best: Candidate | None = None
    """The recipe with the highest confirmed gain here."""

    @property
    def codelet(self) -> Codelet:
        return self.runner.codelet

    @property
    def device(self) -> Device:
        return self.runner.device

    @property
    def seconds(self) -> float:
        """Of one call of the baseline."""
        return min(self.runner.baseline.samples)

    @property
    def features(self) -> dict[str, float]:
        return {n: v for profile in self.profiles.values() for n, v in profile.features.items()}

    @property
    def folder(self) -> Path:
        """Where `run` starts its tool, which may write there."""
        return self.runner.bench.folder

    def time(self, changed: Codelet) -> float:
        """One call's seconds, in a fresh process and with no check of the outputs.

        Raises TrialError.
        """
        with self.runner.bench.load(changed) as loaded:
            limit = self.runner.settings.timeout_seconds
            (first_seconds,) = loaded.session.call(1, limit)
            return min(first_seconds, *loaded.session.sample(first_seconds, limit))

    def run(
        self, tool: Sequence[str], calls: int, changed: Codelet | None = None
    ) -> process.Finished:
        """Runs `tool PROGRAM…`. The program loads the data, and restores and calls `calls` times.

        Raises ChildError, or TrialError if it does not build.
        """
        return self.runner.bench.run_under(tool, changed or self.codelet, calls)


@runtime_checkable
class DeviceProfiler(Protocol):
    """Its profiles belong to one device. `cti profile` runs it; `cti hints` never waits for it.

    With a true `shows_the_best`, a job that confirms a gain runs it again.
    """

    @property
    def version(self) -> int: ...

    @property
    def features(self) -> Sequence[Feature]: ...

    @property
    def turn(self) -> int | None:
        """Lower ones go first. With None it runs only when it is named, and before the others."""

    def measure(self, stage: Stage) -> Profile:
        """An empty profile for a codelet or a device that it has nothing to say about.

        Raises CtiError, with what to install or mend, where it would have but cannot.
        """


@runtime_checkable
class ReportReader(Protocol):
    """A profiler may add this, or be only this, for `cti attach`."""

    @property
    def version(self) -> int: ...

    @property
    def features(self) -> Sequence[Feature]: ...

    def read(self, report: str) -> Profile | None:
        """None for another tool's report. Raises ValueError, with a sentence, for a damaged one."""
