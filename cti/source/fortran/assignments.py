"""The statements that give arrays their memory and their values."""

import functools
from typing import Any

from cti.source import build
from cti.source import model as m
from cti.source.fortran import arrays, numbers
from cti.source.fortran.arrays import Section, Value
from cti.source.fortran.expressions import Expressions
from cti.source.fortran.syntax import Syntax


def assign(read: Expressions, target: Any, value: Value) -> None:
    place = read(target)
    if isinstance(target, str) and target in read.symbols.unallocated:
        extents = value.extents if isinstance(value, Section) else ()
        place = _declare(read, target, [m.Dimension(extent, build.ONE) for extent in extents])
    read.assign(place, value)


def allocate(read: Expressions, allocation: Any, options: dict[str, Any]) -> None:
    name, bounds = allocation.parts if isinstance(allocation, Syntax) else (allocation, None)
    is_array = isinstance(name, str) and isinstance(read(name), Section)
    if not is_array or name not in read.symbols.variables or name in read.scope.dummies:
        read.pending.append(m.Unknown("an allocation of something that is no local array"))
        return
    dimensions = [
        arrays.dimension(read.scalar(low) if low else build.ONE, read.scalar(high))
        for low, high in (pair.parts for pair in bounds or ())
    ]
    written = options.get("source") or options.get("mold")
    like = read(written) if written else None
    if isinstance(like, Section) and not dimensions:
        held = like.start.type if like.start else None
        usual = [m.Dimension(extent, build.ONE) for extent in like.extents]
        dimensions = list(held.dimensions) if isinstance(held, m.Array) else usual
    array = _declare(read, str(name), dimensions)
    if like and "source" in options:
        read.assign(array, like)


def where(read: Expressions, parts: list[Syntax]) -> None:
    both = functools.partial(numbers.binary, "&&")
    mask: Value = build.TRUE
    left: Value = build.TRUE
    for part in parts:
        if part.kind in ("Where_Construct_Stmt", "Masked_Elsewhere_Stmt"):
            mask = read(part.parts[0])
            mask = mask if left is build.TRUE else read.elementwise(both, left, mask)
            if isinstance(mask, Section):
                mask = read.copied(mask)  # The assignments may change what it tests.
            left = read.elementwise(lambda a, b: both(a, m.Unary("!", b, m.BOOL)), left, mask)
        elif part.kind == "Elsewhere_Stmt":
            mask = left
        elif part.kind == "Assignment_Stmt" and isinstance(mask, Section):
            read.assign(read(part.parts[0]), read(part.parts[2]), mask)
        else:
            read.pending.append(m.Unknown("a where that is nested or has no array for a mask"))


def _declare(read: Expressions, name: str, dimensions: list[m.Dimension]) -> Value:
    """Each allocation is a variable of its own, since its type holds its extents."""
    symbols = read.symbols
    of = m.Array(read(name).type, tuple(dimensions), "F")
    unique = (
        symbols.variables[name].name if name in symbols.unallocated else read.names.unique(name)
    )
    symbols.unallocated.discard(name)
    read.pending.append(m.Declare(m.Variable(unique, of)))
    symbols.bound[name] = arrays.whole(m.Name(unique, of))
    return symbols.bound[name]
