"""Skewing: several passes of an outer loop go through the data together, each a little behind.

Time steps of a stencil thus find their rows in the cache, and the rows of a Gauss-Seidel sweep
wait side by side.
"""

from cti.source.loops import nest
from cti.source.loops.nest import Block, Body, Loop, Path
from cti.source.loops.scope import written_name
from cti_plugins.techniques.loops import costs, substitution, waves
from cti_plugins.techniques.loops.work import Work, each_loop
from cti_plugins.techniques.outcomes import RefusedError

MAX_PASSES = 16
HEAVY = 40
"""With this much arithmetic, a stencil does not wait for memory."""


def in_time(body: Body, path: Path, work: Work) -> Body:
    def outermost(loop: Loop) -> Body:
        if sweep := _stencil_sweep(loop, path, work):
            try:
                return _for_the_cache(loop, sweep, path, work)
            except RefusedError as error:
                work.could_not(f"skew the {loop.header.name} loop", loop, error)
        return (loop.around(in_time(loop.body, (*path, loop), work)),)

    return each_loop(body, outermost)


def side_by_side(loop: Loop, passes: int, path: Path, work: Work) -> Loop:
    """For a loop that holds nothing but one that waits for itself."""
    skewed = waves.skewed(loop, waves.find(loop, loop.loops[0], path), passes, 1, work)
    waiting = f"Each pass of the {loop.loops[0].header.name} loop waits for the one before"
    others = f"{passes} passes of the {loop.header.name} loop run side by side"
    work.did("stagger", loop, f"{waiting}, so {others}, each a little behind the last.")
    return skewed


def _stencil_sweep(loop: Loop, path: Path, work: Work) -> Loop | None:
    """The busiest sweep, if each pass of `loop` goes over the same data and does little to it."""
    leaves = costs.hot_leaves(loop, work)
    if not leaves or nest.is_final(loop) or work.trips((*path, loop))[-1] < 2:
        return None
    for inside, leaf in leaves:
        found = nest.accesses(leaf.body)
        stores = [access for access in found if access.writes and access.path]
        if (
            costs.waiting(found, leaf) > costs.ADJACENT
            or costs.arithmetic(leaf) > HEAVY
            or costs.strided(found, leaf.counter)
            or any(
                access.varies_with(loop.counter)
                for access in found
                if access.varies_with(leaf.counter)
            )
            or not all(
                store.varies_with(o.counter) for store in stores for o in (*inside[1:], leaf)
            )
        ):
            return None
    inside, leaf = max(leaves, key=lambda found: len(found[0]))
    is_updated = any(a.writes and a.varies_with(leaf.counter) for a in nest.accesses(leaf.body))
    return (*inside, leaf)[1] if is_updated else None


def _for_the_cache(loop: Loop, sweep: Loop, path: Path, work: Work) -> Body:
    sizes: dict[str, float] = {}
    for inner in loop.loops:
        for access, size in costs.footprints(inner, (*path, loop), work).items():
            sizes[access.root] = max(sizes.get(access.root, 0), size)
    total, tile_bytes = sum(sizes.values()), work.plan.tile_kib * 1024
    if total < (tile_bytes / 5 if costs.is_leaf(sweep) else 4 * tile_bytes):
        return (loop,)
    wave = waves.find(loop, sweep, path)
    row_bytes = total / work.trips((*path, loop, sweep))[-1]
    rows, passes = 1, int(2 * tile_bytes / row_bytes / max(wave.slope, 1))
    if costs.is_leaf(sweep):
        rows, passes = 1 << max(int(tile_bytes / 12 / row_bytes).bit_length() - 1, 6), MAX_PASSES
    passes = min(max(passes, 2), MAX_PASSES)
    skewed = waves.skewed(loop, wave, passes, rows, work)
    arrays = " and ".join(
        f"`{written_name(name)}`" for name in sorted(sizes, key=sizes.__getitem__)[-2:]
    )
    work.did(
        "skew",
        loop,
        f"Each pass of the {loop.header.name} loop sweeps {total / 1024:,.0f} KiB of {arrays}; "
        f"{passes} passes now move through them together, while they are in the cache.",
    )
    if all(one.header.name for one in wave.sweeps):
        return (skewed,)
    # Statements that stand at a row need that row to exist.
    return (Block(sweep.header.first_test, (skewed,), substitution.without_comments((loop,))),)
