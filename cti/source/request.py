"""What the parser's process is asked to read."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Request:
    language: str
    sources: tuple[str, ...]
    entry: str | None
    """None asks for every function."""
    flags: tuple[str, ...] = ()
    """Only those that change what the text means, with each value attached to its option."""
    arguments: tuple[tuple[str, int], ...] = ()
    """The type and the rank of each, which choose among overloads."""
    has_parameters: bool = False
    wants_class: bool = False
    """Asks for the class with kernels that `entry` names, or else the only one, and no Program."""
