"""What the parser's process tells of a source: its functions and variables, and what each uses."""

from dataclasses import dataclass, field
from typing import Literal

from cti.source.edits import Edit


@dataclass
class Uses:
    declarations: dict[str, str] = field(default_factory=dict)
    """The names of the program's functions and variables, by their keys."""
    names: set[str] = field(default_factory=set)
    """Those that only a template's instance resolves, and the keys of classes that it builds."""
    library: set[str] = field(default_factory=set)
    words: set[str] = field(default_factory=set)


@dataclass(frozen=True)
class Lines:
    file: str
    start: int
    end: int
    first: int
    last: int


@dataclass(frozen=True)
class Loop:
    """Or an OpenMP parallel region. Its lines include its pragmas."""

    lines: Lines
    uses: Uses
    only_repeats: bool
    name: str
    """Of the function that the edits make of it."""
    edits: tuple[Edit, ...]
    obstacle: str | None


@dataclass(frozen=True)
class Parameter:
    name: str
    type: str
    """Without the reference, if it is one."""
    passing: Literal["value", "pointer", "reference", "move"]


@dataclass(frozen=True)
class Function:
    qualified_name: str
    body: int
    """The offset just after its brace."""
    parameters: tuple[Parameter, ...]
    result: str | None
    """None for none, and for a reference."""
    returns_record: bool
    repairs: tuple[Edit, ...]
    """They give each parameter a name and an address."""
    owner: str | None
    """A method's class."""
    has_object: bool
    is_public: bool
    class_template: tuple[str, ...]
    template: tuple[str, ...]
    """The names of the parameters. A type's begins with `typename`."""
    loops: tuple[Loop, ...]
    obstacle: str | None


@dataclass(frozen=True)
class Item:
    key: str
    name: str
    kind: Literal["function", "variable", "declaration"]
    lines: Lines
    uses: Uses
    is_external: bool
    is_removable: bool
    variables: tuple[tuple[str, int], ...] = ()
    """The name and the declaration's start of it or of its statics, unless they are constant."""
    implied_by: str | None = None
    """For a destructor or a virtual function, its class's key."""
    function: Function | None = None
