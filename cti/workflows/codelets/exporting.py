"""Taking results out of CTI: a patch, or a folder that stands alone."""

import contextlib
import gzip
import os
import shlex
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from django.contrib.auth.models import User
from django.db.models import Q

from cti import cache
from cti.codelet import folder
from cti.codelet.codelet import Codelet
from cti.errors import InputError, UnavailableError
from cti.execution.backend import Device
from cti.execution.inputs import Inputs
from cti.execution.measurement import TrialError
from cti.execution.oracle import Oracle
from cti.plugin import devices
from cti.repository import codelets, device_names, models, trials
from cti.workflows.experiment import Experiment, threaded_note
from cti.workflows.subject import Subject

NO_OUTPUTS = "There are no outputs to check against, so `make` will fail."


@dataclass(frozen=True)
class Best:
    codelet: Codelet
    trial: models.Trial | None
    """None if no recipe has won, and `codelet` is the baseline."""
    notes: Sequence[str] = ()


def best(
    subject: Subject,
    device: str | Device | None = None,
    *,
    exact: bool = False,
    threads: bool = False,
) -> Best:
    """The best confirmed recipe on a device that is here or is named; if none is here, on any."""
    gains = _gains(subject, device, exact)
    trial = _allowed(gains, threads)
    notes = [threaded_note(gains[0])] if gains and gains[0] != trial else []
    if not gains:
        notes = _elsewhere(subject, exact, threads)
    return Best(applied(subject, trial) if trial else subject.codelet, trial, notes)


def winner(subject: Subject, device: str | Device | None, *, threads: bool) -> models.Trial | None:
    """The trial of `best`, which takes no parser to find."""
    return _allowed(_gains(subject, device, exact=False), threads)


def applied(subject: Subject, trial: models.Trial) -> Codelet:
    return subject.cookbook.recall(subject.codelet, trial.recipe).codelet


def check_target(target: Path) -> None:
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise InputError(f"{target} exists already. Name a new or empty folder.")
    _check_writable(next(f for f in (target, *target.parents) if f.exists()), target)


def export(subject: Subject, codelet: Codelet, target: Path, device: str | None) -> list[str]:
    """Writes `codelet`, which is the subject's or its best, with a wrapper. Returns warnings."""
    backend = devices.backend_for(codelet)
    wrapper = backend.wrapper(codelet)
    if clash := sorted(wrapper.keys() & codelet.files.keys()):
        raise InputError(
            f"{subject.name}: the wrapper needs the name {clash[0]}. Rename that file."
        )
    oracle, program, warnings = None, None, []
    with contextlib.ExitStack() as stack:
        try:
            chosen = devices.choose(codelet, device)
            runner = stack.enter_context(Experiment.start(subject, chosen)).runner
            oracle = runner.oracle
            if not runner.baseline.ok:
                warnings.append(f"The baseline fails: {runner.baseline.message}")
            with contextlib.suppress(TrialError):
                program = backend.build(codelet, chosen, runner.settings.timeout_seconds)
        except UnavailableError as error:
            oracle = Oracle.from_expected(Inputs.of(codelet, None))
            warnings.append(str(error))
        if oracle is None:
            warnings.append(NO_OUTPUTS)
        with as_input_error(target):
            folder.write(codelet.with_keys(name=subject.name), target)
            _write_data(Inputs.of(codelet, program), oracle, target / "wrapper" / "data")
            for path, text in wrapper.items():
                (target / path).write_bytes(text.encode())
    return warnings


@contextlib.contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """A path to write to. The target changes only if the block ends well."""
    if target.is_dir():
        raise InputError(f"{target} is a folder. Name a file.")
    _check_writable(target.parent, target)
    with cache.scratch() as work, as_input_error(target):
        yield work / "draft"
        with (
            (work / "draft").open("rb") as draft,
            (gzip.open if target.suffix == ".gz" else open)(target, "wb") as stream,
        ):
            shutil.copyfileobj(draft, stream)


def _gains(subject: Subject, device: str | Device | None, exact: bool) -> list[models.Trial]:
    try:
        found = trials.of(subject.revision, devices.choose(subject.codelet, device))
    except UnavailableError:
        found = trials.of(subject.revision).filter(_on_recorded(subject, device))
    except InputError:
        if not (recorded := _on_recorded(subject, device)):
            raise
        found = trials.of(subject.revision).filter(recorded)
    # Speedups with flushed caches answer another question, so they count only on their own.
    return [
        trial
        for cold in (False, True)
        for trial in trials.gains(found, cold=cold, exact=exact, threads=True)
    ]


def _on_recorded(subject: Subject, device: str | Device | None) -> Q:
    """Empty unless it names devices that the codelet has trials on."""
    known = list(models.Device.objects.filter(trial__revision=subject.revision).distinct())
    named = device_names.readings(known, device) if isinstance(device, str) else ()
    return next((Q(device__in=matches) for matches in named if matches), Q())


def _elsewhere(subject: Subject, exact: bool, threads: bool) -> list[str]:
    return [
        f"On {gain.device.name}, a recipe measured {gain.comparison}. "
        f"--device {shlex.quote(gain.device.name)} takes that one."
        for gain in trials.gains(trials.of(subject.revision), exact=exact, threads=threads)[:1]
    ]


def earlier_gain(subject: Subject, viewer: User) -> list[str]:
    won = codelets.revisions(viewer, subject.row).exclude(best=None)
    return [
        f"On another revision of {subject.name}, a recipe measured {revision.best.comparison}. "
        "The codelet's page has its revisions."
        for revision in won.exclude(id=subject.revision.id)[:1]
        if revision.best
    ]


def _allowed(gains: Sequence[models.Trial], threads: bool) -> models.Trial | None:
    return next((trial for trial in gains if threads or not trial.starts_threads), None)


def _check_writable(place: Path, target: Path) -> None:
    if not (place.is_dir() and os.access(place, os.W_OK)):
        raise InputError(f"{target}: {place} is no folder that you can write to. Name another.")


def _write_data(inputs: Inputs, oracle: Oracle | None, data: Path) -> None:
    data.mkdir(parents=True)
    for buffer in inputs.buffers:
        shutil.copyfile(buffer.initial, data / buffer.file_name)
    inputs.copy_image(data)
    checks = {}
    for reference in oracle.references if oracle else ():
        name = reference.buffer.file_name.replace(".bin", ".expected.bin")
        shutil.copyfile(reference.values, data / name)
        checks[reference.buffer.name] = [name, *(f"{t:.6g}" for t in reference.tolerances)]
    table = inputs.table(scratch=oracle.scratch if oracle else (), checks=checks)
    (data / "arguments.txt").write_text(table)


@contextlib.contextmanager
def as_input_error(target: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"{target}: cannot write there: {error.strerror}. Name another place."
        ) from None
