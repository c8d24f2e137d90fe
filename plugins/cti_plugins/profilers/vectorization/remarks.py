"""Reading what gcc and clang say about the loops that they tried to vectorize."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

PLACED = re.compile(r"(?P<file>.+?):(?P<line>\d+):\d+: (?P<kind>\w+): +(?P<text>.*)")
GCC_FACTOR = re.compile(r"vectorization.factor (?:=|to) (\d+)")
GCC_REASON = re.compile(
    r"not vectorized[:,] *([^:]+?)(?: between .*|[:.].*)?$|(would need a runtime.*)"
)
CLANG_WIDTH = re.compile(r"vectorized loop \(vectorization width: (?:vscale x )?(\d+)")
CLANG_REASON = re.compile(r"loop not vectorized: (.+?)(?:[.;] | \[|$)|(the cost-model .+?) \[")
IN_ORDER = "its floating-point sum must keep its order, one element at a time"
NO_REASON = "the compiler gives no reason"


@dataclass(frozen=True)
class Remark:
    """A loop was vectorized, or a reason why not. The line is the loop's or one inside it."""

    file: str
    line: int
    lanes: int | None = None
    """The iterations that run at once, where the compiler tells."""
    reason: str | None = None


def from_gcc(dump: Iterable[str]) -> Iterator[Remark]:
    """Reads the vectorizer's dump, since -fopt-info calls a sum that stays serial vectorized."""
    lanes, in_order, settled, reason = None, False, False, None
    for line in dump:
        if line.startswith("Analyzing loop at"):
            lanes, in_order, settled, reason = None, False, False, None
        if not (match := PLACED.match(line)):
            continue
        file, number, text = _place(match)
        if text.startswith("LOOP VECTORIZED"):
            yield Remark(file, number, reason=IN_ORDER) if in_order else Remark(file, number, lanes)
        elif text.startswith("couldn't vectorize loop"):
            yield Remark(file, number, reason=reason or NO_REASON)
        elif settled:  # What follows is about the loop's remainder.
            continue
        elif factor := GCC_FACTOR.search(text):
            lanes = int(factor[1])
        elif "in-order (fold-left) reduction" in text:
            in_order = True
        elif "Analysis succeeded" in text:
            settled = True
        elif "Analysis failed" in text:
            in_order = False
        elif reason is None and (found := GCC_REASON.match(text)):
            reason = found[1] or found[2]


def from_clang(log: Iterable[str]) -> Iterator[Remark]:
    for match in filter(None, map(PLACED.match, log)):
        file, number, text = _place(match)
        if width := CLANG_WIDTH.match(text):
            yield Remark(file, number, int(width[1]))
        elif found := CLANG_REASON.match(text):
            yield Remark(file, number, reason=found[1] or found[2])


def _place(match: re.Match[str]) -> tuple[str, int, str]:
    return posixpath.normpath(match["file"]), int(match["line"]), match["text"]
