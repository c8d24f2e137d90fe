"""Moving a loop inward, where it walks memory better: fission, then interchange."""

from cti.source.loops import nest
from cti.source.loops.nest import Body, Loop, Path
from cti.source.loops.scope import written_name
from cti.source.loops.statements import MATH_CALL
from cti_plugins.techniques.loops import costs, elimination, expansion, fission, interchange
from cti_plugins.techniques.loops.work import Work, each_loop, lines
from cti_plugins.techniques.outcomes import RefusedError

WORTHWHILE = 0.7
FEWEST_TRIPS = 12


def reorder(body: Body, path: Path, work: Work) -> Body:
    """Like an insertion sort: each loop, from the inside out, sinks to the bottom if that pays."""

    def sort(item: Loop) -> Body:
        loop = item.around(reorder(item.body, (*path, item), work))
        better = leaves_it_would_suit(loop, path, work)
        if not better:
            return (loop,)
        wanted = set().union(*map(lines, better))
        try:
            sunk = _sink(loop, path, wanted, work)
        except RefusedError as error:
            work.could_not(f"move the {loop.header.name} loop inward", loop, error)
            return (loop,)
        work.moved_lines |= wanted
        work.did("swap", loop, _reason(loop, better[0]))
        return sunk

    return each_loop(body, sort)


def leaves_it_would_suit(loop: Loop, path: Path, work: Work) -> list[Loop]:
    if nest.is_final(loop) or work.trips((*path, loop))[-1] < FEWEST_TRIPS:
        return []
    return [
        leaf
        for inside, leaf in costs.hot_leaves(loop, work)
        if _is_better(loop, leaf, work.trips((*path, *inside, leaf))[len(path) :])
    ]


def _is_better(outer: Loop, leaf: Loop, trips: list[float]) -> bool:
    found = nest.accesses(leaf.body)
    now, then = costs.of_a_pass(leaf, leaf, trips[-1]), costs.of_a_pass(leaf, outer, trips[0])
    moves = costs.follows(found, outer, leaf)
    jumps_more = len(costs.strided(found, outer.counter)) > len(costs.strided(found, leaf.counter))
    is_stuck = costs.waiting(found, leaf) > costs.ADJACENT and costs.arithmetic(leaf) > 8
    kept = MATH_CALL * min(costs.calls(leaf, leaf), costs.calls(leaf, outer))
    is_sparing = costs.calls(leaf, outer) < costs.calls(leaf, leaf)
    pays = then - kept < WORTHWHILE * (now - kept)
    return moves and pays and (is_stuck or is_sparing or not jumps_more)


def _reason(outer: Loop, leaf: Loop) -> str:
    inner, new, found = leaf.header.name, outer.header.name, nest.accesses(leaf.body)
    where = f"{inner} loop at line {leaf.lines[0]}"
    if costs.calls(leaf, outer) < costs.calls(leaf, leaf):
        return (
            f"The {where} calls a math function on the same values for every {new}; "
            f"with the {new} loop inside it, once is enough."
        )
    for access in costs.strided(found, leaf.counter):
        if costs.stride(access, outer.counter) < costs.FAR:
            fields = access.path.replace("[]", "")
            member = written_name(access.root).removesuffix(fields) + fields
            shown = access.text or member.removeprefix("this__object.")
            return (
                f"The {where} jumps through `{shown}`; "
                f"with the {new} loop inside it, memory is read in order."
            )
    if costs.waiting(found, leaf) > costs.ADJACENT:
        return (
            f"Each pass of the {where} waits for the one before; "
            f"with the {new} loop inside it, the passes are independent."
        )
    return f"The {where} is too short for vectors; the {new} loop, inside it, is not."


def _sink(loop: Loop, path: Path, wanted: set[int], work: Work) -> Body:
    if not _targets(loop, wanted):
        return (loop,)
    loop = expansion.store_directly(loop, path, wanted, work)
    first, *others = _targets(loop, wanted)
    try:
        ranges = fission.isolating(loop, path, [first, *others])
    except RefusedError:
        inner = loop.body[first]
        if others or not (isinstance(inner, Loop) and elimination.fits(loop, inner)):
            raise
        return elimination.swap(loop, first, path)
    if not (crossing := fission.crossing(loop, ranges)):
        return _swap_each(fission.parts(loop, ranges), path, wanted, work)
    cut, arrays = expansion.expand(loop, crossing, work)
    swapped = _swap_each(fission.parts(cut.strip, ranges), (*path, cut.blocks), wanted, work)
    return (cut.around((*arrays, *swapped)),)


def _swap_each(parts: list[Loop], path: Path, wanted: set[int], work: Work) -> Body:
    result, refusals = list(parts), []
    for n, part in enumerate(parts):
        if _targets(part, wanted) and sum(not fission.is_alias(i) for i in part.body) == 1:
            try:
                outer = interchange.swap(part, path)
                ends, inner = fission.without_ranges(outer.loops[0])
                result[n] = outer.around((*ends, *_sink(inner, (*path, outer), wanted, work)))
                if interchange.relies_on_a_pass(part.loops[0]):
                    work.needs_a_pass(path, part)
            except RefusedError as error:
                refusals.append(error)
    if result == parts:
        raise refusals[0]
    return tuple(result)


def _targets(loop: Loop, wanted: set[int]) -> list[int]:
    return [
        n
        for n, item in enumerate(loop.body)
        if isinstance(item, Loop) and lines(item) & wanted and not costs.is_unrolled(item)
    ]
