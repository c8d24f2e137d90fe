"""An array statement as the `do` loops that mean the same, where that is plain to see.

Code here is in the editable spelling, with subscripts in square brackets.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from cti.source import brackets, build
from cti.source import model as m
from cti.source.loops.fortran import spelling

ELEMENTAL = re.compile(r"abs|sqrt|exp|log|log10|a?(sin|cos|tan)h?|min|max|merge|sign|real|dble")
REFERENCE = re.compile(r"(?<![\w.])([a-z]\w*)(?:\[([^\[\]]*)\])?( ?\()?")
SUM = re.compile(r"\b(sum|dot_product) ?\(")

Ranges = list[tuple[str, str]]


class NotPlainError(Exception):
    pass


@dataclass
class Sections:
    """For one statement. Its first section gives the loops their ranges."""

    arrays: Mapping[str, m.Array]
    constants: set[str]
    """The integers that keep the value with which the arrays were declared."""
    counter: Callable[[], str]
    loops: dict[str, tuple[str, str]] = field(default_factory=dict)

    def assignment(self, target: str, value: str) -> list[tuple[int, str]]:
        """Lines, each with its depth. No element may be read after another pass has written it."""
        name, code = target.partition("[")[0], f"{target} = {value}"
        if name in spelling.names(code.replace(target, "") if "[" in target else ""):
            raise NotPlainError
        if "[" not in target and re.search(rf"\b{name}\[", value):
            raise NotPlainError
        left = self._elements(target)
        if not self.loops:
            raise NotPlainError
        return self._around(f"{left} = {self._elements(value)}")

    def summation(self, code: str, total: str) -> list[tuple[int, str]]:
        """For a scalar statement with one `sum` or `dot_product` in it."""
        if len(calls := list(SUM.finditer(code))) != 1:
            raise NotPlainError
        start, end = calls[0].start(), brackets.closing(code, calls[0].start())
        given = spelling.arguments(code[calls[0].end() : end])
        if len(given) != 1 + (calls[0][1] != "sum") or "=" in "".join(given):
            raise NotPlainError
        terms = (self._elements(one) for one in given)
        tight = r"[\w*/ ]+" if len(given) == 1 else r"\w+"
        term = " * ".join(
            t if re.fullmatch(tight, re.sub(r"\[.*?\]", "", t)) else f"({t})" for t in terms
        )
        if not self.loops:
            raise NotPlainError
        rest = code[:start] + total + code[end + 1 :]
        return [(0, f"{total} = 0"), *self._around(f"{total} = {total} + {term}"), (0, rest)]

    def _around(self, step: str) -> list[tuple[int, str]]:
        headers = [f"do {name} = {low}, {high}" for name, (low, high) in self.loops.items()]
        ends = ((depth, "end do") for depth in reversed(range(len(headers))))
        return [*enumerate(reversed(headers)), (len(headers), step), *ends]

    def _elements(self, code: str) -> str:
        if re.search(r"->|\[[^\]]*\[|\(/|(?<![\w])\[|['\"]", code):
            raise NotPlainError
        return REFERENCE.sub(self._element, code)

    def _element(self, found: re.Match[str]) -> str:
        name, inside, is_called = found.groups()
        if is_called and not ELEMENTAL.fullmatch(name):
            raise NotPlainError
        if name not in self.arrays:
            return found[0]
        dimensions = self.arrays[name].dimensions
        given = spelling.arguments(inside) if inside else [":"] * len(dimensions)
        if spelling.names(inside or "") & self.arrays.keys() or len(given) != len(dimensions):
            raise NotPlainError
        places = [place for place, index in enumerate(given) if ":" in index]
        ranges = [self._range(name, place, given[place]) for place in places]
        self.loops = self.loops or {self.counter(): ends for ends in ranges}
        if len(ranges) not in (0, len(self.loops)):
            raise NotPlainError
        for place, (low, _), counter in zip(places, ranges, self.loops, strict=False):
            given[place] = _moved(counter, low, self.loops[counter][0])
        return f"{name}[{', '.join(given)}]" if places else found[0]

    def _range(self, name: str, place: int, typed: str) -> tuple[str, str]:
        low, high, *stride = (part.strip() for part in typed.split(":"))
        if stride:
            raise NotPlainError
        dimension = self.arrays[name].dimensions[place]
        first = build.whole(dimension.lower or build.ZERO)
        # The `ubound` of an empty array is 0, wherever it starts.
        size = f"size({name}, {place + 1})"
        if first is None:
            last = f"ubound({name}, {place + 1})"
        else:
            last = size if first == 1 else f"{size} {'-' if first < 1 else '+'} {abs(first - 1)}"
        if first == 1 and isinstance(dimension.extent, m.Name):
            last = dimension.extent.name if dimension.extent.name in self.constants else last
        return low or (
            f"lbound({name}, {place + 1})" if first is None else str(first)
        ), high or last


def _moved(counter: str, low: str, counters_low: str) -> str:
    if low.replace(" ", "") == counters_low.replace(" ", ""):
        return counter
    if all(re.fullmatch(r"-?\d+", one) for one in (low, counters_low)):
        gap = int(low) - int(counters_low)
        return f"{counter} {'-' if gap < 0 else '+'} {abs(gap)}"
    one, other = (x if re.fullmatch(r"\w+", x) else f"({x})" for x in (low, counters_low))
    return f"{counter} + {one} - {other}"
