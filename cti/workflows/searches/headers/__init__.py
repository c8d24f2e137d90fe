"""Shipping what tuning found as a C++ header."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from django.contrib.auth.models import User

from cti.errors import InputError
from cti.repository import models
from cti.tuning.header import writing
from cti.tuning.header.table import Table
from cti.workflows.codelets import exporting
from cti.workflows.progress import SILENT, Progress
from cti.workflows.searches.headers.choosing import Chooser
from cti.workflows.searches.headers.gathering import Gathered
from cti.workflows.searches.headers.rechecking import Rechecking

USUAL_TOP = 5
SUFFIXES = (".h", ".hh", ".hpp", ".hxx", ".cuh", ".inc")


@dataclass(frozen=True)
class Header:
    table: Table
    notes: Sequence[str]


def target_of(given: Path | None, name: str) -> Path:
    """A header's own path, or a folder for it. Only one that CTI wrote is written over."""
    is_file = given and given.suffix.lower() in SUFFIXES and not given.is_dir()
    path = given if given and is_file else (given or Path()) / f"{writing.namespace(name)}.hpp"
    if path.exists():
        with exporting.as_input_error(path), path.open("rb") as stream:
            if (start := stream.read(200)) and writing.MARK.encode() not in start:
                raise InputError(f"{path} exists, and CTI did not write it. Name another file.")
    return path


def write(header: Header, target: Path) -> None:
    with exporting.as_input_error(target):
        target.parent.mkdir(parents=True, exist_ok=True)
    with exporting.replacing(target) as draft:
        draft.write_text(writing.text(header.table))


def make(
    row: models.Codelet,
    viewer: User,
    top: int = USUAL_TOP,
    progress: Progress = SILENT,
    *,
    with_sources: bool = False,
) -> Header:
    gathered = Gathered(row, viewer, with_sources=with_sources)
    rechecking = Rechecking(gathered, progress)
    while True:
        chooser = Chooser(gathered, top)
        if not any(chooser.rankings.values()):
            raise InputError(
                f"No configuration of {row.name} has run correctly yet. Tune it first, with "
                "`cti tune`, or import another tuner's results."
            )
        if not rechecking.finds_a_failure(chooser):
            return Header(chooser.table(row.name), [*chooser.notes()])
