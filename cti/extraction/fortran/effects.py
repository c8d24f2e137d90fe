"""Which variables a statement may change, itself or through what it calls."""

import functools
from collections import defaultdict
from collections.abc import Iterator

from cti.extraction.fortran import actions
from cti.extraction.fortran import code as codes
from cti.extraction.fortran.actions import Action
from cti.extraction.fortran.code import NAME
from cti.extraction.fortran.index import Index
from cti.extraction.fortran.scopes import Entity, Scope

CHANGE_THEIR_ITEMS = ("allocate", "deallocate", "nullify", "associate", "open", "close", "inquire")


class Effects:
    def __init__(self, index: Index) -> None:
        self._index = index
        self._changed: dict[Scope, set[str]] = {}
        self.surely_changed_in = functools.cache(self._surely_changed_in)

    def changed_in(self, scope: Scope) -> set[str]:
        """Also by its internal procedures."""
        if scope not in self._changed:
            self._changed[scope] = set(scope.dummies)  # For a procedure that calls itself.
            found = (self.changed_by(a, inner) for inner in scope.family() for a in inner.actions)
            self._changed[scope] = set().union(*found)
        return self._changed[scope]

    def changed_by(self, action: Action, scope: Scope) -> set[str]:
        handed = (code for code, dummy in self.passed(action, scope) if self._may_change(dummy))
        return assigned_by(action) | set(filter(None, map(codes.root, handed)))

    def passed(self, action: Action, scope: Scope) -> Iterator[tuple[str, Entity | None]]:
        """Each argument with the dummy that takes it, where that is known."""
        if action.kind == "call" and "%" in action.target:
            yield from ((part, None) for part in (action.target, *_called_with(action)))
        for mention in action.mentions:
            if mention.is_member or not mention.arguments:
                continue
            callees = list(self._index.callees(mention.name, scope))
            entity = self._index.entity(mention.name, scope)
            is_unknown = action.target == mention.name and action.kind == "call"
            is_unknown |= bool(entity and entity.is_procedure)
            for place, argument in enumerate(codes.split(mention.arguments)):
                keyword, code = codes.match(rf"(?:({NAME})=(?!=))?(.*)", argument) or ("", argument)
                for callee in callees:
                    name = keyword or "".join(callee.dummies[place : place + 1])
                    is_an_entry = mention.name in callee.entries
                    yield code, None if is_an_entry else callee.entities.get(name)
                if is_unknown and not callees:
                    yield code, None

    @functools.cached_property
    def given(self) -> dict[Entity, set[Scope]]:
        """The procedures that each dummy procedure may get."""
        found: dict[Entity, set[Scope]] = defaultdict(set)
        pending = list(self._index.scopes)
        for scope in pending:
            for code, dummy in (pair for a in scope.actions for pair in self.passed(a, scope)):
                if dummy and dummy.is_procedure:
                    onward = self._index.entity(code, scope)
                    more = {*self._index.callees(code, scope), *(found[onward] if onward else ())}
                    pending += () if more <= found[dummy] else dummy.scope.family()
                    found[dummy] |= more
        return found

    def _surely_changed_in(self, scope: Scope) -> set[str]:
        """Without what is only passed to procedures that the program does not define."""
        found = set()
        for inner, action in ((s, a) for s in scope.family() for a in s.actions):
            handed = (c for c, dummy in self.passed(action, inner) if dummy and _is_assigned(dummy))
            found |= assigned_by(action) | set(filter(None, map(codes.root, handed)))
        return found

    def _may_change(self, dummy: Entity | None) -> bool:
        if dummy is None or dummy.attributes & {"out", "inout", "pointer"}:
            return True
        is_read_only = dummy.attributes & {"in", "value"}
        return not is_read_only and dummy.name in self.changed_in(dummy.scope)


def _is_assigned(dummy: Entity) -> bool:
    code = (action for scope in dummy.scope.family() for action in scope.actions)
    return bool(dummy.attributes & {"out", "inout"}) or any(
        dummy.name in assigned_by(a) for a in code if dummy.name in a.names
    )


def assigned_by(action: Action) -> set[str]:
    """A pointer or an associate name counts as a change to what it stands for."""
    parts = [*action.counters]
    if action.kind == "assignment":
        parts.append(action.target)
    elif action.kind == "pointing":
        parts += [action.target, action.text]
    elif action.kind in CHANGE_THEIR_ITEMS or (action.kind == "select" and "=>" in action.text):
        parts += (codes.split(item, "=")[-1].lstrip(">") for item in action.items if item)
    elif action.kind == "read":
        return action.names
    elif action.kind in actions.TRANSFERS.split("|"):
        parts += (item.rpartition("=")[2] for item in action.items if item.startswith("io"))
        parts += codes.names(action.text) & {*action.items[:1]}
        parts += actions.IMPLIED_COUNTER.findall(action.text)
    return set(filter(None, map(codes.root, parts)))


def _called_with(action: Action) -> list[str]:
    return codes.split(action.text[len(action.target) + 1 : -1])
