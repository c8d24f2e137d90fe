"""All that some code needs: the procedures that it calls, and the declarations that those use."""

from collections import deque
from collections.abc import Iterable

from cti.extraction.fortran import declaring
from cti.extraction.fortran.actions import Action
from cti.extraction.fortran.index import Index, Trail
from cti.extraction.fortran.scopes import Binding, Entity, Scope


class Reach:
    def __init__(self, index: Index) -> None:
        self._index = index
        self.procedures: dict[Scope, None] = {}
        """The nearest first."""
        self.entities: dict[Entity, None] = {}
        self.bindings: set[Binding] = set()
        self.members: set[str] = set()
        self.outside: set[str] = set()
        """The names that the program does not define."""
        self.trail: Trail = set()
        self._seen: Trail = set()
        self._pending: deque[Scope | Entity] = deque()

    def add_code(self, scope: Scope, actions: Iterable[Action]) -> "Reach":
        self._read(scope, actions)
        return self.add()

    def add(self, *things: Scope | Entity) -> "Reach":
        self._pending += things
        while self._pending:
            thing = self._pending.popleft()
            if isinstance(thing, Scope) and thing not in self.procedures:
                self.procedures[thing] = None
                self._pending += (
                    e for e in thing.entities.values() if e.is_dummy or e.name == thing.result
                )
                self._read(thing, thing.actions)
                if "module" in thing.prefixes and (module := thing.parent):  # For its interface.
                    self._name(thing.name, self._index.outer(module) or module)
            elif isinstance(thing, Entity) and thing not in self.entities:
                self.entities[thing] = None
                self._declare(thing)
        return self

    def add_name(self, name: str, scope: Scope) -> None:
        self._name(name, scope)
        self.add()

    def add_unnamed(self) -> None:
        """What runs though no code names it: operators, finalizers and the types of objects."""
        count = -1
        while count < len(self.entities) + len(self.procedures):
            count = len(self.entities) + len(self.procedures)
            for entity in list(self.entities):
                self._pending += self._index.extensions.get(entity.name, ())
                for binding in entity.bindings:
                    if "(" in binding.names[0] or self.members.intersection(binding.names):
                        self._bind(entity, binding)
            for scope in list(self.procedures):
                for operator in self._index.operators:
                    if any(map(self._has_its_types, self._index.callees(operator, scope))):
                        self._name(operator, scope)
            self.add()

    def _read(self, scope: Scope, actions: Iterable[Action]) -> None:
        for action in actions:
            for mention in action.mentions:
                if mention.is_member:
                    self._member(mention.name)
                else:
                    self._name(mention.name, scope)

    def _name(self, name: str, scope: Scope) -> None:
        if (scope, name) in self._seen:
            return
        self._seen.add((scope, name))
        found = self._index.find(name, scope, self.trail)
        callees = list(self._index.callees(name, scope))
        self._pending += (*(thing for thing in found if not isinstance(thing, str)), *callees)
        self.outside |= {thing for thing in found if isinstance(thing, str)}
        if not callees and all(
            isinstance(t, Entity) and t.is_procedure and not t.is_dummy for t in found
        ):
            self.outside.add(name)

    def _member(self, name: str) -> None:
        if name not in self.members:
            self.members.add(name)
            for owner, binding in self._index.bindings.get(name, ()):
                self._bind(owner, binding)

    def _bind(self, owner: Entity, binding: Binding) -> None:
        self.bindings.add(binding)
        self._pending.append(owner)
        for procedure in binding.procedures:
            self._name(procedure, owner.scope)
        for other in binding.bindings:
            if "(" not in other:
                self._member(other)

    def _declare(self, entity: Entity) -> None:
        self.trail.add((entity.scope, entity.name))
        for word in entity.words | declaring.type_words(entity.full_type):
            self._name(word, entity.scope)
        if entity.interface:
            self._pending += entity.interface.entities.values()

    def _has_its_types(self, procedure: Scope) -> bool:
        dummies = (e for e in procedure.entities.values() if e.is_dummy)
        derived = (e.type for e in dummies if e.type.startswith(("type", "class")))
        names = (name for spelled in derived for name in declaring.type_words(spelled))
        return all(self._index.entity(name, procedure) in self.entities for name in names)
