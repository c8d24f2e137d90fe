"""The protocols that no part of the core drives. The others live beside the code that does."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

from cti.tuning.results import Results


class Format(Protocol):
    def write(self, results: Results, path: Path) -> int:
        """Counts those written. Raises ValueError, with a sentence, if it cannot hold them."""


@runtime_checkable
class Reading(Protocol):
    """A format may add this, for `cti results import`. Text that is not JSON is {"text": …}."""

    def read(self, document: Mapping[str, Any]) -> Results | None:
        """None for a file of another format. Raises ValueError, with a sentence, for a bad one."""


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
