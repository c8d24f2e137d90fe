"""What a back end gives the runner: devices, and programs that speak its protocol."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Protocol

from cti.codelet.codelet import Codelet


@dataclass(frozen=True)
class Device:
    """A hardware model and its runtime, as found on this machine."""

    id: str
    """What `--device` takes: "cpu", "opencl:1"."""
    runtime: str
    """The name of its back end."""
    name: str
    kind: Literal["cpu", "gpu"]
    slot: str
    """The physical processor. Devices that share one are never timed at once."""
    driver: str = ""

    @property
    def key(self) -> str:
        """The same on every machine that has this model."""
        return f"{self.runtime}:{self.name}"

    def answers_to(self, word: str) -> bool:
        return word == self.key or word.lower() in (self.id, self.runtime, self.kind)


@dataclass(frozen=True)
class Program:
    """A built codelet. `cti.execution.session` describes what its command must understand."""

    command: tuple[str | Path, ...]
    folder: Path
    returns: str | None = None
    """The type of the entry's value, which the program stores in one more argument."""
    by_reference: tuple[str, ...] = ()
    """The scalar arguments that the entry could change. They are checked as outputs."""
    lives_on: bool = False
    """Whether one child loads program after program, as a GPU's does to keep its context."""
    first_call_seconds: float = 0.0
    """How long a runtime may still be compiling in the first call."""
    provenance: Mapping[str, str] = field(default_factory=dict)


class Backend(Protocol):
    """Builds codelets for one runtime.

    If it has a true `compiles_many`, its child is asked for a batch of programs at once. With
    `joins_builds`, each child on a CPU is first offered its share of a batch.
    """

    @property
    def languages(self) -> Sequence[str]: ...

    def devices(self, *, refresh: bool = False) -> Sequence[Device]:
        """At least one. Raises UnavailableError, with what to install, where there is none."""

    def require(self, codelet: Codelet) -> None:
        """Raises UnavailableError if a tool that this codelet needs is missing."""

    def build(self, codelet: Codelet, device: Device, seconds: float) -> Program:
        """Raises TrialError if the codelet does not compile, or not within `seconds`."""

    def wrapper(self, codelet: Codelet) -> Mapping[str, str]:
        """The files, by path, that let `make` build, run and check an exported codelet."""
