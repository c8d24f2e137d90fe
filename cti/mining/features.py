"""Features, and the profilers that make them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, Protocol, runtime_checkable

from cti.codelet.codelet import Codelet
from cti.mining.exhibits import Exhibit
from cti.tuning.technique import Site

Features = Mapping[str, float]
"""By name. One that is unknown is absent, never zero."""

Bound = Literal["bandwidth", "arithmetic", "dependence", "latency"]

WORK_SHARE = "work_share"
"""The feature of a nest that tells how much of its codelet's work it does."""


@dataclass(frozen=True)
class Trait:
    """Words for the codelets whose feature lies between `low` and `high`, both included."""

    words: str
    part: Literal["adjective", "noun"]
    """A label is adjectives and one plural noun: "strided, memory-bound reductions"."""
    low: float = float("-inf")
    high: float = float("inf")


@dataclass(frozen=True)
class Feature:
    """What a number means, and how mining treats it."""

    name: str
    description: str
    weight: float = 0.0
    """Its say in the distance between two codelets; 1 is usual, and 0 leaves it out."""
    logarithmic: bool = False
    """Whether ratios matter and not differences, as for counts."""
    traits: Sequence[Trait] = ()


@dataclass(frozen=True)
class Nest:
    """The features of one loop nest."""

    file: str
    first_line: int
    last_line: int
    features: Features

    @property
    def place(self) -> str:
        lines = "-".join(map(str, dict.fromkeys((self.first_line, self.last_line))))
        return f"{self.file}:{lines}" if self.file else ""

    def holds(self, site: Site) -> bool:
        overlaps = site.first_line <= self.last_line and self.first_line <= site.last_line
        return site.file == self.file and overlaps


@dataclass(frozen=True)
class Profile:
    """What one profiler found."""

    features: Features
    nests: Sequence[Nest] = ()
    notes: Sequence[str] = ()
    """Sentences for a person, such as why a feature is unknown."""
    report: str = field(default="", repr=False)
    """The underlying tool's own output."""
    exhibits: Sequence[Exhibit] = ()
    bound: Bound | None = None
    verdict: str = ""
    """Two or three sentences: the bound, the evidence and the headroom."""


@runtime_checkable
class Profiler(Protocol):
    """Turns a codelet into features, with no device. Every command that mines runs it."""

    @property
    def version(self) -> int:
        """Raise it when the numbers change meaning; stored profiles are then made again."""

    @property
    def features(self) -> Sequence[Feature]:
        """Every feature that it can report."""

    def profile(self, codelet: Codelet) -> Profile:
        """An empty profile for a codelet that it has nothing to say about.

        Raises CtiError, with what to install or mend, where it would have but cannot.
        """
