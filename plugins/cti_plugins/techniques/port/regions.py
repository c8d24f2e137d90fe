"""The parts of a codelet that a port replaces: kernels, and the loops that repeat them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from cti.plugin.api import Site
from cti.source import model as m
from cti.source.loops.c_text import CText
from cti.source.loops.scope import Scope
from cti_plugins.techniques.port.closures import Closure


@dataclass(frozen=True)
class Kernel:
    loop: m.For
    """The outermost, as it was written."""
    closure: Closure
    site: Site
    assumes: tuple[str, ...]


@dataclass(frozen=True)
class Repeat:
    """A serial loop that does nothing but start kernels."""

    loop: m.For
    body: tuple["Kernel | Repeat", ...]


Launch = Kernel | Repeat


@dataclass(frozen=True)
class Region:
    """Statements that one call of a control function replaces."""

    function: m.Function
    body: tuple[Launch, ...]


@dataclass
class Selection:
    scopes: dict[str, Scope] = field(default_factory=dict)
    texts: Mapping[str, CText] = field(default_factory=dict)
    regions: list[Region] = field(default_factory=list)
    left: dict[tuple[str, int], str] = field(default_factory=dict)
    """Why each other loop stays, by its file and line."""

    @property
    def notes(self) -> list[str]:
        return [f"{file}:{line}: {why}." for (file, line), why in sorted(self.left.items())]


def kernels_of(body: Sequence[Launch]) -> Iterator[Kernel]:
    for one in body:
        yield from (one,) if isinstance(one, Kernel) else kernels_of(one.body)
