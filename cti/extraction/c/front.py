"""A program's C and C++ sources, as extraction asks for them."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from cti.extraction.c import impurity, index, probes, wrapping
from cti.extraction.c.contents import Function, Item, Lines, Loop, Uses
from cti.extraction.c.slicing import Slicer
from cti.extraction.front import Linked, Sampled, Site, Slice
from cti.extraction.obstacles import OUTSIDE
from cti.extraction.results import Place
from cti.program.units import Unit
from cti.program.workspace import Workspace
from cti.source.edits import ENCODING, Edit

LOOP_WORDS = {"for", "while"}


def read(workspace: Workspace, units: Sequence[Unit], sampled: Sampled) -> "CFront":
    return CFront(workspace, index.listed(workspace, units, sampled))


class CFront:
    def __init__(self, workspace: Workspace, listed: index.Listed) -> None:
        self._workspace, self._listed, self._index = workspace, listed, index.Index(listed)
        self.unread = {unit: why for unit, why in listed.items() if isinstance(why, str)}
        self._texts = {Path(file): Path(file).read_bytes() for file in self._index.by_file}
        self._sites: dict[str, Site] = {}
        self._loops: dict[str, Loop] = {}

    def sites_at(self, path: Path, line: int) -> Sequence[Site]:
        items = self._index.by_file.get(str(path), {}).values()
        item = next(
            (i for i in items if i.function and i.lines.first <= line <= i.lines.last), None
        )
        if item is None or item.function is None:
            return []
        sites, around = [self._site(item, item.function)], item.lines
        for loop in item.function.loops:
            if loop.lines.first <= line <= loop.lines.last and loop.lines.end <= around.end:
                sites.append(self._site(item, item.function, loop))
                around = loop.lines
        return sites

    def named(self, name: str) -> Sequence[Site]:
        return [
            self._site(item, item.function)
            for item in self._index.defined.values()
            if item.function and f"::{item.function.qualified_name}".endswith(f"::{name}")
        ]

    def timed(self, sites: Mapping[int, Site]) -> Iterable[Edit]:
        edits: list[Edit] = []
        for number, site in sorted(sites.items(), key=lambda pair: pair[1].place.is_loop):
            if site.place.is_loop:
                edits += probes.timed_loop(number, self._loops[site.key].lines)
            else:
                edits.append(probes.timed_function(number, *self._function(site)))
        return self._with_headers(edits)

    def outlining(self, loop: Site) -> Sequence[Edit]:
        return self._loops[loop.key].edits

    def reread(self, paths: Collection[Path]) -> "CFront":
        items, files = self._index.items, set(map(str, paths))
        changed = [u for u in items if any(item.lines.file in files for item in items[u])]
        return CFront(
            self._workspace, {**self._listed, **index.listed(self._workspace, changed, {})}
        )

    def hooked(self, sites: Mapping[int, Site]) -> Iterable[Edit]:
        hooks: list[Edit] = []
        for number, site in sites.items():
            item, function = self._function(site)
            hooks += probes.hook(number, item, function, self._index.units[item.key][0].language)
        marks = (edit for item in self._index.defined.values() for edit in probes.kept(item))
        return [*self._with_headers(hooks), *marks]

    def slices(self, site: Site, pointed_to: Sequence[Site], instance: str) -> Iterator[Slice]:
        item, function = self._function(site)
        others = [self._index.defined[s.key] for s in pointed_to if s.key in self._index.defined]
        flags = () if function.is_public else ("-fno-access-control",)
        slicer = Slicer(self._index, self._texts, item, others)
        return slicer.slices(wrapping.entry(function, instance), flags)

    def wrapper(
        self, site: Site, instance: str, source: str, symbols: Sequence[Linked]
    ) -> tuple[str, str]:
        item, function = self._function(site)
        return wrapping.wrapper(function, instance, source, self._index.units[item.key][0].language)

    def _function(self, site: Site) -> tuple[Item, Function]:
        if not (item := self._index.defined.get(site.key)):
            file, _, name = site.key.rpartition(":")
            item = next(i for i in self._index.by_file[file].values() if i.name == name)
        assert item.function is not None
        return item, item.function

    def _with_headers(self, edits: Sequence[Edit]) -> list[Edit]:
        files = dict.fromkeys(edit.file for edit in edits)
        return [
            *(probes.header(file, self._texts[Path(file)].decode(ENCODING)) for file in files),
            *edits,
        ]

    def _site(self, item: Item, function: Function, loop: Loop | None = None) -> Site:
        key = f"{item.lines.file}:{loop.name}" if loop else item.key
        if key not in self._sites:
            code = loop or item
            reached = self._index.reached([code.uses]).values()
            callers = [("It", code.uses), *((f"Through {i.name}, it", i.uses) for i in reached)]
            obstacle = (loop or function).obstacle or self._call_in_the_way(callers)
            repeats = bool(function.loops or LOOP_WORDS & item.uses.words) or item in reached
            files = {item.lines.file, *(edit.file for edit in (loop.edits if loop else ()))}
            self._sites[key] = Site(
                key,
                self._place(function, code.lines, is_loop=loop is not None),
                obstacle if all(map(self._workspace.holds, files)) else OUTSIDE,
                loop.only_repeats if loop else repeats,
                any(impurity.is_impure(self._index.called_outside(uses)) for _, uses in callers),
            )
            self._loops |= {key: loop} if loop else {}
        return self._sites[key]

    def _place(self, function: Function, lines: Lines, *, is_loop: bool) -> Place:
        file = self._workspace.name(lines.file)
        return Place(function.qualified_name, file, lines.first, lines.last, is_loop)

    def _call_in_the_way(self, callers: Sequence[tuple[str, Uses]]) -> str | None:
        for who, uses in callers:
            if found := impurity.obstacle(self._index.called_outside(uses), uses.words):
                return f"{who} uses {found[0]}, {found[1]}."
        return None
