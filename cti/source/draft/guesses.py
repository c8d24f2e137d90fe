"""Values that the source leaves open, but where one choice is usual and any is safe."""

import re
from collections.abc import Iterable, Iterator, Sequence

from cti.source import model as m
from cti.source import tree
from cti.source.draft import given
from cti.source.draft.accesses import Trace, facts_of
from cti.source.draft.bounds import Bounds, index_arrays, variables
from cti.source.polynomial import Polynomial
from cti.source.program import Program

NONZEROS = re.compile(r"n(um)?_?(nz|z|non_?zeros?|entries|edges?|vals?)|nonzeros", re.IGNORECASE)
ENTRIES_IN_A_ROW = 8


def names(formulas: Iterable[Polynomial]) -> set[str]:
    """The sizes in them."""
    atoms = {atom for formula in formulas for atom in formula.atoms if atom[0] not in "#@"}
    return set(given.names_in(*atoms))


def limiting(trace: Trace) -> set[str]:
    """The sizes that end a loop or guard an index."""
    in_indices = {atom for a in trace.accesses for index in a.indices for atom in index.atoms}
    mere_data = trace.origins.keys() - in_indices
    guards = (fact for access in trace.accesses for fact in facts_of(access.context))
    return names(fact for fact in (*trace.loop_facts, *guards) if set(variables(fact)) - mere_data)


def indexing(trace: Trace) -> set[str]:
    return names(index for access in trace.accesses for index in access.indices)


def packed_stride(size: str, trace: Trace, bounds: Bounds) -> Polynomial | None:
    """The least `lda` that keeps the rows of `a[i * lda + j]` apart; 1 for `x[i * incx]`."""
    rows = []
    for access in trace.accesses:
        for index in access.indices:
            if variables(row := index.coefficient(size)):
                within = index - row * Polynomial.of(size)
                last = bounds.upper(within, facts_of(access.context))
                if last is None or index_arrays(last) or size in names([last]):
                    return None
                rows.append(last + 1)
    return bounds.largest(rows) if rows else None


def index_count(
    array: str, length: Polynomial, trace: Trace, idle: Sequence[str], usual: Polynomial
) -> Polynomial:
    """How many different values an index array may hold.

    An `idle` size is one that the code has no use for, so it is most likely there to tell this.
    """
    totals = [size for size in idle if trace.offsets and NONZEROS.fullmatch(size)]
    if array in trace.offsets:
        return (Polynomial.of(totals[0]) if totals else (length - 1) * ENTRIES_IN_A_ROW) + 1
    others = [size for size in idle if size not in totals]
    return Polynomial.of(others[0]) if len(others) == 1 else usual


def float_arguments(program: Program, entry: m.Function) -> Iterator[tuple[str, float]]:
    """The constants that the file's own call passes for floating-point parameters."""
    for caller in program.functions.values():
        for call in tree.find(caller, m.Call):
            if call.function == entry.name and caller is not entry:
                for parameter, argument in zip(entry.parameters, call.arguments, strict=False):
                    if (value := _constant(argument, caller)) is not None:
                        yield parameter.name, value


def _constant(passed: m.Expression, caller: m.Function) -> float | None:
    if not (isinstance(passed.type, m.Number) and passed.type.is_float):
        return None
    if isinstance(passed := tree.uncast(passed), m.Name):
        set_to = [d.value for d in tree.find(caller, m.Declare) if d.variable.name == passed.name]
        set_to += [a.value for a in tree.find(caller, m.Assign) if a.target == passed]
        known = [tree.uncast(value) for value in set_to if value]
        passed = known[0] if len(known) == 1 else passed
    return passed.value if isinstance(passed, m.Constant) else None
