"""Inner loops whose range moves with an outer counter: the part that several passes share."""

from collections.abc import Iterator

from cti.source.loops import dependences, written
from cti.source.loops.nest import Body, Item, Loop, Path
from cti.source.polynomial import Polynomial
from cti_plugins.techniques.editing import renaming, spelling
from cti_plugins.techniques.loops import substitution
from cti_plugins.techniques.loops.copies import Copies


class Group:
    """Passes of a loop that follow one another. `base` is the counter's value in the first."""

    def __init__(self, loop: Loop, copies: Copies) -> None:
        self._loop, self._moving, amounts = loop, copies.moving, copies.amounts
        self._least, self._most = min(amounts), max(amounts)
        self.base = copies.base
        base = Polynomial.of(self.base)
        self.groups = loop.around(
            (),
            counter=self.base,
            lows=tuple(low - self._least for low in loop.lows),
            highs=tuple(high - self._most for high in loop.highs),
            step=len(amounts) * loop.step,
        )
        self.passes = loop.but(lows=(base + self._least,), highs=(base + self._most,))

    def split(self, body: Body, path: Path) -> Body:
        """With each ragged loop in up to three. `path` leads from outside through the group."""
        return tuple(new for item in body for new in self._split(item, path))

    def _split(self, item: Item, path: Path) -> Iterator[Item]:
        if not isinstance(item, Loop):
            yield item
        elif not substitution.header_words(item) & self._moving:
            yield item.around(self.split(item.body, (*path, item)))
        elif (common := self._common(item, path)) is None:
            yield item
        else:
            head, tail = self._ends(item, common)
            common = common.around(self.split(item.body, (*path, common)))
            is_in_any_order = head and not dependences.carried(path, item)
            yield from (common, *head, *tail) if is_in_any_order else (*head, common, *tail)

    def _common(self, loop: Loop, path: Path) -> Loop | None:
        if not (loop.is_counted and loop.counter_type == self._loop.counter_type):
            return None
        low = self._at(loop.lows[0], loop.header.start, self._most)
        high = self._at(loop.highs[0], loop.header.limit, self._least)
        if not (low and high and dependences.never_negative(high[0] - low[0] + 1, path)):
            return None
        header = loop.header.but(start=low[1], limit=high[1])
        return loop.but(header=header, lows=(low[0],), highs=(high[0],))

    def _at(self, bound: Polynomial, text: str, amount: int) -> tuple[Polynomial, str] | None:
        counter, name = self._loop.counter, self._loop.header.name
        if not (uses := written.words(text) & self._moving):
            return bound, text
        if uses != {name} or bound.coefficient(counter).constant != 1:
            return None
        moved = renaming.shifted(f"[{text}]", name, amount)[1:-1]
        value = bound.substituted({counter: Polynomial.of(self.base) + amount})
        return value, renaming.replaced(moved, {name: self.base})

    def _ends(self, loop: Loop, common: Loop) -> tuple[Body, Body]:
        (bare,), whole, shared = substitution.without_comments((loop,)), loop.header, common.header
        assert isinstance(bare, Loop)
        bare = bare.but(is_minor=True)
        past = spelling.plus(shared.limit, (shared.relation == "<=") - shared.offset)
        head = bare.but(
            header=whole.but(relation="<", limit=shared.start, offset=0),
            highs=(common.lows[0] - 1,),
        )
        tail = bare.but(header=whole.but(start=past), lows=(common.highs[0] + 1,))
        return (head,) * (loop.lows != common.lows), (tail,) * (loop.highs != common.highs)
