"""One plan of moves, carried out on each of a codelet's busy nests."""

import math
from dataclasses import dataclass, field

from cti.source.loops import nest, written
from cti.source.loops.finding import Found
from cti.source.loops.nest import Body, Nest
from cti_plugins.techniques.loops import editing, jamming, printing, registers, reordering
from cti_plugins.techniques.loops.work import Move, Work, lines, trips

HOT_SHARE = 0.03
"""Of the busiest innermost loop's iterations. Loops with fewer are left as they are."""


@dataclass
class Rewrite:
    files: dict[str, str] = field(default_factory=dict)
    """The changed ones, a character for each byte."""
    moves: list[Move] = field(default_factory=list)
    refusals: list[str] = field(default_factory=list)
    assumes: list[str] = field(default_factory=list)


def rewrite(found: Found, *, reorder: bool, jam: bool, sums: bool) -> Rewrite:
    result = Rewrite(refusals=list(found.passed_over))
    taken = set().union(*(written.words(text.text) for text in found.texts.values()))
    passes = [*[reordering.reorder] * reorder, *[jamming.jam] * jam, registers.polish]
    edits = []
    for nests in found.nests.values():
        names, hot = editing.Names(taken), _hot_lines(nests)
        for one in nests:
            work = Work(one.span.file, one.values, hot, names, may_reorder_sums=sums)
            body: Body = (one.loop,)
            for move in passes:
                body = tuple(new for item in body for new in move(item, one.outside, work))
            result.refusals += work.refusals
            if work.moves:
                edits.append((one.span, printing.replacement(one, body, found.texts[work.file])))
                result.moves += work.moves
                result.assumes += [*one.assumes, *work.assumes]
    for span, text in sorted(edits, key=lambda edit: -edit[0].start):
        whole = result.files.get(span.file, found.texts[span.file].text)
        result.files[span.file] = whole[: span.start] + text + whole[span.end :]
    return result


def _hot_lines(nests: list[Nest]) -> frozenset[int]:
    counts = [
        (math.prod(trips((*one.outside, *path, leaf), one.values)), lines(leaf))
        for one in nests
        for path, leaf in nest.innermost(one.loop)
    ]
    most = max((count for count, _ in counts), default=0)
    return frozenset().union(*(found for count, found in counts if count >= HOT_SHARE * most))
