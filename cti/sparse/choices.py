"""The configurations for a matrix on a machine, and the ones to try first."""

import functools
import itertools
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence

from cti.codelet.expressions import Value
from cti.codelet.space import Configuration, Space
from cti.sparse import layout as layouts
from cti.sparse.layout import FORMATS, VENDOR, Layout
from cti.sparse.machine import Machine
from cti.sparse.survey import Survey
from cti.tuner.problem import Settings

Lists = Mapping[str, Sequence[Value]]

CONTENDING = 1.35
"""A format that moves more than so many times the fewest bytes gets one trial, and no search."""


class Choices(ABC):
    """Every configuration has every parameter. Those that its format ignores are `plain`."""

    plain: Configuration
    """The fixed kernel: one thread a row, and full indices."""
    optional: Sequence[str]
    """The savings of bytes that may cost more than they gain."""

    def __init__(self, survey: Survey, machine: Machine, formats: Sequence[str] = FORMATS) -> None:
        self.survey, self.machine = survey, machine
        self._formats = formats if survey.nonzeros else ()
        self._layouts: dict[object, Layout] = {}

    @abstractmethod
    def lists(self, format: str) -> Lists:
        """The values of the kernel's own parameters."""

    @abstractmethod
    def allows(self, one: Settings) -> bool: ...

    @abstractmethod
    def guesses(self, format: str) -> Sequence[Settings]:
        """What tends to win on such a matrix, the likeliest first."""

    @abstractmethod
    def piece(self, one: Settings) -> int:
        """As a layout has it."""

    def constraints(self, layout: Layout) -> Sequence[str]:
        """What a stored codelet's parameters must hold to, for its kernel to be right."""
        return ()

    def layout(self, one: Settings) -> Layout:
        own = str(one["FORMAT"]), int(one["INDEX_BITS"]), int(one["RUN"]), bool(one["MIRRORED"])
        key = (*own, self.piece(one))
        if key not in self._layouts:
            self._layouts[key] = Layout(self.survey, *key)
        return self._layouts[key]

    def objection(self, one: Settings) -> str | None:
        """Why it is not even tried."""
        return self.layout(one).objection

    def first(self, format: str) -> Configuration:
        return self._leads_of(format)[0]

    def fixed(self, format: str) -> Configuration:
        return self.plain | {"FORMAT": format}

    @functools.cached_property
    def openings(self) -> dict[str, Layout]:
        """Each format as it would be tried first, though that may be ruled out."""
        return {format: self.layout(self.first(format)) for format in self._formats}

    @functools.cached_property
    def leads(self) -> list[Configuration]:
        """The contenders' guesses, and each other format's first. The fewest bytes come first."""
        formats = [one.format for one in sorted(self._possible, key=self._promise)]
        own = [self._leads_of(f) for f in formats if f in self.contenders]
        ranks = itertools.zip_longest(*own)
        others = [self.first(f) for f in formats if f not in self.contenders]
        found = [*(one for rank in ranks for one in rank if one), *others]
        return [one for one in found if not self.objection(one)]

    @functools.cached_property
    def contenders(self) -> list[str]:
        found = [one.format for one in self._possible if self.contends(one)]
        return found or [one.format for one in self._possible]

    def contends(self, layout: Layout) -> bool:
        fewest = min(one.moved_bytes for one in self._possible)
        return self._promise(layout) <= CONTENDING * fewest

    @property
    def is_skewed(self) -> bool:
        return self.survey.longest_row > 16 * self.survey.mean_row + 256

    @functools.cached_property
    def space(self) -> Space:
        varied = (one for format in self.contenders for one in self.variations(format))
        return Space.listing([self.fixed(VENDOR), *self.leads, *varied])

    def variations(self, format: str) -> Iterator[Configuration]:
        compact = self._compact(format)
        every = {name: [value] for name, value in (compact | {"FORMAT": format}).items()}
        for name in (name for name in self.optional if compact[name] != self.plain[name]):
            every[name].append(self.plain[name])
        every |= {name: list(values) for name, values in self.lists(format).items()}
        for values in itertools.product(*every.values()):
            one = self.plain | dict(zip(every, values, strict=True))
            if self.allows(one) and not self.objection(one):
                yield one

    @functools.cached_property
    def _possible(self) -> list[Layout]:
        return [one for f, one in self.openings.items() if not self.objection(self.first(f))]

    def _promise(self, layout: Layout) -> float:
        return 0 if self.is_skewed and layout.format == "merge" else layout.moved_bytes

    def _leads_of(self, format: str) -> list[Configuration]:
        return [self.fixed(format) | self._compact(format) | dict(g) for g in self.guesses(format)]

    def _compact(self, format: str) -> Configuration:
        one = layouts.compact(self.survey, format)
        return {"INDEX_BITS": one.index_bits, "RUN": one.run, "MIRRORED": int(one.is_mirrored)}


def within(wanted: float, values: Sequence[int]) -> int:
    """The least of them that is as much, or else the largest."""
    return next((value for value in values if value >= wanted), values[-1])
