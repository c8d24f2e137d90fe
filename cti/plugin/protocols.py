"""The protocols that no part of the core drives. The others live beside the code that does."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

from cti.codelet.expressions import Value


@dataclass(frozen=True)
class Result:
    """A trial, as far as other tools care."""

    device: str
    title: str
    parameters: Mapping[str, Value]
    status: str
    seconds: float | None
    speedup: float | None


class Format(Protocol):
    def write(self, results: Sequence[Result], path: Path) -> None: ...


class Command(Protocol):
    @property
    def run(self) -> Callable[..., Any]:
        """`cti NAME`. Typer makes options of its parameters, and help of its docstring."""


@dataclass(frozen=True)
class Finding:
    subject: str
    works: bool
    detail: str
    """Its version, or what to install."""
    is_essential: bool = False
    """Whether CTI is of no use without it."""


@runtime_checkable
class Diagnosing(Protocol):
    """Any plugin that depends on outside tools may add this, for `cti doctor`."""

    def diagnose(self) -> Sequence[Finding]: ...
