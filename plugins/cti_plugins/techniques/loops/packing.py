"""Copying an operand transposed, where no order of the loops reads everything in order."""

import dataclasses
from collections.abc import Iterator

from cti.source.loops import dependences, nest
from cti.source.loops.nest import Access, Body, Header, Loop, Path, Step
from cti.source.loops.scope import written_name
from cti.source.polynomial import Polynomial
from cti_plugins.techniques.loops import costs, fission, interchange, reordering, substitution
from cti_plugins.techniques.loops.work import Work, each_loop, lines
from cti_plugins.techniques.outcomes import RefusedError

FEWEST_USES, FEWEST_TRIPS = 12, 16


def pack(body: Body, path: Path, work: Work) -> Body:
    def outermost(loop: Loop) -> Body:
        for inside, leaf in costs.hot_leaves(loop, work):
            if len(inside) < 2 or _ends_smooth((loop,), leaf, path, work):
                continue
            for along in (leaf, *reversed(inside)):
                try:
                    tried = _packed((*inside, leaf), along, path, work.scratch())
                except RefusedError:
                    continue
                if _ends_smooth(tried, leaf, path, work):
                    return _packed((*inside, leaf), along, path, work)
        return (loop.around(pack(loop.body, (*path, loop), work)),)

    return each_loop(body, outermost)


def _ends_smooth(body: Body, leaf: Loop, path: Path, work: Work) -> bool:
    """Whether, once the loops are swapped, the leaf's statements neither jump nor wait."""
    swapped = nest.loops_of(reordering.reorder(body, path, work.scratch()))
    found = (one for loop in swapped for _, one in costs.leaves(loop) if lines(one) & lines(leaf))
    return not any(
        costs.strided(accesses := nest.accesses(one.body), one.counter)
        or costs.waiting(accesses, one)
        for one in found
    )


def _packed(loops: Path, along: Loop, path: Path, work: Work) -> Body:
    """`loops` lead from the outermost to the leaf. What `along` jumps through is copied."""
    operands = costs.strided(nest.accesses(loops[-1].body), along.counter)
    trips = dict(
        zip((o.counter for o in loops), work.trips((*path, *loops))[len(path) :], strict=True)
    )
    if not operands or trips[along.counter] < FEWEST_TRIPS:
        raise RefusedError
    tables: dict[str, tuple[str, Header, Header]] = {}
    copies, leaf = [], loops[-1].body
    for operand in operands:
        row = _row_loop(operand, loops, along, trips)
        whole = _whole(row, loops, path), _whole(along, loops, path)
        name = work.names.plain(f"{written_name(operand.root)}_t")
        tables[name] = operand.type, whole[0].header, whole[1].header
        indices = Polynomial.of(row.counter), Polynomial.of(along.counter)
        text = work.dialect.table_element(name, *tables[name][1:])
        home = Access(
            name, name, "[][]", indices, text=text, type=operand.type, number=operand.number
        )
        read = _rows_read(operand, (row, along), whole[0], loops, path), whole[1]
        copies.append(_copying(operand, home, read, loops, work))
        leaf = substitution.in_new_homes(leaf, {operand.element: home}, {operand.text: text})
        reason = (
            f"`{operand.text}` is copied once, transposed, so that the {along.header.name} loop"
        )
        work.did("pack", loops[0], f"{reason} can read it in order.")
    work.needs_any_pass((*path, *loops))
    work.moved_lines |= lines(loops[-1])
    original = substitution.without_comments((loops[0],))
    return work.dialect.with_tables(tables, (*copies, _with_leaf(loops, leaf)), original)


def _row_loop(operand: Access, loops: Path, along: Loop, trips: dict[str, float]) -> Loop:
    everything = nest.accesses(loops[0].body)
    uses = [a for a in nest.accesses(loops[-1].body) if a.element == operand.element]
    rows = [o for o in loops if o is not along and operand.varies_with(o.counter)]
    reuse = max((n for counter, n in trips.items() if not operand.varies_with(counter)), default=0)
    if (
        any(access.writes and access.may_overlap(operand) for access in everything)
        or any(use.is_conditional or use.text != operand.text for use in uses)
        or not (operand.text and operand.type and len(rows) == 1 and reuse >= FEWEST_USES)
        or None in operand.indices
    ):
        raise RefusedError
    return rows[0]


def _whole(loop: Loop, loops: Path, path: Path) -> Loop:
    """A loop over every value that the counter takes in the nest."""
    for outer in loops[: loops.index(loop)]:
        if outer.header.name in substitution.header_words(loop):
            loop, _ = interchange.triangle(outer, loop, path)
    if not (
        loop.is_counted
        and not substitution.header_words(loop) & _inner_names(loops)
        and dependences.never_negative(loop.lows[0], path)
    ):
        raise RefusedError
    return _bare(loop, loops)


def _rows_read(
    operand: Access, pair: tuple[Loop, Loop], rows: Loop, loops: Path, path: Path
) -> Loop:
    """Those of all `rows` that the nest reads in one column. The others may not exist."""
    row, along = pair
    ragged = [loop for loop in loops if substitution.header_words(loop) & _inner_names(loops)]
    if len(ragged) > 1:
        raise RefusedError
    if along.header.name in substitution.header_words(row):
        return _bare(row, loops)
    if row.header.name in substitution.header_words(along):
        return _bare(interchange.triangle(row, along, path)[1], loops)
    may_be_skipped = any(loop not in pair for loop in ragged)
    counters = {Polynomial.of(loop.counter) for loop in pair}
    if may_be_skipped and not counters <= set(operand.indices):  # Such as `j - 1`, if j > 0.
        raise RefusedError
    return rows


def _bare(loop: Loop, loops: Path) -> Loop:
    """Without its body, and fit to stand before `loops`."""
    header = loop.header
    if loop.counter in nest.declared(loops[0].body):
        header = header.but(declaration=header.declaration or loop.counter_type)
    return loop.around((), header=header, above=(), beside="", braces=None, private=frozenset())


def _copying(
    operand: Access, home: Access, read: tuple[Loop, Loop], loops: Path, work: Work
) -> Loop:
    store = dataclasses.replace(home, reads=False, writes=True)
    copy = Step(work.dialect.assignment(home.text, operand.text), (operand, store))
    body = fission.with_aliases([copy], [item for loop in loops for item in loop.body])
    known = {loop.header.name for loop in read} | substitution.written_names(nest.declared(body))
    if substitution.words(body) & _inner_names(loops) - known:
        raise RefusedError
    return read[1].around([read[0].around(body)])


def _inner_names(loops: Path) -> set[str]:
    return {o.header.name for o in loops} | substitution.written_names(nest.declared(loops[0].body))


def _with_leaf(loops: Path, body: Body) -> Loop:
    outer, *inner = loops
    if inner:
        body = tuple(_with_leaf(loops[1:], body) if i is inner[0] else i for i in outer.body)
    return outer.around(_without_idle_aliases(body))


def _without_idle_aliases(body: Body) -> Iterator[nest.Item]:
    for place, item in enumerate(body):
        later = substitution.words(body[place + 1 :])
        if not fission.is_alias(item) or later & substitution.written_names(nest.declared((item,))):
            yield item
