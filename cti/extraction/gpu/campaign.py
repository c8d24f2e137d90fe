"""The runs that time a program's launches, and capture a typical one of each kernel."""

import shutil
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np

from cti.extraction import probing, sampling
from cti.extraction.cutting import Replay, ReplayError, UnchangedError
from cti.extraction.gpu import code, records
from cti.extraction.gpu.code import Code
from cti.extraction.gpu.cuda_sources import CudaSources
from cti.extraction.gpu.cutting import Cutter, DataError, Launch
from cti.extraction.gpu.places import Files, Line
from cti.extraction.gpu.records import Kernel, Record
from cti.extraction.probing import Prober
from cti.extraction.results import Extraction, HotSpot, LeftOut, Place
from cti.program import libraries
from cti.program.building import Build
from cti.program.running import Run

RUNTIME = Path(__file__).with_name("runtime")
ALIKE = 0.1
HOST = Place("the host's code and the driver", "", 0, 0)
ON_THE_HOST = "`cti optimize` works on the host's hot spots, and --function NAME captures one."
MIN_HOST_SHARE = 0.5


def may_launch(build: Build) -> bool:
    linked = " ".join(word for command in build.commands for word in command.libraries)
    return "OpenCL" in linked or "cudart" in linked


class Campaign:
    def __init__(
        self,
        prober: Prober,
        build: Build,
        replay: Replay,
        max_bytes: int,
        working: Callable[[str], None],
    ) -> None:
        self._prober, self._build = prober, build
        self._max_bytes, self._working = max_bytes, working
        self._workspace = workspace = prober.workspace
        files = Files(
            workspace.root,
            workspace.mirror,
            [workspace.root / name for name in workspace.listing()],
        )
        self._cutter = Cutter(self._program_name(), files, workspace.work, replay)
        self._outcomes: dict[str, HotSpot | str] = {}
        self._entries: dict[str, str] = {}
        self._codes: dict[str, dict[Path, list[Code]]] = {}

    def extract(self, names: Sequence[str]) -> tuple[Extraction | None, list[str]]:
        """Nothing if no wanted kernel is launched. Also gives the names that are no kernel's."""
        self._working("Timing the launches")
        run, folder = self._run("launches")
        launched = records.kernels(folder)
        self._entries = {kernel.key: code.entry_of(kernel.symbol) for kernel in launched}
        unknown = [name for name in names if not any(self._is_named(k, name) for k in launched)]
        kernels = [k for k in launched if not names or any(self._is_named(k, n) for n in names)]
        if not kernels:
            return None, unknown
        waiting = {k.key: (k, _choices(k)) for k in kernels if self._can_be_captured(k)}
        while waiting:
            again = self._capture(
                [(kernel, numbers.pop(0)) for kernel, numbers in waiting.values()]
            )
            waiting = {key: waiting[key] for key in again if waiting[key][1]}
        found = self._cutter.summary(run.seconds, self._outcomes, kernels)
        host_share = 1 - sum(kernel.seconds for kernel in launched) / run.seconds
        left_out = list(found.left_out)
        if host_share >= MIN_HOST_SHARE and not names:
            left_out.append(LeftOut(HOST, host_share, ON_THE_HOST))
        notes = [f"The program {self._workspace.unmoved(run.ending)}"] if run.code else []
        found = replace(found, left_out=left_out, notes=notes, build_seconds=self._build.seconds)
        return found, unknown

    def _is_named(self, kernel: Kernel, name: str) -> bool:
        entry = self._entries[kernel.key]
        return any(f"::{one}".endswith(f"::{name}") for one in (entry, entry.partition("<")[0]))

    def _can_be_captured(self, kernel: Kernel) -> bool:
        try:
            if kernel.obstacle:
                raise ReplayError(kernel.obstacle)
            if kernel.language == "cuda":
                self._codes[kernel.key] = self._cuda_sources.codes(self._entries[kernel.key])
        except ReplayError as error:
            self._outcomes[kernel.key] = str(error)
        return kernel.key not in self._outcomes

    def _capture(self, wanted: Sequence[tuple[Kernel, int]]) -> list[str]:
        """Gives the keys of the kernels that another launch might serve better."""
        self._working("Capturing launches")
        leanest = (codes[0] for by_file in self._codes.values() for codes in by_file.values())
        variables = {name for one in leanest for name in one.variables or ()}
        _, folder = self._run(
            "kernels",
            wanted="".join(f" {kernel.key}:{number} " for kernel, number in wanted),
            variables=" ".join(variables),
            max_bytes=self._max_bytes,
        )
        again = []
        for kernel, number in wanted:
            self._working(f"Replaying {self._entries[kernel.key]}")
            try:
                self._outcomes[kernel.key] = self._cut(
                    kernel, number, records.read(folder, kernel.key)
                )
            except ReplayError as error:
                self._outcomes.setdefault(kernel.key, self._workspace.unmoved(str(error)))
                if isinstance(error, DataError | UnchangedError | records.NotReachedError):
                    again.append(kernel.key)
        shutil.rmtree(folder)
        return again

    def _cut(self, kernel: Kernel, number: int, record: Record) -> HotSpot:
        entry, files = self._entries[kernel.key], self._cutter.files
        callers, builders = self._lines(record.frames), self._lines(record.build_frames)
        if by_file := self._codes.get(kernel.key):
            near = (by_file[line.path] for line in callers if line.path in by_file)
            codes = next(near, next(iter(by_file.values())))
        else:
            codes = [code.as_given(record, kernel.language, entry, files)]
        return self._cutter.cut(Launch(kernel, entry, number, record, callers, builders), codes)

    def _lines(self, frames: Sequence[sampling.Address]) -> list[Line]:
        """Those in what the build made."""
        mirror = self._workspace.mirror
        own = [at for at in frames if at[0].is_relative_to(mirror) or at[0] in self._outputs]
        found = sampling.lines_of(own)
        inlined = (frame for at in own for frame in reversed(found.get(at, [])))
        return [Line(frame.file, frame.line) for frame in inlined if frame.file and frame.line]

    def _run(self, task: str, **settings: object) -> tuple[Run, Path]:
        shared = [probing.RUNTIME / "common.c", probing.RUNTIME / "runtime.h"]
        library = libraries.built("libcti_launches.so", [*sorted(RUNTIME.glob("*.[ch]")), *shared])
        return self._prober.run(task, may_stop=not settings, preloaded=library, **settings)

    @cached_property
    def _cuda_sources(self) -> CudaSources:
        self._working("Reading the sources")
        compiled = [unit for unit in self._build.units.values() if unit.language == "cuda"]
        return CudaSources(self._workspace, compiled)

    @cached_property
    def _outputs(self) -> list[Path]:
        return [c.output for c in self._build.commands if c.links and c.output]

    def _program_name(self) -> str:
        """That of the linked file which the command names, or else of the last one."""
        named = {Path(word).name for word in self._workspace.commands.run}
        linked = [path.name for path in reversed(self._outputs) if ".so" not in path.suffixes]
        usual = linked[0] if linked else Path(self._workspace.commands.run[0]).name
        return next((name for name in linked if name in named), usual)


def _choices(kernel: Kernel) -> list[int]:
    """A typical launch and, should its data not do, the first two and the last."""
    timed = np.flatnonzero(kernel.calls.seconds) + 1
    return list(
        dict.fromkeys([kernel.calls.first_typical(ALIKE), *timed[:2].tolist(), int(timed[-1])])
    )
