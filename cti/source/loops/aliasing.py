"""Which variables may lead to the same memory, given that the entry's arrays do not overlap."""

import itertools
from collections.abc import Iterable, Iterator

from cti.source import model as m
from cti.source import tree
from cti.source.loops import pointers, swaps
from cti.source.loops.effects import Effects
from cti.source.program import Program


class Classes:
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


class Regions:
    """Of one function. A pointer is in the class of all that it was set to."""

    def __init__(self, turns: Iterable[frozenset[str]], *, by_field: bool) -> None:
        self._variables, self._places = Classes(), Classes()
        self._turns, self._by_field = list(turns), by_field
        for names in self._turns:
            self._variables.join(names)

    def of(self, variable: str) -> str:
        """Shared by the variables that lead to the same memory, in any way and at any time."""
        return self._variables.of(variable)

    def among(self, places: Iterable[str]) -> dict[str, str]:
        """The class of each, such as `a` or `grid.u`, while no pointer is set."""
        if not self._by_field:
            return {place: self.of(_variable(place)) for place in places}
        found, merged = {place: self._places.of(place) for place in places}, Classes()
        for names in self._turns:
            classes = set(map(self._places.of, names))
            others = {found[place] for place in found.keys() - names}
            shares = any(classes & set(map(self._places.of, t)) for t in self._turns if t != names)
            if len(classes) < len(names) or classes & others or shares:
                merged.join(classes)
        return {place: merged.of(own) for place, own in found.items()}

    def join(self, places: Iterable[str]) -> bool:
        listed = list(places)
        return self._variables.join(map(_variable, listed)) | self._places.join(listed)


def regions(program: Program) -> dict[str, Regions]:
    functions = program.functions
    by_field = pointers.can_tell_fields_apart((*functions.values(), *program.globals))
    turns = {name: swaps.find(function) for name, function in functions.items()}
    found = {name: Regions((s.names for s in turns[name]), by_field=by_field) for name in functions}
    everywhere = set().union(*(_all_of(declare.variable) for declare in program.globals))
    flows = {name: list(_flows(function.body, turns[name])) for name, function in functions.items()}
    # Once an address is stored in a global, it can turn up anywhere.
    every_flow = itertools.chain(_flows(program.globals, []), *flows.values())
    escapes = any(everywhere & flow and len(flow) > 1 for flow in every_flow)
    escapes = escapes or _loses_track(program)
    for name, function in functions.items():
        for flow in flows[name]:
            found[name].join(flow)
        if escapes:
            found[name].join({*everywhere, *pointers.everything(function.body)})
    calls = [(n, call) for n, f in functions.items() for call in tree.find(f.body, m.Call)]
    storing = _storing_pointers(program)
    changed = True
    while changed:
        changed = False
        for name, call in calls:
            changed |= _pass_on(call, found[name], found[call.function], program, storing)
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


def _flows(body: m.Body, turns: list[swaps.Swap]) -> Iterator[set[str]]:
    swapping = {id(statement) for swap in turns for statement in swap.statements}
    for node in (node for node in tree.walk(body) if id(node) not in swapping):
        match node:
            case m.Declare(variable, value) if value and not isinstance(variable.type, m.Number):
                yield from _copies(m.Name(variable.name, variable.type), value)
            case m.Assign(target, value) if not isinstance(target.type, m.Number):
                yield from _copies(target, value)
            case m.Unknown() | m.Builtin("memcpy" | "memmove") if _holds_pointers(node):
                yield pointers.everything(node)


def _copies(target: m.Expression, value: m.Expression) -> Iterator[set[str]]:
    new, old = pointers.reach(target), pointers.reach(value)
    if old.keys() <= new.keys() and not isinstance(target.type, m.Opaque):
        yield from (new[way] | places for way, places in old.items())
    else:
        yield pointers.everything((target, value))


def _pass_on(
    call: m.Call, caller: Regions, callee: Regions, program: Program, storing: set[str]
) -> bool:
    """What is one to the caller is one to the callee; and what the callee stores comes back."""
    given = {place: {place} for d in program.globals for place in _all_of(d.variable)}
    function = program.functions[call.function]
    for parameter, argument in zip(function.parameters, call.arguments, strict=False):
        passed = (
            m.Address(argument, m.Pointer(argument.type)) if parameter.by_reference else argument
        )
        reach = pointers.reach(passed)
        is_alike = reach.keys() <= {"", *pointers.ways(parameter.type)}
        for way in ("", *pointers.ways(parameter.type)):
            given[parameter.name + way] = (
                reach.get(way, set()) if is_alike else pointers.everything(passed)
            )
    outer, inner = caller.among(set().union(*given.values())), callee.among(given)
    classes = {place: {outer[one] for one in places} for place, places in given.items()}
    changed = False
    for one, other in itertools.combinations((place for place in given if given[place]), 2):
        if classes[one] & classes[other]:
            changed |= callee.join((one, other))
        if call.function in storing and inner[one] == inner[other]:
            changed |= caller.join(given[one] | given[other])
    return changed


def _all_of(variable: m.Variable) -> set[str]:
    return {variable.name + way for way in ("", *pointers.ways(variable.type))}


def _variable(place: str) -> str:
    return place.partition(".")[0]


def _storing_pointers(program: Program) -> set[str]:
    """The functions that may, or whose callees may, where their callers can see them."""
    own = {name for name, function in program.functions.items() if _stores_pointers(function)}
    effects = Effects(program)
    return own | {name for name in program.functions if own.intersection(effects.reached(name))}


def _stores_pointers(function: m.Function) -> bool:
    references = {p.name for p in function.parameters if p.by_reference}
    for node in tree.walk(function.body):
        match node:
            case m.Assign(m.Name(local, _, False)) if local not in references:
                pass
            case m.Assign(target) if not isinstance(target.type, m.Number):
                return True
            case m.Unknown() | m.Builtin("memcpy" | "memmove") if _holds_pointers(node):
                return True
    return False


def _holds_pointers(node: m.Unknown | m.Builtin) -> bool:
    """Whether it is given a place that holds pointers, and so may change them."""
    if isinstance(node, m.Unknown):
        return True
    copied = (tree.uncast(argument).type for argument in node.arguments[:2])
    pointees = (t.target if isinstance(t, m.Pointer) else getattr(t, "element", t) for t in copied)
    return not all(of == m.VOID or pointers.is_plain_data(of) for of in pointees)
