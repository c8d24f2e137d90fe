"""The protocols of file formats and commands. The others live beside the code that drives them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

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
