"""What a kernel's searches have found, kept between runs: a file of JSON lines in CTI's folder."""

import contextlib
import dataclasses
import hashlib
import json
import os
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from cti import home
from cti.errors import InputError
from cti.tuning.results import Result

if TYPE_CHECKING:
    from cti.tuner.definition import Definition

MOST_SOURCES, FEWEST_RESULTS, MOST_BYTES = 8, 3, 32 << 20
ENDED = ("tried", "rehearsed")
"""The kinds of line with a result: from `tune`, and from a dynamic kernel."""


@dataclass(frozen=True)
class Page:
    """One problem. Other pages of the same kernel are its history."""

    code: str
    device: str
    shape: str


class Notebook:
    """Lines are only added, each in one write, so that a kill or a second process spoils none."""

    def __init__(
        self, name: str, code: object, *, is_kept: bool = True, most_bytes: int = MOST_BYTES
    ) -> None:
        """`code` is any JSON value that changes when earlier results no longer hold.

        Only the last `most_bytes` of the file are read.
        """
        self.code = _digest(code)
        self._lines: dict[Page, list[dict[str, Any]]] = defaultdict(list)
        self._path: Path | None = None
        with contextlib.suppress(OSError, InputError):  # An application runs without it too.
            if is_kept:
                (folder := home.folder() / "kernels").mkdir(exist_ok=True)
                self._path = folder / f"{name}.jsonl"
                self._read(self._path, most_bytes)

    @classmethod
    def of(cls, definition: "Definition", *, is_kept: bool = True) -> Self:
        sources = {path: file.digest for path, file in definition.files.items()}
        constants = {name: array.tobytes().hex() for name, array in definition.constants.items()}
        checks = [definition.names, definition.roles, definition.tolerances]
        constraints = [constraint.text for constraint in definition.constraints]
        name = f"{definition.label}-{_digest(sorted(definition.tuning.parameters))}"
        code = [definition.keys, sources, constants, checks, constraints]
        return cls(name, code, is_kept=is_kept)

    @property
    def pages(self) -> list[Page]:
        """The latest first."""
        return [*reversed(self._lines)]

    def add(self, page: Page, kind: str, result: Result | None = None, **more: object) -> None:
        line = {"kind": kind, **more} | ({"result": dataclasses.asdict(result)} if result else {})
        self._lines[page] = [*self._lines.pop(page, ()), line]
        if self._path is not None:
            text = "\n" + json.dumps({"page": dataclasses.astuple(page), **line})
            with contextlib.suppress(OSError), self._path.open("ab", buffering=0) as file:
                file.write(text.encode())

    def entries(self, page: Page) -> Iterator[tuple[str, Result | None, dict[str, Any]]]:
        for line in self._lines.get(page, ()):
            yield line["kind"], Result(**line["result"]) if "result" in line else None, line

    def history(self, hidden: Page | None = None) -> list[list[Result]]:
        """The latest pages."""
        found = (self.results(page) for page in self.pages if page != hidden)
        return [own for own in found if len(own) >= FEWEST_RESULTS][:MOST_SOURCES]

    def results(self, page: Page) -> list[Result]:
        """The latest of each configuration."""
        ended = (result for kind, result, _ in self.entries(page) if result and kind in ENDED)
        return [*{repr(result.parameters): result for result in ended}.values()]

    def _read(self, path: Path, most_bytes: int) -> None:
        with path.open("rb") as file:
            file.seek(max(0, os.fstat(file.fileno()).st_size - most_bytes))
            for text in file:
                with contextlib.suppress(ValueError, TypeError, KeyError, AttributeError):
                    line = json.loads(text)
                    page = Page(*line.pop("page"))
                    self._lines[page] = self._lines.pop(page, [])
                    self._lines[page].append(line)


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:12]
