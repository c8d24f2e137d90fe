"""A kernel laid out in a folder, from which a runtime compiles it."""

import dataclasses
import json
from collections.abc import Sequence
from pathlib import Path

from cti import cache
from cti.codelet import includes, schedule
from cti.codelet.codelet import Codelet
from cti.codelet.expressions import Value
from cti.codelet.files import File
from cti.codelet.manifest import Tuning
from cti_plugins.backends import wrappers


@dataclasses.dataclass(frozen=True)
class Kernel:
    """What a child needs to compile a kernel. It lies in the program's folder."""

    unit: str
    entries: list[str]
    options: list[str]
    compiler: str | None
    memories: dict[str, str]
    """For the arrays that are passed by value, lie in constant memory, or are not passed."""
    blocks: dict[str, tuple[str, int]] = dataclasses.field(default_factory=dict)
    pointers: dict[str, Sequence[tuple[int, str, int]]] = dataclasses.field(default_factory=dict)

    @classmethod
    def read(cls, folder: Path) -> "Kernel":
        return cls(**json.loads((folder / "wrapper" / "kernel.json").read_text()))

    def options_in(self, folder: Path) -> list[str]:
        """For a compiler that cannot work in that folder, since other threads share its process."""
        return [
            f"-I{folder / flag[2:]}" if flag.startswith("-I") else flag for flag in self.options
        ]


def options(codelet: Codelet) -> list[str]:
    return [*codelet.flags, "-I.", *(f"-I{folder}" for folder in codelet.manifest.includes)]


def unit_text(codelet: Codelet) -> str:
    # Parameters are #defines and not options: NVRTC's -DT=float breaks its built-in header.
    return wrappers.render("unit", codelet=codelet)


def lay_out(codelet: Codelet, unit: str) -> Path:
    """A folder with the code, one unit that includes it, and the Kernel that describes that."""
    # A configuration need not define the kernels that it leaves out.
    launches = (one for one in schedule.of(codelet) if isinstance(one, schedule.Launch))
    kernel = Kernel(
        unit,
        list(dict.fromkeys(launch.entry for launch in launches)),
        options(codelet),
        codelet.manifest.compiler,
        {array.name: array.memory for array in codelet.arrays if array.memory},
        {array.name: array.block for array in codelet.arrays if array.block},
        {array.name: array.pointers for array in codelet.arrays if array.pointers},
    )

    codelet = _as_compiled(codelet)

    def make(folder: Path) -> None:
        for path, file in codelet.code.items():
            # NVRTC refuses a byte order mark, and CuPy a log that quotes Latin-1.
            File.of(file.text().encode()).copy_to(folder / path)
        (folder / "wrapper").mkdir(exist_ok=True)
        (folder / unit).write_text(unit_text(codelet))
        (folder / "wrapper" / "kernel.json").write_text(json.dumps(dataclasses.asdict(kernel)))

    return cache.entry("kernel", [codelet.build_key, dataclasses.asdict(kernel)], make)


def _as_compiled(codelet: Codelet) -> Codelet:
    """Without the parameters that only shape the launch, so that their values share a build."""
    manifest = codelet.manifest
    code = b"".join(file.read() for file in codelet.code.values())
    if manifest.launch is None or b"##" in code or not includes.are_among(code, codelet.code):
        return codelet
    if includes.outside_stamps(manifest) or includes.forced_headers(manifest):
        return codelet
    seen = code + repr([manifest.flags, manifest.entry, *codelet.macros.values()]).encode()
    launch = repr(manifest.launch)
    kept: dict[str, tuple[Value, ...]] = {
        name: (value,)
        for name, value in codelet.parameters.items()
        if name.encode() in seen or name not in launch
    }
    return codelet.with_keys(tuning=Tuning(parameters=kept))
