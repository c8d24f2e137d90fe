"""Grouping a source's statements into scopes. The compiler has accepted them already."""

import re
from collections.abc import Sequence

from cti.extraction.fortran import actions, declaring
from cti.extraction.fortran import code as codes
from cti.extraction.fortran.code import GROUP, NAME, match
from cti.extraction.fortran.declaring import TYPE, note
from cti.extraction.fortran.scopes import Binding, Declaration, Entity, Scope
from cti.extraction.fortran.statements import Statement
from cti.program.units import Unit

PREFIX = "pure|impure|elemental|recursive|non_recursive|module"
HEADING = (
    rf"((?:{PREFIX})*)({TYPE})?((?:{PREFIX})*)(subroutine|function)({NAME})(?:\*\d+)?({GROUP})?"
    rf"((?:(?:result|bind){GROUP})*)"
)
UNIT = rf"(program|module|submodule|blockdata)({GROUP})?({NAME})?"
END = re.compile(r"end((program|module|submodule|blockdata|subroutine|function|procedure)[\w$]*)?")
ENTRY = rf"entry(({NAME})(?:{GROUP})?(?:(?:result|bind){GROUP})*)"
TYPE_DEFINITION = rf"type(?:(,.*?)?::)?(?!is\()({NAME})({GROUP})?"


def scopes(unit: Unit, statements: Sequence[Statement]) -> list[Scope]:
    return _Parser(unit, statements).units()


class _Parser:
    def __init__(self, unit: Unit, statements: Sequence[Statement]) -> None:
        self._unit, self._all, self._at = unit, statements, 0

    def units(self) -> list[Scope]:
        found = []
        while statement := self._next():
            if statement.is_include or statement.is_directive:
                continue
            parts = match(UNIT, statement.code)
            if parts and (parts[0] == "submodule" or not parts[1]):
                scope = Scope(parts[0], parts[2], self._unit, statement, statement)
                scope.ancestor = parts[1][1:-1].rpartition(":")[2] or None
                scope.origin = parts[1][1:-1].partition(":")[0] or None
            elif procedure := self._heading(statement, None):
                scope = procedure
            else:
                scope = Scope(
                    "program", "main", self._unit, statement, statement, has_heading=False
                )
                self._at -= 1
            found.append(self._filled(scope))
        return found

    def _next(self) -> Statement | None:
        self._at += 1
        return self._all[self._at - 1] if self._at <= len(self._all) else None

    def _heading(self, statement: Statement, parent: Scope | None) -> Scope | None:
        if parent and (found := match(rf"moduleprocedure({NAME})", statement.code)):
            return Scope(
                "subroutine",
                found[0],
                self._unit,
                statement,
                statement,
                parent,
                prefixes={"module"},
            )
        if not (found := match(HEADING, statement.code)):
            return None
        before, result_type, after, kind, name, dummies, suffix = found
        scope = Scope(kind, name, self._unit, statement, statement, parent)
        scope.prefixes = set(re.findall(PREFIX, before + after))
        scope.dummies = codes.split(dummies[1:-1])
        flags = self._unit.flags
        scope.saves_all = "-fno-automatic" in flags and "recursive" not in scope.prefixes
        for dummy in filter("*".__ne__, scope.dummies):
            scope.entity(dummy)
        if kind == "function":
            result = re.search(rf"result\(({NAME})\)", suffix)
            scope.result = result[1] if result else name
            scope.entity(scope.result).type = result_type
            scope.entity(scope.result).words |= declaring.type_words(result_type)
        if bound := re.search(r"""bind\(c(?:,name=['"](.*?)['"])?\)""", suffix):
            scope.binding = codes.unmasked(bound[1] or name).strip()
        return scope

    def _filled(self, scope: Scope) -> Scope:
        while statement := self._next():
            scope.end, code = statement, statement.code
            if END.fullmatch(code):
                break
            if code == "contains":
                scope.contains = statement
            elif scope.contains:
                if inner := self._heading(statement, scope):
                    scope.procedures[inner.name] = self._filled(inner)
            elif match(actions.ASSIGNMENT, code) or not self._declares(scope, statement):
                scope.body.append(statement)
                if entry := match(ENTRY, code):
                    scope.entries.append(entry[1])
                    scope.entry_names |= codes.names(entry[0])
        _tie_to_commons(scope)
        return scope

    def _declares(self, scope: Scope, statement: Statement) -> bool:
        code = statement.code
        if found := match(rf"(?:abstract)?interface((?:{NAME})?(?:{GROUP})?)", code):
            self._interface(scope, declaring.generic_name(found[0]))
        elif found := match(TYPE_DEFINITION, code):
            self._type(scope, found[1], found[0])
        elif code.startswith("enum,"):
            self._enumeration(scope)
        elif code.startswith("format(") and not scope.body:
            scope.declarations.append(Declaration("format", [statement]))
        elif match(rf"{NAME}:(?!:).*", code):
            return False
        else:
            has_begun = not all(map(_may_precede_declarations, scope.body))
            may_declare = not has_begun or code.startswith("data")
            if not (may_declare and declaring.declare(scope, statement)):
                return False
            if not (has_begun or statement.is_include):
                scope.body[:] = [earlier for earlier in scope.body if not earlier.is_directive]
        return True

    def _block(self, scope: Scope, kind: str) -> Declaration:
        scope.declarations.append(Declaration(kind, [self._all[self._at - 1]]))
        return scope.declarations[-1]

    def _interface(self, scope: Scope, generic: str) -> None:
        declaration, start, specifics = self._block(scope, "interface"), self._at, set()
        while (statement := self._next()) and not statement.code.startswith("endinterface"):
            if listed := match(r"(?:module)?procedure(?:::)?(.*)", statement.code):
                specifics |= codes.names(listed[0])
            elif body := self._heading(statement, None):
                entity = note(scope.entity(self._filled(body).name), declaration)
                entity.attributes.add("external")
                entity.words |= {w for e in body.entities.values() for w in e.words}
                entity.words -= body.entities.keys()
                entity.interface = body
                specifics.add(body.name)
        declaration.statements += self._all[start : self._at]
        if generic:
            note(scope.entity(generic), declaration).attributes.add("generic")
            scope.entity(generic).words |= specifics
            scope.entity(generic).specifics |= specifics

    def _type(self, scope: Scope, name: str, attributes: str) -> None:
        declaration, has_bindings = self._block(scope, "definition"), False
        entity = note(scope.entity(name), declaration)
        entity.attributes.add("type")
        if base := re.search(rf"extends\(({NAME})\)", attributes):
            entity.extends = base[1]
            entity.words.add(base[1])
        if access := re.search(r",(public|private)\b", attributes):
            scope.access[name] = access[1] == "private"
        inside = Scope("type", name, self._unit, scope.head, scope.end)
        while statement := self._next():
            declaration.statements.append(statement)
            if statement.code.startswith("endtype"):
                break
            if has_bindings:
                _bind(entity, statement)
            else:
                declaring.declare(inside, statement)
            has_bindings |= statement.code == "contains"
        entity.words |= {word for member in inside.entities.values() for word in member.words}

    def _enumeration(self, scope: Scope) -> None:
        declaration = self._block(scope, "enumeration")
        while statement := self._next():
            declaration.statements.append(statement)
            if not (found := match(r"enumerator(?:::)?(.*)", statement.code)):
                break
            for name, _, value in (item.partition("=") for item in codes.split(found[0])):
                note(scope.entity(name), declaration).attributes.add("parameter")
                scope.entity(name).words |= codes.names(value)


def _may_precede_declarations(statement: Statement) -> bool:
    is_formula = bool(declaring.FORMULA.fullmatch(statement.code))
    return is_formula or statement.is_directive or statement.code.startswith("format(")


def _tie_to_commons(scope: Scope) -> None:
    """Through an `equivalence`, a variable may lie in a block that does not name it."""
    tied = [entity for entity in scope.entities.values() if "equivalence" in entity.attributes]
    members = {entity.name for entity in tied if entity.common is not None}
    for entity in tied:
        if entity.name not in members:
            entity.words |= members


def _bind(owner: Entity, statement: Statement) -> None:
    found = match(rf"(procedure|generic|final)({GROUP})?(?:.*::)?(.+)", statement.code)
    if not found:
        return
    kind, interface, listed = found
    if kind == "generic":
        name, _, specifics = listed.rpartition("=>")
        owner.bindings.append(Binding(statement, [name], set(), codes.names(specifics)))
        return
    pairs = [item.split("=>") for item in listed.split(",")]
    procedures = codes.names(interface) or {pair[-1] for pair in pairs}
    names = ["final()"] if kind == "final" else [pair[0] for pair in pairs]
    owner.bindings.append(Binding(statement, names, procedures, set(names)))
