"""What a module or procedure declares, and which declaration a name means."""

import string
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from cti.source.fortran.syntax import Syntax, words

PROCEDURES = ("Subroutine_Subprogram", "Function_Subprogram")
ATTRIBUTE_STATEMENTS = ("Value_Stmt", "Save_Stmt", "External_Stmt", "Optional_Stmt", "Access_Stmt")


@dataclass(eq=False)
class Entity:
    """A variable or a constant, gathered from all the statements that speak of it."""

    name: str
    scope: "Scope"
    type: Syntax | None = None
    bounds: list[tuple[Any, Any]] = field(default_factory=list)
    """Lower and upper. An upper bound is None for `:`, and "*" for an assumed size."""
    attributes: set[str] = field(default_factory=set)
    value: Any = None
    common: tuple[str, int] | None = None


class Scope:
    def __init__(
        self, unit: Syntax, source: str, parent: "Scope | None", modules: dict[str, "Scope"]
    ) -> None:
        self.unit, self.source, self.parent, self._modules = unit, source, parent, modules
        self.is_module = unit.kind == "Module"
        self.entities: dict[str, Entity] = {}
        self.members: dict[str, Scope | Syntax | list[str]] = {}
        """Procedures, derived types, and the specific names of generic ones."""
        self.implicit: dict[str, Syntax | None] = dict(parent.implicit) if parent else {}
        self.unsupported: list[str] = []
        self.dummies: list[str] = []
        self.result: str | None = None
        self.binding: str | None = None
        self.is_elemental = False
        self.saves_all = False
        self._uses: list[tuple[str, bool, dict[str, str]]] = []
        self._is_private = False
        self._access: dict[str, bool] = {}
        self.name = self._read_heading(unit.parts[0])
        for statement in unit.inside("Specification_Part"):
            self.declare(statement)
        inner = unit.inside("Module_Subprogram_Part", "Internal_Subprogram_Part")
        self.procedures = [Scope(p, source, self, modules) for p in inner if p.kind in PROCEDURES]
        self.members |= {procedure.name: procedure for procedure in self.procedures}

    @property
    def is_private(self) -> bool:
        host = self.parent
        if host is None or (self.binding and host.is_module):
            return False
        return not host.is_module or host._access.get(self.name, host._is_private)

    def entity(self, name: str) -> Entity:
        return self.entities.setdefault(name, Entity(name, self))

    def find(self, name: str, depth: int = 0) -> "Entity | Scope | Syntax | list[str] | str | None":
        """A string is the name in a module that is not among the sources."""
        if found := self.members.get(name) or self.entities.get(name):
            return self.entities.get(name, found) if self.result == name else found
        for module, only, renamed in self._uses if depth < len(self._modules) + 1 else ():
            if module not in self._modules and name in renamed:
                return renamed[name]
            if module in self._modules and (name in renamed or not only):
                used, original = self._modules[module], renamed.get(name, name)
                hidden = used._access.get(original, used._is_private)
                if not hidden and (imported := used.find(original, depth + 1)):
                    return imported
        return self.parent.find(name, depth) if self.parent else None

    def host_using(self, name: str) -> "Scope | None":
        """A host's variable may be typed implicitly, and so have no declaration."""
        host = self.parent
        return host if host and not host.is_module and name in host._executed_words else None

    @cached_property
    def _executed_words(self) -> frozenset[str]:
        return frozenset(words(self.unit.all("Execution_Part")))

    def declare(self, statement: Syntax) -> None:
        match statement.kind, statement.parts:
            case "Implicit_Part", parts:
                for part in parts:
                    self.declare(part)
            case "Use_Stmt", [_, _, module, separator, names]:
                pairs = [n.parts[1:] if isinstance(n, Syntax) else (n, n) for n in names or ()]
                renamed = {pair[0]: pair[1] for pair in pairs if len(pair) == 2}
                self._uses.append((module, "only" in separator, renamed))
            case "Implicit_Stmt", [list(rules)]:
                for kind, ranges in (rule.parts for rule in rules):
                    for first, last in (letters.parts for letters in ranges):
                        span = (c for c in string.ascii_lowercase if first <= c <= (last or first))
                        self.implicit |= dict.fromkeys(span, kind)
            case "Implicit_Stmt", _:
                self.implicit = dict.fromkeys(string.ascii_lowercase)
            case "Type_Declaration_Stmt", _:
                for entity in entities_of(statement, self):
                    known = self.entity(entity.name)
                    known.type, known.bounds = entity.type, entity.bounds or known.bounds
                    known.value = entity.value or known.value
                    known.attributes |= entity.attributes
                    for access in entity.attributes & {"public", "private"}:
                        self._access[entity.name] = access == "private"
            case "Parameter_Stmt", [_, definitions]:
                for name, value in (definition.parts for definition in definitions):
                    self.entity(name).value = value
                    self.entity(name).attributes.add("parameter")
            case "Dimension_Stmt", [arrays]:
                for name, shape in arrays:
                    self.entity(name).bounds = _bounds(shape)
            case "Access_Stmt", [access, names]:
                self._is_private = self._is_private if names else access == "private"
                self._access |= dict.fromkeys(words(names), access == "private")
            case "Save_Stmt", [_, None]:
                self.saves_all = True
            case "Intent_Stmt", [intent, names]:
                for name in names:
                    self.entity(name).attributes.update(words(intent))
            case kind, [attribute, list(names)] if kind in ATTRIBUTE_STATEMENTS:
                for name in words(names):
                    self.entity(name).attributes.add(attribute)
            case "Common_Stmt", [blocks]:
                for block, objects in blocks:
                    for place, item in enumerate(objects):
                        name, shape = item.parts if isinstance(item, Syntax) else (item, None)
                        entity = self.entity(name)
                        entity.common = block or "", place
                        entity.bounds = _bounds(shape) or entity.bounds
            case "Data_Stmt", sets:
                for names, values in (pair.parts for pair in sets):
                    self._read_data(names, values)
            case "Derived_Type_Def", [heading, *_]:
                self.members[heading.parts[1]] = statement
            case "Interface_Block", [Syntax(_, [str(generic)]), *specifics]:
                named = (s.parts[0] for s in specifics if s.kind == "Procedure_Stmt")
                self.members[generic] = [name for names in named for name in names]
            case "Equivalence_Stmt" | "Enum_Def" | "Entry_Stmt", _:
                self.unsupported.append(statement.kind.partition("_")[0].lower())

    def _read_data(self, names: list[Any], values: list[Any]) -> None:
        repeats = any(isinstance(v, Syntax) and v.kind == "Data_Stmt_Value" for v in values)
        if repeats or not all(isinstance(name, str) for name in names):
            self.unsupported.append("data")
        elif len(names) == len(values):
            for name, value in zip(names, values, strict=True):
                self.entity(name).value = value
        elif len(names) == 1:
            self.entity(names[0]).value = Syntax(
                "Array_Constructor", ["[", values, "]"], self.unit.span
            )
        else:
            self.unsupported.append("data")

    def _read_heading(self, heading: Syntax) -> str:
        if self.unit.kind not in PROCEDURES:
            return str(heading.parts[1]) if self.is_module else "main"
        prefix, name, dummies, suffix = heading.parts
        self.dummies = [d if isinstance(d, str) else "*" for d in dummies or ()]
        self.is_elemental = "elemental" in words(prefix)
        result, binding = suffix.parts if suffix and suffix.kind == "Suffix" else (None, suffix)
        if binding:
            self.binding = binding.parts[0].parts[0] if binding.parts[0] else name
        if self.unit.kind == "Function_Subprogram":
            self.result = result or name
            typed = prefix.all("Intrinsic_Type_Spec", "Declaration_Type_Spec") if prefix else []
            self.entity(result or name).type = next(iter(typed), None)
        for dummy in self.dummies:
            self.entity(dummy)
        return str(name)


def entities_of(declaration: Syntax, scope: Scope) -> list[Entity]:
    """Of a declaration of variables, or of a derived type's components."""
    kind, attributes, items = declaration.parts
    shapes = [a.parts[1] for a in attributes or () if a.kind.startswith("Dimension")]
    others = {w for a in attributes or () if not a.kind.startswith("Dimension") for w in words(a)}
    return [
        Entity(
            name,
            scope,
            kind,
            _bounds(shape or next(iter(shapes), None)),
            set(others),
            value and value.parts[1],
        )
        for name, shape, _, value in (item.parts for item in items)
    ]


def _bounds(shape: Any) -> list[tuple[Any, Any]]:
    if isinstance(shape, Syntax) and shape.kind == "Assumed_Size_Spec":
        return [*_bounds(shape.parts[0]), (shape.parts[1], "*")]
    return [(dimension.parts[0], dimension.parts[1]) for dimension in shape or ()]
