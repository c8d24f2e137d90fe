"""Whether an array is read, written or both."""

from collections.abc import Sequence

from cti.source.draft.accesses import Access, Counter
from cti.source.draft.bounds import variables
from cti.source.polynomial import Polynomial
from cti.source.signature import Parameter


def role(array: Parameter, accesses: Sequence[Access]) -> str:
    """Unless it is declared so, `out` only if all that is read has surely been written before."""
    if array.is_local:
        return "scratch"
    if array.is_const:
        return "in"
    if array.is_write_only:
        return "out"
    writes: list[Access] = []
    needs_data = False
    for access in accesses:
        if access.writes:
            writes.append(access)
        elif not any(_covers(write, access) for write in writes):
            needs_data = True
    if not writes:
        return "in"
    return "inout" if needs_data else "out"


def _covers(write: Access, read: Access) -> bool:
    """Whether the loops that only the write is in can be paired with those of the read."""
    shared = sum(a is b for a, b in zip(write.context, read.context, strict=False))
    own = [frame.counter for frame in write.context[shared:] if frame.counter]
    if not write.is_certain or len(own) < len(write.context) - shared:
        return False
    others = [frame.counter for frame in read.context if frame.counter]
    return _pairs_up(own, others, list(write.indices), list(read.indices), {})


def _pairs_up(
    own: list[Counter],
    others: list[Counter],
    written: list[Polynomial],
    read: list[Polynomial],
    renamed: dict[str, Polynomial],
) -> bool:
    if not own:
        return [index.substituted(renamed) for index in written] == read
    loop, *rest = own
    first, last, step = (end.substituted(renamed) for end in (loop.first, loop.last, loop.step))
    return any(
        _pairs_up(
            rest, others, written, read, renamed | {variables(loop.variable)[0]: other.variable}
        )
        for other in others
        if (first, last, step) == (other.first, other.last, other.step)
        or (step.constant == 1 and {first, last} == {other.first, other.last})
    )
