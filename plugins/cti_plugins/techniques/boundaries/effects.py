"""What a piece of code may change."""

from cti.source import model as m
from cti.source import tree
from cti.source.loops.scope import WITHOUT_EFFECTS, written_name
from cti.source.program import Program


def changed(root: m.Node | tuple[m.Node, ...]) -> set[str]:
    """Variables, and fields as `.name`; a lone `.` is a whole struct. Calls are not followed."""
    found = set()
    for node in tree.walk(root):
        match node:
            case m.Assign(m.Name(name)) | m.For(m.Name(name)) | m.Declare(m.Variable(name)):
                found.add(name)
            case m.Address(m.Name(name, m.Number() | m.Pointer())):
                found.add(name)
            case m.Assign(m.Field(_, name)) | m.Address(m.Field(_, name)):
                found.add(f".{name}")
        if isinstance(node, m.Assign) and isinstance(node.type, m.Record):
            found.add(".")
    return found


def hidden(
    root: m.Node | tuple[m.Node, ...], program: Program, callers: tuple[str, ...] = ()
) -> str | None:
    """What in it has effects that `changed` does not show, if anything."""
    for node in tree.walk(root):
        match node:
            case m.Unknown(reason):
                return f"something whose effect is unknown ({reason})"
            case m.Atomic():
                return "an atomic operation"
            case m.Builtin(name) if name not in WITHOUT_EFFECTS:
                return f"a call of {name}"
            case m.Call(name) if name in callers or not _only_reads(name, program, callers):
                return f"a call of {written_name(name)}, which may change memory"
    return None


def is_pure(expression: m.Expression) -> bool:
    """Of an expression that has no hidden effects."""
    return not tree.find(expression, m.Assign)


def _only_reads(name: str, program: Program, callers: tuple[str, ...]) -> bool:
    function = program.functions[name]
    variables = tree.find(function, m.Variable)
    own = {v.name for v in variables if v.storage == "private" and not v.by_reference}
    targets = (assign.target for assign in tree.find(function, m.Assign))
    return all(
        isinstance(target, m.Name) and not target.is_global and target.name in own
        for target in targets
    ) and not hidden(function.body, program, (*callers, name))
