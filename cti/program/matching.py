"""Which lines of two versions of a file are the same."""

import difflib
import io
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import count


def lines_of(content: bytes) -> list[bytes]:
    """With their ends. As for a compiler, only a line feed ends one."""
    return io.BytesIO(content).readlines()


def differences(old: Sequence[bytes], new: Sequence[bytes]) -> Iterator[tuple[int, int, int, int]]:
    """The start and end of some old lines, and of the new ones that take their place.

    Matching every brace with every other takes minutes in a long file. So the rare lines are
    matched first, and the common ones only between those.
    """
    for start, end, first, last in _changed(old, new, skips_common=True):
        for a, b, c, d in _changed(old[start:end], new[first:last], skips_common=False):
            yield start + a, start + b, first + c, first + d


def places(sliced: Sequence[bytes], whole: Sequence[bytes]) -> dict[int, int]:
    """For each line of a slice, where it is in the whole file, if that can be told.

    Functions share many lines. So each counts from a line that the file has only once.
    """
    counts = Counter(whole)
    once = {line: number for number, line in enumerate(whole) if counts[line] == 1}
    found = {n: once[line] for n, line in enumerate(sliced) if line in once}
    # What follows a function's end belongs to the next one rather than to it.
    for step, last in ((1, b"}"), (-1, None), (1, None)):
        for start, place in (found.copy() if step < 0 else {-1: -1, **found}).items():
            for a, b in zip(count(start + step, step), count(place + step, step)):
                is_inside = 0 <= a < len(sliced) and 0 <= b < len(whole)
                if not is_inside or a in found or sliced[a] != whole[b]:
                    break
                if a and sliced[a - 1].rstrip() == last:
                    break
                found[a] = b
    return found


def _changed(
    old: Sequence[bytes], new: Sequence[bytes], *, skips_common: bool
) -> list[tuple[int, int, int, int]]:
    opcodes = difflib.SequenceMatcher(None, old, new, autojunk=skips_common).get_opcodes()
    return [opcode[1:] for opcode in opcodes if opcode[0] != "equal"]
