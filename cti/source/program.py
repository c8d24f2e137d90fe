"""What reading a codelet's sources gives: its functions, and the problems that were met."""

from dataclasses import dataclass, field

from cti.source.model import Declare, Function
from cti.source.signature import Signature

TOO_DEEP = "an expression or a nest is too deep to be read. Split it into several statements"


@dataclass(frozen=True)
class Definition:
    """A function in the codelet's files, whether or not the entry reaches it."""

    signature: Signature
    is_kernel: bool = False
    is_private: bool = False
    """Whether a Fortran module or a host procedure keeps it to itself."""
    is_template: bool = False
    function: str | None = None
    """Its key in the program's `functions`, if it is there."""


@dataclass(frozen=True)
class Problem:
    """An error that the parser met."""

    message: str
    file: str = ""
    line: int = 0
    missing_header: str | None = None

    @property
    def text(self) -> str:
        place = f"{self.file}:{self.line}" if self.line else self.file
        return f"{place}: {self.message}" if place else self.message


@dataclass(frozen=True)
class Program:
    entry: str | None = None
    """The entry's key in `functions`; None if it was not found."""
    functions: dict[str, Function] = field(default_factory=dict)
    """The entry and all that it reaches."""
    globals: tuple[Declare, ...] = ()
    """The variables and constants outside them that they use, each after those that it needs."""
    signature: Signature | None = None
    """The entry's, if all of its types are known."""
    definitions: tuple[Definition, ...] = ()
    problems: tuple[Problem, ...] = ()
    is_overloaded: bool = False
    """Whether other functions have the entry's name."""
