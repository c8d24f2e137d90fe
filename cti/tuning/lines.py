"""Advice names lines of the source that it was given. A person knows those of their own file."""

import dataclasses
import difflib
import functools
import re

from cti.codelet.codelet import Codelet
from cti.tuning.technique import Advice, Site

IN_PROSE = re.compile(r"\blines? \d+(?: and \d+)?")


def as_typed(advice: Advice, edited: Codelet, original: Codelet) -> Advice:
    """`advice` was given for `edited`, which earlier steps made of `original`."""
    for path, file in edited.code.items():
        if advice.edits_source and original.code.get(path, file).digest != file.digest:
            advice = _renumbered(advice, path, _origins(original.code[path].read(), file.read()))
    return advice


def _renumbered(advice: Advice, path: str, origins: dict[int, int]) -> Advice:
    def line(number: int) -> int:
        return origins.get(number, number)

    def numbers(found: re.Match[str]) -> str:
        return re.sub(r"\d+", lambda number: str(line(int(number[0]))), found[0])

    place = re.compile(rf"(?<={re.escape(path)}:)\d+(-\d+)?")
    reason = place.sub(numbers, advice.reason)
    if all(site.file == path for site in advice.sites):
        reason = IN_PROSE.sub(numbers, reason)
    return dataclasses.replace(
        advice,
        title=place.sub(numbers, advice.title),
        reason=reason,
        sites=tuple(
            Site(path, line(s.first_line), line(s.last_line)) if s.file == path else s
            for s in advice.sites
        ),
    )


@functools.lru_cache(maxsize=32)
def _origins(old: bytes, new: bytes) -> dict[int, int]:
    """For each new line, from 1, the old one that it is, or that it takes the place of."""
    before, after = ([line.strip() for line in text.splitlines()] for text in (old, new))
    found = {}
    for _, start, end, first, last in difflib.SequenceMatcher(None, before, after).get_opcodes():
        for offset in range(last - first):
            found[first + offset + 1] = max(min(start + offset + 1, end), 1)
    return found
