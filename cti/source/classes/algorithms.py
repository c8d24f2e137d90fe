"""Telling which of a control function's copies, sorts and scans a device can do."""

import dataclasses

from cti.source import model as m
from cti.source import tree
from cti.source.c import types
from cti.source.c.libclang import Cursor
from cti.source.classes import records, written
from cti.source.classes.description import Algorithm, Remark
from cti.source.classes.functions import Functions

MOVES = ("memcpy", "memmove", "memset", "copy", "copy_n", "fill", "fill_n")
SORTS = ("sort", "stable_sort")
SCANS = ("exclusive_scan", "inclusive_scan", "partial_sum")


def find(
    functions: Functions, call: Cursor, name: str, arguments: list[Cursor]
) -> Algorithm | Remark | None:
    """A remark if it is one of them, and has to stay on the host."""
    if name not in (*MOVES, *SORTS, *SCANS) or len(arguments) < 2:
        return None
    if arguments[0].span.start <= call.span.start:
        return None  # A method, or a macro's work.
    span = dataclasses.replace(call.span, end=arguments[0].span.start)
    kinds = [functions.records.convert(argument.type) for argument in arguments]
    if name.startswith("mem"):
        return Algorithm(name, span)
    first = kinds[0].target if isinstance(kinds[0], m.Pointer) else None
    if isinstance(first, m.Number | m.Record):
        if name.startswith("fill") or (name in MOVES and kinds[-1] == kinds[0]):
            return Algorithm(name, span, first)
        if name in SORTS and (order := _order(functions, first, arguments[2:])):
            return Algorithm(name, span, first, order)
        if name in SCANS and _sums(first, kinds[2:], arguments[2:]):
            return Algorithm(name, span, first)
    needs = (
        "a comparison that captures nothing"
        if name in SORTS
        else "pointers or vectors of one type" + (", and `+`" if name in SCANS else "")
    )
    cost = f"this {name} runs on the host, so its data are copied there and back"
    return Remark(call.span, f"{cost}. On the device it takes {needs}.")


def _sums(of: m.Type, kinds: list[m.Type], arguments: list[Cursor]) -> bool:
    """The sums have the type of the initial value, which only matters if it loses something."""
    if not isinstance(of, m.Number) or of.lanes > 1 or records.size_bytes(of) < 4 or not kinds:
        return False

    def is_alike(other: m.Type) -> bool:
        return isinstance(other, m.Number) and other.name.lstrip("u") == of.name.lstrip("u")

    rest = zip(kinds[1:], arguments[1:], strict=True)
    adds = all(is_alike(kind) or types.library_name(given.type) == "plus" for kind, given in rest)
    return adds and isinstance(kinds[0], m.Pointer) and is_alike(kinds[0].target)


def _order(functions: Functions, of: m.Type, given: list[Cursor]) -> str | None:
    standard = types.library_name(given[0].type) if given else "less"
    if standard in ("less", "greater"):
        if not isinstance(of, m.Number) or of.lanes > 1:
            return _own_order(functions, of) if standard == "less" else None
        test = m.Binary(
            "<" if standard == "less" else ">", m.Name("a", of), m.Name("b", of), m.BOOL
        )
        pair = m.Variable("a", of), m.Variable("b", of)
        return functions.add(m.Function("comes_first", pair, m.BOOL, (m.Return(test),)))
    order = written.bare(given[0])
    named = order.referenced if order.kind == "DECL_REF_EXPR" else None
    if named and named.kind == "VAR_DECL" and named.initializer:
        order = written.bare(named.initializer)
    if order.kind == "LAMBDA_EXPR":
        parameters = [part for part in order.children if part.kind == "PARM_DECL"]
        key = functions.outlined("comes_first", parameters, order.children[-1], m.BOOL)
    elif named and named.kind in ("FUNCTION_DECL", "CXX_METHOD"):
        key = functions.function(named) or ""
    else:
        return None
    return key if key and _stands_alone(functions, key, of) else None


def _own_order(functions: Functions, of: m.Type) -> str | None:
    if not isinstance(of, m.Record):
        return None
    methods = functions.records.declarations[of.name].declaration.children
    key = next((functions.function(part) for part in methods if part.name == "operator<"), None)
    return key if key and _stands_alone(functions, key, of) else None


def _stands_alone(functions: Functions, key: str, of: m.Type) -> bool:
    pending, seen = [key], {key}
    while pending:
        for node in tree.walk(functions.functions[pending.pop()]):
            if isinstance(node, m.Unknown) or (isinstance(node, m.Name) and node.is_global):
                return False
            if isinstance(node, m.Call) and node.function not in seen:
                seen.add(node.function)
                pending.append(node.function)
    return [parameter.type for parameter in functions.functions[key].parameters] == [of, of]
