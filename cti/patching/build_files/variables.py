"""As much of make's variables and functions as lists of sources commonly need."""

import posixpath
import re
from collections.abc import Mapping
from dataclasses import dataclass
from glob import glob
from pathlib import Path

MOST_LEVELS = 12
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


@dataclass(frozen=True)
class Variables:
    folder: Path
    values: Mapping[str, str]

    def expand(self, text: str, level: int = 0) -> str:
        """What is unknown comes to nothing, and no command is run."""
        parts, place = [], 0
        while level < MOST_LEVELS and 0 <= (start := text.find("$", place)) < len(text) - 1:
            end = _end_of_reference(text, start)
            inner = text[start + 2 : end - 1] if end > start + 2 else text[start + 1]
            parts += [text[place:start], self._reference(inner, level + 1)]
            place = end
        return "".join([*parts, text[place:]])

    def _reference(self, inner: str, level: int) -> str:
        if call := re.fullmatch(r"([a-z-]+)\s+(.*)", inner, re.DOTALL):
            arguments = self.expand(call[2], level).split(",")
            return " ".join(self._call(call[1], [argument.split() for argument in arguments]))
        name, _, change = self.expand(inner, level).partition(":")
        value = self.expand(self.values.get(name, BUILT_IN.get(name, "")), level)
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
                found = {w for w in words if any(matched(p, w) is not None for p in patterns)}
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


def matched(pattern: str, word: str) -> str | None:
    """What the pattern's % stands for in the word."""
    found = re.fullmatch("(.*)".join(map(re.escape, pattern.split("%", 1))), word)
    return "".join(found.groups()) if found else None


def _replaced(old: str, new: str, word: str) -> str:
    return word if (middle := matched(old, word)) is None else new.replace("%", middle, 1)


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
    while 0 <= (start := text.find("$")) < len(text) - 1:
        end = _end_of_reference(text, start)
        text = text[:start] + "_" * (end - start) + text[end:]
    return text
