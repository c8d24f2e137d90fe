"""From a captured launch to a codelet that replays."""

import dataclasses
import re
import shutil
import tempfile
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from cti.codelet.codelet import Codelet
from cti.codelet.manifest import FILE_NAME
from cti.errors import InputError, UnavailableError
from cti.execution.measurement import Status
from cti.extraction import packing
from cti.extraction.cutting import Replay, ReplayError, UnchangedError
from cti.extraction.gpu import arguments, places
from cti.extraction.gpu.code import Code, entry_of
from cti.extraction.gpu.places import Files, Line
from cti.extraction.gpu.records import Kernel, Record
from cti.extraction.results import Extraction, HotSpot, LeftOut, Place
from cti.extraction.tree import Tree
from cti.source import entry as entries
from cti.source import reading

MAX_WATCH_SECONDS = 0.5
ADVICE = {
    Status.COMPILE_ERROR: "Its source does not build apart from the program: {}",
    Status.WRONG_OUTPUT: (
        "Its replay cannot be confirmed: {} It may depend on the order of its work-items, on a "
        "clock, or on memory outside its buffers."
    ),
}
FAILS = "Its replay fails: {} It may use a texture, or memory that it is not passed."


class DataError(ReplayError):
    """Another launch of the kernel might do."""


@dataclass(frozen=True)
class Launch:
    kernel: Kernel
    entry: str
    number: int
    """Counted from 1."""
    record: Record
    callers: Sequence[Line]
    builders: Sequence[Line] = ()
    """The calls that compiled it. In both, the innermost comes first."""

    @property
    def seconds(self) -> float:
        return float(self.kernel.calls.seconds[self.number - 1])


@dataclass
class Cutter:
    program: str
    files: Files
    work: Path
    replay: Replay
    _names: set[str] = field(default_factory=set)

    def cut(self, launch: Launch, codes: Sequence[Code]) -> HotSpot:
        """With the first of `codes` that builds. Its share is still to be set."""
        kernel, name = launch.kernel, self._name(launch.entry)
        for code in codes:
            folder = Path(tempfile.mkdtemp(prefix="codelet-", dir=self.work))
            try:
                codelet, place, own = self._pack(name, launch, code, folder)
            except UnavailableError:
                raise
            except InputError as error:
                raise ReplayError(f"It makes no valid codelet: {error}") from None
            replayed = self.replay(codelet, launch.seconds, min(kernel.seconds, MAX_WATCH_SECONDS))
            if replayed.ok:
                self._names.add(name)
                return HotSpot(
                    place,
                    calls=kernel.calls.count,
                    call=launch.number,
                    seconds=launch.seconds,
                    codelet=codelet,
                    replay=replayed,
                    files=own,
                    outlined={},
                    device_seconds=kernel.seconds,
                )
            shutil.rmtree(folder)
            if replayed.status is not Status.COMPILE_ERROR:
                break
        if replayed.status is Status.WRONG_OUTPUT and any(a.role == "out" for a in codelet.arrays):
            raise UnchangedError(arguments.UNCHANGED)
        message = replayed.message.partition(" Give the kernel")[0].rstrip(".") + "."
        if "prove nothing" in message:
            raise DataError(f"{message} Give the program input that keeps its numbers finite.")
        kind = DataError if replayed.status is Status.WRONG_OUTPUT else ReplayError
        raise kind(ADVICE.get(replayed.status, FAILS).format(message))

    def summary(
        self, seconds: float, outcomes: Mapping[str, HotSpot | str], kernels: Sequence[Kernel]
    ) -> Extraction:
        """`outcomes` has, by its key, each kernel's codelet or the reason why there is none."""
        whole = max(seconds, sum(kernel.seconds for kernel in kernels))
        spots, left_out = [], []
        for kernel in kernels:
            share, outcome = kernel.seconds / whole, outcomes[kernel.key]
            if isinstance(outcome, HotSpot):
                spots.append(outcome.with_shares(share, share))
            else:
                place = self.files.definition(entry_of(kernel.symbol), ())
                left_out.append(LeftOut(place, share, outcome))
        return Extraction(self.program, seconds, spots, left_out)

    def _name(self, entry: str) -> str:
        """One kernel may have been built with several sets of options."""
        name = stem = packing.codelet_name(self.program, entry)
        count = 1
        while name in self._names:
            name = f"{stem}-{(count := count + 1)}"
        return name

    def _pack(
        self, name: str, launch: Launch, code: Code, folder: Path
    ) -> tuple[Codelet, Place, dict[str, str]]:
        record, home = launch.record, code.units[0]
        tree = Tree(self.files.root, self.files.mirror, code.units, code.texts)
        written = tree.write(folder)
        own = {name: path for name, path in written.items() if path in self.files.texts}
        near = [*own.values(), *(line.path for line in launch.callers)]
        place = self.files.definition(launch.entry, near)
        shape = {
            "global": record.total,
            "local": record.group,
            "offset": record.offset if any(record.offset) else (),
            "shared_bytes": record.shared_bytes,
        }
        manifest: dict[str, Any] = {
            "format": 1,
            "name": name,
            "description": f"Captured in {self.program}: {place}.",
            "tags": ["extracted"],
            "language": home.language,
            "sources": [tree.name(unit.source) for unit in code.units],
            "entry": launch.entry,
            "compiler": code.compiler,
            "flags": [*home.flags, *tree.flags_for(home)],
            "includes": tree.include_folders(),
            "arguments": [],
            "launch": {key: value for key, value in shape.items() if value},
        }
        bare = packing.read(manifest, folder)
        if code.variables is not None:
            used = {
                symbol: memory
                for symbol, memory in record.variables.items()
                if any(arguments.is_named(symbol, one) for one in code.variables)
            }
            record = dataclasses.replace(record, variables=used)
        manifest["arguments"] = arguments.tables(record, reading.read(bare), home.language, folder)
        callers = [line for line in launch.callers if not self._is_in(line, place)]
        kernel_files = list(own.values())
        build = self.files.build(launch.builders, near) if record.source else None
        manifest["origin"] = {
            **packing.origin(self.program, place, launch.seconds),
            **self.files.launch(callers, len(record.total), has_group=bool(record.group)),
            "build": build,
            "macros": self.files.macros(_macros(bare), kernel_files, near, build),
        }
        manifest["origin"] = {k: v for k, v in manifest["origin"].items() if v not in (None, {})}
        codelet = packing.read(manifest, folder)
        entries.check(codelet, FILE_NAME)
        return codelet, place, {name: self.files.name(path) for name, path in own.items()}

    def _is_in(self, line: Line, place: Place) -> bool:
        """nvcc gives the function that launches a kernel the kernel's own lines."""
        is_there = line.path == self.files.root / place.file
        return is_there and place.first_line <= line.number <= place.last_line


def _macros(codelet: Codelet) -> list[str]:
    """Those that its flags or its files define, and that its files use."""
    text = "\n".join(file.text() for file in codelet.code.values())
    defined = re.findall(places.MACRO.format(r"[A-Za-z_][A-Za-z0-9_]*"), text)
    given = re.findall(r"(?:^| )-D([A-Za-z_][A-Za-z0-9_]*)", " ".join(codelet.flags))
    uses = Counter(re.findall(r"\w+", text)) - Counter(defined)
    return [name for name in dict.fromkeys([*given, *defined]) if name in uses]
