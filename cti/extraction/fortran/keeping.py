"""Choosing what a slice keeps: what its procedures reach, and what their declarations then need."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from cti.extraction.fortran.effects import Effects
from cti.extraction.fortran.index import Index
from cti.extraction.fortran.reach import Reach
from cti.extraction.fortran.scopes import Declaration, Entity, Scope
from cti.extraction.front import Global
from cti.extraction.memory import commons, descriptors

LIBRARIES = {"mpi": "mpi_", "mpi_f08": "mpi_", "mpif.h": "mpi_", "netcdf": "nf90_", "hdf5": "h5"}
"""What the names of each begin with. It goes if none of them stays."""
LIBRARY_NAME = re.compile("|".join(set(LIBRARIES.values())))


class Kept:
    def __init__(self, index: Index, effects: Effects, roots: Sequence[Scope]) -> None:
        self._index, self._effects = index, effects
        self.reach = Reach(index).add(*roots)
        self.reach.add_unnamed()
        self.variables = [entity for entity in self.reach.entities if self._outlives_calls(entity)]
        self.words = {
            descriptors.BOUNDS,
            *self.reach.members,
            *(e.name for e in self.reach.entities),
        }
        count = -1
        while count < len(self.reach.trail):
            count = len(self.reach.trail)
            self.reach.add(*self._beside())
            self.reach.add_unnamed()

    @cached_property
    def scopes(self) -> set[Scope]:
        found = {*self.reach.procedures, *(scope for scope, _ in self.reach.trail)}
        pending = list(found)
        for scope in pending:
            if (outer := self._index.outer(scope)) and outer not in found:
                found.add(outer)
                pending.append(outer)
        return found

    @property
    def globals(self) -> set[Global]:
        return set(map(_global, self.variables))

    def has(self, name: str, scope: Scope) -> bool:
        procedure = scope.procedures.get(name)
        return (scope, name) in self.reach.trail or procedure in self.reach.procedures

    def needs_library(self, name: str) -> bool:
        prefix = LIBRARIES.get(name, "")
        return not prefix or any(outside.startswith(prefix) for outside in self.reach.outside)

    def _outlives_calls(self, entity: Entity) -> bool:
        """A saved variable that nothing changes still has the value that its source gives it."""
        if entity.common is not None or (entity.scope.is_module and entity.is_variable):
            return True
        return entity.is_saved and entity.name in self._effects.changed_in(entity.scope)

    def _beside(self) -> Iterator[Entity]:
        """Statements stay whole, and so do procedures and included files, but for a library's."""
        reach = self.reach
        for scope in {*reach.procedures, *(scope for scope, _ in reach.trail)}:
            for declaration in scope.declarations:
                entities = self._declared(declaration, scope)
                is_whole = not scope.is_module or declaration.statements[0].include
                if is_whole or any(entity in reach.entities for entity in entities):
                    is_forced = not declaration.head and any(e in reach.entities for e in entities)
                    yield from (e for e in entities if is_forced or not self._is_from_library(e))
            for word in set(re.findall(r"[a-z]\w*", " ".join(scope.implicit.values()))):
                reach.add_name(word, scope)

    def _declared(self, declaration: Declaration, scope: Scope) -> list[Entity]:
        names = (name for name, _ in declaration.items if declaration.kind not in ("use", "access"))
        return [scope.entities[name] for name in names]

    def _is_from_library(self, entity: Entity) -> bool:
        named = Reach(self._index).add(entity).outside if entity.words else ()
        return any(LIBRARY_NAME.match(name) for name in named)


def _global(entity: Entity) -> Global:
    scope = entity.scope
    function = None if scope.is_module else scope.host.name
    name = entity.name if entity.common is None else f"/{entity.common or commons.BLANK}/"
    return Global(name, scope.unit.source, function)
