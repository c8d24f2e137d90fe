"""A slice lacks most of its file. These are the numbers that its lines have in the program."""

import bisect
import re
from collections.abc import Mapping
from pathlib import Path

from cti.codelet.codelet import Codelet
from cti.program import matching
from cti.source import typed

WITHOUT_A_FILE = re.compile(r" (at|in|on) lines? \d+( and \d+)?")
NUMBER = re.compile(r"\d+")


def of(folder: Path, files: Mapping[str, str], program: Path) -> dict[str, list[tuple[int, int]]]:
    """For `[origin]`. `files` has the path in the program of each file in the codelet's folder."""
    found = {
        name: _between((folder / name).read_bytes(), (program / path).read_bytes())
        for name, path in files.items()
        if (program / path).is_file()  # Not those that the build generates.
    }
    return {name: numbers for name, numbers in found.items() if numbers}


def _between(sliced: bytes, whole: bytes) -> list[tuple[int, int]]:
    """Both numbers of each line that does not simply follow the one before it."""
    if sliced == whole:
        return []
    # An outlined loop has another margin.
    lines = [
        [line.strip() for line in matching.lines_of(text.removeprefix(typed.mark_of(text)))]
        for text in (sliced, whole)
    ]
    found, shift = [], 0
    for here, there in sorted(matching.places(*lines).items()):
        if lines[0][here] and there - here != shift:
            found.append((here + 1, there + 1))
            shift = there - here
    return found


def in_program(words: str, codelet: Codelet) -> str:
    """A sentence on a codelet, with the program's line numbers. One that fits no file goes."""
    origin = codelet.manifest.origin
    if origin is None or not origin.line_numbers:
        return words

    def renumbered(numbers: str, file: str) -> str:
        steps = [(0, 0), *origin.line_numbers.get(file, ())]

        def moved(number: re.Match[str]) -> str:
            here, there = steps[bisect.bisect(steps, int(number[0]), key=lambda s: s[0]) - 1]
            return str(there + int(number[0]) - here)

        return NUMBER.sub(moved, numbers)

    files = "|".join(map(re.escape, origin.line_numbers))
    with_a_file = re.compile(rf"(?<![\w/.-])({files}):(\d+(?:-\d+)?)")
    words = with_a_file.sub(lambda at: f"{at[1]}:{renumbered(at[2], at[1])}", words)
    first, *others = codelet.manifest.sources
    return WITHOUT_A_FILE.sub(lambda at: "" if others else renumbered(at[0], first), words)
