"""Program units and procedures, with what they declare."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from cti.extraction.fortran import actions
from cti.extraction.fortran import code as codes
from cti.extraction.fortran.actions import Action
from cti.extraction.fortran.statements import Statement
from cti.program.units import Unit
from cti.source.loops.fortran.layout import Form

PROCEDURES = ("subroutine", "function")


@dataclass(eq=False)
class Entity:
    """A variable, a constant, a type or an interface, from all the statements that speak of it."""

    name: str
    scope: "Scope" = field(repr=False)
    type: str = ""
    bounds: str = ""
    attributes: set[str] = field(default_factory=set)
    """Also: in, out, inout, type, generic, formula, namelist and equivalence."""
    common: str | None = None
    declarations: list["Declaration"] = field(default_factory=list)
    words: set[str] = field(default_factory=set)
    """The names that its declarations need."""
    calls: set[str] = field(default_factory=set)
    """Those that a statement function calls."""
    specifics: set[str] = field(default_factory=set)
    """The procedures of a generic name."""
    bindings: list["Binding"] = field(default_factory=list)
    extends: str | None = None
    interface: "Scope | None" = None

    @property
    def is_dummy(self) -> bool:
        return self.name in self.scope.dummies or self.name in self.scope.entry_names

    @property
    def is_variable(self) -> bool:
        """Or a function of which only the type is declared."""
        others = {"parameter", "type", "generic", "formula", "namelist", "intrinsic"}
        is_procedure = "external" in self.attributes and "pointer" not in self.attributes
        return not is_procedure and self.attributes.isdisjoint(others)

    @property
    def is_procedure(self) -> bool:
        is_called = self.is_variable and not self.bounds and self.name in self.scope.called
        is_string = self.full_type.startswith("character")
        return "external" in self.attributes or (is_called and not is_string)

    @property
    def is_saved(self) -> bool:
        if self.is_dummy or self.name == self.scope.result or not self.is_variable:
            return False
        return self.scope.saves_all or bool(self.attributes & {"save", "data"})

    @property
    def full_type(self) -> str:
        """Empty if it has none."""
        return self.type or self.scope.implicit_type(self.name)

    @property
    def dimensions(self) -> list[str]:
        return codes.split(self.bounds)


@dataclass(eq=False)
class Declaration:
    """One statement, or all those of a type or an interface."""

    kind: str
    statements: list[Statement]
    items: list[tuple[str, str]] = field(default_factory=list)
    """The name and the code of each thing in its list."""
    head: str | None = None
    """What stands before the list, if things can be taken out of that."""


@dataclass(eq=False)
class Binding:
    """A statement after a type's `contains`."""

    statement: Statement
    names: list[str]
    procedures: set[str]
    bindings: set[str]


@dataclass(eq=False)
class Use:
    module: str
    is_only: bool
    renamed: dict[str, str]
    """The module's name for each name here."""
    declaration: Declaration


@dataclass(eq=False)
class Scope:
    kind: str
    name: str
    unit: Unit
    head: Statement
    """Its first statement."""
    end: Statement
    parent: "Scope | None" = field(default=None, repr=False)
    has_heading: bool = True
    prefixes: set[str] = field(default_factory=set)
    dummies: list[str] = field(default_factory=list)
    entries: list[str] = field(default_factory=list)
    entry_names: set[str] = field(default_factory=set)
    """The arguments and results of its other entries."""
    result: str | None = None
    binding: str | None = None
    ancestor: str | None = None
    """The module or submodule that a submodule extends."""
    origin: str | None = None
    """The module that it goes back to."""
    declarations: list[Declaration] = field(default_factory=list)
    entities: dict[str, Entity] = field(default_factory=dict)
    uses: list[Use] = field(default_factory=list)
    implicit: dict[str, str] = field(default_factory=dict)
    access: dict[str, bool] = field(default_factory=dict)
    """Whether each name is private. The empty one stands for all others."""
    saves_all: bool = False
    body: list[Statement] = field(default_factory=list)
    contains: Statement | None = None
    procedures: dict[str, "Scope"] = field(default_factory=dict)

    @property
    def file(self) -> Path:
        return self.head.file

    @property
    def form(self) -> Form:
        return Form.of(str(self.unit.source), self.unit.flags)

    @property
    def is_module(self) -> bool:
        return self.kind in ("module", "submodule")

    @property
    def is_pure(self) -> bool:
        return bool(self.prefixes & {"pure", "elemental"}) and "impure" not in self.prefixes

    @property
    def host(self) -> "Scope":
        """The procedure or main program that it is internal to, or else itself."""
        return self.parent if self.parent and not self.parent.is_module else self

    @property
    def module(self) -> "Scope | None":
        return self.host.parent

    @cached_property
    def actions(self) -> list[Action]:
        return [actions.of(statement.code) for statement in self.body]

    @cached_property
    def scalars(self) -> set[str]:
        """The names in its code that have no brackets after them, and are not called."""
        mentions = (mention for action in self.actions for mention in action.mentions)
        return {m.name for m in mentions if m.arguments is None and not m.is_member} - self.called

    @cached_property
    def called(self) -> set[str]:
        """The names that it or what it contains may call. Arrays are among them."""
        mentions = (mention for action in self.actions for mention in action.mentions)
        found = {m.name for m in mentions if m.arguments is not None and not m.is_member}
        found |= {action.target for action in self.actions if action.kind == "call"}
        found |= {w for e in self.entities.values() if "formula" in e.attributes for w in e.calls}
        inner = {name for p in self.procedures.values() for name in p.called - p.entities.keys()}
        return found | inner.difference(*(action.sets for action in self.actions))

    def entity(self, name: str) -> Entity:
        if name not in self.entities:
            self.entities[name] = Entity(name, self)
        return self.entities[name]

    def implicit_type(self, name: str) -> str:
        if name[0] in self.implicit:
            return self.implicit[name[0]]
        if self.parent:
            return self.parent.implicit_type(name)
        return "integer" if "i" <= name[0] <= "n" else "real"

    def hides(self, name: str) -> bool:
        return self.access.get(name, self.access.get("", False))

    def family(self) -> Iterator["Scope"]:
        """Itself and all that it contains."""
        yield self
        for procedure in self.procedures.values():
            yield from procedure.family()
