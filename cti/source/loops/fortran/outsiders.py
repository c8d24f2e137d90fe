"""What a Fortran procedure finds set elsewhere, as globals that may change between its nests."""

import dataclasses

from cti.source import build, tree
from cti.source import model as m
from cti.source.fortran import elsewhere
from cti.source.loops.scope import written_name
from cti.source.program import Program

NOWHERE = m.Span("(elsewhere)")


def as_globals(program: Program) -> Program:
    found: dict[str, m.Type] = {}

    def named(node: m.Node) -> m.Node:
        if not isinstance(node, m.Unknown):
            return node
        if node.reason == elsewhere.RECORD and isinstance(node.parts[0], m.Name):
            return dataclasses.replace(node.parts[0], type=node.type)
        if not (name := elsewhere.name_of(node)):
            return node
        found[name] = node.type
        return m.Name(name, node.type, is_global=True, span=node.span)

    functions = {name: tree.transform(one, named) for name, one in program.functions.items()}
    if not found:
        return dataclasses.replace(program, functions=functions)
    declares = (m.Declare(m.Variable(n, of, "static", span=NOWHERE)) for n, of in found.items())
    return dataclasses.replace(
        program,
        functions={
            name: _with_changes(one, tuple(functions.values()), found)
            for name, one in functions.items()
        },
        globals=(*program.globals, *declares),
    )


def _with_changes(
    function: m.Function, every: tuple[m.Function, ...], found: dict[str, m.Type]
) -> m.Function:
    """A host hands on its sizes, so that the lengths of its procedures' loops are known."""
    whole = function.span
    inner = tuple(
        f for f in every if f.span.file == whole.file and whole.start < f.span.start < whole.end
    )
    sizes = {p.name: p for p in function.parameters if build.is_integer(p.type)}
    handed = (
        m.Assign(use, m.Name(size.name, size.type), size.type, span=whole)
        for use in _uses(inner, found)
        if (size := sizes.get(written_name(use.name)))
    )
    escapes = (m.Address(use, m.Pointer(use.type), span=whole) for use in _uses(function, found))
    return dataclasses.replace(function, body=(*handed, *escapes, *function.body))


def _uses(root: m.Node | tuple[m.Node, ...], found: dict[str, m.Type]) -> list[m.Name]:
    uses = {use.name: use for use in tree.find(root, m.Name) if use.name in found}
    return [use for use in uses.values() if isinstance(use.type, m.Number)]
