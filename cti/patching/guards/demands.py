"""What a technique's premises about sizes ask of the values that a test can see."""

from collections.abc import Callable

from cti.patching.guards.bounds import Bounds
from cti.patching.guards.places import Facts
from cti.patching.guards.subject import Subject, Version
from cti.patching.guards.symbols import Atom, Symbols, UnknownError
from cti.patching.guards.values import Values
from cti.source import build, tree
from cti.source import model as m
from cti.source.loops.scope import written_name
from cti.source.polynomial import Polynomial
from cti.source.premises import Premise

KINDS = ("always", "runs", "readable")
WITHOUT_TRAPS = (*build.COMPARISONS, "&&", "||", "+", "-")
OF_A_SIZE = "it relies on a size that cannot be worked out before the loops"
OF_THE_SIZE = "it relies on `{}`, whose value cannot be worked out before the loops"


class ElsewhereError(UnknownError):
    """The premise names a variable that neither these statements nor their test can see."""


def of(
    premise: Premise, size: Callable[[str], Polynomial], symbols: Symbols, bounds: Bounds
) -> Facts:
    """It holds if none of these is negative. `size` gives the value of one of its atoms."""
    if premise.kind == "readable":
        raise UnknownError(f"it reads `{premise.array}` where a test of the data may skip that")
    if premise.kind == "always" and premise.margin is None:
        raise UnknownError(OF_A_SIZE)
    counters: dict[str, Polynomial] = {}
    facts: list[Polynomial] = []

    def translated(value: Polynomial) -> Polynomial:
        return value.substituted({a: counters.get(a) or size(a) for a in sorted(value.atoms)})

    for counter, lows, highs in premise.loops:
        counters[counter] = own = symbols.unknown()
        for bound, sign in (*((low, 1) for low in lows), *((high, -1) for high in highs)):
            try:
                facts.append((own - translated(bound)) * sign)
            except UnknownError:
                if premise.kind == "runs":
                    raise
    if premise.margin is None:
        return bounds.ground(tuple(facts))
    return (bounds.of(translated(premise.margin), tuple(facts), -1),)


def expression(atom: str, version: Version) -> m.Expression:
    body, functions = version.function.body, version.program.functions
    values = (tree.inlined(call, functions[call.function]) for call in tree.find(body, m.Call))
    for node in tree.walk((*body, *filter(None, values))):
        if not (isinstance(node, m.Expression) and build.is_integer(node.type)):
            continue
        if atom == (node.name if isinstance(node, m.Name) else repr(node)):
            return node
    raise UnknownError(OF_A_SIZE)


def assigned(body: m.Body) -> set[str]:
    targets = (node.target for node in tree.find(body, m.Assign))
    counters = (loop.variable for loop in tree.find(body, m.For))
    return {name.name for name in (*targets, *counters) if isinstance(name, m.Name)}


class Sizes:
    """Those of a C function's new text, as they are before some of its old statements."""

    def __init__(self, subject: Subject, body: m.Body, values: Values) -> None:
        self._subject, self._body, self._values = subject, body, values

    def __call__(self, atom: str) -> Polynomial:
        node = expression(atom, self._subject.new)
        return self._fixed(tree.transform(node, self._visible))

    def _fixed(self, node: m.Expression) -> Polynomial:
        """A choice, such as the start of an interior, is left for the test to make."""
        symbols = self._values.symbols
        if symbols.is_fixed(value := self._values.integer(node)):
            return value
        match node:
            case m.Cast(operand):
                return self._fixed(operand)
            case m.Select(test, then, otherwise):
                form, parts = "({} ? {} : {})", [test, then, otherwise]
            case m.Binary(sign, left, right) if sign in WITHOUT_TRAPS:
                form, parts = f"({{}} {sign} {{}})", [left, right]
            case _:
                raise UnknownError(OF_A_SIZE)
        return symbols.new(Atom(form, tuple(map(self._fixed, parts))))

    def _visible(self, node: m.Node) -> m.Node:
        """In the old function's terms, with the value of a variable that is declared later."""
        if not isinstance(node, m.Name) or node.is_global:
            return node
        new = self._subject.new
        changing = assigned(new.function.body) | new.addressed
        if any(parameter.name == node.name for parameter in new.function.parameters):
            known = [node.name]
        else:
            outer = {n.name for n in tree.find(self._body, m.Name) if not n.is_global}
            outer -= {variable.name for variable in tree.find(self._body, m.Variable)}
            known = [name for name in outer if written_name(name) == written_name(node.name)]
            known *= _is_unique(node.name, new) and _is_unique(node.name, self._subject.old)
        if known and known[0] not in assigned(self._body):
            return m.Name(known[0], node.type)
        for declare in tree.find(new.function, m.Declare):
            if declare.variable.name == node.name and declare.value and node.name not in changing:
                return tree.transform(declare.value, self._visible)
        raise (UnknownError if known else ElsewhereError)(
            OF_THE_SIZE.format(written_name(node.name))
        )


def _is_unique(name: str, version: Version) -> bool:
    variables = tree.find(version.function, m.Variable)
    return sum(written_name(variable.name) == written_name(name) for variable in variables) == 1
