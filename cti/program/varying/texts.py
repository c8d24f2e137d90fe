"""The files of a program that may define or use a parameter."""

import codecs
import os
import re
from pathlib import PurePath

from cti.codelet.includes import INCLUDE
from cti.program import units
from cti.program.workspace import MAX_SCRIPT_BYTES, Workspace
from cti.tuning import definitions
from cti.tuning.header.writing import MARK

DEVICE_SUFFIXES = (".cu", ".hip", ".cuf", ".ispc", ".sycl", ".tpp", ".tcc", ".ipp", ".def")
LOADED_SUFFIXES = (".cl", ".ocl", ".opencl", ".okl", ".comp", ".glsl", ".hlsl")
BUILD_FILE = re.compile(
    r"(GNU)?[Mm]ake(file)?(\..*)?|CMake(Lists|Cache)\.txt|meson\.build|.*\.(mk|mak|make|cmake|sh)"
)


def of(workspace: Workspace) -> tuple[dict[str, str], dict[str, str]]:
    """The sources and the build files, without what CMake or CTI derived from them."""
    paths = {
        file: PurePath(file.removesuffix(".in"))
        for file, (size_bytes, _) in sorted(workspace.listing().items())
        if size_bytes < MAX_SCRIPT_BYTES and "CMakeFiles" not in PurePath(file).parts
    }

    def read(files: list[str]) -> dict[str, str]:
        contents = {file: (workspace.commands.folder / file).read_bytes() for file in files}
        found = {
            file: definitions.decoded(content.removeprefix(codecs.BOM_UTF8))
            for file, content in contents.items()
        }
        return {
            file: text
            for file, text in found.items()
            if not text.startswith(MARK) and "\0" not in text
        }

    suffixes = (*DEVICE_SUFFIXES, *LOADED_SUFFIXES)
    sources = read(
        [f for f, p in paths.items() if p.suffix in suffixes or units.is_code(workspace.root / p)]
    )
    names = (n for text in sources.values() for n in INCLUDE.findall(definitions.encoded(text)))
    included = {PurePath(os.fsdecode(name)).name for name in names if b"." in name}
    sources |= read([f for f, p in paths.items() if p.name in included and f not in sources])
    return sources, read([f for f, p in paths.items() if BUILD_FILE.fullmatch(p.name)])
