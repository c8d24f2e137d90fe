"""The program's sources in all of their languages."""

import importlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from cti.extraction.front import Front, Sampled, Site, applied
from cti.program import units
from cti.program.units import Unit
from cti.program.workspace import Workspace
from cti.source.edits import Edit

FAMILIES = {"c": "c", "c++": "c", "fortran": "fortran"}


@dataclass(frozen=True)
class Sources:
    workspace: Workspace
    fronts: Mapping[str, Front]
    texts: Mapping[Path, bytes]
    """The files in which loops have been outlined."""

    @classmethod
    def read(
        cls, workspace: Workspace, compiled: Sequence[Unit], sampled: Sampled = None
    ) -> "Sources":
        fronts, compiled = {}, [unit for unit in compiled if unit.language in FAMILIES]
        for family in {FAMILIES[unit.language] for unit in compiled}:
            own = [unit for unit in compiled if FAMILIES[unit.language] == family]
            module = importlib.import_module(f"cti.extraction.{family}.front")
            fronts[family] = module.read(workspace, own, sampled)
        return cls(workspace, fronts, {})

    @property
    def notes(self) -> list[str]:
        """On the sources that could not be read."""
        return [
            f"{self.workspace.name(unit.source)} counts as code without source, since CTI cannot "
            f"read it: {self.workspace.unmoved(why).rstrip('.')}."
            for front in self.fronts.values()
            for unit, why in front.unread.items()
        ]

    def front_of(self, site: Site) -> Front:
        family = FAMILIES.get(units.language_of(site.place.file) or "c", "c")
        return self.fronts.get(family) or next(iter(self.fronts.values()))

    def sites_at(self, path: Path, line: int) -> list[Site]:
        return [site for front in self.fronts.values() for site in front.sites_at(path, line)]

    def named(self, name: str) -> list[Site]:
        return [site for front in self.fronts.values() for site in front.named(name)]

    def outlined(self, sites: Iterable[Site]) -> "Sources":
        self.workspace.edit({})
        loops = (site for site in sites if site.place.is_loop)
        texts = applied(edit for loop in loops for edit in self.front_of(loop).outlining(loop))
        self.workspace.edit(texts)
        if not texts:
            return self
        fronts = {family: front.reread(texts) for family, front in self.fronts.items()}
        return Sources(self.workspace, fronts, texts)

    def timed(self, sites: Mapping[int, Site]) -> dict[Path, bytes]:
        return self._edited(sites, lambda front, own: front.timed(own))

    def hooked(self, sites: Mapping[int, Site]) -> dict[Path, bytes]:
        return self._edited(sites, lambda front, own: front.hooked(own))

    def _edited(
        self, sites: Mapping[int, Site], edits: Callable[[Front, dict[int, Site]], Iterable[Edit]]
    ) -> dict[Path, bytes]:
        self.workspace.edit(self.texts)
        found = [
            edit
            for front in self.fronts.values()
            for edit in edits(front, {n: s for n, s in sites.items() if self.front_of(s) is front})
            if self.workspace.holds(edit.file)
        ]
        return {**self.texts, **applied(found)}
