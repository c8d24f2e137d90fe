"""How a language spells what the moves make. Statements that a person wrote keep their text."""

from collections.abc import Mapping
from typing import Any, Protocol

from cti.source.edits import Edit
from cti.source.loops.nest import Body, Header, Nest, Step


class Dialect(Protocol):
    def variables(self, kind: str, values: Mapping[str, str], *, const: bool = False) -> Step:
        """Declares scalars. One whose value is empty starts without any."""

    def array(self, kind: str, name: str, length: int) -> Step: ...

    def element(self, array: str, index: str) -> str:
        """Of an array that `array` declared. The first index is 0."""

    def assignment(self, target: str, value: str) -> str: ...

    def as_assignment(self, declaration: Step) -> Step:
        """What is left of it when its variables live elsewhere. Raises RefusedError."""

    def least(self, one: str, other: str) -> str: ...

    def greatest(self, one: str, other: str) -> str: ...

    def both(self, one: str, other: str) -> str: ...

    def table_element(self, name: str, row: Header, column: Header) -> str:
        """Of a table with a place for each pass of two loops that go up from 0 or more."""

    def with_tables(
        self, tables: Mapping[str, tuple[str, Header, Header]], body: Body, original: Body
    ) -> Body:
        """`body`, while tables of these types and ranges exist. `original` needs none."""

    def readable(self, message: str) -> str:
        """With the code in it spelled as a person would."""

    def edits(self, found: Nest, body: Body, text: Any) -> list[Edit]:
        """Those that put `body` in the nest's place in its language's text. Raises RefusedError."""
