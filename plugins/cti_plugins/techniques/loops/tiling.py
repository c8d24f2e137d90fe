"""Cache tiling: an outer loop runs once for each strip of the loop inside it."""

from cti.source.loops import nest
from cti.source.loops.nest import Body, Loop, Path
from cti.source.loops.scope import written_name
from cti_plugins.techniques.loops import costs, fission, interchange, strips, substitution
from cti_plugins.techniques.loops.work import Work, each_loop, lines
from cti_plugins.techniques.outcomes import RefusedError

FEWEST_USES = 4
OVERFLOW = 4
"""Data must be this many times a tile's before tiling pays."""
LINE_BYTES = 64


def tile(body: Body, path: Path, work: Work) -> Body:
    def outermost(loop: Loop) -> Body:
        for place, inner in enumerate(loop.body):
            if isinstance(inner, Loop) and (wanted := _strip_length(loop, inner, path, work)):
                try:
                    return _tiled(loop, place, *wanted, path, work)
                except RefusedError as error:
                    work.could_not(f"tile the {inner.header.name} loop", loop, error)
        return (loop.around(tile(loop.body, (*path, loop), work)),)

    return each_loop(body, outermost)


def _strip_length(outer: Loop, inner: Loop, path: Path, work: Work) -> tuple[int, str] | None:
    """With the reason."""
    *_, uses, trips = work.trips((*path, outer, inner))
    is_ragged = outer.header.name in substitution.header_words(inner)
    if (
        uses < FEWEST_USES
        or is_ragged
        or nest.is_final(outer)
        or not (inner.goes_up and work.is_hot(inner))
    ):
        return None
    tile_bytes = work.plan.tile_kib * 1024 / (16 if costs.is_leaf(inner) else 1)
    swept = costs.footprints(inner, (*path, outer), work)
    kept = {a: size for a, size in swept.items() if not a.varies_with(outer.counter)}
    if costs.is_leaf(inner):  # A cache line is fetched for each element, and used again.
        across = costs.strided(list(swept), inner.counter)
        kept |= {
            a: 4 * LINE_BYTES * trips for a in across if costs.stride(a, outer.counter) < costs.FAR
        }
    if sum(kept.values()) < OVERFLOW * tile_bytes:
        return None
    length = 1 << max(int(trips * tile_bytes / sum(kept.values())).bit_length() - 1, 3)
    array = written_name(max(kept, key=kept.__getitem__).root)
    reason = (
        f"`{array}` leaves the cache between two passes of the {outer.header.name} loop; "
        f"taken {length} values of {inner.header.name} at a time, it stays."
    )
    return (length, reason) if 2 * length < trips else None


def _tiled(loop: Loop, place: int, length: int, reason: str, path: Path, work: Work) -> Body:
    ranges = fission.isolating(loop, path, [place])
    if crossing := fission.crossing(loop, ranges):
        raise fission.needs_copies(crossing[0], loop)
    parts, inner = fission.parts(loop, ranges), loop.body[place]
    assert isinstance(inner, Loop)
    at, outer = next((n, part) for n, part in enumerate(parts) if part.body[-1] is inner)
    interchange.require_legal(outer, inner, path)
    cut = strips.cut(inner, length, work)
    tiles = cut.around((outer.around((*outer.body[:-1], cut.strip), above=()),))
    parts[at] = tiles.but(
        above=(*outer.above, *inner.above), private=outer.private, lines=outer.lines
    )
    if interchange.relies_on_a_pass(inner):
        work.needs_a_pass(path, loop)
    work.moved_lines |= lines(inner)
    work.did("tile", loop, reason)
    return tuple(parts)
