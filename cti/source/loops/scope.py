"""What holds throughout one function, and so in each of its nests."""

import re
from collections.abc import Iterator

from cti.source import builtins, tree
from cti.source import model as m
from cti.source.loops import liveness, pointers
from cti.source.loops.aliasing import Regions
from cti.source.loops.sizes import Use
from cti.source.program import Program

WITHOUT_EFFECTS = builtins.MATH | builtins.SIMPLE | builtins.FUSED | builtins.COMPLEX


class OutOfReachError(Exception):
    """A loop holds something that the nest model cannot stand for. The message says what."""


class Scope:
    def __init__(
        self, program: Program, function: m.Function, regions: Regions, use: Use | None = None
    ) -> None:
        self.program, self.regions, self.use = program, regions, use or Use()
        self.live = liveness.at_loops(function)
        declares = (*program.globals, *tree.find(function.body, m.Declare))
        self.variables = {
            v.name: v for v in (*function.parameters, *(d.variable for d in declares))
        }
        self.globals = {declare.variable.name for declare in program.globals}
        self.changed = set(_changed(function.body, program))
        self._escaped = {
            root.name for a in tree.find(function.body, m.Address) if (root := tree.root_name(a))
        }
        everything = tuple(program.functions.values())
        self._stored = [assign.target for assign in tree.find(everything, m.Assign)]
        self.changed |= self.globals & set(_changed(everything, program))
        self.has_odd_rows = pointers.has_odd_rows((*everything, *program.globals))
        """If so, two rows of a table may be the same array."""
        self.stores_pointers = any(
            isinstance(node.type, m.Pointer)
            for whole in tree.find((*everything, *program.globals), m.Aggregate)
            for node in whole.items
        ) or any(not (isinstance(t, m.Name) or isinstance(t.type, m.Number)) for t in self._stored)
        """If so, two structs in an array may point to the same one."""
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
        """Whether a function works on its own numbers and on constants alone."""
        parameters = self.program.functions[name].parameters
        by_value = all(isinstance(p.type, m.Number) and not p.by_reference for p in parameters)
        return by_value and self.only_reads(name)

    def only_reads(self, name: str, callers: tuple[str, ...] = ()) -> bool:
        """Whether it stores in its own variables alone, and reads only what it is given."""
        function = self.program.functions[name]
        if name in callers:
            return False
        own = (*function.parameters, *(d.variable for d in tree.find(function, m.Declare)))
        scalars = {variable.name for variable in own if not variable.by_reference}
        arrays = {v.name for v in own[len(function.parameters) :] if pointers.is_plain_data(v.type)}
        for node in tree.walk(function.body):
            match node:
                case m.Assign(m.Name(found)) if found in scalars:
                    pass
                case m.Assign(target) if getattr(tree.root_name(target), "name", "") not in arrays:
                    return False
                case m.Unknown() | m.Atomic() | m.Variable(storage="static"):
                    return False
                case m.Name(found, of, True) if found in self.changed or not (
                    isinstance(of, m.Number) or self.variables[found].is_const
                ):
                    return False
                case m.Builtin(found) if found not in WITHOUT_EFFECTS:
                    return False
                case m.Call(found) if not self.only_reads(found, (*callers, name)):
                    return False
        return True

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
                    if any(_replaces(target, name) for target in self._stored):
                        return False
                case m.Element(type=m.Number()) if node not in addressed:
                    return False
                case m.Element(type=m.Pointer()):
                    if any(isinstance(t, m.Element) and t.type == node.type for t in self._stored):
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


def _changed(root: tuple[m.Node, ...], program: Program) -> Iterator[str]:
    for node in tree.walk(root):
        match node:
            case m.Assign(m.Name(name)) | m.For(m.Name(name)) | m.Address(m.Name(name)):
                yield name
            case m.Unknown(parts=parts):
                yield from (part.name for part in parts if isinstance(part, m.Name))
            case m.Call(function, arguments):
                pairs = zip(program.functions[function].parameters, arguments, strict=False)
                for parameter, argument in pairs:
                    if (
                        parameter.by_reference
                        and not parameter.is_const
                        and isinstance(argument, m.Name)
                    ):
                        yield argument.name
