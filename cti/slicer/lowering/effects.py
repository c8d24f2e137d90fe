"""Which variables some code may change, and whether it needs their earlier values."""

from collections.abc import Iterator, Mapping

from cti.slicer import kernels
from cti.source import model as m
from cti.source import tree
from cti.source.classes import changes


class Effects:
    def __init__(self, functions: Mapping[str, m.Function]) -> None:
        self.functions = functions
        self._changed_by: dict[str, set[m.Name]] = {}

    def changed(self, code: m.Node | tuple[m.Node, ...]) -> set[m.Name]:
        """A store through a pointer changes no variable. Taking an address counts as a change."""
        places = (place for node in tree.walk(code) for place in self._places(node))
        return {name for place in places if (name := kernels.owner(place))}

    def has_effects(self, code: m.Node | tuple[m.Node, ...]) -> bool:
        """Whether it may change a variable, or store through a pointer."""
        stores = (node for node in self.reached(code) if isinstance(node, m.Assign | m.Atomic))
        return bool(self.changed(code)) or any(not kernels.owner(one.target) for one in stores)

    def changed_by(self, key: str) -> set[m.Name]:
        if key not in self._changed_by:
            self._changed_by[key] = set()  # Recursion is refused later.
            self._changed_by[key] = self.changed(self.functions[key].body)
        return self._changed_by[key]

    def reached(self, code: m.Node | tuple[m.Node, ...]) -> Iterator[m.Node]:
        """Its nodes, and those of all the functions that it calls."""
        pending, seen = [code], set()
        while pending:
            for node in tree.walk(pending.pop()):
                yield node
                if isinstance(node, m.Call) and node.function not in seen:
                    seen.add(node.function)
                    pending.append(self.functions[node.function].body)

    def _places(self, node: m.Node) -> Iterator[m.Expression]:
        yield from changes.places(node, self.functions)
        if isinstance(node, m.Call):
            yield from (name for name in self.changed_by(node.function) if name.is_global)


def reads_first(body: m.Body, name: m.Name) -> m.Node | None:
    """The first use that may see a value from before the body."""
    return _scan(body, name)[0]


def _scan(body: m.Body, name: m.Name) -> tuple[m.Node | None, bool]:
    """Also whether the variable surely has a new value at the end."""
    for statement in body:
        use, is_set = _statement(statement, name)
        if use or is_set:
            return use, is_set
    return None, False


def _statement(statement: m.Statement, name: m.Name) -> tuple[m.Node | None, bool]:
    def use(*parts: m.Node) -> m.Node | None:
        return statement if name in tree.walk(parts) else None

    match statement:
        case m.Assign(target, value, _, None) if target == name:
            return use(value), True
        case m.For(counter, start) if counter == name:
            return use(start), True
        case m.For(_, start, stop, step, inner):
            return use(start, stop, step) or reads_first(inner, name), False
        case m.While(condition, inner, advance, tests_first):
            if tests_first and use(condition):
                return statement, False
            return reads_first((*inner, *advance, condition), name), False
        case m.If(condition, then, otherwise):
            (first, in_first), (second, in_second) = _scan(then, name), _scan(otherwise, name)
            return use(condition) or first or second, in_first and in_second
        case m.Continue() | m.Return(None):
            return None, True
    return use(statement), False
