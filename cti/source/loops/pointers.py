"""What a pointer expression may lead to. A struct's pointer fields count apart, as `grid.u`."""

from collections import defaultdict
from collections.abc import Collection, Iterator

from cti.source import model as m
from cti.source import tree

MAX_DEPTH = 3

Reach = dict[str, set[str]]
"""The places that a value leads to: by "" itself, and by `.u` through that field."""


def reach(value: m.Expression) -> Reach:
    found: Reach = defaultdict(set)
    parts: list[tuple[str, m.Expression]] = []
    match value:
        case m.Aggregate(items, m.Record(_, fields)):
            parts = [(f".{name}", item) for (name, _), item in zip(fields, items, strict=False)]
        case m.Aggregate(items):
            parts = [("", item) for item in items]
        case m.Select(_, then, otherwise):
            parts = [("", then), ("", otherwise)]
        case _ if place := _place(value):
            return {way: {place[1] + way if way else place[0]} for way in ways(value.type)}
        case _:
            return dict.fromkeys(ways(value.type), everything(value))
    for field, part in parts:
        for way, places in reach(part).items():
            found[field + way] |= places
    return found


def everything(root: m.Node | m.Body) -> set[str]:
    """All that the variables in it lead to, and those whose address it takes."""
    addressed = (tree.root_name(address) for address in tree.find(root, m.Address))
    holders = (name for name in tree.find(root, m.Name) if not isinstance(name.type, m.Number))
    names = (name for name in (*holders, *addressed) if name)
    return {name.name + way for name in names for way in ("", *ways(name.type))}


def ways(of: m.Type) -> list[str]:
    return [*[""] * (not isinstance(of, m.Number | m.Record)), *_fields(of, MAX_DEPTH)]


def is_pointer(of: m.Type) -> bool:
    """Or an array of pointers."""
    return isinstance(of, m.Pointer) or (isinstance(of, m.Array) and is_pointer(of.element))


def is_plain_data(of: m.Type) -> bool:
    """Whether it holds no pointer."""
    inner = tree.element_type(of)
    return not (is_pointer(of) or isinstance(inner, m.Opaque) or list(_fields(of, MAX_DEPTH)))


def can_tell_fields_apart(root: tuple[m.Node, ...]) -> bool:
    """Not in linked or deep structures, nor where a struct is seen as another type."""
    used = {field.name for field in tree.find(root, m.Field)}
    for node in tree.walk(root):
        match node:
            case m.Field(record) if _is_deep(record.type, MAX_DEPTH, used):
                return False
            case m.Name(_, of) if _is_deep(of, MAX_DEPTH, used):
                return False
            case m.Cast(operand, of) if everything(operand) and _is_another(operand.type, of):
                return False
    return True


def _place(value: m.Expression) -> tuple[str, str] | None:
    """Where it lies or points, and what the names of its fields start with."""
    match value:
        case m.Name(name):
            return name, name
        case m.Field(record, name, of) if whole := _place(record):
            return f"{whole[1]}.{name}" if is_pointer(of) else whole[0], f"{whole[1]}.{name}"
        case m.Element(inner) | m.Address(inner) | m.Cast(inner):
            return _place(inner) if not isinstance(value, m.Cast) or ways(inner.type) else None
        case m.Binary("+" | "-", left, right, m.Pointer()):
            return _place(right if isinstance(left.type, m.Number) else left)
    return None


def _fields(of: m.Type, depth: int) -> Iterator[str]:
    record = tree.element_type(of)
    for name, inner in record.fields if isinstance(record, m.Record) and depth else ():
        yield from (
            f".{name}{way}" for way in [*[""] * is_pointer(inner), *_fields(inner, depth - 1)]
        )


def _is_deep(of: m.Type, depth: int, used: Collection[str]) -> bool:
    record = tree.element_type(of)
    if not isinstance(record, m.Record):
        return isinstance(record, m.Opaque) and depth < MAX_DEPTH
    inner = (of for name, of in record.fields if name in used)
    return not (depth and record.fields) or any(_is_deep(of, depth - 1, used) for of in inner)


def _is_another(old: m.Type, new: m.Type) -> bool:
    return list(_fields(old, MAX_DEPTH)) != list(_fields(new, MAX_DEPTH))


def has_odd_rows(root: tuple[m.Node, ...]) -> bool:
    """Whether a table of pointers is filled otherwise than with new or evenly spaced rows."""
    for node in tree.walk(root):
        match node:
            case m.Aggregate(_, m.Array() as of) if is_pointer(of):
                return True
            case m.Assign(m.Element(type=m.Pointer()) as row, value, _, symbol):
                if symbol or not _is_own_row(row, tree.uncast(value)):
                    return True
    return False


def _is_own_row(row: m.Element, value: m.Expression) -> bool:
    match value:
        case m.Binary("+", m.Element(table), _) if table == row.array:
            return True
        case m.Binary("+", _, offset) | m.Address(m.Element(_, (offset,))):
            operations = tree.find(offset, m.Binary)
            scaled = (tree.find(one, m.Name) for one in operations if one.operator == "*")
            is_linear = all(one.operator in "+*" for one in operations) and not tree.find(
                offset, m.Element
            )
            return is_linear and any(tree.uncast(row.indices[-1]) in names for names in scaled)
    return not everything(value)
