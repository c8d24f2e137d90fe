"""The per-thread pattern: a loop that calls a function for each thread id becomes a kernel."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from cti.source import model as m
from cti.source.c import text
from cti.source.c.libclang import Cursor
from cti.source.classes import written
from cti.source.classes.description import Declared, Kernel, Launch, Operand
from cti.source.classes.functions import Functions


@dataclass(frozen=True)
class Outlined:
    loop: Cursor
    kernel: Kernel
    launch: Launch
    given: list[Cursor]
    """A use of each variable that the loop takes from the function around it."""


def outline(
    functions: Functions, body: Cursor, method: Cursor, is_per_thread: Callable[[Cursor], bool]
) -> Iterator[Outlined]:
    done = set()
    for call, around in _calls(body, (), is_per_thread):
        callee = call.referenced
        assert callee is not None
        ids = _ids(call, callee)
        loops = [loop for loop in around if (c := _counter(loop)) and c.key in ids] or around[:1]
        if not loops or loops[0].span in done:
            continue
        done.add(loops[0].span)
        given = _free(loops[0])
        variables = [use.referenced for use in given if use.referenced]
        name = callee.name.removeprefix("kernel_")
        key = functions.outlined(f"{name}_threads", variables, loops[0], m.VOID)
        parameters = tuple(map(_declared, variables))
        kernel = Kernel(
            key, name, callee.name, min(len(loops), 3), parameters, method.is_const_method
        )
        operands = tuple(Operand(use.name, use.name) for use in given)
        sizes = tuple(_sizes(call, callee, loops, method))
        launch = Launch(key, text.with_semicolon(loops[0].span), operands, True, sizes)
        yield Outlined(loops[0], kernel, launch, given)


def _calls(
    cursor: Cursor, around: tuple[Cursor, ...], is_wanted: Callable[[Cursor], bool]
) -> Iterator[tuple[Cursor, list[Cursor]]]:
    if cursor.kind == "CALL_EXPR" and cursor.referenced and is_wanted(cursor.referenced):
        yield cursor, list(around)
    for part in cursor.children:
        yield from _calls(
            part, (*around, cursor) if cursor.kind == "FOR_STMT" else around, is_wanted
        )


def _named(cursor: Cursor) -> Iterator[Cursor]:
    uses = (part for part in written.walk(cursor) if part.kind == "DECL_REF_EXPR")
    return (
        use for use in uses if use.referenced and use.referenced.kind in ("VAR_DECL", "PARM_DECL")
    )


def _ids(call: Cursor, callee: Cursor) -> set[int]:
    """The variables that go into the thread ids or, if none has that name, into any argument."""
    pairs = list(zip(call.arguments, callee.arguments, strict=False))
    ids = [argument for argument, parameter in pairs if parameter.name.startswith("tid")]
    uses = (use for argument in ids or call.arguments for use in _named(argument))
    return {use.referenced.key for use in uses if use.referenced}


def _counter(loop: Cursor) -> Cursor | None:
    advance = next(_named(loop.children[-2]), None) if len(loop.children) > 1 else None
    return advance.referenced if advance else None


def _free(loop: Cursor) -> list[Cursor]:
    own = {part.key for part in written.walk(loop) if part.kind == "VAR_DECL"}
    found: dict[int, Cursor] = {}
    for use in _named(loop):
        variable = use.referenced
        is_local = variable and variable.parent and variable.parent.kind == "CXX_METHOD"
        if variable and is_local and variable.key not in own:
            found.setdefault(variable.key, use)
    return sorted(found.values(), key=lambda use: use.referenced.offset if use.referenced else 0)


def _declared(variable: Cursor) -> Declared:
    kind, spelling = written.kind(variable), variable.type.spelling
    if kind == "vector" and not spelling.endswith("&"):
        spelling += " &"
    elif "[" in spelling and "(" not in spelling and kind == "value":
        spelling = spelling.replace("[", " (&)[", 1)
    return Declared(variable.name, written.declarator(spelling, variable.name), kind, variable.span)


def _sizes(
    call: Cursor, callee: Cursor, loops: list[Cursor], method: Cursor
) -> Iterator[tuple[str, str]]:
    """In `[[size("tid")]]` a thread id stands for the number of threads."""
    ends = {c.name: _end(loop) for loop in loops if (c := _counter(loop))}
    parameters, outer = written.parameters(callee), written.parameters(method)
    texts = [written.of(argument.span) for argument in call.arguments]
    values = {}
    for place, (parameter, given) in enumerate(zip(parameters, texts, strict=False)):
        if given in ends or not set(re.findall(r"\w+", given)) & ends.keys():
            value = ends.get(given, given)
        else:  # By convention the function with the loop has the same parameters.
            value = outer[place].name if place < len(outer) else given
        values[parameter.name] = value if value.isidentifier() else f"({value})"
    for parameter, given in zip(parameters, texts, strict=False):
        if parameter.size and given.isidentifier():
            yield given, written.substituted(parameter.size, values)


def _end(loop: Cursor) -> str:
    test = loop.children[1]
    if test.kind != "BINARY_OPERATOR":
        return "0"
    return written.of(test.operands[1].span) + (" + 1" if test.operator == "<=" else "")
