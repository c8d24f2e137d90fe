"""The words of an OpenMP directive, which C and Fortran share."""

from collections.abc import Iterable

from cti.source.loops.nest import Directive
from cti.source.loops.scope import written_name

OPENINGS = {"simd": "simd", "in order": "simd safelen(1) simdlen(1)", "parallel": "parallel {loop}"}


def words(directive: Directive, loop: str, private: Iterable[str]) -> str:
    """`loop` is the language's word for one."""
    found = [OPENINGS[directive.kind].format(loop=loop)]
    if listed := ", ".join(private):
        found.append(f"private({listed})")
    for operator in dict.fromkeys(operator for _, operator in directive.reductions):
        names = (written_name(name) for name, own in directive.reductions if own == operator)
        found.append(f"reduction({operator}:{', '.join(names)})")
    if directive.is_uneven:
        found.append("schedule(dynamic)")
    return " ".join(found)
