"""Arrays whose bounds are no longer what the model took from their declaration or allocation."""

import re
from collections import Counter
from collections.abc import Collection, Sequence

from cti.source import model as m
from cti.source import tree
from cti.source.loops.fortran import spelling
from cti.source.loops.fortran.layout import Entry
from cti.source.loops.scope import OutOfReachError, written_name

ASKED = re.compile(r"\b(?:size|[lu]bound) *\( *(?:\w+ *% *)*(\w+) *[,)]")
WHOLE = re.compile(r"(?:^|[;)%]) *(\w+) *=(?!=)([^;]*)")


def grown(code: Sequence[Entry], allocatable: Collection[str], arrays: set[str]) -> set[str]:
    """Assigning an array to all of an allocatable one may give it other bounds."""
    found: set[str] = set()
    for entry in code:
        if "move_alloc" in entry.code:
            found |= spelling.names(entry.code)
        for name, value in WHOLE.findall(entry.code):
            if name in allocatable and (
                spelling.names(value) & arrays or re.search(r"\[|\(/", value)
            ):
                found.add(name)
    return found


def outdated(function: m.Function, may_grow: set[str]) -> set[str]:
    """Of the function's own arrays."""
    declared = [(d.variable, d.span.start) for d in tree.find(function, m.Declare)]
    arrays = [
        (written_name(variable.name), variable.type, start)
        for variable, start in (*((p, 0) for p in function.parameters), *declared)
        if isinstance(variable.type, m.Array)
    ]
    sets = [(a.target, a.span.start) for a in tree.find(function, m.Assign)]
    sets += [(loop.variable, loop.span.start) for loop in tree.find(function, m.For)]
    last_set = {t.name: at for t, at in sorted(sets, key=lambda s: s[1]) if isinstance(t, m.Name)}
    counts = Counter(name for name, _, _ in arrays)
    return {
        name
        for name, of, start in arrays
        if counts[name] > 1
        or name in may_grow
        or any(last_set.get(use.name, 0) > start for use in tree.find(bounds(of), m.Name))
    }


def bounds(of: m.Array) -> tuple[m.Expression, ...]:
    return tuple(bound for d in of.dimensions for bound in (d.extent, d.lower) if bound)


def check(code: Sequence[Entry], unsteady: set[str]) -> None:
    if asked := unsteady & {name for entry in code for name in ASKED.findall(entry.code)}:
        raise OutOfReachError(f"the bounds of {min(asked)} are asked for, and may have changed")
