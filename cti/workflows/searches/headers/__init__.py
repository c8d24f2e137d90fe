"""Shipping what tuning found as a C++ header."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from django.contrib.auth.models import User

from cti.errors import InputError
from cti.repository import codelets, models
from cti.tuning import promoting
from cti.tuning.header import writing
from cti.tuning.header.table import Table
from cti.workflows.codelets import exporting, patches
from cti.workflows.progress import SILENT, Progress
from cti.workflows.searches.headers.choosing import Chooser
from cti.workflows.searches.headers.gathering import Gathered
from cti.workflows.searches.headers.rechecking import Rechecking
from cti.workflows.subject import Subject

USUAL_TOP = 5
SUFFIXES = (".h", ".hh", ".hpp", ".hxx", ".cuh", ".inc")


@dataclass(frozen=True)
class Header:
    table: Table
    notes: Sequence[str]
    edit: bytes
    """The diff that the person's source needs before it takes the header's macros."""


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
    held, edit = _held(row, viewer)
    while True:
        chooser = Chooser(gathered, top)
        if not any(chooser.rankings.values()):
            raise InputError(
                f"No configuration of {row.name} has run correctly yet. Tune it first, with "
                "`cti tune`, or import another tuner's results."
            )
        if not rechecking.finds_a_failure(chooser):
            notes = [*chooser.notes(), *([_warning(held, with_sources)] if held else [])]
            notes += [] if with_sources else _of_a_lost_origin(row, viewer)
            return Header(chooser.table(row.name, held), notes, b"" if with_sources else edit)


def _held(row: models.Codelet, viewer: User) -> tuple[Sequence[str], bytes]:
    if not row.revision.has_source:
        return (), b""
    tuned = codelets.load(row.revision)
    original = Subject(tuned, viewer, row).before_options(viewer)
    held = promoting.held_by_source(original, tuned)
    return held, patches.opening(original, tuned) if held else b""


def _of_a_lost_origin(row: models.Codelet, viewer: User) -> list[str]:
    """For a tuned codelet that came as an archive, without the source that it was made from."""
    if not row.revision.has_source:
        return []
    original = Subject(codelets.load(row.revision), viewer, row).before_options(viewer)
    if not (names := promoting.released(original)):
        return []
    return [
        f"WARNING: `cti tune` took the #define of {', '.join(names)} out of this source. Compile "
        "it as `cti export` writes it: with those lines, a source ignores the header's options."
    ]


def _warning(held: Sequence[str], with_sources: bool) -> str:
    problem = f"Your source sets {', '.join(held)} itself"
    if with_sources:
        return f"{problem}, so compile a configuration's `source` in its place."
    return (
        f"WARNING: {problem}. With the header's options it keeps its own values, and gives wrong "
        "results, or it does not build. Make the edit below first, or export with --sources."
    )
