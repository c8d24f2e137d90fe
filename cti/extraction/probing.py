"""Building the program with CTI's library in it, and running it with a task for that."""

import shutil
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from cti.errors import CtiError
from cti.extraction.front import Site
from cti.program import building, libraries, running
from cti.program.building import Additions, Build, BuildError
from cti.program.running import Run
from cti.program.workspace import Workspace

RUNTIME = Path(__file__).with_name("runtime")
# Tail calls would hide their callers from the samples. Older tools misread DWARF 5.
FLAGS = ("-g", "-gdwarf-4", "-fno-optimize-sibling-calls", "-w")
REFUSES_PROBES = (
    "The program does not build with a probe in it: {}. "
    "Name a function above or below it with --function."
)

Numbered = Mapping[int, Site]


@dataclass
class Prober:
    workspace: Workspace
    rank: int
    stop_after_seconds: float | None
    build_seconds: float = 0.0

    def build(self, *flags: str) -> Build:
        library = self.workspace.work / "libcti.so"
        if not library.exists():
            shutil.copy(libraries.built(library.name, sorted(RUNTIME.glob("*.[ch]"))), library)
        linker = ("--push-state", "--no-as-needed", str(library), "--pop-state")
        link = [word for option in linker for word in ("-Xlinker", option)]
        built = building.build(
            self.workspace, Additions([*FLAGS, *flags], link, ["-fno-backtrace"])
        )
        self.build_seconds += built.seconds
        return built

    def build_with(
        self, sites: Numbered, edited: Callable[[Numbered], Mapping[Path, bytes]], *flags: str
    ) -> dict[Site, str]:
        """Builds with as many of the probes as it can, and tells why the others had to go."""

        def error_with(some: Numbered) -> str | None:
            self.workspace.edit(edited(some))
            try:
                self.build(*flags)
            except BuildError as error:
                return error.first_error
            return None

        def culprits(some: Numbered, error: str | None) -> dict[Site, str]:
            if error is None or len(some) == 1:
                return dict.fromkeys(some.values(), REFUSES_PROBES.format(error)) if error else {}
            halves = (dict([*some.items()][part]) for part in _halves(len(some)))
            return {
                s: why for half in halves for s, why in culprits(half, error_with(half)).items()
            }

        if (error := error_with(sites)) is None:
            return {}
        refused = culprits(sites, error)
        if error := error_with({n: site for n, site in sites.items() if site not in refused}):
            raise CtiError(f"The program does not build with CTI's probes: {error}")
        return refused

    def run(
        self, task: str, *, may_stop: bool = True, preloaded: Path | None = None, **settings: object
    ) -> tuple[Run, Path]:
        """Also gives the folder that the library wrote to."""
        folder = Path(tempfile.mkdtemp(prefix=f"{task}-", dir=self.workspace.work))
        settings |= {"task": task, "folder": folder, "rank": self.rank, "root": self.workspace.root}
        environment = {f"CTI_{name.upper()}": str(value) for name, value in settings.items()}
        environment |= libraries.preloading(preloaded) if preloaded else {}
        seconds = self.stop_after_seconds
        if seconds and not may_stop:
            seconds = 10 * seconds + 60  # Watching memory slows the program down.
        return running.run(self.workspace, environment, seconds), folder


def _halves(count: int) -> tuple[slice, slice]:
    return slice(count // 2), slice(count // 2, None)
