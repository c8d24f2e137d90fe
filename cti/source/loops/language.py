"""What the loop model needs from a file's text, whatever its language."""

from collections.abc import Mapping
from typing import Protocol

from cti.source import model as m
from cti.source.loops.nest import Header, Loop
from cti.source.program import Program


class Source(Protocol):
    """Where the text is not plain enough, any method may raise OutOfReachError."""

    file: str
    text: str

    def check_function(self, function: m.Function, program: Program) -> None: ...

    def check_nest(self, loops: tuple[m.For, ...], span: m.Span) -> None: ...

    def is_shared_among_threads(self, loop: m.For) -> bool:
        """By one plain directive, which a loop over blocks of it could take over."""

    def binds_inner_loops(self, loop: m.For) -> bool:
        """Whether the loops inside it must stay as they are."""

    def header(self, loop: m.For) -> tuple[Header, int]:
        """With the offset at which it ends."""

    def laid_out(self, made: Loop, loop: m.For, header_end: int, first: int) -> Loop:
        """With its text and layout. `first` is the offset of its first statement."""

    def dedented(self, span: m.Span) -> str:
        """The text of whole statements."""

    def unless(self, skip: m.If, rest: m.Span, indent: int) -> str:
        """A test that skips the rest of a pass, and that rest, as one `if`."""

    def comments(self, start: int, end: int) -> tuple[str, tuple[str, ...]]:
        """Between two statements: what stands beside the first, and the lines above the second."""

    def of_place(self, place: m.Expression) -> str: ...

    def type_of(self, place: m.Expression, root: m.Variable | None) -> str: ...

    def types_of(self, variables: list[m.Variable]) -> tuple[str, ...]:
        """Of those that a statement declares, unless its own text gives them."""

    def counter_type(self, counter: m.Name, variables: Mapping[str, m.Variable]) -> str: ...
