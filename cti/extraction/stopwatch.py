"""The time that a program spends in some of its functions."""

from collections.abc import Sequence

from cti.extraction import timing
from cti.extraction.probing import Prober
from cti.extraction.sources import Sources
from cti.program.workspace import Workspace


class Stopwatch:
    def __init__(
        self, workspace: Workspace, functions: Sequence[tuple[str, str]], rank: int
    ) -> None:
        """Each function is given by its file and its name."""
        self._prober, self._count = Prober(workspace, rank, None), len(functions)
        files = {file for file, _ in functions}
        units = list(self._prober.build().units.values())
        holders = [unit for unit in units if workspace.name(unit.source) in files]
        sources = Sources.read(workspace, holders if len(holders) == len(files) else units, {})
        self._sites = {
            number: site
            for number, (file, name) in enumerate(functions)
            for site in sources.named(name)
            if site.place.file == file
        }
        self._prober.build_with(self._sites, sources.timed)

    def run(self) -> list[float]:
        """Zero for one that could not be timed."""
        run, folder = self._prober.run("time", sites=self._count)
        run.discard()
        calls = timing.read(folder, self._sites)
        sites = map(self._sites.get, range(self._count))
        return [float(calls[site].seconds.sum(dtype=float)) if site else 0.0 for site in sites]
