"""What a recipe changes, as a diff for `patch -p1` in the codelet's folder."""

import difflib
import io
import itertools
from collections.abc import Iterator, Mapping

from cti.codelet import folder
from cti.codelet.codelet import Codelet
from cti.codelet.files import File
from cti.codelet.manifest import FILE_NAME

MAX_STEPS = 5_000_000
UNENDED = b"\n\\ No newline at end of file\n"


def whole(before: Codelet, after: Codelet) -> bytes:
    """The manifest comes last, so that the sources apply where there is none."""
    old, new = (folder.contents(codelet)[FILE_NAME] for codelet in (before, after))
    return of_source(before, after) + between({FILE_NAME: old}, {FILE_NAME: new})


def of_source(before: Codelet, after: Codelet) -> bytes:
    return between(before.files, after.files)


def between(old: Mapping[str, File], new: Mapping[str, File]) -> bytes:
    changed = (path for path in new if new[path] != old.get(path))
    lines = (line for path in changed for line in _lines(path, old.get(path), new[path]))
    return b"".join(line if line.endswith(b"\n") else line + UNENDED for line in lines)


def _lines(path: str, old: File | None, new: File) -> Iterator[bytes]:
    ending = "\t" * (" " in path)  # Without it, `patch` takes a name to end at its first space.
    before, after = (io.BytesIO(file.read() if file else b"").readlines() for file in (old, new))
    for number, hunk in enumerate(_Matcher(before, after).get_grouped_opcodes()):
        if number == 0:
            yield f"--- a/{path}{ending}\n".encode() if old else b"--- /dev/null\n"
            yield f"+++ b/{path}{ending}\n".encode()
        (_, a_start, _, b_start, _), (_, _, a_end, _, b_end) = hunk[0], hunk[-1]
        yield f"@@ -{_range(a_start, a_end)} +{_range(b_start, b_end)} @@\n".encode()
        for kind, a_start, a_end, b_start, b_end in hunk:
            yield from ((b" " if kind == "equal" else b"-") + x for x in before[a_start:a_end])
            yield from (b"+" + line for line in after[b_start:b_end] if kind != "equal")


def _range(start: int, end: int) -> str:
    return f"{start + 1}" if end - start == 1 else f"{start + (end > start)},{end - start}"


class _Matcher(difflib.SequenceMatcher[bytes]):
    """Some texts take minutes to match. Past a budget, what is left counts as replaced."""

    def __init__(self, before: list[bytes], after: list[bytes]) -> None:
        super().__init__(None, before, after)
        steps = (1 + len(self.b2j.get(line, ())) for line in before)  # type: ignore[attr-defined]
        self._steps_before, self._left = [0, *itertools.accumulate(steps)], MAX_STEPS

    def find_longest_match(
        self, alo: int = 0, ahi: int | None = None, blo: int = 0, bhi: int | None = None
    ) -> difflib.Match:
        self._left -= self._steps_before[-1 if ahi is None else ahi] - self._steps_before[alo]
        if self._left < 0:
            return difflib.Match(alo, blo, 0)
        return super().find_longest_match(alo, ahi, blo, bhi)
