"""A procedure's constructs, and the ways in which control goes from one statement to another."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

from cti.extraction.fortran.actions import OPENERS
from cti.extraction.fortran.scopes import Scope


@dataclass
class Construct:
    """Statements are known by their places in the scope's body."""

    first: int
    last: int
    clauses: list[int] = field(default_factory=list)


class Flow:
    def __init__(self, scope: Scope) -> None:
        self._actions = scope.actions
        self.labels = {s.label: at for at, s in enumerate(scope.body) if s.label}
        self.constructs: dict[int, Construct] = {}
        self._around: list[tuple[Construct, ...]] = []
        self._owners: dict[int, Construct] = {}
        stack: list[Construct] = []
        for at, (statement, action) in enumerate(zip(scope.body, self._actions, strict=True)):
            self._around.append(tuple(stack))
            if action.kind in OPENERS:
                stack.append(self.constructs.setdefault(at, Construct(at, len(scope.body) - 1)))
            elif action.kind in ("clause", "otherwise") and stack:
                self._owners[at] = stack[-1]
                stack[-1].clauses.append(at)
            elif action.kind == "end" and stack:
                stack.pop().last = at
            while stack and statement.label in self._actions[stack[-1].first].labels:
                stack.pop().last = at

    def around(self, at: int) -> tuple[Construct, ...]:
        """From the outermost."""
        return self._around[at]

    def is_loop(self, construct: Construct) -> bool:
        return self._actions[construct.first].kind == "do"

    def jumps(self, at: int) -> list[int]:
        """Where it may go, other than on. One past the last statement is the scope's end."""
        action, end = self._actions[at], len(self._actions)
        if action.kind == "assign":
            return list(self.labels.values())
        if action.kind == "return":
            return [end]
        if action.kind in ("exit", "cycle"):
            left = self.left_by(at)
            if not left:
                return [end]
            again = [self._next_round(left)] if action.kind == "cycle" else []
            return [*self.after(left), *again]
        return [self.labels.get(label, end) for label in action.labels if action.kind != "do"]

    def left_by(self, at: int) -> Construct | None:
        """The one that an `exit` or `cycle` names, or else the innermost loop."""
        name = self._actions[at].name
        for construct in reversed(self._around[at]):
            if self._actions[construct.first].name == name if name else self.is_loop(construct):
                return construct
        return None

    def after(self, construct: Construct) -> Iterator[int]:
        return self._onward(construct.last, self._around[construct.first])

    def following(self, at: int) -> Iterator[int]:
        action = self._actions[at]
        yield from self.jumps(at)
        if action.kind in ("goto", "return", "stop", "exit", "cycle") and not action.condition:
            return
        if action.kind != "select":
            yield from self._onward(at, self._around[at])
        if action.kind == "do":
            yield from self.after(self.constructs[at])
        elif construct := self.constructs.get(at):
            yield from construct.clauses
            is_whole = any(self._actions[c].kind == "otherwise" for c in construct.clauses)
            if action.kind in ("if", "select") and not is_whole:
                yield construct.last

    def is_live(
        self, name: str, starts: Iterable[int], reads: Callable[[int], bool], end: int | None = None
    ) -> bool:
        """Whether some way from these, before the end, reads the variable before it sets it."""
        pending, end = list(starts), len(self._actions) if end is None else end
        seen = set(pending)
        while pending:
            if (at := pending.pop()) >= end:
                continue
            if reads(at):
                return True
            if name not in self._actions[at].sets:
                hiding = self.constructs.get(at) if name in self._actions[at].indices else None
                fresh = set(self.after(hiding) if hiding else self.following(at)) - seen
                pending += fresh
                seen |= fresh
        return False

    def _next_round(self, loop: Construct) -> int:
        """A `do while` reads its condition again."""
        return loop.first + bool(self._actions[loop.first].counters)

    def _onward(self, at: int, around: Iterable[Construct]) -> Iterator[int]:
        yield from (self._next_round(c) for c in around if c.last == at and self.is_loop(c))
        owner = self._owners.get(at + 1)
        yield owner.last if owner else at + 1
