"""Several accumulators for a long sum, so that no addition waits for the one before."""

import dataclasses

from cti.source.loops import dependences, nest
from cti.source.loops.nest import Access, Body, Loop, Path, Step
from cti.source.loops.scope import written_name
from cti_plugins.techniques.editing import spelling
from cti_plugins.techniques.loops import costs, substitution
from cti_plugins.techniques.loops.work import Work

PARTS = 4
FEWEST_TRIPS, MAX_ARITHMETIC, MAX_SUMS = 400, 6, 2


def split(loop: Loop, path: Path, work: Work) -> Body | None:
    """The four quarters of its range side by side. None where that is illegal or idle."""
    found = nest.accesses(loop.body)
    stores = {a.root: a for a in found if a.writes and a.root not in loop.own}
    if not (
        loop.goes_up
        and (loop.is_signed or loop.header.start == "0")
        and not (loop.loops or loop.header.offset or costs.strided(found, loop.counter))
        and 0 < len(stores) <= MAX_SUMS
        and stores.keys() == sums(loop).keys()
        and costs.arithmetic(loop) <= MAX_ARITHMETIC
        and work.trips((*path, loop))[-1] >= FEWEST_TRIPS
        and isinstance(dependences.between_threads(path, loop), tuple)
    ):
        return None
    dialect, header, names = work.dialect, loop.header, work.names
    quarter = names.plain("quarter")
    own = [*stores, *sorted(nest.declared(loop.body))]
    renamings = [{name: names.numbered(name, 1) for name in own} for _ in range(1, PARTS)]
    end = spelling.plus(header.limit, int(header.relation == "<="))
    length = (
        end if header.start == "0" else f"{spelling.term(end)} - {spelling.bound(header.start)}"
    )

    def past(parts: str) -> str:
        return parts if header.start == "0" else f"{spelling.term(header.start)} + {parts}"

    copies = (
        substitution.later_pass(loop.body, loop, f"{n} * {quarter}" if n > 1 else quarter, renaming)
        for n, renaming in enumerate(renamings, 1)
    )
    kind = header.declaration or loop.counter_type
    size = dialect.variables(kind, {quarter: f"({length}) / {PARTS}"}, const=True)
    work.did(
        "accumulate", loop, f"Its sum is kept in {PARTS} parts, which do not wait for each other."
    )
    return (
        dataclasses.replace(size, above=loop.above),
        *(
            dialect.variables(a.type, {r[name]: "0" for r in renamings})
            for name, a in stores.items()
        ),
        loop.around(
            (*loop.body, *(item for copy in copies for item in copy)),
            header=header.but(relation="<", limit=past(quarter)),
            above=(),
        ),
        *substitution.without_comments(
            (loop.but(header=header.but(start=past(f"{PARTS} * {quarter}"))),)
        ),
        *(total(a, [r[name] for r in renamings], work) for name, a in stores.items()),
    )


def sums(loop: Loop) -> dict[str, Access]:
    """The floating-point scalars that it only adds to, in any order."""
    found = [access for access in nest.accesses(loop.body) if access.root not in loop.own]
    others = {access.root for access in found if access.reduction != "+"}
    return {
        a.root: a for a in found if a.is_float and a.type and not a.path and a.root not in others
    }


def total(of: Access, parts: list[str], work: Work) -> Step:
    name = written_name(of.root)
    reads = (Access(part, part, text=part, type=of.type, number=of.number) for part in parts)
    update = dataclasses.replace(of, is_conditional=False)
    return Step(work.dialect.assignment(name, " + ".join([name, *parts])), (*reads, update))
