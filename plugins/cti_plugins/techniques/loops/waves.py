"""A front that moves through the rows: how far each sweep must lag, and the loops for that."""

import dataclasses
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from cti.source.loops import dependences, nest, written
from cti.source.loops.dependences import Dependence, Touch
from cti.source.loops.nest import NO_HEADER, Access, Block, Header, Item, Loop, Path, Step
from cti_plugins.techniques.editing import spelling
from cti_plugins.techniques.loops import costs, fission, strips, substitution
from cti_plugins.techniques.loops.work import Work, lines
from cti_plugins.techniques.outcomes import RefusedError

MAX_LAG, MAX_SWEEPS = 8, 8


@dataclass(frozen=True)
class Wave:
    """Pass `t` of sweep `s` is at row `front - slope * t - lags[s]`."""

    sweeps: Sequence[Loop]
    """One without a name stands for statements that run once, at its one row."""
    lags: Sequence[int]
    slope: int


def find(loop: Loop, model: Loop, path: Path) -> Wave:
    items = [item for item in loop.body if not fission.is_alias(item)]
    moving = {loop.header.name} | substitution.written_names(nest.declared(loop.body))
    if not model.is_counted or substitution.header_words(model) & moving or len(items) > MAX_SWEEPS:
        raise RefusedError("its sweeps are too many, or their range is not plain")
    if any(isinstance(item, Step) and item.declares for item in items):
        raise RefusedError("each pass has variables of its own")
    sweeps = [_as_sweep(item, model) for item in items]
    if not any(sweep.header.name for sweep in sweeps):
        raise RefusedError("none of its loops goes through the rows")
    used = [(s, {access.root for access in nest.accesses(s.body)}) for s in sweeps]
    private = {n for n in loop.private if all(n in s.private for s, names in used if n in names)}
    bare, depth = loop.around(sweeps, private=frozenset(private)), len(path) + 1
    own = bare.own

    def too_early(lags: Sequence[int], slope: int) -> dependences.Condition:
        def condition(first: Touch, second: Touch) -> str | None:
            one, other = first.position[0], second.position[0]
            if first.access.root in own or max(one, other) >= len(lags):
                return None
            return f"s{depth} + {lags[one]} > t{depth} + {lags[other] + slope}"

        return condition

    def in_one_pass(lags: Sequence[int]) -> Dependence | None:
        early = too_early(lags, 0)
        return dependences.within(
            path,
            bare,
            lambda a, b: early(a, b) if a.position[0] < b.position[0] == len(lags) - 1 else None,
        )

    lags: list[int] = []
    for _ in sweeps:
        lags.append(_least(lambda lag: in_one_pass([*lags, lag])))
    return Wave(
        sweeps, lags, _least(lambda slope: dependences.carried(path, bare, too_early(lags, slope)))
    )


def _least(obstacle: Callable[[int], Dependence | None]) -> int:
    if found := obstacle(MAX_LAG):
        raise RefusedError(found)
    return next(lag for lag in range(MAX_LAG + 1) if not obstacle(lag))


def _as_sweep(item: Item, model: Loop) -> Loop:
    stores = [access for access in nest.accesses((item,)) if access.writes and access.path]
    if isinstance(item, Loop) and item.is_counted and _has_like_range(item, model):
        walks_rows = all(costs.stride(store, item.counter) == costs.FAR for store in stores)
        if walks_rows or costs.is_leaf(model):
            return item
    is_first = all(a.indices[0] is not None and a.indices[0].constant in range(4) for a in stores)
    row = model.lows if is_first else model.highs
    private = item.private if isinstance(item, Loop) else frozenset()
    return Loop("row__", "", NO_HEADER, row, row, 1, (item,), private=private)


def _has_like_range(loop: Loop, model: Loop) -> bool:
    pairs = ((loop.header.start, model.header.start), (loop.header.limit, model.header.limit))
    gaps = (loop.lows[0] - model.lows[0]).constant, (loop.highs[0] - model.highs[0]).constant
    return (
        loop.counter_type == model.counter_type
        and all(written.words(one) == written.words(other) for one, other in pairs)
        and all(gap is not None and abs(gap) <= MAX_LAG for gap in gaps)
    )


def skewed(loop: Loop, wave: Wave, passes: int, rows: int, work: Work) -> Loop:
    model = next(sweep for sweep in wave.sweeps if sweep.header.name)
    if rows > 1 and not all(sweep.is_signed for sweep in wave.sweeps):
        raise RefusedError("its counters are unsigned")
    cut, dialect = strips.cut(loop, passes, work), work.dialect
    front, lag = work.names.plain("front"), work.names.plain("lag")
    kind = model.header.declaration or model.counter_type
    pairs = list(zip(wave.sweeps, wave.lags, strict=True))
    first = min((s.lows[0] - model.lows[0]).offset + behind for s, behind in pairs if s.header.name)
    last = max(
        (s.highs[0] - model.highs[0]).offset + behind for s, behind in pairs if s.header.name
    )
    if pinned := [behind for s, behind in pairs if not s.header.name]:
        first, last = min(first, *pinned), max(last, *pinned)
    reach = last + wave.slope * (passes - 1)
    fronts = model.around(
        (),
        counter=front,
        header=Header(kind, front, spelling.plus(model.header.start, first), *_test(model, reach)),
        lows=(model.lows[0] + first,),
        highs=(model.highs[0] + reach,),
        step=rows,
        above=(),
        beside="",
        private=frozenset(),
    )
    steps = f"{loop.header.name} - {cut.blocks.counter}"
    value = steps if wave.slope == 1 else f"{wave.slope} * ({steps})"
    body = (
        dialect.variables(kind, {lag: value}, const=True),
        *filter(fission.is_alias, loop.body),
        *(_in_wave(sweep, model, front, (lag, behind), rows, work) for sweep, behind in pairs),
    )
    counters = {sweep.counter for sweep in wave.sweeps}
    work.moved_lines |= lines(loop)
    return cut.around((fronts.around([cut.strip.around(body, private=loop.private | counters)]),))


def _test(loop: Loop, more: int) -> tuple[str, str]:
    return loop.header.relation, spelling.plus(loop.header.limit, more - loop.header.offset)


def _in_wave(
    sweep: Loop, model: Loop, front: str, lag: tuple[str, int], rows: int, work: Work
) -> Block:
    """Its conditions subtract nothing, so that they suit unsigned counters."""
    dialect, header, (variable, behind) = work.dialect, sweep.header, lag

    def at(row: str) -> str:
        shift = spelling.plus(row, behind)
        return variable if shift == "0" else f"{variable} + {spelling.term(shift)}"

    if not header.name:
        relation, limit = _test(model, 0)
        row = (
            model.header.start
            if sweep.lows == model.lows
            else spelling.plus(limit, -(relation == "<"))
        )
        reached = dialect.both(f"{front} <= {at(row)}", f"{at(row)} < {front} + {rows}")
        return Block(reached if rows > 1 else f"{front} == {at(row)}", sweep.body)
    relation, limit = _test(sweep, 0)
    row = spelling.plus(f"{front} - {variable}", -behind)
    if rows == 1:
        store = Access(sweep.counter, sweep.counter, reads=False, writes=True)
        counter = Step(dialect.assignment(header.name, row), (store,))
        if header.declaration:
            counter = dialect.variables(header.declaration, {header.name: row}, const=True)
        before_end = f"{spelling.plus(front, header.offset)} {relation} {at(header.limit)}"
        inside = dialect.both(f"{front} >= {at(header.start)}", before_end)
        counter = dataclasses.replace(counter, beside=sweep.beside)
        return Block(inside, (counter, *sweep.body), above=sweep.above)
    start, end = (work.names.plain(f"{header.name}_{word}") for word in ("first", "end"))
    values = {
        start: dialect.greatest(row, header.start),
        end: dialect.least(spelling.plus(row, rows), spelling.plus(limit, int(relation == "<="))),
    }
    kind = header.declaration or sweep.counter_type
    ends = (dialect.variables(kind, {name: value}, const=True) for name, value in values.items())
    part = header.but(start=start, relation="<", limit=end, offset=0)
    return Block("", (*ends, sweep.but(header=part, has_exact_range=False)))
