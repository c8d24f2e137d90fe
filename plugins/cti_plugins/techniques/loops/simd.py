"""Telling the compiler that an innermost loop may be vectorized."""

from cti.source.loops import dependences, nest
from cti.source.loops.dependences import Dependence
from cti.source.loops.nest import Directive, Loop, Path
from cti_plugins.techniques.loops import costs, threads

MAX_OVERLAP_TESTS = 8
"""Compilers vectorize behind tests for overlap at run time, but only a few."""
WORTH_GATHERING = 4
"""Arithmetic for each element that must be fetched or stored by itself."""


def vectorized(loop: Loop, path: Path) -> Loop:
    """A loop that stores to no array needs no pragma, and gcc sums better without one."""
    found, header = nest.accesses(loop.body), loop.header
    declared = nest.declared(loop.body)
    if (
        not (header.start and header.relation and abs(loop.step) == 1)
        or header.offset  # OpenMP takes no `i + 1 < n`.
        or not any(access.writes and access.path for access in found)
        or any(access.path and access.root in declared and access.writes for access in found)
        or WORTH_GATHERING * len(costs.strided(found, loop.counter)) > costs.arithmetic(loop)
        or isinstance(sums := dependences.between_threads(path, loop), Dependence)
    ):
        return loop
    return loop.but(directive=Directive("simd", threads.private(loop), sums))


def is_beyond_compilers(loop: Loop) -> bool:
    found = [access for access in nest.accesses(loop.body) if access.path]
    rows = {(access.root, access.path, access.indices[:-1]): False for access in found}
    rows |= {
        (access.root, access.path, access.indices[:-1]): True for access in found if access.writes
    }
    written_rows = sum(rows.values())
    tests = written_rows * (len(rows) - written_rows) + written_rows * (written_rows - 1) // 2
    return tests > MAX_OVERLAP_TESTS or any(None in access.indices for access in found)
