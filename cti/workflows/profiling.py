"""Characterizing a codelet."""

import contextlib
from collections.abc import Iterable, Sequence
from concurrent import futures
from dataclasses import dataclass
from threading import Thread

from cti.codelet.codelet import Codelet
from cti.confinement import cell
from cti.errors import CtiError, UnavailableError, UnconfinedError
from cti.execution import process
from cti.execution.bench import Settings
from cti.mining.features import Feature, Profile, Profiler
from cti.plugin import discovery
from cti.repository import models, profiles
from cti.workflows import running
from cti.workflows.experiment import USUAL
from cti.workflows.progress import SILENT, Progress
from cti.workflows.subject import Subject, opened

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
    nests: list[dict[str, object]]
    notes: list[str]
    trial: models.Trial | None


def profile(
    subject: Subject,
    device: str | None = None,
    settings: Settings = USUAL,
    progress: Progress = SILENT,
) -> Characterization:
    """Runs the baseline where a device can, and every profiler."""
    trial, notes = None, []
    try:
        trial = running.run(subject, device, settings=settings, progress=progress)
    except UnavailableError as error:
        if device is not None:
            raise
        notes.append(f"The achieved rates are unknown: {error}")
    progress.working(f"Profiling {subject.name}")
    notes += ensure_profiled(subject)
    return characterization(subject.revision, trial, notes)


def characterization(
    revision: models.Revision, trial: models.Trial | None, notes: Sequence[str] = ()
) -> Characterization:
    """From what is stored, with the rates that `trial` achieved."""
    known = profiles.features(revision)
    if trial is not None and trial.seconds:
        known["seconds"] = trial.seconds
        known |= {
            f"{n}_per_second": known[n] / trial.seconds for n in ("flops", "bytes") if n in known
        }
    stored = revision.profiles.order_by("profiler")
    return Characterization(
        features={feature.name: known.get(feature.name) for feature in catalogue()},
        nests=[nest for profile in stored for nest in profile.nests],
        notes=[*notes, *(note for profile in stored for note in profile.notes)],
        trial=trial,
    )


def catalogue() -> list[Feature]:
    """The shortest lists first, as they hold the summary."""
    profilers = sorted(discovery.profilers.working.values(), key=lambda p: len(p.features))
    return [*ACHIEVED, *(feature for profiler in profilers for feature in profiler.features)]


def ensure_profiled(subject: Subject, patience_seconds: float | None = None) -> list[str]:
    """Runs the profilers whose results are missing or outdated. Returns why any gave none.

    With a patience, slower profilers are left behind as long as there is some profile.
    """
    stored = set(subject.revision.profiles.values_list("profiler", "version"))
    due = {n: p for n, p in discovery.profilers.working.items() if (n, p.version) not in stored}
    started = {name: _start(profiler, subject.codelet) for name, profiler in due.items()}
    if not (futures.wait(started.values(), patience_seconds).done or stored):
        futures.wait(started.values(), return_when=futures.FIRST_COMPLETED)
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


def _start(profiler: Profiler, codelet: Codelet) -> futures.Future[Profile | str]:
    """Not in an executor, whose threads would hold up the exit."""
    future: futures.Future[Profile | str] = futures.Future()

    def attempt() -> None:
        try:
            future.set_result(_attempt(profiler, codelet))
        except process.Stopped as stop:
            future.set_exception(stop)

    Thread(target=cell.carried(attempt), daemon=True).start()
    return future


def _attempt(profiler: Profiler, codelet: Codelet) -> Profile | str:
    try:
        return profiler.profile(codelet)
    except CtiError as error:
        return str(error)
    except Exception as error:  # A fault in one plugin must not lose the others' results.
        return f"{type(error).__name__}: {error}"
