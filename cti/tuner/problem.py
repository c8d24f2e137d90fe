"""What the dynamic tuner needs to know of the thing that it tunes: a kernel's call, or a matrix."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from cti.codelet.expressions import Value
from cti.codelet.space import Space
from cti.execution.in_place import Call, Place
from cti.tuner.notebook import Notebook
from cti.tuning.results import Result

Settings = Mapping[str, Value]


@dataclass(frozen=True)
class Guidance:
    history: Sequence[Sequence[Result]]
    """The results of other problems, for the searcher."""
    leads: Sequence[Settings] = ()
    """These are tried before the searcher is asked."""


class Rehearsal(Protocol):
    """Runs calls where the application cannot see them. Its checks raise TrialError."""

    def seconds(self, call: Call) -> float: ...

    def check(self, call: Call, trusted: Call) -> float:
        """Gives the trusted call's seconds."""

    def vouches_for(self, call: Call, baseline: Call) -> bool:
        """The last check before a call does the work. False if there was nothing to compare."""


class Problem(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def shape(self) -> str:
        """What tells it from others with the same code and device."""

    @property
    def place(self) -> Place: ...
    @property
    def space(self) -> Space:
        """Its first point is the baseline."""

    @property
    def compiles_apart(self) -> bool:
        """Whether in another process, so that this one may end in the middle of it."""

    def compile(self, configuration: Settings) -> None:
        """The slow part of `bind`. It is called on another thread."""

    def bind(self, configuration: Settings) -> Call: ...

    def rehearsal(self, values: Sequence[Any], queue: Any) -> Rehearsal | None:
        """None if this call allows no trial."""

    def guidance(self, notebook: Notebook) -> Guidance: ...

    def is_solved(self, results: Sequence[Result], budget: int) -> bool:
        """Whether more trials would be a waste, though the budget allows them."""
