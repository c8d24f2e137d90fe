"""Cutting a loop into strips, which changes no order. Tiles, skews and threads start from it."""

from dataclasses import dataclass, replace

from cti.source.loops.nest import Body, Header, Loop, Step
from cti.source.polynomial import Polynomial
from cti_plugins.techniques.editing import spelling
from cti_plugins.techniques.loops.work import Work
from cti_plugins.techniques.outcomes import RefusedError


@dataclass(frozen=True)
class Strips:
    blocks: Loop
    """The loop over strips, without its body."""
    end: Step
    """The declaration of where a strip ends."""
    strip: Loop

    def around(self, body: Body) -> Loop:
        return self.blocks.around((self.end, *body))


def cut(loop: Loop, size: int, work: Work) -> Strips:
    header = loop.header
    if not loop.goes_up:
        raise RefusedError(f"the {header.name} loop does not count up to a plain limit")
    is_inclusive = header.relation == "<="
    first = work.names.plain(f"{header.name}_first")
    last = work.names.plain(f"{header.name}_{'last' if is_inclusive else 'end'}")
    kind = header.declaration or loop.counter_type
    reach = spelling.plus(first, size - is_inclusive + header.offset)
    end = work.dialect.variables(kind, {last: work.dialect.least(reach, header.limit)}, const=True)
    over_strips = Header(kind, first, header.start, header.relation, header.limit, header.offset)
    return Strips(
        loop.around((), counter=first, header=over_strips, step=size, beside=""),
        replace(end, is_alias=True),
        loop.but(
            header=header.but(start=first, limit=last),
            lows=(*loop.lows, Polynomial.of(first)),
            highs=(*loop.highs, Polynomial.of(first) + (size - 1)),
            above=(),
        ),
    )
