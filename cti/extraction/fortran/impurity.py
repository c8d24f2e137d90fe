"""What input, output and libraries mean for a replay of the code that uses them."""

import re
from collections.abc import Iterable, Iterator

from cti.extraction.fortran import code as codes
from cti.extraction.fortran.actions import TRANSFERS, Action
from cti.extraction.fortran.index import Index
from cti.extraction.fortran.scopes import Scope
from cti.extraction.obstacles import NO_FILES, NO_RANKS

CONSOLE = ("*", "6", "0", "output_unit", "error_unit")
MPI = re.compile(r"p?mpi_(?!abort|wtime|finalize)\w+")
FILES = re.compile(r"system|execute_command_line|getarg|get_command\w*|nf(90)?_\w+|h5\w+")
RANDOM = re.compile(r"random_(number|seed|init)|[is]?rand|ran")
CLOCKS = re.compile(r"cpu_time|system_clock|date_and_time|[de]time|second|(omp_get_|mpi_)wtime")
HIDDEN = "whose state Fortran's library hides. Draw the numbers beforehand"


def obstacle(index: Index, scope: Scope, actions: Iterable[Action]) -> tuple[str, str] | None:
    """What rules a replay out, and a clause with the way around it."""
    for action in actions:
        if _device(index, scope, action) == "file":
            return f"the {action.kind} statement", NO_FILES
        for name in _called_outside(index, scope, action):
            if MPI.fullmatch(name) and action.kind == "call":
                return name, NO_RANKS
            if FILES.fullmatch(name):
                return name, NO_FILES
            if RANDOM.fullmatch(name):
                return name, HIDDEN
    return None


def is_impure(index: Index, scope: Scope, actions: Iterable[Action]) -> bool:
    return any(
        _device(index, scope, action) == "console"
        or any(map(CLOCKS.fullmatch, _called_outside(index, scope, action)))
        for action in actions
    )


def _called_outside(index: Index, scope: Scope, action: Action) -> Iterator[str]:
    called = [m.name for m in action.mentions if m.arguments is not None and not m.is_member]
    for name in called:
        if any(pattern.fullmatch(name) for pattern in (MPI, FILES, RANDOM, CLOCKS)):
            entity = index.entity(name, scope)
            is_data = entity and (
                entity.bounds or entity.is_dummy or "formula" in entity.attributes
            )
            if not (is_data or any(index.callees(name, scope))):
                yield name


def _device(index: Index, scope: Scope, action: Action) -> str | None:
    if action.kind not in TRANSFERS.split("|"):
        return None
    items = action.items or [action.text]
    unit = next((item[5:] for item in items if item.startswith("unit=")), items[0])
    entity = index.entity(codes.root(unit) or "", scope)
    if entity and entity.full_type.startswith("character"):
        return "string"
    if entity and "parameter" in entity.attributes:
        items = [code for d in entity.declarations for name, code in d.items if name == entity.name]
        unit = items[-1].partition("=")[2]
    elif found := index.find(unit, scope):
        unit = found[0] if isinstance(found[0], str) else unit
    return "console" if unit in CONSOLE and action.kind in ("write", "flush") else "file"
