"""What looking for boundary conditions in a codelet comes to."""

from dataclasses import dataclass, field

from cti.source.edits import Edit


@dataclass(frozen=True)
class Split:
    place: str
    part: str
    """What was split off: the border or the diagonal."""
    reason: str
    function: str


@dataclass(frozen=True)
class Outcome:
    edits: list[Edit] = field(default_factory=list)
    splits: list[Split] = field(default_factory=list)
    refusals: list[str] = field(default_factory=list)
