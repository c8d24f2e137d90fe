"""What a piece of the model assigns to, and whether a value is read again."""

from cti.source import build, tree
from cti.source import model as m
from cti.source.loops import liveness
from cti.source.loops.scope import WITHOUT_EFFECTS
from cti.source.program import Program

Code = m.Node | tuple[m.Node, ...]
MARK = m.Span("after")


def names(code: Code) -> set[str]:
    return {name.name for name in tree.find(code, m.Name)}


def changed(code: Code, program: Program) -> set[str]:
    """The variables that it may assign to, but for their declarations."""
    found = set()
    for node in tree.walk(code):
        match node:
            case m.Assign(place) | m.For(place) | m.Address(place):
                found |= _variable(place)
            case m.Unknown():
                found |= names(node)
            case m.Call(function, given):
                pairs = zip(program.functions[function].parameters, given, strict=False)
                for parameter, argument in pairs:
                    found |= _variable(argument) if parameter.by_reference else set()
    return found


def has_effects(code: Code, program: Program, callers: tuple[str, ...] = ()) -> bool:
    return any(
        isinstance(node, m.Assign) or _acts(node, program, callers) for node in tree.walk(code)
    )


def stores(function: m.Function, program: Program, callers: tuple[str, ...] = ()) -> bool:
    """Whether a call can change anything that its caller sees."""
    own = {
        variable.name
        for variable in tree.find(function, m.Variable)
        if variable.storage == "private" and not variable.by_reference
    }
    for node in tree.walk(function.body):
        match node:
            case m.Assign(m.Name(name, _, False)) | m.For(m.Name(name, _, False)) if name in own:
                pass
            case m.Assign() | m.For():
                return True
            case _ if _acts(node, program, (*callers, function.name)):
                return True
    return False


def is_read_after(name: str, statement: m.Statement, function: m.Function) -> bool:
    mark = m.For(m.Name("", m.INT32), build.ZERO, build.ZERO, build.ONE, (), span=MARK)

    def marked(node: m.Node) -> m.Node:
        is_it = type(node) is type(statement) and node.span == statement.span
        return m.If(build.TRUE, (statement, mark)) if is_it else node

    live = liveness.at_loops(tree.transform(function, marked)).get(MARK)
    return live is None or name in live.after


def jumps(body: m.Body) -> bool:
    return any(isinstance(node, m.Break | m.Continue | m.Return) for node in tree.walk(body))


def _variable(place: m.Expression) -> set[str]:
    while isinstance(place, m.Field):
        place = place.record
    return {place.name} if isinstance(place, m.Name) else set()


def _acts(node: m.Node, program: Program, callers: tuple[str, ...]) -> bool:
    match node:
        case m.Call(name):
            return name in callers or stores(program.functions[name], program, callers)
        case m.Builtin(name):
            return name not in WITHOUT_EFFECTS
    return isinstance(node, m.Unknown | m.Atomic)
