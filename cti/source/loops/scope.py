"""What holds throughout one function, and so in each of its nests."""

import re

from cti.source import model as m
from cti.source import tree
from cti.source.loops import liveness
from cti.source.loops.aliasing import Regions
from cti.source.loops.effects import WITHOUT_EFFECTS, Effects
from cti.source.loops.sizes import Use
from cti.source.program import Program


class OutOfReachError(Exception):
    """A loop holds something that the nest model cannot stand for. The message says what."""


class Scope:
    def __init__(
        self,
        program: Program,
        function: m.Function,
        regions: Regions,
        use: Use | None = None,
        effects: Effects | None = None,
    ) -> None:
        """The scopes of one program may share their `effects`."""
        self.program, self.regions, self.use = program, regions, use or Use()
        self.effects = effects or Effects(program)
        self.live = liveness.at_loops(function)
        declares = (*program.globals, *tree.find(function.body, m.Declare))
        self.variables = {
            v.name: v for v in (*function.parameters, *(d.variable for d in declares))
        }
        self.globals = {declare.variable.name for declare in program.globals}
        self.changed = self.effects.assigned(function.body) | self.effects.assigned_globals
        self._escaped = {
            root.name for a in tree.find(function.body, m.Address) if (root := tree.root_name(a))
        }
        self._overwritten = (*self.effects.stored, *self.effects.lent)
        self.definitions: dict[str, m.Expression] = {}
        """Variables that stand for their first value wherever they can be seen."""
        self._define(function.body, frozenset())

    def is_local(self, name: str) -> bool:
        """Whether only this function's own statements can see the variable."""
        variable = self.variables.get(name)
        is_own = (
            variable is not None and variable.storage == "private" and not variable.by_reference
        )
        return is_own and name not in self.globals and name not in self._escaped

    def inlined(self, call: m.Call) -> m.Expression | None:
        return tree.inlined(call, self.program.functions[call.function])

    def is_pure(self, name: str) -> bool:
        return self.effects.is_pure(name)

    def _define(self, body: m.Body, counters: frozenset[str]) -> None:
        for statement in body:
            match statement:
                case m.Declare(variable, value) if value and variable.name not in self.changed:
                    if variable.storage == "private" and self._is_settled(value, counters):
                        self.definitions[variable.name] = value
                case m.For(variable):
                    self._define(statement.body, counters | {variable.name})
                case m.While():
                    self._define(statement.body, counters)
                case m.If(_, then, otherwise):
                    self._define((*then, *otherwise), counters)

    def _is_settled(self, value: m.Expression, counters: frozenset[str]) -> bool:
        addressed = [address.target for address in tree.find(value, m.Address)]
        for node in tree.walk(value):
            match node:
                case m.Name(name) if name in self.changed and name not in counters:
                    return False
                case m.Field(_, name):
                    if any(_replaces(target, name) for target in self._overwritten):
                        return False
                case m.Element(type=m.Number()) if node not in addressed:
                    return False
                case m.Element(type=m.Pointer()):
                    stored = (t for t in self._overwritten if isinstance(t, m.Element))
                    if any(target.type == node.type for target in stored):
                        return False
                case m.Call():
                    if (inlined := self.inlined(node)) is None or tree.find(inlined, m.Element):
                        return False
                case m.Builtin(name) if name not in WITHOUT_EFFECTS:
                    return False
                case m.Assign() | m.Unknown() | m.Atomic():
                    return False
        return True


def written_name(name: str) -> str:
    """The model numbers variables that share a name."""
    return re.sub(r"__\d+$", "", name)


def _replaces(target: m.Expression, field: str) -> bool:
    return isinstance(target.type, m.Record) or (
        isinstance(target, m.Field) and target.name == field
    )
