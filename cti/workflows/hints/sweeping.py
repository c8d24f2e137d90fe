"""Trying every recipe that applies to many codelets: all are built first, then timed in turn."""

import contextlib
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from cti import host
from cti.errors import UnavailableError
from cti.execution.backend import Device
from cti.execution.measurement import Measurement, TrialError
from cti.plugin import devices
from cti.repository import models, trials
from cti.tuning.recipe import Candidate
from cti.workflows.experiment import USUAL, BaselineError, Experiment
from cti.workflows.progress import Progress
from cti.workflows.subject import Subject


@dataclass(frozen=True)
class Sweep:
    """One codelet on one device."""

    subject: Subject
    device: Device
    offered: Sequence[Candidate]
    unbuilt: dict[str, Measurement] = field(default_factory=dict)
    """The failures of builds, by the recipe's key. A compiler that hangs is waited for once."""

    def verdicts(self) -> dict[str, models.Trial]:
        found = trials.verdicts(trials.of(self.subject.revision, self.device), cold=False)
        return {t.recipe: t for t in found if not t.timed_out_before(USUAL.timeout_seconds)}

    def untried(self) -> list[Candidate]:
        tried = self.verdicts()
        return [candidate for candidate in self.offered if candidate.recipe.key not in tried]


def devices_here(subject: Subject) -> Sequence[Device]:
    with contextlib.suppress(UnavailableError):
        return devices.able_to_run(subject.codelet)
    return []


def plan(pairs: Sequence[tuple[Subject, Device]], progress: Progress) -> list[Sweep]:
    sweeps: list[Sweep] = []
    with _pool() as pool:
        listings = [pool.submit(s.cookbook.candidates, s.codelet, device) for s, device in pairs]
        for (subject, device), listing in zip(pairs, listings, strict=True):
            progress.working(f"Listing the recipes for {subject.name}", len(sweeps), len(pairs))
            sweeps.append(Sweep(subject, device, listing.result()))
    return sweeps


def run(sweeps: Sequence[Sweep], progress: Progress) -> Iterator[models.Trial]:
    """Tries what has no verdict yet. No build runs beside a timing."""
    due = [(sweep, untried) for sweep in sweeps if (untried := sweep.untried())]
    with _pool() as pool:
        builds = [pool.submit(_build, sweep, one) for sweep, untried in due for one in untried]
        for done, build in enumerate(builds):
            progress.working("Building", done, len(builds))
            build.result()
    for done, (sweep, untried) in enumerate(due):
        progress.working(f"Timing {sweep.subject.name}", done, len(due))
        try:
            for trial in _try(sweep, untried):
                progress.say(f"{sweep.subject.name}: {trial.summary}")
                yield trial
        except BaselineError as error:
            progress.say(str(error))


@contextlib.contextmanager
def _pool() -> Iterator[ThreadPoolExecutor]:
    """Its threads wait for parsers and compilers. Ctrl-C does not wait for the whole queue."""
    pool = ThreadPoolExecutor(host.cpu_count())
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)


def _build(sweep: Sweep, candidate: Candidate) -> None:
    backend = devices.backend_for(candidate.codelet, sweep.device.runtime)
    try:
        backend.build(candidate.codelet, sweep.device, USUAL.timeout_seconds)
    except TrialError as error:
        sweep.unbuilt[candidate.recipe.key] = error.measurement({})


def _try(sweep: Sweep, candidates: Sequence[Candidate]) -> Iterator[models.Trial]:
    with Experiment.start(sweep.subject, sweep.device) as experiment:
        experiment.require_baseline()
        for candidate in candidates:
            measurement = sweep.unbuilt.get(candidate.recipe.key) or experiment.measure(candidate)
            yield experiment.confirm(candidate, measurement)
