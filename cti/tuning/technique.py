"""A technique: one optimization that can carry over from a codelet to another."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol, runtime_checkable

from cti.codelet.codelet import Codelet
from cti.codelet.expressions import Value
from cti.execution.backend import Device
from cti.source.premises import Premise

Choice = Mapping[str, Value]
"""A technique's parameters. They are stored, so they must mean the same on every machine."""

Traits = Mapping[str, str | float]
"""What makes two codelets' recipes the same: equal words, and numbers that are near."""

PORT = "port"
"""A trait: the target that a recipe moves the codelet's loops to."""


@dataclass(frozen=True)
class Site:
    """Lines of a source, as it is before a technique edits it."""

    file: str
    first_line: int
    last_line: int


@dataclass(frozen=True)
class Advice:
    title: str
    reason: str
    exact: bool
    """Whether it keeps each value's operations and their order."""
    assumes: tuple[str, ...] = ()
    promise: float = 1.0
    """A rule-of-thumb gain. It orders hints that have no evidence, and is never shown."""
    edits_source: bool = False
    threads: bool = False
    """Whether it starts threads. CTI notices by itself where OpenMP comes to a serial codelet."""
    parameters: Mapping[str, Value] = field(default_factory=dict)
    """The values that tell it from its variations, such as a tile's size. Trials show them."""
    sites: tuple[Site, ...] = ()
    """The loops that it rewrites."""
    premises: tuple[Premise, ...] | None = None
    """All of `assumes` that another call could break, in a form that a program can test.

    What rests on the build, or on rounding, is left out. If this is None and anything is assumed,
    the step never goes into a whole program.
    """


class Technique(Protocol):
    @property
    def version(self) -> int:
        """Raise it when the same choice gives other code."""

    @property
    def stage(self) -> int | None:
        """Techniques of different stages combine, in that order; one with none is tried alone."""

    def choices(self, codelet: Codelet, device: Device) -> Sequence[Choice]:
        """Those that apply to this codelet, and that this machine can build."""

    def apply(self, codelet: Codelet, choice: Choice) -> Codelet: ...

    def explain(self, codelet: Codelet, choice: Choice) -> Advice:
        """`codelet` is as it is before the choice is applied."""

    def traits(self, codelet: Codelet, choice: Choice | None) -> Traits:
        """Where a finished codelet stands, whether by this technique's `choice` or as written.

        That lets evidence from `-O2` baselines serve one that starts from `-O3`.
        """


@runtime_checkable
class Groundwork(Protocol):
    """A technique may add this. Where it has a choice, later stages build only on that."""

    @property
    def is_groundwork(self) -> bool: ...


@runtime_checkable
class Threading(Protocol):
    """A technique may add this, for `--threads`. It is not asked otherwise."""

    def threaded_choices(self, codelet: Codelet, device: Device) -> Sequence[Choice]:
        """More choices, which start threads. Their advice must say so."""


@runtime_checkable
class Tunable(Protocol):
    """A technique may add this, for `cti tune`."""

    def variations(self, codelet: Codelet, choice: Choice) -> Sequence[Choice]:
        """Choices like this one, which may be a variation itself, but with other numbers.

        `codelet` is as it is before the choice is applied. Listing them must be cheap. One that
        turns out not to apply may raise UnavailableError from `explain` or `apply`.
        """


@runtime_checkable
class Porting(Protocol):
    """A technique may add this, for `cti slice`. Its `traits` name the target under `PORT`.

    A port brings another compiler into a build. So it is among the hints only once some codelet
    has trials of a port to that target.
    """

    @property
    def targets(self) -> Sequence[str]: ...

    def require_portable(self, codelet: Codelet) -> None:
        """Raises InputError for a kind of codelet that it does not take."""

    def port_device(self, target: str, cpu: Device) -> Device:
        """Where the target's code runs. Raises UnavailableError, with what to install."""

    def port_choices(self, codelet: Codelet, device: Device, target: str) -> Sequence[Choice]:
        """None for another target's device. Raises InputError, with why, if nothing can go."""

    def port_notes(self, codelet: Codelet, choice: Choice) -> Sequence[str]:
        """The loops that stay as they are, and why."""


@runtime_checkable
class Restoring(Protocol):
    """A technique may add this, for `--exact`."""

    def restoring_choices(self, codelet: Codelet) -> Sequence[Choice]:
        """Last steps that may bring back the baseline's bits, where an exact recipe lost them."""


@runtime_checkable
class Objecting(Protocol):
    """A technique may add this, for `cti hints --explain`."""

    def objections(self, codelet: Codelet) -> Sequence[str]:
        """Where it might have helped and cannot be applied, and why."""
