"""As much of make's variables and functions as lists of sources commonly need."""

import posixpath
import re
from collections.abc import Iterator, Mapping
from glob import glob
from pathlib import Path

MAX_LEVELS, MAX_CHARACTERS = 12, 1 << 20
BUILT_IN = {
    "CC": "cc",
    "CXX": "g++",
    "FC": "f77",
    "F77": "f77",
    "RM": "rm -f",
    "CURDIR": ".",
    **{f"COMPILE.{suffix}": "cc -c" for suffix in ("c", "cc", "cpp", "f", "F")},
    **{f"LINK.{suffix}": "cc" for suffix in ("c", "cc", "cpp", "f", "F")},
}


class Variables:
    def __init__(self, folder: Path, values: Mapping[str, str]) -> None:
        self.folder, self._values = folder, values
        self._expanded: dict[str, str] = {}

    def expand(self, text: str) -> str:
        """What is unknown comes to nothing, and no command is run."""
        self._expanded = {}
        return self._expand(text, 0)

    def _expand(self, text: str, level: int) -> str:
        parts, place, length = [], 0, 0
        for start, end in _references(text) if level < MAX_LEVELS else ():
            inner = text[start + 2 : end - 1] if end > start + 2 else text[start + 1]
            value = self._reference(inner, level + 1) if length < MAX_CHARACTERS else ""
            parts += [text[place:start], value]
            place, length = end, length + len(value)
        return "".join([*parts, text[place:]])[:MAX_CHARACTERS]

    def _value(self, name: str, level: int) -> str:
        """Each is worked out once. Inside its own value, a variable comes to nothing."""
        if name not in self._expanded:
            self._expanded[name] = ""
            written = self._values.get(name, BUILT_IN.get(name, ""))
            self._expanded[name] = self._expand(written, level)
        return self._expanded[name]

    def _reference(self, inner: str, level: int) -> str:
        if call := re.fullmatch(r"([a-z-]+)\s+(.*)", inner, re.DOTALL):
            arguments = self._expand(call[2], level).split(",")
            return " ".join(self._call(call[1], [argument.split() for argument in arguments]))
        name, _, change = self._expand(inner, level).partition(":")
        value = self._value(name, level)
        if "=" not in change:
            return value
        old, new = (("" if "%" in change else "%") + side for side in change.split("=", 1))
        return " ".join(_replaced(old, new, word) for word in value.split())

    def _call(self, function: str, arguments: list[list[str]]) -> list[str]:
        match function, arguments:
            case "wildcard", [patterns]:
                return [p for one in patterns for p in sorted(glob(one, root_dir=self.folder))]  # noqa: PTH207
            case "patsubst", [[old], [new], words]:
                return [_replaced(old, new, word) for word in words]
            case "subst", [[old], new, words]:
                return [word.replace(old, "".join(new)) for word in words]
            case "addprefix", [prefix, words]:
                return ["".join([*prefix, word]) for word in words]
            case "addsuffix", [suffix, words]:
                return ["".join([word, *suffix]) for word in words]
            case "filter" | "filter-out", [patterns, words]:
                found = {w for w in words if any(_matched(p, w) is not None for p in patterns)}
                return [word for word in words if (word in found) == (function == "filter")]
            case "notdir", [words]:
                return [posixpath.basename(word) for word in words]
            case "basename", [words]:
                return [posixpath.splitext(word)[0] for word in words]
            case "sort", [words]:
                return sorted(set(words))
            case "strip" | "abspath" | "realpath", [words]:
                return words
        return []


def _matched(pattern: str, word: str) -> str | None:
    """What the pattern's % stands for in the word."""
    found = re.fullmatch("(.*)".join(map(re.escape, pattern.split("%", 1))), word)
    return "".join(found.groups()) if found else None


def _replaced(old: str, new: str, word: str) -> str:
    return word if (middle := _matched(old, word)) is None else new.replace("%", middle, 1)


def _references(text: str) -> Iterator[tuple[int, int]]:
    end = 0
    while 0 <= (start := text.find("$", end)) < len(text) - 1:
        yield start, (end := _end_of_reference(text, start))


def _end_of_reference(text: str, start: int) -> int:
    if text[start + 1] not in "({":
        return start + 2
    depth = 0
    for bracket in re.compile(r"[(){}]").finditer(text, start):
        depth += 1 if bracket[0] in "({" else -1
        if depth == 0:
            return bracket.end()
    return len(text)


def without_references(text: str) -> str:
    """The text with its references blanked, so that their colons are not taken for a rule's."""
    letters = list(text)
    for start, end in _references(text):
        letters[start:end] = "_" * (end - start)
    return "".join(letters)
