"""The lines of a program that define a kernel, launch it, and shape that launch."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from cti.codelet import includes
from cti.extraction.results import Place
from cti.source import brackets
from cti.source.edits import ENCODING
from cti.source.loops.written import blanked

# How a launch begins, and where its total size and its group's shape are among its arguments.
LAUNCHES = {
    r"\bclEnqueueNDRangeKernel\s*\(": (4, 5),
    r"\benqueueNDRangeKernel\s*\(": (2, 3),
    r"\bcudaLaunchKernel\s*\(": (1, 2),
    r"<<<": (0, 1),
}
BUILDS = r"\bclBuildProgram\s*\(|\.build\s*\(|\bRaw(Kernel|Module)\s*\("
NAME = re.compile(r"(?<![.\w])[A-Za-z_]\w*+(?!\s*\()")
MACRO = r"#[ \t]*define[ \t]+({})[ \t]+\S"
MOST_FILE_BYTES, MOST_SHOWN = 1 << 20, 160


@dataclass(frozen=True)
class Line:
    path: Path
    number: int


class Files:
    """A program's files. `mirror` stands for the file system's root."""

    def __init__(self, root: Path, mirror: Path, paths: Iterable[Path]) -> None:
        self.root, self.mirror, self._paths = root, mirror, paths

    @cached_property
    def texts(self) -> dict[Path, str]:
        small = (path for path in self._paths if path.stat().st_size <= MOST_FILE_BYTES)
        contents = ((path, path.read_bytes()) for path in small)
        return {path: text.decode(ENCODING) for path, text in contents if b"\0" not in text}

    def name(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix()

    def definition(self, function: str, first: Sequence[Path]) -> Place:
        """It may be inside a string."""
        plain = re.escape(function.partition("<")[0].rpartition("::")[2])
        head = rf"\b(?:(?:__)?kernel|__global__)\b[^;{{}}]{{0,300}}?\b{plain}\s*\([^;{{}}]*\{{"
        for path, found in self._search(head, first):
            text = self.texts[path]
            end = _closing(text, found.end(), "{", "}")
            return Place(
                function, self.name(path), _number(text, found.start()), _number(text, end)
            )
        return Place(function, "", 0, 0)

    def origin(
        self,
        callers: Sequence[Line],
        macros: Iterable[str],
        first: Sequence[Path],
        is_built_there: bool,
    ) -> dict[str, Any]:
        """A manifest's keys. The innermost caller comes first. `first` are the kernel's files."""
        own = [line for line in callers if line.path in self.texts]
        launch = next(filter(None, map(self._launch, own)), None)
        keys = launch or ({"launch": self._shown(own[0])} if own else {})
        near = [*first, *(line.path for line in own)]
        found = {name: self._macro(name, first, near) for name in macros}
        keys |= {
            "build": is_built_there and self._first(BUILDS, near),
            "macros": {n: at for n, at in found.items() if at},
        }
        return {key: value for key, value in keys.items() if value}

    def _macro(self, name: str, kernels: Sequence[Path], near: Sequence[Path]) -> str | None:
        """An option that the host puts together often takes its value from a macro of the host."""
        option, definition = rf"-D\s*{name}\b", MACRO.format(name)
        if not (built := self._first(option, near)):
            return self._first(definition, near)
        hosts = [path for path in dict.fromkeys([*near, *self.texts]) if path not in kernels]
        literal = self._first(rf"{option}=[\w.-]", near)
        return literal or self._first(definition, hosts, only=True) or built

    def _launch(self, line: Line) -> dict[str, Any] | None:
        code = blanked(self.texts[line.path])
        for opening, places in LAUNCHES.items():
            for found in re.finditer(opening, code):
                end = code.find(";", found.end())
                first = _number(code, found.start())
                if first - 1 <= line.number <= _number(code, end):
                    given = brackets.split(code[found.end() : end].partition(">>>")[0])
                    launch = self._shown(Line(line.path, first))
                    total, local = (
                        self._setting(
                            "".join(given[n : n + 1]), line.path, code[: found.start()], launch
                        )
                        for n in places
                    )
                    return {"launch": launch, "local": local, "total": total}
        return None

    def _setting(self, expression: str, path: Path, before: str, launch: str) -> list[str]:
        """The last statements that set its variables, and then the constants that those name."""
        statements: dict[tuple[str, str], re.Match[str]] = {}
        for name in NAME.findall(expression):
            setting = rf"(?<![.\w]){name}\s*(\[[^\]]*\]|\.[xyz])?\s*(?:=(?!=)|[({{])([^;]*);"
            for found in re.finditer(setting, before):
                if not found[1] or found[2].lstrip().startswith("{"):  # It sets all of its parts.
                    statements = {key: old for key, old in statements.items() if key[0] != name}
                statements[name, found[1] or ""] = found
        starts = sorted(found.start() for found in statements.values())
        lines = [self._shown(Line(path, _number(before, start))) for start in starts]
        named = NAME.findall(" ".join([expression, *(found[2] for found in statements.values())]))
        included = includes.closure(self.root, [self.name(path)], [])
        near = [path, *(self.root / name for name in included)]
        constants = (
            self._first(
                rf"{MACRO.format(name)}|\bconst(expr)?\b[\w \t]+\b{name}\s*=\s*\d", near, only=True
            )
            for name in named
        )
        return list(dict.fromkeys([*(lines or [launch]), *filter(None, constants)]))

    def _first(self, pattern: str, first: Sequence[Path], *, only: bool = False) -> str | None:
        for path, found in self._search(pattern, first):
            if path in first or not only:
                return self._shown(Line(path, _number(self.texts[path], found.start())))
        return None

    def _search(self, pattern: str, first: Sequence[Path]) -> Iterator[tuple[Path, re.Match[str]]]:
        for path in dict.fromkeys([*first, *self.texts]):
            if found := re.search(pattern, self.texts.get(path, "")):
                yield path, found

    def _shown(self, line: Line) -> str:
        written = "".join(self.texts[line.path].split("\n")[line.number - 1 : line.number])
        text = " ".join(written.encode(ENCODING).decode(errors="replace").split())[:MOST_SHOWN]
        return "".join(filter(str.isprintable, f"{self.name(line.path)}:{line.number}: {text}"))


def _number(text: str, place: int) -> int:
    return text.count("\n", 0, place) + 1


def _closing(text: str, start: int, opening: str, closing: str) -> int:
    depth = 1
    for place in range(start, len(text)):
        depth += (text[place] == opening) - (text[place] == closing)
        if not depth:
            return place
    return start
