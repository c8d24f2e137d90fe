"""What a header holds: for each device and problem size, the configurations that did best."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from cti.codelet.expressions import Value


@dataclass(frozen=True)
class Configuration:
    values: Mapping[str, Value]
    parameters: Mapping[str, Value]
    """As its trials have them. Where these are its values, the source sees them as macros."""
    flags: str = ""
    source: str = ""
    """The kernel's, where recipes edit it."""
    condition: str = ""
    """In C++: what its constraints ask of the sizes."""
    launch: Sequence[tuple[str, str]] = ()
    """In C++, for each dimension: the work-items in all, and in a group."""


@dataclass(frozen=True)
class Entry:
    device: str | None
    """None for the fallback, which serves any other device."""
    sizes: Sequence[int]
    """0 where one is not known."""
    ranking: Sequence[int]
    """Places among the table's configurations, the best first."""
    remark: str = ""


@dataclass(frozen=True)
class Table:
    name: str
    sizes: Sequence[str]
    configurations: Sequence[Configuration]
    """The first serves when no other suits the sizes."""
    entries: Sequence[Entry]
    top: int
    """The most candidates that the dynamic tuner tries."""
    lists: Mapping[str, Sequence[Value]] = field(default_factory=dict)
    """All of each parameter's values, so that a member's type does not change with the winners."""
    launches: Sequence[str] = ()
    """Their formulas, in words."""
    held: Sequence[str] = ()
    """The parameters that `options` cannot set in the person's own source."""
