"""Taking out of the sources whatever a function does not reach. Comments and macros stay."""

import functools
import itertools
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path

from cti.extraction.c import probes, spelling
from cti.extraction.c.contents import Item, Uses
from cti.extraction.c.index import Index
from cti.extraction.front import Global, Slice, applied
from cti.program import units
from cti.program.units import Unit
from cti.source import typed
from cti.source.c.text import BARE_COMMENT
from cti.source.edits import ENCODING, Edit

BLANK_LINES = re.compile(r"(?:[ \t\r\f\v]*\n)*")


class Slicer:
    def __init__(
        self, index: Index, texts: Mapping[Path, bytes], entry: Item, pointed_to: Sequence[Item]
    ) -> None:
        self._index, self._texts, self._entry, self._pointed_to = index, texts, entry, pointed_to
        self._written = functools.cache(lambda file: texts[Path(file)].decode(ENCODING))
        roots = Uses({item.key: item.name for item in (entry, *pointed_to)})
        self.needed = index.reached([roots], generously=True)
        holders = index.units[entry.key]
        callers = (u for u in holders for i in index.items[u] if entry.key in i.uses.declarations)
        self.home = next(callers, holders[0])

    def slices(self, entry: str, flags: tuple[str, ...]) -> Iterator[Slice]:
        """The second has all sources whole, for what only the compiler sees to be needed."""
        kept, own = self._kept()
        marks = [*self._marks(kept.values())]
        words = {word for item in self.needed.values() for word in item.uses.words}
        common = list(self._globals()), words, flags
        texts = applied([*self._removals(kept, own), *marks], self._texts)
        yield Slice(entry, own, self.home, texts, *common)
        yield Slice(entry, list(self._index.items), self.home, applied(marks, self._texts), *common)

    def _kept(self) -> tuple[dict[str, Item], list[Unit]]:
        """A variable that cannot be taken out needs what its initializer names."""
        kept = self.needed
        while True:
            wanted = {self._unit_of(item) for item in kept.values()}
            own = [unit for unit in self._index.items if unit in wanted]
            starts = {(item.lines.file, item.lines.start) for item in kept.values()}
            staying = (
                item.uses
                for unit in own
                for item in self._index.items[unit]
                if item.kind == "variable"
                if not self._can_go(item) or (item.lines.file, item.lines.start) in starts
            )
            more = kept | self._index.reached(staying, generously=True)
            if len(more) == len(kept):
                return kept, own
            kept = more

    def _removals(self, kept: Collection[str], own: Sequence[Unit]) -> Iterator[Edit]:
        named = {key for k in kept for key in self._index.defined[k].uses.declarations} | {*kept}
        for file in {item.lines.file for unit in own for item in self._index.items[unit]}:
            items = sorted(self._index.by_file[file].values(), key=lambda item: item.lines.start)
            for start, alike in itertools.groupby(items, lambda item: item.lines.start):
                group = list(alike)
                if all(self._can_go(item) and item.key not in named for item in group):
                    yield self._removal(file, start, max(item.lines.end for item in group))

    def _removal(self, file: str, start: int, end: int) -> Edit:
        written = self._written(file)
        start = spelling.start_with_comments(written, start)
        start, end = spelling.whole_lines(written, start, end)
        is_after_a_gap = written[max(start - 3, 0) : start].replace("\r", "").endswith("\n\n")
        if is_after_a_gap and (blank := BLANK_LINES.match(written, end)):
            end = blank.end()
        return Edit(file, start, end, typed.left_behind(BARE_COMMENT.sub(" ", written[start:end])))

    def _marks(self, kept: Collection[Item]) -> Iterator[Edit]:
        for item in kept:
            yield from probes.kept(item)
        for item in self._pointed_to:  # Only the data name them, so the linker would drop them.
            if item.function and not (item.function.template or item.function.class_template):
                start = item.lines.start
                yield Edit(item.lines.file, start, start, "__attribute__((used, retain)) ")

    def _globals(self) -> Iterator[Global]:
        for item in self.needed.values():
            unit = None if item.is_external else self._unit_of(item).source
            for name, _ in item.variables:
                yield Global(name, unit, item.name if item.function else None)

    def _unit_of(self, item: Item) -> Unit:
        holders = self._index.units[item.key]
        return self.home if self.home in holders else holders[0]

    def _can_go(self, item: Item) -> bool:
        """Headers stay as they are."""
        return item.is_removable and units.language_of(item.lines.file) is not None
