"""The configurations that a codelet's parameters and constraints allow."""

from collections.abc import Iterator

from cti.codelet import expressions
from cti.codelet.expressions import ExpressionError, Scope, Value
from cti.codelet.manifest import Tuning

Configuration = dict[str, Value]

MAX_VISITS = 2_000_000


def configurations(tuning: Tuning, sizes: Scope) -> Iterator[Configuration]:
    """Each allowed configuration, in the order of the lists, the last parameter varying fastest."""
    names = list(tuning.parameters)
    # A constraint is tested as soon as its parameters have values, which prunes whole subtrees.
    due: list[list[expressions.Expression]] = [[] for _ in range(len(names) + 1)]
    for constraint in map(expressions.parse, tuning.constraints):
        depths = [names.index(name) + 1 for name in constraint.names if name in names]
        due[max(depths, default=0)].append(constraint)
    scope = dict(sizes)
    visits = 0

    def extend(depth: int) -> Iterator[Configuration]:
        nonlocal visits
        if (visits := visits + 1) > MAX_VISITS:
            raise ExpressionError(
                f"there are more than {MAX_VISITS:,} combinations to look at. "
                "Shorten the lists, or put the parameters that constraints use first."
            )
        if due[depth] and not all(constraint(scope) for constraint in due[depth]):
            return
        if depth == len(names):
            yield {name: scope[name] for name in names}
            return
        for value in tuning.parameters[names[depth]]:
            scope[names[depth]] = value
            yield from extend(depth + 1)

    return extend(0)


def broken_constraint(tuning: Tuning, scope: Scope) -> str | None:
    return next((c for c in tuning.constraints if not expressions.evaluate(c, scope)), None)
