"""The terminal: results on standard output, progress on standard error."""

import contextlib
import json
import re
import sys
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from rich import box, progress
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from cti.workflows.opening import database, open_repository
from cti.workflows.progress import Progress

if TYPE_CHECKING:
    from django.contrib.auth.models import User

    from cti.workflows.subject import Subject

CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
LOG_INTERVAL_SECONDS = 10
PIPE_WIDTH, PROSE_WIDTH = 160, 100

# Codelets are other people's text: none of it may act as markup.
out, err = (
    Console(stderr=stderr, markup=False, emoji=False, highlight=False) for stderr in (False, True)
)
if not out.is_terminal:
    out.width = max(out.width, PIPE_WIDTH)


def text(words: object, style: str = "") -> Text:
    return Text(CONTROL.sub("?", str(words)), style)


def say(words: object = "", style: str = "", indent: int = 0) -> None:
    line = words if isinstance(words, Text) else text(words, style)
    if indent or (out.is_terminal and "\n" not in line.plain and " " in line.plain):
        for part in line.wrap(out, min(out.width, PROSE_WIDTH) - indent if indent else out.width):
            part.rstrip()
            out.print(" " * indent, part, sep="", soft_wrap=True)
    else:
        out.print(line, soft_wrap=True)


def warn(words: object, style: str = "yellow") -> None:
    err.print(text(words, style), soft_wrap=True)


def print_json(result: Mapping[str, Any]) -> None:
    print(json.dumps(result, indent=2 if sys.stdout.isatty() else None))


def answer(as_json: bool, result: Mapping[str, Any], sentence: str) -> None:
    if as_json:
        print_json(result)
    else:
        say(sentence)


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """A heading that starts with ">" is for a column of numbers."""
    columns = (
        Column(h.lstrip(">"), justify="right" if h.startswith(">") else "left", overflow="fold")
        for h in headings
    )
    shown = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for row in rows:
        shown.add_row(*(cell if isinstance(cell, Text) else text(cell) for cell in row))
    out.print(shown)


class Bar(Progress):
    """A progress bar on a terminal; elsewhere, a line now and then."""

    def __init__(self, bar: progress.Progress) -> None:
        self._bar = bar
        self._task: progress.TaskID | None = None
        self._total: int | None = None
        self._logged = time.monotonic()

    def say(self, message: str) -> None:
        warn(message, "dim")
        self._logged = time.monotonic()

    def working(self, activity: str, done: int = 0, total: int | None = None) -> None:
        if not err.is_terminal:
            if time.monotonic() > self._logged + LOG_INTERVAL_SECONDS:
                self.say(f"[{done}/{total}] {activity}" if total else activity)
            return
        if self._task is None or total != self._total:
            if self._task is not None:
                self._bar.remove_task(self._task)
            self._task, self._total = self._bar.add_task("", total=total), total
        count = f"{done}/{total}" if total else ""
        self._bar.update(self._task, completed=done, description=f"{count} {text(activity)}")


@contextlib.contextmanager
def working() -> Iterator[Progress]:
    activity = Column(no_wrap=True, overflow="ellipsis", ratio=1)
    with progress.Progress(
        progress.BarColumn(20),
        progress.TimeElapsedColumn(),
        progress.TextColumn("{task.description}", markup=False, table_column=activity),
        console=err,
        transient=True,
        expand=True,
        refresh_per_second=4,  # Drawing shares the CPU with the kernel that is being timed.
        disable=not err.is_terminal,
    ) as bar:
        yield Bar(bar)


@contextlib.contextmanager
def repository() -> Iterator[tuple["User", Progress]]:
    """Opens it, so that workflows may be imported. Print results after the block."""
    with working() as bar:
        owner = open_repository(progress=bar)
        with database("use the repository"):
            yield owner, bar


@contextlib.contextmanager
def subject(
    reference: str, *, as_tuned: bool = False
) -> Iterator[tuple["Subject", "User", Progress]]:
    with repository() as (owner, bar):
        from cti.workflows.references import named

        with named(reference, owner, bar, as_tuned=as_tuned) as found:
            yield found, owner, bar
