"""From a captured call to a codelet that replays. The plainest form that does is the one kept."""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from cti import units
from cti.codelet.codelet import Codelet
from cti.errors import CtiError, InputError
from cti.execution.measurement import Measurement, Status
from cti.extraction import packing, sampling
from cti.extraction.front import Site, Slice
from cti.extraction.memory import image, plain
from cti.extraction.memory.arguments import Data
from cti.extraction.memory.debug import DebugInfo
from cti.extraction.memory.dump import NEW, Dump
from cti.extraction.memory.objects import Objects
from cti.extraction.memory.walk import Walk
from cti.extraction.results import HotSpot
from cti.extraction.sources import Sources
from cti.extraction.timing import Calls
from cti.program.building import Build

Replay = Callable[[Codelet, float, float], Measurement]
"""Checks a codelet whose call took so many seconds in the program, and times it for so many."""

MAX_WATCH_SECONDS = 3.0
MAX_NEW_BLOCKS = 20_000
ADVICE = {
    Status.COMPILE_ERROR: "Its sources do not build apart from the program: {}",
    Status.WRONG_OUTPUT: (
        "Its replay gives other outputs: {} It may depend on a clock, on a library's own state, "
        "on thread-local data or on the order of threads."
    ),
}
FAILS = "Its replay fails: {} It may use memory that a library or mmap gave it."
ELSEWHERE = "Name a function above or below it with --function."


class ReplayError(CtiError):
    """Sentences on why a site gives no codelet."""


class UnchangedError(ReplayError):
    pass


@dataclass
class Cutter:
    program: str
    build: Build
    sources: Sources
    replay: Replay
    max_bytes: int
    _captured: Sources | None = None
    _debug: dict[Path, DebugInfo] = field(default_factory=dict)
    _names: set[str] = field(default_factory=set)

    def use(self, captured: Sources) -> None:
        """The program has been built anew, from these sources and hooks that move no line."""
        self._captured, self._debug = captured, {}

    def cut(self, site: Site, files: Path, calls: Calls, call: int) -> HotSpot:
        dump = self._dump(files)
        call = min(call + dump.late, len(calls.seconds))
        seconds = float(calls.seconds[call - 1])
        if call == 1 and seconds < 3 * calls.typical_seconds:  # It also paid for page faults.
            seconds = min(seconds, calls.typical_seconds)
        sources = self.sources.outlined([site])
        watch_seconds = min(float(calls.seconds.sum()), MAX_WATCH_SECONDS)
        failure = None
        for packed in (attempts := _Attempts(self, site, sources, dump, seconds)):
            attempts.last = replayed = self.replay(packed.codelet, seconds, watch_seconds)
            if replayed.ok:
                self._names.add(packed.codelet.name)
                return HotSpot(
                    site.place,
                    calls=calls.count,
                    call=call,
                    seconds=seconds,
                    codelet=packed.codelet,
                    replay=replayed,
                    files=packed.files,
                    outlined={sources.workspace.name(p): t for p, t in sources.texts.items()},
                )
            failure = replayed
        assert failure is not None
        message = failure.message.rstrip(".") + "."
        raise ReplayError(f"{ADVICE.get(failure.status, FAILS).format(message)} {ELSEWHERE}")

    def objects(self, dump: Dump) -> Objects:
        for _, path in dump.modules:
            if path not in self._debug:
                self._debug[path] = DebugInfo(path)
        return Objects(dump, [(base, self._debug[path]) for base, path in dump.modules])

    def functions_at(self, addresses: Sequence[sampling.Address]) -> list[Site]:
        assert self._captured is not None
        frames = (found[0] for found in sampling.lines_of(addresses).values() if found)
        return [s for f in frames if f.file for s in self._captured.sites_at(f.file, f.line)[:1]]

    def name_for(self, site: Site) -> str:
        place = site.place
        name = packing.codelet_name(self.program, place.function)
        return f"{name}-{place.first_line}" if place.is_loop or name in self._names else name

    def _dump(self, files: Path) -> Dump:
        index = files.with_suffix(".index")
        ending = os.fsdecode(index.read_bytes()).splitlines()[-1:] if index.exists() else []
        if ending == ["failed"]:
            raise ReplayError(
                f"A call touches more than {units.quantity(self.max_bytes, 'B')}, or more than "
                "the disk holds. Use smaller input, or raise --max-capture."
            )
        if ending != ["done"]:
            raise ReplayError(
                "The run that should have captured its call "
                f"{'ended during it' if ending else 'never came to it'}. Give input that makes "
                "each run the same."
            )
        dump = Dump(files)
        if (count := int((dump.blocks[:, 2] == NEW).sum())) > MAX_NEW_BLOCKS:
            raise ReplayError(
                f"A call allocates {count:,} blocks, and a replay follows {MAX_NEW_BLOCKS:,} at "
                "most. Allocate them apart from the computation."
            )
        return dump


@dataclass
class _Attempts:
    """Codelets to try in turn. What went wrong with the `last` one decides on the next."""

    cutter: Cutter
    site: Site
    sources: Sources
    dump: Dump
    seconds: float
    last: Measurement | None = None

    def __iter__(self) -> Iterator[packing.Packed]:
        objects = self.cutter.objects(self.dump)
        for is_typed in (True, False):
            walk, slices = self._walk(objects, is_typed=is_typed)
            if not walk.has_changes:
                raise UnchangedError(
                    "The captured call changes no data, so a replay could not be checked. If its "
                    f"input is a steady state already, give one that is not. {ELSEWHERE}"
                )
            for form in (plain.data, image.data) if is_typed else (image.data,):
                folder = Path(tempfile.mkdtemp(prefix="codelet-", dir=self.sources.workspace.work))
                if data := form(walk, folder, slices[0].home):
                    yield from self._builds(data, slices, folder)
                shutil.rmtree(folder)
                if self._does_not_build() and form is image.data:
                    return

    def _walk(self, objects: Objects, *, is_typed: bool) -> tuple[Walk, list[Slice]]:
        """Data may point to functions, which use further data."""
        front = self.sources.front_of(self.site)
        pointed_to: list[Site] = []
        while True:
            slices = list(front.slices(self.site, pointed_to, self.dump.instance))
            walk = Walk(
                objects, slices[0].globals, slices[0].words if is_typed else None, is_typed=is_typed
            )
            found = self.cutter.functions_at([symbol.in_file for symbol in walk.functions])
            if set(found) <= set(pointed_to):
                return walk, slices
            pointed_to = list(dict.fromkeys([*pointed_to, *found]))

    def _builds(
        self, data: Data, slices: Sequence[Slice], folder: Path
    ) -> Iterator[packing.Packed]:
        name, program = self.cutter.name_for(self.site), self.cutter.program
        job = packing.Job(name, program, self.site, self.sources, self.dump, self.seconds)
        linked = packing.libraries(self.cutter.build, self.sources.workspace)
        for sliced in slices:
            for libraries in dict.fromkeys([(), linked]):
                try:
                    yield packing.pack(job, sliced, data, libraries, folder)
                except InputError as error:
                    if data.image:
                        raise ReplayError(f"It makes no valid codelet: {error}") from None
                    return
                if not self._does_not_build():
                    return

    def _does_not_build(self) -> bool:
        return self.last is not None and self.last.status is Status.COMPILE_ERROR
