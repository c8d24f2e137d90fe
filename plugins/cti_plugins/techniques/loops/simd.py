"""Telling the compiler that an innermost loop may be vectorized."""

from collections import defaultdict

from cti.source.loops import dependences, nest
from cti.source.loops.nest import Loop, Path
from cti.source.loops.scope import written_name
from cti_plugins.techniques.loops import costs, editing
from cti_plugins.techniques.loops.work import Work

PRAGMA = "#pragma omp simd"
MOST_OVERLAP_TESTS = 8
"""Compilers vectorize behind tests for overlap at run time, but only a few."""


def vectorized(loop: Loop, path: Path, work: Work) -> Loop:
    found = nest.accesses(loop.body)
    declared = nest.declared(loop.body)
    test = editing.upward_test(loop)
    is_canonical = loop.header.start and test and not test[0]  # OpenMP takes no `i + 1 < n`.
    if not is_canonical or any(
        costs.stride(access, loop.counter) > costs.ADJACENT for access in found
    ):
        return loop
    clauses = defaultdict(list)
    sums = set()
    for name in dict.fromkeys(
        a.root for a in found if a.writes and not a.path and a.root not in declared
    ):
        uses = [access for access in found if access.root == name]
        operators = {use.reduction for use in uses}
        if name in loop.private:
            clauses["private("].append(written_name(name))
        elif (
            len(operators) == 1
            and all(operators)
            and uses[0].type
            and (work.may_reorder_sums or not uses[0].is_float)
        ):
            clauses[f"reduction({operators.pop()}:"].append(written_name(name))
            sums.add(name)
    if dependences.carried(
        path, loop, lambda a, b: None if a.access.root == b.access.root in sums else "true"
    ):
        return loop
    pragma = " ".join(
        [PRAGMA, *(f"{opening}{', '.join(names)})" for opening, names in clauses.items())]
    )
    return loop.around(loop.body, above=(*loop.above, pragma))


def is_beyond_compilers(loop: Loop) -> bool:
    found = [access for access in nest.accesses(loop.body) if access.path]
    rows = {(access.root, access.path, access.indices[:-1]): False for access in found}
    rows |= {
        (access.root, access.path, access.indices[:-1]): True for access in found if access.writes
    }
    written_rows = sum(rows.values())
    tests = written_rows * (len(rows) - written_rows) + written_rows * (written_rows - 1) // 2
    return tests > MOST_OVERLAP_TESTS
