"""A program's Fortran sources, as extraction asks for them."""

import functools
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from cti.errors import CtiError
from cti.extraction.fortran import handing, impurity, parsing, probes, statements, wrapping
from cti.extraction.fortran.effects import Effects
from cti.extraction.fortran.flow import Flow
from cti.extraction.fortran.index import Index
from cti.extraction.fortran.keeping import Kept
from cti.extraction.fortran.loops import Finder, Loop
from cti.extraction.fortran.outlining import Outliner
from cti.extraction.fortran.reach import Reach
from cti.extraction.fortran.rows import Files
from cti.extraction.fortran.scopes import PROCEDURES, Scope
from cti.extraction.fortran.slicing import Slicer
from cti.extraction.fortran.writing import Pen
from cti.extraction.front import Linked, Sampled, Site, Slice
from cti.extraction.obstacles import OUTSIDE, CannotOutlineError
from cti.extraction.results import Place
from cti.program.units import Unit
from cti.program.workspace import Workspace
from cti.source.edits import Edit

FEW_STATEMENTS = 60


def read(workspace: Workspace, units: Sequence[Unit], sampled: Sampled) -> "FortranFront":
    """It prepares a loop only when asked for that, and so has no use for the samples."""
    files = Files()
    return FortranFront(workspace, files, {unit: _scopes(unit, files) for unit in units})


class FortranFront:
    def __init__(
        self, workspace: Workspace, files: Files, units: Mapping[Unit, Sequence[Scope] | str]
    ) -> None:
        self._workspace, self._files, self._units = workspace, files, units
        self.unread = {unit: why for unit, why in units.items() if isinstance(why, str)}
        self._index = Index({u: () if isinstance(own, str) else own for u, own in units.items()})
        self._effects, self._flow_of = Effects(self._index), functools.cache(Flow)
        self._loops_in = functools.cache(lambda scope: self._finder(scope).loops())
        runnable = (scope for scope in self._index.scopes if scope.kind in ("program", *PROCEDURES))
        self._by_key = {_key(scope): scope for scope in runnable}
        self._by_file: dict[Path, list[Scope]] = defaultdict(list)
        for scope in self._by_key.values():
            self._by_file[scope.file].append(scope)
        self._sites: dict[str, Site] = {}
        self._loops: dict[str, Loop] = {}
        self._edits: dict[str, list[Edit]] = {}

    def sites_at(self, path: Path, line: int) -> Sequence[Site]:
        around = [s for s in self._by_file.get(path, ()) if s.head.first <= line <= s.end.last]
        if not around:
            return []
        sites, scope, end = [self._site(around[-1])], around[-1], len(around[-1].body)
        is_whole = not (sites[0].obstacle or sites[0].is_impure)
        for loop in self._loops_in(scope):
            if loop.statements[0].first <= line <= loop.statements[-1].last and loop.last <= end:
                if is_whole and len(sites) == 1 and end - len(loop.statements) < FEW_STATEMENTS:
                    break  # Its comments would make a short procedure pass for a long one.
                sites.append(self._site(scope, loop))
                end = loop.last
        return list(dict.fromkeys(sites))

    def named(self, name: str) -> Sequence[Site]:
        """Also as the linker spells it, and with its module: `grid::smooth`."""
        wanted = name.lower()
        if "_MOD_" in name:
            wanted = wanted.removeprefix("__").replace("_mod_", "::")
        return [self._site(scope) for scope in self._by_key.values() if wanted in _spellings(scope)]

    def timed(self, sites: Mapping[int, Site]) -> Iterable[Edit]:
        own = {self._by_key[s.key]: n for n, s in sites.items() if not s.place.is_loop}
        loops = {n: self._loops[s.key] for n, s in sites.items() if s.place.is_loop}
        for scope in dict.fromkeys([*own, *(loop.scope for loop in loops.values())]):
            inside = {number: loop for number, loop in loops.items() if loop.scope is scope}
            yield from probes.timed(Pen(scope, self._files), scope, own.get(scope), inside)

    def outlining(self, loop: Site) -> Sequence[Edit]:
        return self._edits[loop.key]

    def reread(self, paths: Collection[Path]) -> "FortranFront":
        files, units = self._files.without(paths), dict(self._units)
        for unit, tops in self._index.units.items():
            if any(scope.file in paths for top in tops for scope in top.family()):
                units[unit] = _scopes(unit, files)
        return FortranFront(self._workspace, files, units)

    def hooked(self, sites: Mapping[int, Site]) -> Iterable[Edit]:
        for number, site in sites.items():
            scope = self._by_key[site.key]
            changed = self._effects.changed_in(scope)
            yield from probes.hook(Pen(scope, self._files), self._index, scope, number, changed)

    def slices(self, site: Site, pointed_to: Sequence[Site], instance: str) -> Iterator[Slice]:
        """The second has all procedures, for what only the compiler sees to be needed."""
        others = (self._by_key[other.key] for other in pointed_to if other.key in self._by_key)
        roots = [
            self._by_key[site.key],
            *(scope for scope in others if scope.host.kind != "program"),
        ]
        kept = Kept(self._index, self._effects, roots)
        yield Slicer(self._index, self._files, roots, kept, kept).slice()
        procedures = [scope for scope in self._by_key.values() if scope.host.kind != "program"]
        everything = Kept(self._index, self._effects, procedures)
        yield Slicer(self._index, self._files, roots, kept, everything).slice()

    def wrapper(
        self, site: Site, instance: str, source: str, symbols: Sequence[Linked]
    ) -> tuple[str, str]:
        return wrapping.wrapper(self._by_key[site.key], instance, symbols)

    def _site(self, scope: Scope, loop: Loop | None = None) -> Site:
        key = f"{scope.file}:{loop.name}" if loop else _key(scope)
        if key not in self._sites:
            actions = loop.actions if loop else scope.actions
            reach = Reach(self._index).add_code(scope, actions)
            reached = reach.procedures
            callers = [
                ("It", scope, actions),
                *((f"Through {p.name}, it", p, p.actions) for p in reached),
            ]
            found = ((who, impurity.obstacle(self._index, s, code)) for who, s, code in callers)
            obstacle = next((f"{who} uses {use[0]}, {use[1]}." for who, use in found if use), None)
            obstacle = obstacle or self._internal_argument(scope, reach)
            obstacle = obstacle or (self._outline(key, loop) if loop else _refusal(scope))
            repeats = scope in reached or any(
                map(self._finder(scope).is_repeating, range(len(scope.body)))
            )
            is_impure = any(impurity.is_impure(self._index, s, code) for _, s, code in callers)
            self._sites[key] = Site(
                key,
                self._place(scope, loop),
                obstacle if self._workspace.holds(scope.file) else OUTSIDE,
                loop.only_repeats or is_impure if loop else repeats,
                is_impure,
            )
        return self._sites[key]

    def _internal_argument(self, scope: Scope, reach: Reach) -> str | None:
        dummies = (e for e in reach.entities if e.scope in (scope, scope.host) and e.is_dummy)
        for dummy in (dummy for dummy in dummies if dummy.is_procedure):
            procedures = self._effects.given[dummy]
            if procedures and all(procedure.host is not procedure for procedure in procedures):
                given = min(procedures, key=lambda procedure: procedure.name)
                return (
                    f"Its argument {dummy.name} is {given.name}, which is internal to "
                    f"{given.host.name}. Move {given.name} into a module."
                )
        return None

    def _outline(self, key: str, loop: Loop) -> str | None:
        self._loops[key] = loop
        try:
            outliner = Outliner(self._index, self._effects, self._files, self._flow_of, loop)
            self._edits[key] = outliner.edits()
        except CannotOutlineError as error:
            return f"It cannot become a subroutine, since {error}. Move it into one yourself."
        return None

    def _place(self, scope: Scope, loop: Loop | None) -> Place:
        ends = loop.statements if loop else (scope.head, scope.end)
        name = "main" if scope.kind == "program" else scope.name
        file = self._workspace.name(scope.file)
        return Place(name, file, ends[0].first, ends[-1].last, is_loop=loop is not None)

    def _finder(self, scope: Scope) -> Finder:
        return Finder(self._index, scope, self._flow_of(scope))


def _scopes(unit: Unit, files: Files) -> list[Scope] | str:
    """Or a clause on why it cannot be read, as when the build has deleted a header of it."""
    try:
        return parsing.scopes(unit, statements.read(unit, files))
    except (OSError, CtiError) as error:
        return str(error)
    except RecursionError:
        return "it nests too deeply"


def _key(scope: Scope) -> str:
    """An outlined loop has the key that it had as a loop."""
    outer = scope.parent
    is_outlined = scope.name.rpartition("_")[0].endswith("_loop")
    return f"{_key(outer) if outer and not is_outlined else scope.file}:{scope.name}"


def _spellings(scope: Scope) -> set[str]:
    whole = f"{scope.parent.name}::{scope.name}" if scope.parent else f"{scope.name}_"
    return {scope.name, "main" if scope.kind == "program" else whole}


def _refusal(scope: Scope) -> str | None:
    reason = handing.obstacle(scope)
    return reason and f"It cannot be captured as a whole, since {reason}. Only its loops can."
