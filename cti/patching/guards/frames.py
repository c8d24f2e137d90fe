"""The variables of one function: which lie in memory, and where."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from cti.patching.guards.places import Facts, Place
from cti.patching.guards.state import Value
from cti.source import model as m
from cti.source import tree
from cti.source.program import Program


@dataclass
class Frame:
    function: m.Function
    variables: dict[str, m.Variable]
    addressed: set[str]
    callers: tuple[str, ...] = ()
    places: dict[str, Place] = field(default_factory=dict)
    """Of those that the guarded code declares in memory, or binds to its caller's."""
    returned: list[tuple[Value, Facts]] = field(default_factory=list)

    @classmethod
    def of(cls, function: m.Function, program: Program, callers: tuple[str, ...] = ()) -> "Frame":
        variables = {variable.name: variable for variable in tree.find(function, m.Variable)}
        return cls(function, variables, set(_addressed(function, program)), callers)

    def is_in_memory(self, name: m.Name) -> bool:
        """Whether a pointer may lead to the variable itself."""
        if name.is_global or name.name in self.places or name.name in self.addressed:
            return True
        variable = self.variables[name.name]
        if isinstance(variable.type, m.Array):
            return variable not in self.function.parameters
        is_scalar = isinstance(variable.type, m.Number | m.Pointer)
        return variable.by_reference or variable.storage != "private" or not is_scalar


def _addressed(function: m.Function, program: Program) -> Iterator[str]:
    for node in tree.walk(function.body):
        match node:
            case m.Address(m.Name(name, of, False)) if not isinstance(of, m.Array):
                yield name
            case m.Call(callee, arguments):
                pairs = zip(program.functions[callee].parameters, arguments, strict=False)
                for parameter, argument in pairs:
                    may_change = parameter.is_writable_reference
                    if may_change and isinstance(argument, m.Name) and not argument.is_global:
                        yield argument.name
