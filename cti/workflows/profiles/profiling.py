"""Characterizing a codelet: the static profilers at once, then those of a device in turn."""

import contextlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent import futures
from dataclasses import dataclass
from threading import Thread
from typing import TypeVar

from django.db import transaction
from django.db.models import Min

from cti import units
from cti.codelet.codelet import Codelet
from cti.confinement import cell
from cti.errors import CtiError, UnavailableError, UnconfinedError
from cti.execution import process
from cti.execution.backend import Device
from cti.execution.bench import Settings
from cti.mining.exhibits import Exhibit
from cti.mining.features import Feature, Profile, Profiler
from cti.plugin import devices, profilers
from cti.plugin.stage import Stage
from cti.repository import models, profiles, trials
from cti.tuning.recipe import Recipe
from cti.workflows.codelets import exporting
from cti.workflows.experiment import USUAL, Experiment
from cti.workflows.progress import SILENT, Progress
from cti.workflows.subject import Subject, opened

T = TypeVar("T")

UNREST = 1.5
"""A baseline that is so many times slower than its best hints at a busy machine."""

# These come from a trial, so they belong to a device and have no say in similarity.
ACHIEVED = (
    Feature("seconds", "Time of one call of the baseline"),
    Feature("flops_per_second", "Achieved rate of arithmetic"),
    Feature("bytes_per_second", "Achieved rate of distinct bytes moved"),
)


@dataclass(frozen=True)
class Characterization:
    features: dict[str, float | None]
    """Every feature that a profiler here knows of; None where it is unknown."""
    profiles: Sequence[models.Profile]
    problems: Sequence[str]
    """Why a profiler gave nothing, just now."""
    trial: models.Trial | None

    @property
    def nests(self) -> list[dict[str, object]]:
        return [nest for profile in self.profiles for nest in profile.nests]

    @property
    def notes(self) -> list[str]:
        return [*self.problems, *(note for profile in self.profiles for note in profile.notes)]

    @property
    def exhibits(self) -> list[Exhibit]:
        return [shown for one in self.profiles if one.exhibits for shown in one.content.exhibits]

    @property
    def verdict(self) -> models.Profile | None:
        return next((profile for profile in self.profiles if profile.verdict), None)


def profile(
    subject: Subject,
    device: str | Device | None = None,
    settings: Settings = USUAL,
    progress: Progress = SILENT,
    named: Sequence[str] = (),
    *,
    usual: bool = True,
) -> Characterization:
    """Runs the baseline where a device can, then the usual profilers and the `named` ones."""
    chosen = profilers.in_turn(named, usual=usual)
    try:
        here = devices.choose(subject.codelet, device)
    except UnavailableError as error:
        if device is not None:
            raise
        here, problems = None, [f"The achieved rates are unknown: {error}"]
    progress.working(f"Profiling {subject.name}")
    if here is None:
        return characterization(subject.revision, None, problems + ensure_profiled(subject))
    problems = ensure_profiled(subject)
    with Experiment.start(subject, here, settings) as experiment:
        progress.working(f"Running {subject.name} on {here.name}")
        trial = experiment.record(experiment.cook(Recipe()), experiment.runner.baseline)
        problems += _unrest(trial)
        made: dict[str, Profile] = {}
        for name, profiler in chosen.items() if experiment.runner.baseline.ok else ():
            progress.working(f"Profiling {subject.name}: {name}")
            result = _attempt(profiler.measure, _stage(experiment, trial.device, made))
            if isinstance(result, Profile):
                made[name] = result
            else:
                problems.append(f"The {name} profiler gave nothing: {result}")
    return _kept(trial, {name: one.version for name, one in chosen.items()}, made, problems)


def _unrest(trial: models.Trial) -> list[str]:
    same = trial.revision.trials.filter(
        trials.OF_THE_BASELINE, device=trial.device, cold=trial.cold
    )
    fastest = same.aggregate(seconds=Min("seconds"))["seconds"]
    if not (trial.seconds and trial.seconds > UNREST * fastest):
        return []
    return [
        f"The baseline has taken as little as {units.duration(fastest)} here. If the machine is "
        "busy now, the rates and the verdict are off: profile it again when it is quiet."
    ]


def _kept(
    trial: models.Trial,
    versions: Mapping[str, int],
    made: Mapping[str, Profile],
    problems: Sequence[str],
) -> Characterization:
    """What is stored describes warm caches, so profiles with cold ones are only shown."""
    with transaction.atomic():
        profiles.forget(trial.revision, trial.device, versions)
        for name, one in made.items():
            profiles.store(trial.revision, name, versions[name], one, trial.device)
        found = characterization(trial.revision, trial, problems)
        transaction.set_rollback(trial.cold)
    return found


def show_the_best(subject: Subject, device: Device, progress: Progress) -> None:
    """After a gain, renews the stored profiles that set the best recipe beside the baseline."""
    stored = subject.revision.profiles.filter(device__name=device.name, attachment="")
    had = set(stored.values_list("profiler", flat=True))
    due = [
        n
        for n, one in profilers.in_turn().items()
        if n in had and getattr(one, "shows_the_best", False)
    ]
    with contextlib.suppress(CtiError):  # The gain stands without them.
        if due:
            profile(subject, device, progress=progress, named=due, usual=False)


def characterization(
    revision: models.Revision, trial: models.Trial | None, problems: Sequence[str] = ()
) -> Characterization:
    """From what is stored, with the rates that `trial` achieved and the profiles of its device."""
    stored = profiles.of(revision, trial.device if trial and trial.ok else None)
    known = {name: value for one in stored for name, value in one.features.items()}
    if trial is not None and trial.seconds:
        known["seconds"] = trial.seconds
        known |= {
            f"{n}_per_second": known[n] / trial.seconds for n in ("flops", "bytes") if n in known
        }
    features = {feature.name: None for feature in catalogue()} | known
    return Characterization(features, stored, problems, trial)


def catalogue() -> list[Feature]:
    """Of the static profilers, the shortest lists first, as they hold the summary."""
    static = sorted(profilers.static().values(), key=lambda profiler: len(profiler.features))
    listed = (f for one in (*static, *profilers.every().values()) for f in one.features)
    return list({feature.name: feature for feature in (*ACHIEVED, *listed)}.values())


def ensure_profiled(subject: Subject, patience_seconds: float | None = None) -> list[str]:
    """Runs the static profilers whose results are missing or outdated. Returns why any gave none.

    With a patience, slower profilers are left behind as long as some feature is known.
    """
    rows = subject.revision.profiles.filter(device=None)
    stored = {(n, v): found for n, v, found in rows.values_list("profiler", "version", "features")}
    due = {n: p for n, p in profilers.static().items() if (n, p.version) not in stored}
    started = {name: _start(profiler, subject.codelet) for name, profiler in due.items()}
    futures.wait(started.values(), patience_seconds)
    if not any(stored.values()):
        _wait_for_a_feature(started.values())
    problems = []
    for name, future in started.items():
        if not future.done():
            problems.append(f"The {name} profiler needs longer. `cti profile` waits for it.")
        elif isinstance(result := future.result(), Profile):
            profiles.store(subject.revision, name, due[name].version, result)
        else:
            problems.append(f"The {name} profiler failed: {result}")
    return problems


def ensure_all_profiled(rows: Iterable[models.Codelet], progress: Progress) -> None:
    for done, row in enumerate(due := list(rows)):
        progress.working(f"Profiling {row.name}", done, len(due))
        with contextlib.suppress(UnconfinedError), opened(row) as subject:
            ensure_profiled(subject)


def _wait_for_a_feature(started: Iterable[futures.Future[Profile | str]]) -> None:
    for future in futures.as_completed(started):
        if isinstance(result := future.result(), Profile) and result.features:
            return


def _stage(experiment: Experiment, device: models.Device, made: dict[str, Profile]) -> Stage:
    subject, best = experiment.subject, None
    if winner := exporting.winner(subject, experiment.runner.device, threads=False):
        with contextlib.suppress(UnavailableError):
            best = subject.cookbook.recall(subject.codelet, winner.recipe)
    stored = profiles.of(subject.revision, device)
    # A report of another device, or of an earlier run, says nothing about this run.
    earlier = {
        one.profiler: one.content for one in stored if _is_static(one) or _is_own_tool(one, device)
    }
    return Stage(experiment.runner, earlier | made, best)


def _is_static(profile: models.Profile) -> bool:
    return profile.device is None and not profile.attachment


def _is_own_tool(profile: models.Profile, device: models.Device) -> bool:
    return profile.device == device and profile.profiler not in profilers.in_turn()


def _start(profiler: Profiler, codelet: Codelet) -> futures.Future[Profile | str]:
    """Not in an executor, whose threads would hold up the exit."""
    future: futures.Future[Profile | str] = futures.Future()

    def attempt() -> None:
        try:
            future.set_result(_attempt(profiler.profile, codelet))
        except process.Stopped as stop:
            future.set_exception(stop)

    Thread(target=cell.carried(attempt), daemon=True).start()
    return future


def _attempt(work: Callable[[T], Profile], given: T) -> Profile | str:
    """A fault in one plugin, or a profile that is none, must not lose the others' results."""
    try:
        return profilers.checked(work(given))
    except CtiError as error:
        return str(error)
    except Exception as error:
        return f"{type(error).__name__}: {error}"
