"""A codelet's `[parts]`: ISPC, GLSL and C++ files that are compiled apart, and linked with it."""

import posixpath
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from cti import cache, host
from cti.codelet import includes
from cti.codelet.codelet import Codelet
from cti.errors import UnavailableError
from cti_plugins import toolchain
from cti_plugins.backends.compiling import compile_in

SHADER = ".spv.inc"
"""The ending of a compiled shader: a list of numbers, for a C++ part to include."""


@dataclass(frozen=True)
class Tool:
    program: str
    options: tuple[str, ...]
    install: str


COMPILERS = {
    ".comp": Tool("glslc", ("-mfmt=num",), "on Debian: apt install glslc"),
    ".ispc": Tool(
        "ispc", (), "conda install -c conda-forge ispc, or unpack a release from ispc.github.io"
    ),
    ".cpp": Tool("g++", ("-c", "-fPIC"), "on Debian: apt install g++"),
}
"""In the order in which they run."""


@dataclass(frozen=True)
class Part:
    source: str
    flags: tuple[str, ...]
    number: int

    @property
    def tool(self) -> Tool:
        return COMPILERS[Path(self.source).suffix]

    @property
    def is_shader(self) -> bool:
        return self.source.endswith(".comp")

    @property
    def product(self) -> str:
        stem = Path(self.source).stem
        return stem + SHADER if self.is_shader else f"part{self.number}.o"

    def command(self, folder: str) -> list[str]:
        """It leaves its product in `folder`, where it also finds the shaders."""
        words = (self.tool.program, *self.tool.options, *self.flags, f"-I{folder}")
        return [*words, self.source, "-o", f"{folder}/{self.product}"]


def of(codelet: Codelet) -> list[Part]:
    listed = codelet.manifest.parts.items()
    ordered = (one for suffix in COMPILERS for one in listed if one[0].endswith(suffix))
    return [Part(source, flags, number) for number, (source, flags) in enumerate(ordered)]


def require(*sources: str) -> None:
    """The compilers for files with these endings."""
    for suffix, tool in COMPILERS.items():
        if any(one.endswith(suffix) for one in sources) and not shutil.which(tool.program):
            raise UnavailableError(
                f"{tool.program} is not on the PATH. Install it ({tool.install})."
            )


def objects(codelet: Codelet, seconds: float) -> Iterator[str]:
    shaders: list[Path] = []
    for part in of(codelet):
        product = _compiled(codelet, part, shaders, seconds)
        if part.is_shader:
            shaders.append(product)
        else:
            yield str(product)


def _compiled(codelet: Codelet, part: Part, shaders: Sequence[Path], seconds: float) -> Path:
    """It sees only what lies under its own folder and its -I's, so that others can share it."""
    folders = (posixpath.dirname(part.source), *includes.folders_among(part.flags))
    seen = tuple(f"{posixpath.normpath(folder)}/".removeprefix("./") for folder in folders)
    files = {path: file for path, file in codelet.code.items() if path.startswith(seen)}
    if part.is_shader or not any(SHADER in file.text() for file in files.values()):
        shaders = ()
    alone = Part(part.source, part.flags, 0)
    command = alone.command("wrapper")

    def make(folder: Path) -> None:
        for path, file in files.items():
            file.copy_to(folder / path)
        (folder / "wrapper").mkdir(exist_ok=True)
        for shader in shaders:
            shutil.copyfile(shader, folder / "wrapper" / shader.name)
        compile_in(folder, command, seconds)

    digests = {path: file.digest for path, file in files.items()}
    version = toolchain.identify(part.tool.program).version
    outside = includes.outside_stamps(codelet.manifest)
    key = [command, digests, [*map(str, shaders)], version, host.cpu_identity(), outside]
    return cache.entry("part", key, make) / "wrapper" / alone.product
