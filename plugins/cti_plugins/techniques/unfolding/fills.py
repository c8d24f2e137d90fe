"""Writing `memset`, `memcpy`, `std::fill` and `std::copy` of a row as loops."""

import re

import numpy as np

from cti.source import build, tree
from cti.source import model as m
from cti.source.loops import written
from cti.source.loops.scope import written_name
from cti_plugins.techniques.editing import spelling
from cti_plugins.techniques.unfolding import placing
from cti_plugins.techniques.unfolding.counting import COUNTER_TYPES, COUNTERS
from cti_plugins.techniques.unfolding.nests import Nest

CALL = re.compile(r"(?:std::)?(memset|memcpy)\s*\(|std::(fill|fill_n|copy|copy_n)\s*\(")
Row = tuple[str, m.Type, str, str]
"""The count and its type, the target's pointer, and the value for each element."""


def rewrite(nest: Nest) -> None:
    for span, parts in nest.statements():
        found = CALL.match(nest.source.code, span.start)
        call = tree.uncast(parts[0]) if isinstance(parts[0], m.Expression) else None
        if not found or len(parts) > 1 or not isinstance(call, m.Builtin | m.Call):
            continue
        if nest.source.has_comments(span.start, span.end) or not placing.can_grow(nest, span):
            continue
        typed = spelling.arguments(nest.source, found.end() - 1)
        if len(typed) != 3 or not all(_is_settled(nest, one) for one in call.arguments):
            continue
        index = _counter(nest, span)
        row = (_bytes if found[1] else _algorithm)(nest, call, found[1] or found[2], typed, index)
        if row and (of := COUNTER_TYPES.get(getattr(row[1], "name", ""))):
            count, target, value = nest.macros.enclosed(row[0]), *row[2:]
            lines = [
                f"for ({of} {index} = 0; {index} < {spelling.term(count)}; {index}++)",
                f"{placing.step(nest)}{spelling.element(target, index)} = {value};",
            ]
            code = placing.block(lines, placing.indentation(nest, span))
            nest.replace(span, code.replace("\n", nest.source.newline))
            name = found[1] or found[2]
            nest.note(span, f"write {name} as a loop", f"A call of {name} keeps the nest apart.")


def _counter(nest: Nest, span: m.Span) -> str:
    """That of the last loop beside it, which most likely runs over the same row."""
    for loop in reversed(tree.find(nest.loop, m.For)):
        name = written_name(loop.variable.name)
        namesakes = [v.span for n, v in nest.variables.items() if written_name(n) == name]
        around = [one.span for one in tree.find(nest.loop, m.For) if one.variable == loop.variable]
        is_beside = not any(one.start <= span.start < one.end for one in around)
        used = written.words(nest.source.code[span.start : span.end])
        is_its_own = len(namesakes) == 1 and loop.span.start < namesakes[0].start < loop.span.end
        if is_beside and is_its_own and name not in used | nest.macros.reached(used):
            return name
    return nest.new_name(*COUNTERS)


def _is_settled(nest: Nest, argument: m.Expression) -> bool:
    """Whether storing the elements cannot change it."""
    addressed = [address.target for address in tree.find(argument, m.Address)]
    for node in tree.walk(argument):
        if isinstance(node, m.Assign | m.Call | m.Unknown | m.Builtin):
            return False
        is_read = isinstance(node, m.Name | m.Element | m.Field) and isinstance(node.type, m.Number)
        is_local = isinstance(node, m.Name) and nest.is_local(node)
        if is_read and not is_local and node not in addressed:
            return False
    return True


def _held(pointer: m.Expression, code: str) -> m.Number | None:
    """The type of its elements, if the text has no cast and stays within a row."""
    match tree.uncast(pointer):
        case _ if code.startswith("("):
            return None
        case m.Address(m.Name() | m.Field()) | m.Address(m.Element(_, (_, _, *_))):
            return None
    match tree.uncast(pointer).type:
        case m.Pointer(m.Number() as of) | m.Array(m.Number() as of, (_,)) if of != m.BOOL:
            return of if of.lanes == 1 and of.name in written.TYPES else None
    return None


def _bytes(
    nest: Nest, call: m.Builtin | m.Call, name: str, typed: list[str], index: str
) -> Row | None:
    if not isinstance(call, m.Builtin) or not (of := _held(call.arguments[0], typed[0])):
        return None
    _, source, size = call.arguments
    if name == "memset" and typed[1] != "0":
        return None
    if name == "memcpy" and _held(source, typed[1]) != of:
        return None
    value = "0" if name == "memset" else spelling.element(typed[1], index)
    item = np.dtype(of.name).itemsize
    if item == 1 and "sizeof" not in typed[2]:
        return typed[2], tree.uncast(size).type, typed[0], value
    if isinstance(size, m.Binary) and size.operator == "*":
        for count, each in ((size.left, size.right), (size.right, size.left)):
            code = spelling.one_line(nest.code(count))
            is_typed = code and code != typed[2] and not nest.in_macro(each.span)
            if build.whole(each) == item and "sizeof" in nest.code(each) and is_typed:
                is_implied = isinstance(count, m.Cast) and not code.startswith("(")
                return code, (tree.uncast(count) if is_implied else count).type, typed[0], value
    return None


def _algorithm(
    nest: Nest, call: m.Builtin | m.Call, name: str, typed: list[str], index: str
) -> Row | None:
    """The model passes the count first."""
    if not isinstance(call, m.Call) or len(call.arguments) != 3:
        return None
    count, first, last = call.arguments
    if not _held(first, typed[0]):
        return None
    if name.endswith("_n"):
        code, of = typed[1], tree.uncast(count).type
    elif isinstance(count, m.Binary) and isinstance(end := count.left, m.Binary):
        if end.operator != "+" or end.left != count.right or nest.in_macro(end.span):
            return None
        code, of = spelling.one_line(nest.code(end.right)), end.right.type
    else:
        return None
    if name.startswith("fill"):
        return code, of, typed[0], typed[2]
    return (
        (code, of, typed[2], spelling.element(typed[0], index)) if _held(last, typed[2]) else None
    )
