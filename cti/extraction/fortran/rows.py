"""A source's lines as the compiler sees them, after the preprocessor."""

import os
import re
import tempfile
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from cti.errors import CtiError
from cti.execution import process
from cti.execution.measurement import TrialError
from cti.program import units
from cti.program.units import Unit
from cti.source import typed
from cti.source.edits import ENCODING

SECONDS = 120
MARKER = re.compile(r'# (\d+) "(.*)"( 1)?[ \d]*')
ESCAPE = re.compile(r"\\([0-7]{3}|.)")


@dataclass(frozen=True)
class Row:
    text: str
    file: Path
    number: int
    includes: bool = False
    """Whether it is an `#include`. Its text is then the name of the file, whose rows follow."""


class Files:
    """Each as it was when it was first read."""

    def __init__(self) -> None:
        self.texts: dict[Path, str] = {}
        self._starts: dict[Path, list[int]] = {}

    def without(self, changed: Collection[Path]) -> "Files":
        files = Files()
        files.texts = {file: text for file, text in self.texts.items() if file not in changed}
        files._starts = dict(self._starts)
        return files

    def text(self, file: Path) -> str:
        if file not in self.texts:
            self.texts[file] = text = file.read_bytes().decode(ENCODING)
            ends = (found.end() for found in re.finditer("\n", text))
            self._starts[file] = [typed.start_of(text), *ends, len(text)]
        return self.texts[file]

    def offset(self, file: Path, line: int) -> int:
        self.text(file)
        return self._starts[file][min(line, len(self._starts[file])) - 1]

    def typed(self, file: Path, line: int) -> str:
        return self.text(file)[self.offset(file, line) : self.offset(file, line + 1)].rstrip("\r\n")

    def rows(self, file: Path) -> list[Row]:
        count = self.text(file).count("\n") + 1
        return [Row(self.typed(file, number), file, number) for number in range(1, count + 1)]


def read(unit: Unit, files: Files) -> list[Row]:
    suffix = unit.source.suffix
    is_usual = (suffix.isupper() or suffix == ".fpp") and "-nocpp" not in unit.flags
    if not (is_usual or "-cpp" in unit.flags):
        return files.rows(unit.source)
    rows: list[Row] = []
    file, number = None, 0
    for text in _preprocessed(unit).split("\n"):
        if marker := MARKER.fullmatch(text):
            if marker[3] and file:  # The #include itself has come before, as an empty line.
                rows.append(Row(Path(marker[2]).name, file, number - 1, includes=True))
            named = path_in(unit.folder, ESCAPE.sub(_unescaped, marker[2]))
            file, number = named if is_own(named) else None, int(marker[1])
        elif file:
            rows.append(Row(text.rstrip("\r"), file, number))
            number += 1
    return rows


def path_in(folder: Path, name: str) -> Path:
    """Of the file that a source names so."""
    return Path(os.path.realpath(folder / os.fsdecode(name.encode(ENCODING)).replace("\0", "")))


def is_own(file: Path) -> bool:
    """A library's headers are not read."""
    return os.path.isfile(file) and not units.is_installed(file)  # noqa: PTH113


def _unescaped(escape: re.Match[str]) -> str:
    return chr(int(escape[1], 8) & 0xFF) if len(escape[1]) == 3 else escape[1]


def _preprocessed(unit: Unit) -> str:
    with tempfile.NamedTemporaryFile(prefix="cti-") as output:
        folders = (f"-I{folder}" for folder in unit.includes)
        command = [unit.compiler, *unit.flags, *folders, "-cpp", "-E", "-w", str(unit.source)]
        done = process.run([*command, "-o", output.name], seconds=SECONDS, folder=unit.folder)
        if done.code:
            raise CtiError(f"the preprocessor fails: {TrialError.from_compiler(done.log)}")
        return Path(output.name).read_bytes().decode(ENCODING)
