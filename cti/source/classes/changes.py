"""The places that a node of device code may write to."""

from collections.abc import Iterator, Mapping

from cti.source import model as m

RESIZING = ("push_back", "resize", "reserve", "clear", "assign")


def places(node: m.Node, functions: Mapping[str, m.Function]) -> Iterator[m.Expression]:
    """Taking an address counts. What a callee does to members does not."""
    match node:
        case m.Assign(place) | m.For(place) | m.Address(place) | m.Atomic(_, place):
            yield place
        case m.Builtin(name, (vector, *_)) if name in RESIZING:
            yield vector
        case m.Declare(variable, value) if value and _can_write(variable, value):
            yield value
        case m.Binary(left=array, type=m.Pointer()) if isinstance(array.type, m.Array):
            yield array
        case m.Call(key, arguments) if key in functions:
            pairs = zip(functions[key].parameters, arguments, strict=False)
            yield from (given for parameter, given in pairs if _can_write(parameter, given))


def _can_write(variable: m.Variable, given: m.Expression) -> bool:
    decays = isinstance(variable.type, m.Pointer) and isinstance(given.type, m.Array)
    return variable.is_writable_reference or (decays and not variable.is_const)
