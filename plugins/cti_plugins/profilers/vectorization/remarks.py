"""Reading what gcc and clang say about the loops that they tried to vectorize."""

import itertools
import posixpath
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

PLACED = re.compile(r"(?P<file>.+?):(?P<line>\d{1,10}):\d+: (?P<kind>\w+): +(?P<text>.*)")
GCC_TELLING = re.compile(r"missed:|\*\*\*|VECTORIZED|factor|fold-left|possible alias|couldn't")
GCC_ENDING = re.compile(r"(LOOP VECTORIZED)|couldn't vectorize loop")
GCC_FACTOR = re.compile(r"vectorization.factor (?:=|to) (\d{1,4})")
GCC_REASON = re.compile(r"(?:not vectorized[:,] |failed: )?(.+?)(?: between .*| \(.*|[:.].*)?$")
GCC_SUMMARY = re.compile(r"bad |Loop costings|couldn't vectorize")
CLANG_WIDTH = re.compile(r"vectorized loop \(vectorization width: (?:vscale x )?(\d{1,4})")
CLANG_REASON = re.compile(r"loop not vectorized: (.+?)(?:[.;] | \[|$)|(the cost-model .+?) \[")
IN_ORDER = "its floating-point sum must keep its order, one element at a time"
NO_REASON = "the compiler gives no reason"


@dataclass(frozen=True)
class Remark:
    """A loop was vectorized, or a reason why not. The line is the loop's or one inside it."""

    file: str
    line: int
    reason: str | None = None
    lanes: int | None = None
    """The iterations that run at once, where the compiler tells."""
    is_guarded: bool = False
    """Whether the vector code runs only if a check finds that no accesses overlap."""


def from_gcc(dump: Iterable[str]) -> Iterator[Remark]:
    """Reads the vectorizer's dump, since -fopt-info calls a sum that stays serial vectorized.

    gcc tries one vector size after another. For a loop that all of them fail on, -fopt-info gives
    the reason of the last and narrowest, which is seldom the one that matters.
    """
    for section in _sections(dump):
        tries = re.split(r"\*{5} Analysis +(?=failed|succeeded)", section)
        if not (ending := GCC_ENDING.search(section)):
            continue
        if not (placed := PLACED.match(section, section.rfind("\n", 0, ending.start()) + 1)):
            continue
        file, line, _ = _place(placed)
        if not ending[1]:
            yield Remark(file, line, _gcc_reason(tries[0].partition("couldn't vectorize")[0]))
            continue
        chosen = next((a for a, b in itertools.pairwise(tries) if b.startswith("succ")), section)
        if "in-order (fold-left) reduction" in chosen:
            yield Remark(file, line, IN_ORDER)
        else:
            factors = GCC_FACTOR.findall(chosen)
            is_guarded = "because of possible aliasing" in section
            yield Remark(file, line, None, int(factors[-1]) if factors else None, is_guarded)


def from_clang(log: str) -> Iterator[Remark]:
    for match in _placed(log):
        file, line, text = _place(match)
        if width := CLANG_WIDTH.match(text):
            yield Remark(file, line, lanes=int(width[1]))
        elif found := CLANG_REASON.match(text):
            yield Remark(file, line, found[1] or found[2])


def _sections(dump: Iterable[str]) -> Iterator[str]:
    """One loop's telling lines at a time. The others grow with the square of its accesses."""
    section: list[str] = []
    for line in dump:
        if line.startswith("Analyzing loop at "):
            yield "".join(section)
            section = [line]
        elif section and GCC_TELLING.search(line):
            section.append(line)
    yield "".join(section)


def _gcc_reason(analysis: str) -> str:
    misses = [match["text"] for match in _placed(analysis) if match["kind"] == "missed"]
    reasons = (GCC_REASON.match(text) for text in reversed(misses) if not GCC_SUMMARY.match(text))
    return next((reason[1] for reason in reasons if reason), NO_REASON)


def _placed(text: str) -> Iterator[re.Match[str]]:
    return filter(None, map(PLACED.match, text.splitlines()))


def _place(match: re.Match[str]) -> tuple[str, int, str]:
    return posixpath.normpath(match["file"]), int(match["line"]), match["text"]
