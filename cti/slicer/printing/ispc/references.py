"""Two things that ISPC cannot do with a place, and small functions that do them instead.

A reference cannot bind to another element in each lane, and a result has no fields to choose from.
"""

import dataclasses

from cti.slicer import kernels
from cti.slicer.kernels import Kernel
from cti.slicer.lowering import simplifying
from cti.source import build, tree
from cti.source import model as m


class _Parameters:
    """Those of a function that is being made."""

    def __init__(self) -> None:
        self.variables: list[m.Variable] = []
        self.arguments: list[m.Expression] = []

    def add(self, value: m.Expression, by_reference: bool = False) -> m.Expression:
        name = f"given{len(self.variables)}"
        self.variables.append(m.Variable(name, value.type, by_reference=by_reference))
        self.arguments.append(value)
        return m.Name(name, value.type)

    def of_place(self, place: m.Expression) -> m.Expression:
        """The same place inside the function."""
        match place:
            case m.Element(array, indices):
                inner = self.of_place(array)
                return dataclasses.replace(
                    place, array=inner, indices=tuple(map(self.add, indices))
                )
            case m.Field(record):
                return dataclasses.replace(place, record=self.of_place(record))
            case m.Lanes(vector):
                return dataclasses.replace(place, vector=self.of_place(vector))
            case m.Name(is_global=True):
                return place
        return self.add(place, by_reference=isinstance(place, m.Name))


def _is_part_of_result(node: m.Field | m.Element) -> bool:
    is_lane = isinstance(node, m.Element) and isinstance(node.array.type, m.Number)
    return not (kernels.is_place(node) or is_lane or isinstance(node.type, m.Array))


def made_plain(kernel: Kernel) -> Kernel:
    helpers = {helper.name: helper for helper in kernel.helpers}
    wrappers: dict[str, list[m.Function]] = {name: [] for name in helpers}
    getters: list[m.Function] = []

    def wrapped(node: m.Node) -> m.Node:
        if isinstance(node, m.Field | m.Element) and _is_part_of_result(node):
            given = _Parameters()
            body = (m.Return(given.of_place(node)),)
            name = f"get_{getattr(node, 'name', 'element')}__{len(getters) + 1}"
            getters.append(m.Function(name, tuple(given.variables), node.type, body))
            return m.Call(name, tuple(given.arguments), node.type, span=node.span)
        if not isinstance(node, m.Call):
            return node
        callee = helpers[node.function]
        pairs = list(zip(callee.parameters, node.arguments, strict=True))
        if not any(_is_scattered(*pair) for pair in pairs):
            return node
        name = f"{callee.name}_indexed__{len(wrappers[callee.name]) + 1}"
        wrapper, arguments = _wrapper(name, callee, pairs)
        wrappers[callee.name].append(wrapper)
        return dataclasses.replace(node, function=name, arguments=arguments)

    stages = tuple(
        dataclasses.replace(s, body=tree.transform(s.body, wrapped)) for s in kernel.stages
    )
    changed = tree.transform(kernel.helpers, wrapped)
    every = tuple(one for helper in changed for one in (helper, *wrappers[helper.name]))
    return dataclasses.replace(kernel, stages=stages, helpers=(*getters, *every))


def _is_scattered(parameter: m.Variable, given: m.Expression) -> bool:
    """A constant table is uniform, and so cannot stand for a varying array either."""
    is_shared = parameter.by_reference or isinstance(parameter.type, m.Array)
    indices = (index for element in tree.find(given, m.Element) for index in element.indices)
    if not is_shared or (owner := kernels.owner(given)) is None:
        return False
    return owner.is_global or any(build.whole(index) is None for index in indices)


def _wrapper(
    name: str, callee: m.Function, pairs: list[tuple[m.Variable, m.Expression]]
) -> tuple[m.Function, tuple[m.Expression, ...]]:
    passed = _Parameters()
    before: list[m.Statement] = []
    after: list[m.Statement] = []
    inner = []
    for parameter, given in pairs:
        if not _is_scattered(parameter, given):
            inner.append((passed.of_place if parameter.by_reference else passed.add)(given))
            continue
        place, copy = passed.of_place(given), kernels.name_of(parameter)
        before.append(m.Declare(m.Variable(copy.name, copy.type), place))
        after += (
            simplifying.elementwise(m.Assign(place, copy, copy.type))
            if parameter.by_reference
            else ()
        )
        inner.append(copy)
    call, result = (
        m.Call(callee.name, tuple(inner), callee.returns),
        m.Variable("result__1", callee.returns),
    )
    middle = (call,) if callee.returns == m.VOID else (m.Declare(result, call),)
    end = () if callee.returns == m.VOID else (m.Return(kernels.name_of(result)),)
    return m.Function(
        name, tuple(passed.variables), callee.returns, (*before, *middle, *after, *end)
    ), tuple(passed.arguments)
