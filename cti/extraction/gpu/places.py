"""The lines of a program that define a kernel, launch it, and shape that launch."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from cti import decoding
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
FUNCTOR = r"\bEnqueueArgs(?:\s+\w+)?\s*\("
"""Its sizes come last."""
BUILDS = r"\bclBuildProgram\s*\(|\.build\s*\(|\bRaw(?:Kernel|Module)\s*\("
NAME = re.compile(r"(?<![.\w])[A-Za-z_]\w*+(?!\s*\()")
MACRO = r"#[ \t]*define[ \t]+({})[ \t]+\S"
MAX_FILE_BYTES, MAX_SHOWN = 1 << 20, 160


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
        small = (path for path in self._paths if path.stat().st_size <= MAX_FILE_BYTES)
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
            end = brackets.closing(text, found.end() - 1, "{")
            return Place(
                function, self.name(path), _number(text, found.start()), _number(text, end)
            )
        return Place(function, "", 0, 0)

    def launch(self, callers: Sequence[Line], rank: int, *, has_group: bool) -> dict[str, Any]:
        """The keys of `[origin]` for a launch and its sizes. The innermost caller comes first."""
        own = [line for line in callers if line.path in self.texts]
        for depth, line in enumerate(own):
            if keys := self._launch(line, own[depth + 1 : depth + 2], rank, has_group):
                return keys
        return {"launch": self._shown(own[0])} if own else {}

    def build(self, builders: Sequence[Line], near: Sequence[Path]) -> str | None:
        """Where a kernel was compiled. If that was not seen, only a file's one build will do."""
        if line := next((line for line in builders if line.path in self.texts), None):
            return self._shown(line)
        for path, _ in self._search(BUILDS, near):
            is_alone = len(re.findall(BUILDS, self.texts[path])) == 1
            return self._first(BUILDS, [path]) if is_alone else None
        return None

    def macros(
        self, names: Iterable[str], kernels: Sequence[Path], near: Sequence[Path], build: str | None
    ) -> dict[str, str]:
        """Where each gets its value. `kernels` are the kernel's own files."""
        given = re.findall(r"-D\s*(\w+)=[\w.-]", build or "")
        found = {n: build if n in given else self._macro(n, kernels, near) for n in names}
        return {name: at for name, at in found.items() if at}

    def _macro(self, name: str, kernels: Sequence[Path], near: Sequence[Path]) -> str | None:
        """An option that the host puts together often takes its value from a macro of the host."""
        option, definition = rf"-D\s*{name}\b", MACRO.format(name)
        if not (built := self._first(option, near)):
            return self._first(definition, near)
        hosts = [path for path in dict.fromkeys([*near, *self.texts]) if path not in kernels]
        literal = self._first(rf"{option}=[\w.-]", near)
        return literal or self._first(definition, hosts, only=True) or built

    def _launch(
        self, line: Line, outer: Sequence[Line], rank: int, has_group: bool
    ) -> dict[str, Any] | None:
        code = blanked(self.texts[line.path])
        for opening, places in (LAUNCHES | {FUNCTOR: (-2, -1) if has_group else (-1,)}).items():
            for found in re.finditer(opening, code):
                first = _number(code, found.start())
                if first - 1 <= line.number <= _number(code, code.find(";", found.end())):
                    given = _arguments(code, found)
                    launch, before = Line(line.path, first), code[: found.start()]
                    sizes = {
                        key: self._setting(given[n], launch, outer, before, rank)
                        for key, n in zip(("total", "local"), places, strict=False)
                        if -len(given) <= n < len(given)
                    }
                    return {"launch": self._shown(launch), **sizes}
        return None

    def _setting(
        self, expression: str, launch: Line, outer: Sequence[Line], before: str, rank: int
    ) -> list[str]:
        """The last statements that set its variables, and then the constants that those name.

        `outer` has the call of the function that launches, which sets that one's parameters.
        """
        path, passing, statements = launch.path, list[Line](), list[re.Match[str]]()
        for name in NAME.findall(expression):
            if body := _body_with_parameter(before, name):
                passing = list(outer)
            statements += _last_settings(name, before, body, rank)
        starts = sorted(found.start() for found in statements)
        lines = [*(Line(path, _number(before, start)) for start in starts), *passing] or [launch]
        named = NAME.findall(" ".join([expression, *(found[2] for found in statements)]))
        included = includes.closure(self.root, [self.name(path)], [])
        near = [path, *(self.root / name for name in included)]
        constants = (
            self._first(
                rf"{MACRO.format(name)}|\bconst(expr)?\b[\w \t]+\b{name}\s*=\s*\d", near, only=True
            )
            for name in named
        )
        return list(dict.fromkeys([*map(self._shown, lines), *filter(None, constants)]))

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
        text = " ".join(decoding.text(written.encode(ENCODING)).split())[:MAX_SHOWN]
        return "".join(filter(str.isprintable, f"{self.name(line.path)}:{line.number}: {text}"))


def _arguments(code: str, opening: re.Match[str]) -> list[str]:
    start = opening.end()
    end = code.find(">>>", start) if opening[0] == "<<<" else brackets.closing(code, start - 1)
    return brackets.split(code[start:end])


def _last_settings(name: str, code: str, start: int, rank: int) -> list[re.Match[str]]:
    """Each has the value as its second group. None was wholly overwritten by a later one."""
    setting = rf"(?<![.\w]){name}\s*(\[[^\]]*\]|\.[xyz])?\s*(?:=(?!=)|[({{])(?=([^;]*);)"
    by_part: dict[str, re.Match[str]] = {}
    for found in re.compile(setting).finditer(code, start):
        if not found[1] or found[2].lstrip().startswith("{"):
            by_part = {"": found}
        else:
            by_part[found[1]] = found
    if all(by_part.keys() & {f"[{axis}]", f".{'xyz'[axis]}"} for axis in range(rank)):
        by_part.pop("", None)
    return list(by_part.values())


def _body_with_parameter(before: str, name: str) -> int:
    """Where the function that is open at the end begins, if it has such a parameter; or else 0."""
    heading = rf"[(,][\w\s:<>]*\w[\s*&]+{name}\s*(?=[\[,)=])[^;{{}}]*\)[\w\s]*\{{"
    starts = (found.end() for found in re.finditer(heading, before))
    return next((at for at in starts if brackets.closing(before, at - 1, "{") == len(before)), 0)


def _number(text: str, place: int) -> int:
    return text.count("\n", 0, place) + 1
