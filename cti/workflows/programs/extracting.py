"""Cutting codelets out of a program, and storing them."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from django.contrib.auth.models import User

from cti.codelet.codelet import Codelet
from cti.execution import runner
from cti.execution.bench import DEFAULT_TIMEOUT_SECONDS, Settings
from cti.execution.measurement import Measurement
from cti.extraction import pipeline
from cti.extraction.results import Extraction
from cti.plugin import devices
from cti.program.commands import Commands
from cti.program.workspace import copied
from cti.repository import codelets, models, programs, trials
from cti.tuning.recipe import Recipe
from cti.workflows.progress import SILENT, Progress
from cti.workflows.subject import Subject

SLOWER_AT_MOST = 20


@dataclass(frozen=True)
class Extracted:
    extraction: Extraction
    subjects: Sequence[Subject]
    """One for each hot spot."""
    row: models.Program


@contextlib.contextmanager
def extracted(
    commands: Commands, options: pipeline.Options, owner: User, progress: Progress = SILENT
) -> Iterator[Extracted]:
    """The program's copy lasts until the block ends."""
    progress.working("Copying the folder")
    with copied(commands) as workspace:
        found = pipeline.extract(workspace, options, replay, progress.working)
        progress.working("Storing")
        subjects = store(found, owner)
        program = programs.store(commands, found, [subject.row for subject in subjects], owner)
        for name, folder in programs.namesakes(program):
            progress.say(
                f"{name} is a new revision of the codelet of that name from {folder}, "
                "and has trials of its own."
            )
        yield Extracted(found, subjects, program)


def store(found: Extraction, owner: User) -> list[Subject]:
    """Each codelet, with its replay as its first trial."""
    rows = [row for row, _ in codelets.store([s.codelet for s in found.hot_spots], owner)]
    subjects = list(map(Subject.stored, rows))
    for spot, subject in zip(found.hot_spots, subjects, strict=True):
        baseline = subject.cookbook.cook(subject.codelet, Recipe())
        device = devices.choose(subject.codelet)
        trials.record(subject.revision, device, baseline, spot.replay, cold=False)
    return subjects


def settings_for(call_seconds: float, watch_seconds: float = 0.0) -> Settings:
    timeout_seconds = DEFAULT_TIMEOUT_SECONDS + SLOWER_AT_MOST * call_seconds
    return Settings(timeout_seconds, watch_seconds=watch_seconds)


def replay(codelet: Codelet, call_seconds: float, watch_seconds: float = 0.0) -> Measurement:
    backend, device = devices.backend_for(codelet), devices.choose(codelet)
    settings = settings_for(call_seconds, watch_seconds)
    with runner.start(codelet, backend, device, settings) as started:
        return started.baseline
