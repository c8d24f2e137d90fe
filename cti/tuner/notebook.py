"""What a kernel's searches have found, kept between runs: a file of JSON lines in CTI's folder."""

import contextlib
import dataclasses
import functools
import hashlib
import itertools
import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from cti import home
from cti.errors import InputError
from cti.tuning.results import Result

FORMAT = 1
"""Of a line. Several releases may share a file, and each skips the lines of other formats."""
MAX_BYTES = 32 << 20
MAX_SOURCES, FEWEST_RESULTS = 8, 3


class Kind(StrEnum):
    TRIED = "tried"
    """By `tune`, in another process."""
    FINISHED = "finished"
    BEGAN = "began"
    """A trial inside the application. One that has no end took the application down."""
    REHEARSED = "rehearsed"
    ABANDONED = "abandoned"
    CHANGED = "changed"
    """The application's data, so that the times before it no longer hold."""
    MATRIX = "matrix"


@dataclass(frozen=True, slots=True)
class Note:
    kind: Kind
    result: Result | None = None
    course: str = ""
    """Which call of `tune` it belongs to."""
    sizes: Mapping[str, int] = field(default_factory=dict)
    """A matrix's."""


@dataclass(frozen=True)
class Page:
    """One problem. Other pages of the same kernel are its history."""

    code: str
    device: str
    shape: str


@dataclass(frozen=True)
class _Line:
    format: int
    page: Page
    note: Note


class Notebook:
    """Lines are only added, each in one write, so that a kill or a second process spoils none."""

    def __init__(
        self, name: str, code: object, *, is_kept: bool = True, max_bytes: int = MAX_BYTES
    ) -> None:
        """`code` is any JSON value that changes when earlier results no longer hold.

        Only the last `max_bytes` of the file are read.
        """
        self._code = digest(code)
        self._notes: dict[Page, list[Note]] = {}
        self._path: Path | None = None
        with contextlib.suppress(OSError, InputError):  # An application runs without it too.
            if is_kept:
                (folder := home.folder() / "kernels").mkdir(exist_ok=True)
                self._path = folder / f"{name}.jsonl"
                self._read(self._path, max_bytes)

    def page(self, device: str, shape: str) -> Page:
        return Page(self._code, device, shape)

    @property
    def pages(self) -> list[Page]:
        """The latest first."""
        return [*reversed(self._notes)]

    def add(self, page: Page, note: Note) -> None:
        self._keep(page, note)
        if self._path is not None:
            text = "\n" + json.dumps(dataclasses.asdict(_Line(FORMAT, page, note)))
            with contextlib.suppress(OSError), self._path.open("ab", buffering=0) as file:
                file.write(text.encode())

    def notes(self, page: Page) -> Sequence[Note]:
        return self._notes.get(page, ())

    def results(self, page: Page) -> list[Result]:
        """The latest of each configuration."""
        ended = (n.result for n in self.notes(page) if n.kind in (Kind.TRIED, Kind.REHEARSED))
        return [*{repr(result.parameters): result for result in ended if result}.values()]

    def history(self, hidden: Page | None = None) -> list[list[Result]]:
        """The results of the latest pages."""
        found = (self.results(page) for page in self.pages if page != hidden)
        return [*itertools.islice((r for r in found if len(r) >= FEWEST_RESULTS), MAX_SOURCES)]

    def _keep(self, page: Page, note: Note) -> None:
        self._notes[page] = self._notes.pop(page, [])
        self._notes[page].append(note)

    def _read(self, path: Path, max_bytes: int) -> None:
        with path.open("rb") as file:
            file.seek(max(0, os.fstat(file.fileno()).st_size - max_bytes))
            for text in file:
                with contextlib.suppress(ValidationError):
                    if (line := _lines().validate_json(text)).format == FORMAT:
                        self._keep(line.page, line.note)


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:12]


@functools.cache
def _lines() -> TypeAdapter[_Line]:
    return TypeAdapter(_Line)
