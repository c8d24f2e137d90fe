"""Which variables may lead to the same memory, given that the entry's arrays do not overlap."""

import itertools
from collections.abc import Iterable, Iterator

from cti.source import model as m
from cti.source import tree
from cti.source.program import Program


class Regions:
    """Classes of a function's variables. A pointer is in the class of all that it was set to."""

    def __init__(self) -> None:
        self._parents: dict[str, str] = {}

    def of(self, name: str) -> str:
        while name in self._parents:
            name = self._parents[name]
        return name

    def join(self, names: Iterable[str]) -> bool:
        """Whether that changed anything."""
        classes = sorted({self.of(name) for name in names})
        self._parents.update((other, classes[0]) for other in classes[1:])
        return len(classes) > 1


def regions(program: Program) -> dict[str, Regions]:
    found = {name: Regions() for name in program.functions}
    everywhere = {declare.variable.name for declare in program.globals}
    flows = {
        name: list(_flows(function.body, program)) for name, function in program.functions.items()
    }
    # Once an address is stored in a global, it can turn up anywhere.
    every_flow = itertools.chain(_flows(program.globals, program), *flows.values())
    escapes = any(everywhere & flow and len(flow) > 1 for flow in every_flow)
    escapes = escapes or _loses_track(program)
    for name, function in program.functions.items():
        for flow in flows[name]:
            found[name].join(flow)
        if escapes:
            found[name].join({*everywhere, *_pointers(function.body)})
    calls = [(n, call) for n, f in program.functions.items() for call in tree.find(f.body, m.Call)]
    while any([_pass_on(call, found[n], found[call.function], program) for n, call in calls]):  # noqa: C419
        pass
    return found


def _loses_track(program: Program) -> bool:
    """Whether pointers come from where flows do not lead: integers, or static data."""
    everything = (*program.functions.values(), *program.globals)
    has_lasting = any(
        not isinstance(variable.type, m.Number)
        and (variable.storage == "static" or variable in (d.variable for d in program.globals))
        for variable in tree.find(everything, m.Variable)
    )
    for node in tree.walk(everything):
        match node:
            case m.Cast(operand, m.Pointer()) if isinstance(operand.type, m.Number):
                if not isinstance(operand, m.Constant):
                    return True
            case m.Call(type=m.Pointer() | m.Record()) if has_lasting:
                return True
    return False


def _flows(body: m.Body, program: Program) -> Iterator[set[str]]:
    for node in tree.walk(body):
        match node:
            case m.Declare(variable, value) if value and not isinstance(variable.type, m.Number):
                yield {variable.name, *_pointers(value)}
            case m.Assign(target) if not isinstance(target.type, m.Number):
                yield _pointers(node)
            case m.Call(name) if _stores_pointers(name, program):
                yield _pointers(node)
            case m.Unknown() | m.Builtin("memcpy" | "memmove") if _holds_pointers(node):
                yield _pointers(node)


def _pass_on(call: m.Call, caller: Regions, callee: Regions, program: Program) -> bool:
    reached: dict[str, set[str]] = {
        declare.variable.name: {caller.of(declare.variable.name)} for declare in program.globals
    }
    for parameter, argument in zip(
        program.functions[call.function].parameters, call.arguments, strict=False
    ):
        root = tree.root_name(argument) if parameter.by_reference else None
        if root or not isinstance(parameter.type, m.Number):
            reached[parameter.name] = set(
                map(caller.of, {root.name} if root else _pointers(argument))
            )
    pairs = [
        pair for pair in itertools.combinations(reached, 2) if reached[pair[0]] & reached[pair[1]]
    ]
    return any([callee.join(pair) for pair in pairs])  # noqa: C419


def _pointers(root: m.Node | m.Body) -> set[str]:
    addressed = (tree.root_name(address) for address in tree.find(root, m.Address))
    holders = (name for name in tree.find(root, m.Name) if not isinstance(name.type, m.Number))
    return {name.name for name in (*holders, *addressed) if name}


def _stores_pointers(name: str, program: Program) -> bool:
    reached = [name]
    for caller in reached:
        called = (call.function for call in tree.find(program.functions[caller].body, m.Call))
        reached += [callee for callee in dict.fromkeys(called) if callee not in reached]
    bodies = tuple(program.functions[one] for one in reached)
    return any(not isinstance(a.target.type, m.Number) for a in tree.find(bodies, m.Assign))


def _holds_pointers(node: m.Node) -> bool:
    """Whether it is given a pointer's own place, as `std::swap(a, b)` is, and so may change it."""
    return isinstance(node, m.Unknown) or any(
        not isinstance(address.target.type, m.Number) for address in tree.find(node, m.Address)
    )
