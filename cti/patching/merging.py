"""Taking edits from a slice to the file that it came from, and joining those of several slices."""

import re
from collections.abc import Iterator, Sequence

from cti.patching import NotPortableError
from cti.program import matching
from cti.source import typed

SLICERS_MARKS = re.compile(rb"__attribute__\(\(used(, retain)?\)\) ")
# A comment, and the macros that it explains under one guard.
HELPER = re.compile(
    rb"^(?:/\*(?:(?!\*/).)*\*/\r?\n)?#ifndef (CTI_\w+)\r?\n", re.MULTILINE | re.DOTALL
)
CONDITION = re.compile(rb"^[ \t]*#[ \t]*(if|endif).*\n", re.MULTILINE)

LINE_END = re.compile(rb"\r?\n")
Hunk = tuple[int, int, tuple[bytes, ...]]
"""The old lines from one to another, and what takes their place."""


def carried_over(sliced: bytes, edited: bytes, whole: bytes) -> bytes:
    """`sliced` is `whole` with lines taken out, and `edited` is that with a recipe applied."""
    if not SLICERS_MARKS.search(whole):
        sliced, edited = SLICERS_MARKS.sub(b"", sliced), SLICERS_MARKS.sub(b"", edited)
    old, lines = _lines(sliced), _lines(whole)
    places = matching.places(old, lines)
    hunks: list[Hunk] = []
    for start, end, new in _hunks(old, _lines(edited)):
        at = places.get(start, places[start - 1] + 1 if start - 1 in places else None)
        if at is None or any(line not in places for line in range(start, end)):
            raise NotPortableError("It edits a line that the program's own file spells otherwise.")
        above = max((n for n in range(start) if old[n].strip()), default=-1)
        if _is_block(new) and above in places and b"".join(lines[places[above] + 1 : at]).strip():
            # The slice's next line may lie anywhere, such as a macro in a function that it lacks.
            at, new = places[above] + 1, (*old[above + 1 : start][:1], *new)
        hunks += [(at, at, new), *((places[n], places[n] + 1, ()) for n in range(start, end))]
    return typed.mark_of(whole) + _applied(lines, hunks)


def merged(original: bytes, versions: Sequence[bytes]) -> bytes:
    if len(versions) == 1:
        return versions[0]
    lines = _lines(original)
    hunks = dict.fromkeys(hunk for version in versions for hunk in _hunks(lines, _lines(version)))
    return typed.mark_of(original) + _without_repeated_helpers(_applied(lines, list(hunks)))


def _lines(content: bytes) -> list[bytes]:
    """Without the byte order mark, which a slice lacks and which no edit may come before."""
    return matching.lines_of(content.removeprefix(typed.mark_of(content)))


def _hunks(old: Sequence[bytes], new: Sequence[bytes]) -> Iterator[Hunk]:
    for start, end, first, last in matching.differences(old, new):
        if start == end:  # Definitions, and perhaps the marks of the function below them.
            ends = (n for n in range(last, first, -1) if _is_block(new[first:n]))
            if first < (middle := next(ends, first)) < last:
                yield start, end, tuple(new[first:middle])
                first = middle
        yield start, end, tuple(new[first:last])


def _is_block(lines: Sequence[bytes]) -> bool:
    return b"".join(lines).rstrip().endswith(b"#endif")


def _applied(lines: Sequence[bytes], hunks: Sequence[Hunk]) -> bytes:
    found: list[bytes] = []
    done = 0
    for start, end, new in sorted(hunks, key=lambda hunk: (*hunk[:2], not _is_block(hunk[2]))):
        if start < done:
            raise NotPortableError("It edits lines that another hot spot's change edits too.")
        found += [*lines[done:start], *new]
        done = end
    return b"".join([*found, *lines[done:]])


def _without_repeated_helpers(content: bytes) -> bytes:
    """Each change brings the macros that it uses. One outside all conditions serves those below."""
    seen, parts, done = set(), [], 0
    for helper in HELPER.finditer(content):
        if helper.start() < done:
            continue
        end = _end_of_condition(content, helper.start())
        if (block := content[helper.start() : end].strip()) in seen:
            parts.append(content[done : helper.start()])
            done = blank.end() if (blank := LINE_END.match(content, end)) else end
        elif not _depth(content[: helper.start()]):
            seen.add(block)
    return b"".join([*parts, content[done:]])


def _depth(content: bytes) -> int:
    return sum(1 if found[1] == b"if" else -1 for found in CONDITION.finditer(content))


def _end_of_condition(content: bytes, start: int) -> int:
    ends = (found.end() for found in CONDITION.finditer(content, start))
    return next((end for end in ends if not _depth(content[start:end])), len(content))
