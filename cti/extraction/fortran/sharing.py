"""What a loop shares with its procedure: names, internal procedures, and values that live on."""

from collections.abc import Callable, Iterable, Mapping
from functools import cached_property

from cti.extraction.fortran import code as codes
from cti.extraction.fortran import declaring
from cti.extraction.fortran.actions import Action
from cti.extraction.fortran.flow import Construct, Flow
from cti.extraction.fortran.index import Index, Thing
from cti.extraction.fortran.loops import Loop
from cti.extraction.fortran.reach import Reach
from cti.extraction.fortran.scopes import Entity, Scope
from cti.extraction.fortran.statements import Statement
from cti.extraction.obstacles import CannotOutlineError

NUMBERS = ("integer", "real", "double", "complex", "logical")
COPIED_WHOLE = ("parameter", "enumeration", "interface")
SEEN_ELSEWHERE = {"target", "pointer", "allocatable", "volatile", "equivalence", "threadprivate"}


class Sharing:
    def __init__(
        self,
        index: Index,
        loop: Loop,
        flow_of: Callable[[Scope], Flow],
        dormant: Mapping[int, set[str]],
    ) -> None:
        self._index, self._loop, self._flow_of = index, loop, flow_of
        self.scopes = list(dict.fromkeys([loop.scope.host, loop.scope]))
        self.entities: dict[Entity, None] = {}
        """Those of its procedure and of that one's host."""
        self.internal: list[Scope] = []
        self.includes: set[Statement] = set()
        """Those that the loop needs again. They declare all that they did."""
        self.commons: set[str] = set()
        """The blocks that it must declare. The members of others can be arguments."""
        lines = range(loop.statements[0].first, loop.statements[-1].last)
        self.dormant = {name for line in lines for name in dormant.get(line, ())}
        """What the loop may read or change in another build."""
        self._untracked = _untracked(loop.scope.host).union(*dormant.values())
        self._meanings: dict[str, Thing] = {}
        for scope in self.scopes:
            for declaration in scope.declarations:
                if declaration.kind in ("use", "implicit") and declaration.statements[0].include:
                    self._include(declaration.statements[0].include, scope)
            for kind in dict.fromkeys(scope.implicit.values()):
                self._need_all(declaring.type_words(kind), scope)
        self._need_all(_names(loop.actions) | self.dormant, loop.scope)

    @property
    def code(self) -> list[tuple[Scope, Action]]:
        """The loop's, and that of the internal procedures that go with it."""
        inner = ((scope, action) for scope in self.internal for action in scope.actions)
        return [*((self._loop.scope, action) for action in self._loop.actions), *inner]

    def is_only_its_own(self, entity: Entity) -> bool:
        """A number that the loop sets before it reads it, and that nothing reads afterwards."""
        loop, name, owner = self._loop, entity.name, entity.scope
        if entity.bounds or entity.common is not None or entity.attributes & SEEN_ELSEWHERE:
            return False
        if entity.is_dummy or name == owner.result or not entity.full_type.startswith(NUMBERS):
            return False
        if name in self._untracked:
            return False
        flow = self._flow_of(loop.scope)
        after = flow.after(Construct(loop.first, loop.last))
        is_read_first = self._is_live(entity, loop.scope, [loop.first], loop.last + 1)
        if is_read_first or self._is_live(entity, loop.scope, after):
            return False
        users = [s for s in owner.family() if self._index.meaning(name, s) is entity]
        later = (s for s in users if s is not owner or entity.is_saved)
        if any(self._is_live(entity, s, _entrances(s)) for s in later):
            return False
        inner = _leading_to(loop.scope)
        for scope in users if owner is not loop.scope else ():
            calls = (at for at, action in enumerate(scope.actions) if action.names & inner)
            onward = [to for at in calls for to in (at, *self._flow_of(scope).following(at))]
            if self._is_live(entity, scope, onward):
                return False
        return True

    def _is_live(
        self, entity: Entity, scope: Scope, starts: Iterable[int], end: int | None = None
    ) -> bool:
        """Statement functions and namelists read what they name."""
        others = (e for s in (scope.host, scope) for e in s.entities.values())
        indirect = [e for e in others if e.attributes & {"formula", "namelist"}]
        names = {entity.name}
        while more := {e.name for e in indirect if names & e.words} - names:
            names |= more

        def reads(at: int) -> bool:
            return not names.isdisjoint(scope.actions[at].reads)

        return self._flow_of(scope).is_live(entity.name, starts, reads, end)

    def _need_all(self, names: Iterable[str], scope: Scope) -> None:
        for name in sorted(names):
            thing = self._index.meaning(name, scope)
            is_local = isinstance(thing, Entity) and thing.scope in self.internal
            if thing is None or (is_local and _is_declared(thing)):
                continue
            known = self._meanings.setdefault(name, thing)
            if known != thing and any(
                isinstance(t, Entity) and t.scope in self.scopes for t in (known, thing)
            ):
                raise CannotOutlineError(f"{name} means two things in the procedures that it calls")
            if thing in self.scopes:
                raise CannotOutlineError("it calls its own procedure")
            if isinstance(thing, Scope) and thing.host is self.scopes[0]:
                self._take_along(thing)
            elif isinstance(thing, Entity) and thing.scope in self.scopes:
                self._need(thing)

    def _need(self, entity: Entity) -> None:
        if entity in self.entities:
            return
        self.entities[entity] = None
        self._need_all(entity.words, entity.scope)
        for declaration in entity.declarations:
            if include := declaration.statements[0].include:
                self._include(include, entity.scope)
            elif declaration.kind in COPIED_WHOLE or is_constants(entity):
                self._need_all((name for name, _ in declaration.items), entity.scope)
        if entity.common is not None and (
            "threadprivate" in entity.attributes or self._is_seen_by_callees(entity.common)
        ):
            self._declare_common(entity.common, entity.scope)

    def _include(self, include: Statement, scope: Scope) -> None:
        if include in self.includes:
            return
        self.includes.add(include)
        for declaration in (d for d in scope.declarations if d.statements[0].include is include):
            declared = (scope.entities.get(name) for name, _ in declaration.items)
            for entity in filter(None, declared):
                if declaration.kind == "common" and entity.common is not None:
                    self._declare_common(entity.common, scope)
                self._need_all(entity.words, scope)
                if entity.is_dummy or declaration.kind == "parameter":
                    self._need(entity)

    def _declare_common(self, block: str, scope: Scope) -> None:
        """One statement may declare several blocks."""
        if block not in self.commons:
            self.commons.add(block)
            for member in [e for e in scope.entities.values() if e.common == block]:
                self._need(member)
                together = (d for d in member.declarations if d.kind in ("common", "threadprivate"))
                for name, _ in (item for declaration in together for item in declaration.items):
                    if (other := scope.entities[name].common) is not None:
                        self._declare_common(other, scope)

    def _take_along(self, procedure: Scope) -> None:
        if procedure not in self.internal:
            self.internal.append(procedure)
            words = {word for entity in procedure.entities.values() for word in entity.words}
            self._need_all(_names(procedure.actions) | words, procedure)

    def _is_seen_by_callees(self, block: str) -> bool:
        """A procedure that comes as an argument may see any."""
        others = [e for e in self._reach.entities if e.scope not in self.scopes]
        is_open = any(e.is_dummy and e.is_procedure for e in self._reach.entities)
        return is_open or any(entity.common == block for entity in others)

    @cached_property
    def _reach(self) -> Reach:
        return Reach(self._index).add_code(self._loop.scope, self._loop.actions)


def is_constants(entity: Entity) -> bool:
    """Whether one statement gives it, and all beside it, their types and values."""
    return "parameter" in entity.attributes and "data" in entity.attributes


def _untracked(host: Scope) -> set[str]:
    """What the bounds in its internal procedures read, and both sides of each `associate`."""
    declared = (e for inner in host.procedures.values() for e in inner.entities.values())
    heads = (a.text for s in host.family() for a in s.actions if a.kind == "associate")
    return {word for entity in declared for word in entity.words}.union(
        *(codes.names(head.replace("=>", " ")) for head in heads)
    )


def _entrances(scope: Scope) -> list[int]:
    return [0, *(at for at, action in enumerate(scope.actions) if action.kind == "entry")]


def _leading_to(procedure: Scope) -> set[str]:
    """The names of its host's procedures whose calls may run it."""
    found = [procedure.name]
    for name in found:
        others = procedure.host.procedures.values()
        found += [p.name for p in others if p.name not in found and name in _names(p.actions)]
    return set(found)


def _is_declared(entity: Thing) -> bool:
    return isinstance(entity, Entity) and bool(
        entity.declarations or entity.is_dummy or entity.name == entity.scope.result
    )


def _names(actions: Iterable[Action]) -> set[str]:
    return {name for action in actions for name in action.names}
