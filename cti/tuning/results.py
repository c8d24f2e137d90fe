"""Trials apart from any repository: what a search sees, and what other tools' files hold."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from cti.codelet.expressions import Value


class Tried(Protocol):
    """A Result, or a trial in the repository."""

    @property
    def parameters(self) -> Mapping[str, Value]: ...
    @property
    def status(self) -> str: ...
    @property
    def seconds(self) -> float | None: ...
    @property
    def metrics(self) -> Mapping[str, float]: ...
    @property
    def speedup(self) -> float | None: ...
    @property
    def is_gain(self) -> bool: ...


@dataclass(frozen=True, slots=True)
class Result:
    parameters: Mapping[str, Value]
    status: str
    seconds: float | None = None
    """None on failure."""
    metrics: Mapping[str, float] = field(default_factory=dict)
    samples: Sequence[float] = ()
    message: str = ""
    speedup: float | None = None
    """Over the baseline, if the two were timed in pairs."""
    is_gain: bool = False
    title: str = ""
    device: str = ""


@dataclass(frozen=True)
class Results:
    """What one file holds. A file may leave the names and the size out."""

    results: Sequence[Result]
    device: str = ""
    kernel: str = ""
    problem_size: Sequence[int] = ()
    values: Mapping[str, Sequence[Value]] = field(default_factory=dict)
    """Each parameter's list, where that is known beyond the results."""

    def all_values(self) -> dict[str, list[Value]]:
        found = {name: {repr(v): v for v in values} for name, values in self.values.items()}
        for result in self.results:
            for name, value in result.parameters.items():
                found.setdefault(name, {}).setdefault(repr(value), value)
        return {name: list(values.values()) for name, values in found.items()}


def spelled(configuration: Mapping[str, Value]) -> str:
    return ", ".join(
        f"{name}={str(value).lower() if isinstance(value, bool) else value}"
        for name, value in configuration.items()
    )
