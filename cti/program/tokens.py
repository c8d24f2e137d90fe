"""Comparing text with what several runs wrote, apart from whatever varied among those."""

import difflib
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from cti import decoding

NUMBER = re.compile(rb"(?<![A-Za-z_\d.])([-+]?(?:\d+\.?\d*|\.\d+)(?:[eEdD][-+]?\d+)?)")
WHOLE = re.compile(rb"[-+]?\d+")
NOISE, MAX_NOISE = 1e-12, 1e-9
"""A residual is rounding error, which is this much of the largest number or less."""
RESULT_DIGITS = 5
SHOWN_CHARACTERS = 100

MAX_ALIGNED = 500
"""Longer rows of numbers are compared place by place."""
Row = bytes
"""A line's numbers, with spaces between them. One object takes less memory than many."""


class Text:
    """Lines by their words. Those of threads and ranks may come in any order."""

    def __init__(self, content: bytes) -> None:
        self.content = content

    @property
    def rows(self) -> dict[bytes, list[Row]]:
        return self._lines[0]

    @property
    def order(self) -> list[bytes]:
        """The words of each line."""
        return self._lines[1]

    def rows_except(self, known: Collection[bytes]) -> Iterator[tuple[bytes, Row]]:
        """In their order."""
        rows = {words: iter(own) for words, own in self.rows.items() if words not in known}
        return ((words, next(rows[words])) for words in self.order if words in rows)

    def line_with(self, words: bytes, row: Row | None = None) -> str:
        for line in self.content.splitlines():
            own_words, own_row = _parted(line)
            if own_words == words and row in (None, own_row):
                return " ".join(decoding.text(line).split())[:SHOWN_CHARACTERS]
        return ""

    @cached_property
    def _lines(self) -> tuple[dict[bytes, list[Row]], list[bytes]]:
        rows: dict[bytes, list[Row]] = defaultdict(list)
        order: list[bytes] = []
        shared: dict[bytes, bytes] = {}
        for words, row in map(_parted, self.content.splitlines()):
            if words:
                rows[words].append(row)
                order.append(shared.setdefault(words, words))
        return rows, order


@dataclass(frozen=True)
class Standard:
    texts: Sequence[Text]
    tolerance: float

    def difference(self, new: Text) -> str | None:
        """A clause on the first one."""
        first = self.texts[0]
        unknown = [words for words in new.rows if words not in self._stable]
        if len(unknown) > self._most_unstable:
            return f'has the line "{new.line_with(unknown[0])}"'
        for words, is_sorted in self._stable.items():
            if len(new.rows.get(words, ())) != len(first.rows[words]):
                return f'has another number of lines like "{first.line_with(words)}"'
            tables = (_rows(text, words, is_sorted) for text in (new, *self.texts))
            for got, *known in zip(*tables, strict=True):
                if got != known[0] and (pair := self._wrong(got, known)):
                    return f'has {pair[0]} for {pair[1]} in "{new.line_with(words, got)}"'
        unpaired = (text.rows_except(self._stable) for text in (new, *self.texts))
        for (words, got), *known in zip(*unpaired, strict=False):
            left = iter(got.split())
            for number in _common([row.split() for _, row in known]):
                if not any(self._is_close_enough(number, other) for other in left):
                    return f'lacks {number.decode()} in "{new.line_with(words, got)}"'
        if new.order != first.order and all(text.order == first.order for text in self.texts):
            return "has its lines in another order"
        return None

    @property
    def shows_results(self) -> bool:
        """A number with few digits may only repeat the input."""
        digits = (
            re.split(b"[eEdD]", n)[0].replace(b".", b"").strip(b"+-0")
            for n in self._stable_fractions()
        )
        return any(len(own) >= RESULT_DIGITS for own in digits)

    def _stable_fractions(self) -> Iterator[bytes]:
        return (number for number in self._stable_numbers() if not WHOLE.fullmatch(number))

    def _stable_numbers(self) -> Iterator[bytes]:
        if len(self.texts) == 1:
            yield from (found[0] for found in NUMBER.finditer(self.texts[0].content))
            return
        for words, is_sorted in self._stable.items():
            for rows in zip(*(_rows(text, words, is_sorted) for text in self.texts), strict=True):
                for first, *others in zip(*(row.split() for row in rows), strict=True):
                    if all(self._are_close(first, other, 0) for other in others):
                        yield first

    @cached_property
    def _stable(self) -> dict[bytes, bool]:
        """The lines that all runs have equally often, and whether only their order varies."""
        first, found = self.texts[0], {}
        for words, rows in first.rows.items():
            others = [text.rows.get(words, []) for text in self.texts[1:]]
            if all(len(other) == len(rows) for other in others):
                firsts = sorted(map(_first, rows))
                is_permuted = all(sorted(map(_first, other)) == firsts for other in others)
                found[words] = is_permuted and any(other != rows for other in others)
        return found

    @cached_property
    def _most_unstable(self) -> int:
        return max(len(text.rows.keys() - self._stable.keys()) for text in self.texts)

    @cached_property
    def _noise(self) -> float:
        sizes = (abs(_value(n)) for n in self._stable_fractions())
        return min(NOISE * max(sizes, default=0), MAX_NOISE) if self.tolerance else 0

    def _wrong(self, got: Row, known: Sequence[Row]) -> tuple[str, str] | None:
        for number, first, *others in zip(*(row.split() for row in (got, *known)), strict=True):
            is_stable = all(self._are_close(first, other, 0) for other in others)
            if is_stable and not self._is_close_enough(first, number):
                return number.decode(), first.decode()
        return None

    def _is_close_enough(self, known: bytes, new: bytes) -> bool:
        """Finding the noise takes a pass over all numbers, which few comparisons need."""
        return self._are_close(known, new, 0) or self._are_close(known, new, self._noise)

    def _are_close(self, first: bytes, second: bytes, noise: float) -> bool:
        if first == second or not self.tolerance:
            return first == second
        if WHOLE.fullmatch(first) and WHOLE.fullmatch(second):
            return first.lstrip(b"+-0") == second.lstrip(b"+-0") == b""
        a, b = _value(first), _value(second)
        return abs(a - b) <= max(self.tolerance * max(abs(a), abs(b)), noise)


def _parted(line: bytes) -> tuple[bytes, Row]:
    """Its words, with a null for each number and without blanks, and its numbers."""
    parts = NUMBER.split(line)
    return b"".join(b"\0".join(parts[::2]).split()), b" ".join(parts[1::2])


def _first(row: Row) -> bytes:
    """That number is the rank or the step."""
    return row.partition(b" ")[0]


def _rows(text: Text, words: bytes, is_sorted: bool) -> list[Row]:
    return sorted(text.rows[words], key=_first) if is_sorted else text.rows[words]


def _common(rows: Sequence[Sequence[bytes]]) -> list[bytes]:
    """The numbers that a line keeps while its words vary, as those of a date do."""
    common = list(rows[0])
    for row in rows[1:]:
        if max(len(common), len(row)) > MAX_ALIGNED:
            common = [a for a, b in zip(common, row, strict=False) if a == b]
            continue
        blocks = difflib.SequenceMatcher(None, common, row, autojunk=False).get_matching_blocks()
        common = [number for start, _, size in blocks for number in common[start : start + size]]
    return common


def _value(number: bytes) -> float:
    return float(number.lower().replace(b"d", b"e"))
