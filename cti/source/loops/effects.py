"""What a piece of the model may change, by itself or through the functions that it calls."""

from collections.abc import Iterator
from functools import cached_property

from cti.source import builtins, tree
from cti.source import model as m
from cti.source.loops import pointers
from cti.source.program import Program

WITHOUT_EFFECTS = builtins.MATH | builtins.SIMPLE | builtins.FUSED | builtins.COMPLEX

Code = m.Node | tuple[m.Node, ...]


def names(code: Code) -> set[str]:
    return {name.name for name in tree.find(code, m.Name)}


def jumps(code: Code) -> bool:
    return any(isinstance(node, m.Break | m.Continue | m.Return) for node in tree.walk(code))


def leaving(body: tuple[m.Node, ...]) -> Iterator[m.Break | m.Continue]:
    """The jumps that end a pass of the loop whose body it is, and not of one inside it."""
    for node in body:
        if isinstance(node, m.Break | m.Continue):
            yield node
        elif not isinstance(node, m.For | m.While):
            yield from leaving(tuple(tree.children(node)))


class Effects:
    """Of one program. Each function is looked at once, however many calls lead to it."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self._functions = tuple(program.functions.values())
        self._callees: dict[str, list[str]] = {}
        self._stores: dict[str, bool] = {}
        self._only_reads: dict[str, bool] = {}

    def assigned(self, code: Code) -> set[str]:
        """The variables that it may give another value as a whole, but for their declarations."""
        return {place.name for place in self._targets(code) if isinstance(place, m.Name)}

    def changed(self, code: Code) -> set[str]:
        """Also the structs of which it may change a field, and all that unknown code names."""
        found = names(tuple(tree.find(code, m.Unknown)))
        for place in self._targets(code):
            while isinstance(place, m.Field):
                place = place.record
            if isinstance(place, m.Name):
                found.add(place.name)
        return found

    def hidden(self, code: Code) -> str | None:
        """What in it has effects besides its own assignments, in words, if anything has."""
        for node in tree.walk(code):
            match node:
                case m.Unknown(reason):
                    return f"something whose effect is unknown ({reason})"
                case m.Atomic():
                    return "an atomic operation"
                case m.Builtin(name) if name not in WITHOUT_EFFECTS:
                    return f"a call of {name}"
                case m.Call(name) if self.stores(name):
                    return f"a call of {name}, which may change memory"
        return None

    def are_in(self, code: Code) -> bool:
        """Whether it changes anything."""
        return bool(tree.find(code, m.Assign) or self.hidden(code))

    def reached(self, name: str) -> list[str]:
        """The functions that one calls, at any depth. It is among them if it recurses."""
        found = dict.fromkeys(pending := list(self._called_by(name)))
        while pending:
            new = [callee for callee in self._called_by(pending.pop()) if callee not in found]
            found |= dict.fromkeys(new)
            pending += new
        return list(found)

    def stores(self, name: str) -> bool:
        """Whether a call can change anything that its caller sees, or may recurse."""
        if name not in self._stores:
            self._stores[name] = True  # What a call from within it gets.
            function = self.program.functions[name]
            variables = tree.find(function, m.Variable)
            own = {v.name for v in variables if v.storage == "private" and not v.by_reference}
            targets = [assign.target for assign in tree.find(function, m.Assign)]
            targets += [loop.variable for loop in tree.find(function, m.For)]
            self._stores[name] = bool(self.hidden(function.body)) or not all(
                isinstance(target, m.Name) and not target.is_global and target.name in own
                for target in targets
            )
        return self._stores[name]

    def only_reads(self, name: str) -> bool:
        """Whether it stores in its own variables alone, and reads only what it is given."""
        if name not in self._only_reads:
            self._only_reads[name] = False  # What a call from within it gets.
            self._only_reads[name] = self._keeps_to_itself(self.program.functions[name])
        return self._only_reads[name]

    def is_pure(self, name: str) -> bool:
        """Whether a function works on its own numbers and on constants alone."""
        parameters = self.program.functions[name].parameters
        by_value = all(isinstance(p.type, m.Number) and not p.by_reference for p in parameters)
        return by_value and self.only_reads(name)

    @cached_property
    def stored(self) -> list[m.Expression]:
        """The target of every assignment."""
        return [assign.target for assign in tree.find(self._functions, m.Assign)]

    @cached_property
    def lent(self) -> list[m.Name | m.Field | m.Element]:
        """The numbers and pointers that a store through a pointer or a reference may change."""
        places = self._lent((*self._functions, *self.program.globals))
        named = (place for place in places if isinstance(place, m.Name | m.Field | m.Element))
        return [place for place in named if isinstance(place.type, m.Number | m.Pointer)]

    @cached_property
    def assigned_globals(self) -> set[str]:
        return self._globals.keys() & self.assigned((*self._functions, *self.program.globals))

    @cached_property
    def has_odd_rows(self) -> bool:
        """If so, two rows of a table may be the same array."""
        return pointers.has_odd_rows((*self._functions, *self.program.globals))

    @cached_property
    def stores_pointers(self) -> bool:
        """If so, two structs in an array may point to the same one."""
        lists = tree.find((*self._functions, *self.program.globals), m.Aggregate)
        if any(isinstance(item.type, m.Pointer) for whole in lists for item in whole.items):
            return True
        return any(not (isinstance(t, m.Name) or isinstance(t.type, m.Number)) for t in self.stored)

    @cached_property
    def _globals(self) -> dict[str, m.Variable]:
        return {declare.variable.name: declare.variable for declare in self.program.globals}

    def _called_by(self, name: str) -> list[str]:
        if name not in self._callees:
            calls = tree.find(self.program.functions[name].body, m.Call)
            self._callees[name] = list(dict.fromkeys(call.function for call in calls))
        return self._callees[name]

    def _targets(self, code: Code) -> Iterator[m.Node]:
        """What it assigns to, or hands on in a way that lets other code do so."""
        yield from (assign.target for assign in tree.find(code, m.Assign))
        yield from (loop.variable for loop in tree.find(code, m.For))
        yield from self._lent(code)

    def _lent(self, code: Code) -> Iterator[m.Node]:
        for node in tree.walk(code):
            match node:
                case m.Address(place):
                    yield place
                case m.Unknown(parts=parts):
                    yield from parts
                case m.Call(function, given):
                    pairs = zip(self.program.functions[function].parameters, given, strict=False)
                    yield from (one for p, one in pairs if p.is_writable_reference)

    def _keeps_to_itself(self, function: m.Function) -> bool:
        own = [declare.variable for declare in tree.find(function, m.Declare)]
        scalars = {v.name for v in (*function.parameters, *own) if not v.by_reference}
        arrays = {variable.name for variable in own if pointers.is_plain_data(variable.type)}
        for node in tree.walk(function.body):
            match node:
                case m.Assign(m.Name(name)) if name in scalars:
                    pass
                case m.Assign(target) if getattr(tree.root_name(target), "name", "") not in arrays:
                    return False
                case m.Unknown() | m.Atomic() | m.Variable(storage="static"):
                    return False
                case m.Name(is_global=True) if not self._is_constant(node):
                    return False
                case m.Builtin(name) if name not in WITHOUT_EFFECTS:
                    return False
                case m.Call(name) if not self.only_reads(name):
                    return False
        return True

    def _is_constant(self, use: m.Name) -> bool:
        is_fixed = isinstance(use.type, m.Number) or self._globals[use.name].is_const
        return is_fixed and use.name not in self.assigned_globals
