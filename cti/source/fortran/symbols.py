"""The types and variables that one scope's names stand for."""

from __future__ import annotations

import dataclasses
from typing import TYPE_CHECKING, Any, Literal

from cti.source import build
from cti.source import model as m
from cti.source.fortran import arrays, counters, elsewhere, numbers, scopes
from cti.source.fortran.arrays import Value
from cti.source.fortran.scopes import Entity
from cti.source.fortran.syntax import Syntax

if TYPE_CHECKING:
    from cti.source.fortran.expressions import Expressions


class Symbols:
    """A variable is declared when it is first met, after those that its bounds use."""

    def __init__(self, read: Expressions) -> None:
        self._read = read
        self._records: dict[str, m.Type] = {}
        self.bound: dict[str, Value] = {}
        self.variables: dict[str, m.Variable] = {}
        self.unallocated: set[str] = set()
        self.hidden: list[m.Variable] = []
        self.declarations: list[m.Declare] = []

    def __getitem__(self, name: str) -> Value:
        if name not in self.bound:
            self.bound[name] = m.Unknown(f"{name}, whose declaration depends on itself")
            self.bound[name] = self._resolve(name)
        return self.bound[name]

    def default_kind(self, family: str) -> int:
        flags = self._read.linker.flags
        if family == "double":
            return 16 if "-fdefault-real-8" in flags and "-fdefault-double-8" not in flags else 8
        governing = "real" if family in ("real", "complex") else "integer"
        return 8 if f"-fdefault-{governing}-8" in flags else 4

    def element_type(self, entity: Entity) -> m.Type:
        initial = entity.name[0]
        if written := entity.type or entity.scope.implicit.get(initial):
            return self.named_type(written)
        if initial in entity.scope.implicit or not initial.isalpha():
            return m.Opaque("undeclared")
        family = "integer" if "i" <= initial <= "n" else "real"
        return numbers.of_kind(family, self.default_kind(family))

    def named_type(self, written: Syntax) -> m.Type:
        family, selector = written.parts
        if written.kind == "Declaration_Type_Spec":
            return self.record(selector) if isinstance(selector, str) else m.Opaque(f"{family}(?)")
        if family.startswith("double"):
            family = "complex" if "complex" in family else "real"
            return numbers.of_kind(family, self.default_kind("double"))
        if selector is None or selector.kind != "Kind_Selector":
            return numbers.of_kind(family, self.default_kind(family))
        kind = build.whole(self._read.scalar(selector.parts[1]))
        in_all = selector.parts[0] == "*" and family == "complex"
        return numbers.of_kind(family, kind // 2 if kind and in_all else kind)

    def type_of(self, entity: Entity) -> m.Type:
        element = self.element_type(entity)
        if "pointer" in entity.attributes:
            return m.Opaque("pointer")
        dimensions = tuple(self._dimension(entity, *pair) for pair in enumerate(entity.bounds))
        return m.Array(element, dimensions, "F") if dimensions else element

    def initial_value(self, entity: Entity, of: m.Type) -> m.Expression | None:
        written = entity.value
        if isinstance(written, Syntax) and written.parts[0] == "reshape":
            written = written.parts[1][0] if len(written.parts[1]) == 2 else written
        if written is None:
            return None
        element = of.element if isinstance(of, m.Array) else of
        if (items := self._read.listed(written)) is not None:
            return m.Aggregate(tuple(build.cast(item, element) for item in items), of)
        steps, value = self._read.apart(self._read.scalar, written)
        return m.Unknown(f"the value of {entity.name}", of) if steps else build.cast(value, element)

    def _resolve(self, name: str) -> Value:
        scope = self._read.scope
        found = scope.find(name)
        if not isinstance(found, Entity):
            if (kind := numbers.KINDS.get(found if isinstance(found, str) else name)) is not None:
                return m.Constant(kind, m.INT32)
            if found is not None:
                return m.Unknown(f"the name {name}")
            found = (scope.host_using(name) or scope).entity(name)
        if found.scope is not scope and counters.only_counts(found):
            return self._local(found)
        if "parameter" in found.attributes or found.scope is not scope or found.common:
            return arrays.whole(self._read.linker.global_variable(found))
        return self._local(found)

    def _local(self, entity: Entity) -> Value:
        of, is_dummy = self.type_of(entity), entity.name in entity.scope.dummies
        if isinstance(of, m.Opaque) and not is_dummy:
            if of.spelling.startswith("type("):
                return self._read.linker.global_variable(entity)
            return m.Unknown(f"{entity.name}, which is {of.spelling}", of)
        saves_all = entity.scope.saves_all or "-fno-automatic" in self._read.linker.flags
        is_saved = saves_all and not is_dummy and entity.name != entity.scope.result
        lasting = entity.value is not None or "save" in entity.attributes or is_saved
        storage: Literal["static", "private"] = "static" if lasting else "private"
        self.variables[entity.name] = variable = m.Variable(
            self._read.names.unique(entity.name),
            of,
            storage,
            is_const="in" in entity.attributes,
            by_reference=is_dummy and not entity.bounds and "value" not in entity.attributes,
            span=entity.type.span if entity.type else m.Span(),
        )
        if not is_dummy and "allocatable" in entity.attributes and entity.bounds:
            self.unallocated.add(entity.name)
        elif not is_dummy:
            self.declarations.append(
                m.Declare(variable, self.initial_value(entity, of), span=variable.span)
            )
        return arrays.whole(m.Name(variable.name, of))

    def _dimension(self, entity: Entity, place: int, bounds: tuple[Any, Any]) -> m.Dimension:
        first = self._read.scalar(bounds[0]) if bounds[0] else build.ONE
        if "allocatable" in entity.attributes:
            first = elsewhere.bound(entity.name, "lower", place)
        if bounds[1] is None and entity.name in entity.scope.dummies:
            name = self._read.names.unique(f"{entity.name}__extent{place + 1}")
            self.hidden.append(m.Variable(name, m.INT32, extent_of=(entity.name, place)))
            return m.Dimension(m.Name(name, m.INT32), arrays.dimension(first, None).lower)
        return arrays.dimension(
            first, None if bounds[1] in (None, "*") else self._read.scalar(bounds[1])
        )

    def component(self, owner: m.Expression, name: str) -> m.Field | None:
        """Of a scalar whose type the model cannot express as a whole."""
        root = owner.name if isinstance(owner, m.Name) else elsewhere.name_of(owner)
        spelling = owner.type.spelling if isinstance(owner.type, m.Opaque) else ""
        if not root or not spelling.startswith("type("):
            return None
        definition = self._read.scope.find(spelling[5:-1])
        parts = definition.inside("Component_Part") if isinstance(definition, Syntax) else []
        for declaration in (part for part in parts if part.kind == "Data_Component_Def_Stmt"):
            for field in scopes.entities_of(declaration, self._read.scope):
                if field.name == name and "pointer" not in field.attributes:
                    apart = dataclasses.replace(field, name=f"{name}__of__{root}")
                    of = elsewhere.with_own_bounds(apart.name, self.type_of(apart))
                    record = m.Record(spelling[5:-1], ())
                    return m.Field(m.Unknown(elsewhere.RECORD, record, (owner,)), name, of)
        return None

    def record(self, name: str) -> m.Type:
        """One object for all its uses, which is then written out once."""
        if name not in self._records:
            self._records[name] = self._record(name)
        return self._records[name]

    def _record(self, name: str) -> m.Type:
        definition = self._read.scope.find(name)
        if not isinstance(definition, Syntax):
            return m.Opaque(f"type({name})")
        declarations = definition.inside("Component_Part")
        if any(declaration.kind != "Data_Component_Def_Stmt" for declaration in declarations):
            return m.Opaque(f"type({name})")
        fields = [e for d in declarations for e in scopes.entities_of(d, self._read.scope)]
        if any(field.attributes & {"pointer", "allocatable"} or field.value for field in fields):
            return m.Opaque(f"type({name})")
        return m.Record(name, tuple((field.name, self.type_of(field)) for field in fields))
