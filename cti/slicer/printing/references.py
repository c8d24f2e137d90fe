"""An ISPC reference cannot bind to another element in each lane, so such a one is copied in and out."""

import dataclasses

from cti.slicer import kernels
from cti.slicer.kernels import Kernel
from cti.slicer.lowering import simplifying
from cti.source import build, tree
from cti.source import model as m


def made_plain(kernel: Kernel) -> Kernel:
    helpers = {helper.name: helper for helper in kernel.helpers}
    wrappers: dict[str, list[m.Function]] = {name: [] for name in helpers}

    def wrapped(node: m.Node) -> m.Node:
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
    return dataclasses.replace(kernel, stages=stages, helpers=every)


def _is_scattered(parameter: m.Variable, given: m.Expression) -> bool:
    is_shared = parameter.by_reference or isinstance(parameter.type, m.Array)
    indices = (index for element in tree.find(given, m.Element) for index in element.indices)
    return (
        is_shared
        and kernels.owner(given) is not None
        and any(build.whole(index) is None for index in indices)
    )


def _wrapper(
    name: str, callee: m.Function, pairs: list[tuple[m.Variable, m.Expression]]
) -> tuple[m.Function, tuple[m.Expression, ...]]:
    parameters: list[m.Variable] = []
    arguments: list[m.Expression] = []
    before: list[m.Statement] = []
    after: list[m.Statement] = []

    def passed(place: m.Expression, by_reference: bool) -> m.Expression:
        match place:
            case m.Element(array, indices) if by_reference:
                inner = passed(array, True)
                return dataclasses.replace(
                    place, array=inner, indices=tuple(passed(i, False) for i in indices)
                )
            case m.Field(record) if by_reference:
                return dataclasses.replace(place, record=passed(record, True))
            case m.Lanes(vector) if by_reference:
                return dataclasses.replace(place, vector=passed(vector, True))
        is_table = isinstance(place, m.Name) and place.is_global and by_reference
        if is_table:
            return place
        parameters.append(
            m.Variable(f"given{len(parameters)}", place.type, by_reference=by_reference)
        )
        arguments.append(place)
        return kernels.name_of(parameters[-1])

    inner = []
    for parameter, given in pairs:
        if not _is_scattered(parameter, given):
            inner.append(passed(given, parameter.by_reference))
            continue
        place, copy = passed(given, True), kernels.name_of(parameter)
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
        name, tuple(parameters), callee.returns, (*before, *middle, *after, *end)
    ), tuple(arguments)
