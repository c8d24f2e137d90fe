"""The whole program's scopes, and what a name means in each."""

import dataclasses
import functools
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from cti.extraction.fortran import declaring
from cti.extraction.fortran.scopes import PROCEDURES, Binding, Entity, Scope
from cti.program.units import Unit

FROM_A_HEADER = re.compile(r"(p?mpi|omp)_\w+")
FROM_A_LIBRARY = re.compile(
    r"(p?mpi|omp|ieee|nf90|h5\w*)_\w+|(real|int)(8|16|32|64|128)|(input|output|error)_unit"
    r"|c_(int|long|short|float|double|bool|char|size|ptr|loc|fun|null|f_|associated|new_line)\w*"
)

Thing = Entity | Scope | str
"""A string is the name in a module that is not among the sources."""
Trail = set[tuple[Scope, str]]
"""The scopes that a search went through to what it found, and its name in each."""


class Index:
    def __init__(self, units: Mapping[Unit, Sequence[Scope]]) -> None:
        self.units = units
        tops = [scope for scopes in units.values() for scope in scopes]
        self.scopes = [scope for top in tops for scope in top.family()]
        self.modules = {scope.name: scope for scope in tops if scope.is_module}
        self._externals: dict[str, list[Scope]] = defaultdict(list)
        self.bindings: dict[str, list[tuple[Entity, Binding]]] = defaultdict(list)
        self.extensions: dict[str, list[Entity]] = defaultdict(list)
        self.operators: set[str] = set()
        # Where modules use each other, the ways to one of them grow exponentially.
        self._search_module = functools.cache(self._search)
        for scope in self.scopes:
            if scope.parent and scope.head.code.startswith("moduleprocedure"):
                self._take_heading(scope, scope.parent)
            for name in _external_names(scope):
                self._externals[name].append(scope)
            for entity in scope.entities.values() if scope.is_module else ():
                self._note(entity)
            declaring.take_formulas(scope, functools.partial(self._is_array, scope))

    def find(self, name: str, scope: Scope, trail: Trail | None = None) -> list[Thing]:
        """Several things share a generic name."""
        found, way = (self._search_module if scope.is_module else self._search)(name, scope)
        if trail is not None:
            trail |= way
        return list(found)

    def _search(self, name: str, scope: Scope) -> tuple[list[Thing], Trail]:
        own = (scope.entities.get(name), scope.procedures.get(name))
        found: list[Thing] = [thing for thing in own if thing]
        trail: Trail = set()
        for use in scope.uses if _may_have_more(found) else ():
            module, original = self.modules.get(use.module), use.renamed.get(name, name)
            if name in use.renamed or not (use.is_only or name in use.renamed.values()):
                if module is None:
                    if name in use.renamed or FROM_A_LIBRARY.fullmatch(name):
                        found.append(original)
                elif module is not scope and not module.hides(original):
                    found += self.find(original, module, trail)
        if _may_have_more(found) and (outer := self.outer(scope)):
            found += self.find(name, outer, trail)
        if found:
            trail.add((scope, name))
        return list(dict.fromkeys(found)), trail

    def outer(self, scope: Scope) -> Scope | None:
        return scope.parent or self.modules.get(scope.ancestor or "")

    def entity(self, name: str, scope: Scope) -> Entity | None:
        return next((thing for thing in self.find(name, scope) if isinstance(thing, Entity)), None)

    def meaning(self, name: str, scope: Scope) -> Thing | None:
        """Also for a variable that has no declaration, and so belongs to the outermost user."""
        if found := self.find(name, scope):
            return found[0]
        if not scope.implicit_type(name) or (
            FROM_A_HEADER.fullmatch(name) and self._uses_library(scope)
        ):
            return None
        return next((s.entity(name) for s in (scope.host, scope) if name in s.scalars), None)

    def callees(self, name: str, scope: Scope) -> Iterator[Scope]:
        """The program's procedures that a call of this name may lead to."""
        found = self.find(name, scope)
        if not found:
            yield from self._defined(name, scope)
        for thing in found:
            if isinstance(thing, Scope):
                yield thing
            elif isinstance(thing, Entity) and not thing.is_dummy:
                yield from self._behind(thing)

    def _behind(self, entity: Entity) -> Iterator[Scope]:
        for specific in entity.specifics - {entity.name}:
            yield from self.callees(specific, entity.scope)
        if entity.is_procedure:
            binding = entity.interface and entity.interface.binding
            yield from self._defined(binding or entity.name, entity.scope)

    def _defined(self, name: str, caller: Scope) -> list[Scope]:
        found = self._externals.get(name, [])
        return [scope for scope in found if scope.unit == caller.unit] or found

    def _uses_library(self, scope: Scope) -> bool:
        has_include = any(d.kind == "include" for d in scope.declarations)
        return bool(
            has_include or scope.uses or (scope.parent and self._uses_library(scope.parent))
        )

    def _take_heading(self, scope: Scope, module: Scope) -> None:
        """A `module procedure` has the arguments that its interface gave it."""
        while scope.name not in module.entities and (outer := self.outer(module)):
            module = outer
        if (entity := module.entities.get(scope.name)) and (heading := entity.interface):
            scope.dummies, scope.result = heading.dummies, heading.result
            scope.prefixes, scope.binding = heading.prefixes, heading.binding
            for name, declared in heading.entities.items():
                scope.entities[name] = dataclasses.replace(declared, scope=scope, declarations=[])

    def _is_array(self, scope: Scope, name: str) -> bool:
        return any(not isinstance(t, Entity) or t.bounds for t in self.find(name, scope))

    def _note(self, entity: Entity) -> None:
        for binding in entity.bindings:
            for name in binding.names:
                self.bindings[name].append((entity, binding))
        if entity.extends:
            self.extensions[entity.extends].append(entity)
        if "(" in entity.name:
            self.operators.add(entity.name)


def _may_have_more(found: Sequence[Thing]) -> bool:
    return all(isinstance(thing, Entity) and "generic" in thing.attributes for thing in found)


def _external_names(scope: Scope) -> set[str]:
    if scope.kind not in PROCEDURES:
        return set()
    names = {scope.binding} if scope.binding else set()
    if scope.parent is None or "module" in scope.prefixes:
        names |= {scope.name, *scope.entries}
    return names
