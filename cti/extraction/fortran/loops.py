"""The loops that might leave their procedure. Array statements and parallel regions count too."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from cti.extraction.fortran.actions import Action
from cti.extraction.fortran.flow import Flow
from cti.extraction.fortran.index import Index
from cti.extraction.fortran.scopes import Scope
from cti.extraction.fortran.statements import Statement

MAX_DEPTH = 3
ON_A_LOOP = re.compile(
    r"!\$omp (parallel ?)?(do|simd|loop|taskloop)\b|!\$acc .*loop|!(gcc|dir|dec)"
)
ENDS_A_LOOP = re.compile(r"!\$omp end ?(parallel ?)?(do|simd|loop|taskloop)\b")
REGION = re.compile(r"!\$omp (end ?)?parallel(?! ?(do|loop)\b)")
NAME_CHARACTERS = 40


@dataclass(frozen=True)
class Loop:
    """From its first directive to its last, by places in the scope's body."""

    scope: Scope
    first: int
    last: int
    only_repeats: bool = False
    """As over time steps or trials: the loops in it do not use its counter."""

    @property
    def statements(self) -> Sequence[Statement]:
        return self.scope.body[self.first : self.last + 1]

    @property
    def actions(self) -> Sequence[Action]:
        return self.scope.actions[self.first : self.last + 1]

    @property
    def name(self) -> str:
        """Of the subroutine that it would become."""
        return f"{self.scope.name[:NAME_CHARACTERS]}_loop_{self.scope.body[self.first].first}"


class Finder:
    def __init__(self, index: Index, scope: Scope, flow: Flow) -> None:
        self._index, self._scope, self._flow = index, scope, flow

    def loops(self) -> list[Loop]:
        """Each comes before those in it."""
        found = self._search(0, len(self._scope.body), 0, is_in_nest=False)
        own = self._scope.file
        return [f for f in found if f.statements[0].file == own == f.statements[-1].file]

    def is_repeating(self, at: int) -> bool:
        action = self._scope.actions[at]
        is_backward = any(target <= at for target in self._flow.jumps(at))
        return action.kind == "do" or is_backward or self._works_on_arrays(action)

    def _search(self, at: int, end: int, depth: int, *, is_in_nest: bool) -> Iterator[Loop]:
        body, actions = self._scope.body, self._scope.actions
        while at < end:
            action, last = actions[at], at
            if self._has_openmp and REGION.match(body[at].code):
                yield Loop(self._scope, at, last := self._end_of_region(at))
            elif action.kind == "do":
                last = self._flow.constructs[at].last
                loop = self._with_directives(at, last)
                if last < end:  # Otherwise it shares its last statement with the loop around it.
                    yield loop
                is_parallel = any("parallel" in s.code for s in body[loop.first : at])
                if depth + 1 < MAX_DEPTH and not (is_parallel and self._has_openmp):
                    is_nest = is_in_nest or (depth > 0 and not loop.only_repeats)
                    yield from self._search(at + 1, last, depth + 1, is_in_nest=is_nest)
            elif action.kind in ("where", "forall") or self._works_on_arrays(action):
                last = self._flow.constructs[at].last if at in self._flow.constructs else at
                if not is_in_nest:
                    yield Loop(self._scope, at, last)
            at = last + 1

    @property
    def _has_openmp(self) -> bool:
        return "-fopenmp" in self._scope.unit.flags

    def _end_of_region(self, first: int) -> int:
        depth = 0
        for at in range(first, len(self._scope.body)):
            if found := REGION.match(self._scope.body[at].code):
                depth += -1 if found[1] else 1
            if depth <= 0:
                break
        return at

    def _with_directives(self, head: int, last: int) -> Loop:
        body, first, only_repeats = self._scope.body, head, self._only_repeats(head, last)
        while first and ON_A_LOOP.match(body[first - 1].code):
            first -= 1
        is_closed = first < head and last + 1 < len(body) and ENDS_A_LOOP.match(body[last + 1].code)
        return Loop(self._scope, first, last + bool(is_closed), only_repeats)

    def _only_repeats(self, head: int, last: int) -> bool:
        actions = self._scope.actions
        for at in range(head + 1, last + 1):
            if actions[at].kind == "do" or self._works_on_arrays(actions[at]):
                inner = self._flow.constructs.get(at)
                inside = actions[at : (inner.last if inner else at) + 1]
                if any(action.names.intersection(actions[head].counters) for action in inside):
                    return False
        return True

    def _works_on_arrays(self, action: Action) -> bool:
        if action.kind != "assignment":
            return False
        if action.counters or ":" in f"{action.target}{action.text}":
            return True
        whole = (m.name for m in action.mentions if m.arguments is None and not m.is_member)
        entities = (self._index.entity(name, self._scope) for name in whole)
        return any(entity and entity.bounds for entity in entities)
