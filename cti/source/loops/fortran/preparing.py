"""A Fortran program's model, changed to say what the loop analysis would learn from one in C."""

import dataclasses
from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any

from cti.source import build, tree
from cti.source import model as m
from cti.source.fortran.arrays import COUNTER
from cti.source.loops.fortran import extents
from cti.source.loops.scope import written_name
from cti.source.program import Program

NamesIn = Callable[[m.Span], set[str]]


def prepared(program: Program, names_in: NamesIn) -> Program:
    def one(function: m.Function) -> m.Function:
        function = _with_hidden_uses(function, program.functions, names_in)
        function = tree.transform(function, _slowest_first)
        return _with_values(_with_late_declarations(_each_body(function, _without_array_loops)))

    functions = {name: one(function) for name, function in program.functions.items()}
    return dataclasses.replace(program, functions=functions)


def _with_hidden_uses(
    function: m.Function, functions: Mapping[str, m.Function], names_in: NamesIn
) -> m.Function:
    """Output, statements that are not understood and contained procedures use variables too."""
    variables = tree.find(function, m.Variable)

    def named(words: set[str]) -> tuple[m.Name, ...]:
        return tuple(m.Name(v.name, v.type) for v in variables if written_name(v.name) in words)

    def complete(node: m.Node) -> m.Node:
        if isinstance(node, m.Unknown) and node.span != function.span:
            return dataclasses.replace(node, parts=(*node.parts, *named(names_in(node.span))))
        if isinstance(node, m.Declare) and _is_an_allocation(node):
            assert isinstance(node.variable.type, m.Array)
            bounds = extents.bounds(node.variable.type)
            return dataclasses.replace(node, value=m.Aggregate(bounds, node.variable.type))
        if isinstance(node, m.Builtin) and node.name == "print":
            return dataclasses.replace(node, arguments=named(names_in(node.span)))
        return node

    whole, shared = function.span, set[str]()
    position = max((s.span.end for s in function.body if s.span != whole), default=whole.end)
    for inner in sorted(functions.values(), key=lambda other: other.span.start):
        if inner.span.file == whole.file and position <= inner.span.start < whole.end:
            declared = (v for v in tree.find(inner.body, m.Variable) if v.span != inner.span)
            own = {variable.name for variable in (*inner.parameters, *declared)}
            shared |= names_in(dataclasses.replace(whole, start=position, end=inner.span.start))
            shared |= names_in(inner.span) - own
            position = inner.span.end
    shared |= names_in(dataclasses.replace(whole, start=position)) - {function.name}
    escapes = (m.Address(name, m.Pointer(name.type), span=whole) for name in named(shared))
    return dataclasses.replace(function, body=(*escapes, *tree.transform(function.body, complete)))


def _is_an_allocation(declare: m.Declare) -> bool:
    is_array = isinstance(declare.variable.type, m.Array)
    return is_array and declare.value is None and "held__" not in declare.variable.name


def _slowest_first(node: m.Node) -> m.Node:
    """A lone index counts from 0, so that rows can be found in `a(i + (j - 1) * n)`."""
    if not (isinstance(node, m.Element) and isinstance(node.array.type, m.Array)):
        return node
    if len(node.indices) == 1 and build.whole(node.array.type.dimensions[0].lower) == 1:
        index = node.indices[0]
        return dataclasses.replace(node, indices=(m.Binary("-", index, build.ONE, index.type),))
    return dataclasses.replace(node, indices=node.indices[::-1])


def _each_body(function: m.Function, change: Callable[[m.Body], m.Body]) -> m.Function:
    def changed(node: Any) -> Any:
        parts = (name for name in ("body", "then", "otherwise") if hasattr(node, name))
        bodies = {n: change(body) for n in parts if isinstance(body := getattr(node, n), tuple)}
        return dataclasses.replace(node, **bodies) if bodies else node

    return tree.transform(function, changed)


def _without_array_loops(body: m.Body) -> m.Body:
    """An array statement is one step, which may touch any element along its ranges."""

    def plain(statement: m.Statement) -> m.Statement:
        match statement:
            case m.For(counter, _, stop, _, inner) if written_name(counter.name) == COUNTER:
                return m.If(stop, inner, span=statement.span)
            case m.Declare(m.Variable(name, m.Array(element)) as held) if "held__" in name:
                # The compiler keeps this copy, so its length is of no concern.
                short = dataclasses.replace(held, type=m.Array(element, (m.Dimension(build.ONE),)))
                return dataclasses.replace(statement, variable=short)
        return statement

    return tuple(map(plain, body))


def _with_late_declarations(function: m.Function) -> m.Function:
    """A scalar that one statement sets, for those after it in its block, is declared there."""
    uses = Counter(name.name for name in tree.find(function, m.Name))
    assigned = [a.target for a in tree.find(function, m.Assign)]
    sets = Counter([*assigned, *(loop.variable for loop in tree.find(function, m.For))])
    early = {
        s.variable.name: s.variable
        for s in function.body
        if isinstance(s, m.Declare) and s.value is None and s.variable.storage == "private"
        if isinstance(s.variable.type, m.Number) and "__" not in s.variable.name
    }
    moved: set[str] = set()

    def declared(statement: m.Statement, rest: m.Body) -> m.Statement:
        match statement:
            case m.Assign(m.Name(name) as target, value) if name in early and sets[target] == 1:
                if 1 + sum(use.name == name for use in tree.find(rest, m.Name)) == uses[name]:
                    moved.add(name)
                    return m.Declare(early[name], value, span=statement.span)
        return statement

    late = _each_body(function, lambda b: tuple(declared(s, b[n + 1 :]) for n, s in enumerate(b)))
    gone = [m.Declare(early[name]) for name in moved]
    return dataclasses.replace(late, body=tuple(s for s in late.body if s not in gone))


def _with_values(function: m.Function) -> m.Function:
    """A scalar dummy that nothing changes is as good as one passed by value."""
    changing = [
        *(assign.target for assign in tree.find(function, m.Assign)),
        *(loop.variable for loop in tree.find(function, m.For)),
        *(argument for call in tree.find(function, m.Call) for argument in call.arguments),
        *(part for unknown in tree.find(function, m.Unknown) for part in unknown.parts),
        *(address.target for address in tree.find(function, m.Address)),
    ]
    changed = {node.name for node in changing if isinstance(node, m.Name)}
    parameters = (
        dataclasses.replace(p, by_reference=False)
        if isinstance(p.type, m.Number) and (p.is_const or p.name not in changed)
        else p
        for p in function.parameters
    )
    return dataclasses.replace(function, parameters=tuple(parameters))
