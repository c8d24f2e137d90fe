"""A kernel's sources, as a codelet could build them."""

import os
import re
import shlex
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from cti.errors import UnavailableError
from cti.execution import process
from cti.extraction.cutting import ReplayError
from cti.extraction.gpu.places import Files
from cti.extraction.gpu.records import Record
from cti.program.units import Unit
from cti.source import brackets, reading
from cti.source.edits import ENCODING

SUFFIXES = {"opencl": ".cl", "cuda": ".cu"}
# pyopencl and CuPy name their own headers' folders for every kernel.
PACKAGES_OWN = re.compile(r"/(pyopencl/cl|cupy/_core/include)\b")


@dataclass(frozen=True)
class Code:
    units: Sequence[Unit]
    """The first defines the kernel, and its flags build them all."""
    texts: Mapping[Path, bytes]
    """The files that differ from the program's."""
    compiler: str | None = None
    variables: Sequence[str] | None = None
    """The device's variables that the kernel names, if that is known."""


def entry_of(symbol: str) -> str:
    """A kernel's name in its source, with any template arguments."""
    if not (mangled := re.search(r"(?:^|^__nv_static_.*?_)(_Z.+)", symbol)):
        return symbol
    if not (tool := shutil.which("c++filt")):
        raise UnavailableError("Extraction needs c++filt (on Debian: apt install binutils).")
    written = process.run([tool, mangled[1]], seconds=60).output.strip()
    written = written.removeprefix("void ").replace("(anonymous namespace)::", "")
    if not written.endswith(")"):
        return written
    return written[: brackets.opening(written, len(written) - 1)]


def as_given(record: Record, language: str, entry: str, files: Files) -> Code:
    """Of a kernel that the program compiled as it ran. A file with the same text lends its name."""
    if not record.source.strip():
        raise ReplayError(
            "It was made from a binary, or linked from parts, so the driver has no source of it. "
            "Let the program build it from one source: empty its cache of binaries, if it has one."
        )
    text = record.source.decode(ENCODING).strip()
    same = (path for path, content in files.texts.items() if content.strip() == text)
    texts = {}
    if (path := next(same, None)) is None:
        path = files.root / (re.sub(r"\W.*", "", entry.rpartition("::")[2]) or "kernel")
        while (path := path.with_suffix(SUFFIXES[language])).exists():
            path = path.with_stem(f"{path.stem}_built")
        texts[path] = record.source
    options = list(reading.attached(iter(_words(record.options)), ("-D", "-U", "-I")))
    named = (Path(os.path.normpath(record.folder / o[2:])) for o in options if o.startswith("-I"))
    wants_package = b"<pyopencl-" in record.source or b"<cupy/" in record.source
    folders = tuple(one for one in named if wants_package or not PACKAGES_OWN.search(str(one)))
    flags = tuple(option for option in options if not option.startswith("-I"))
    return Code([Unit(path, language, "", flags, folders, (), record.folder)], texts)


def _words(options: str) -> list[str]:
    """Drivers keep the quotes in a macro's value."""
    words = re.findall(r"""(?:"[^"]*"|'[^']*'|\S)+""", options)
    return [shlex.split(word)[0] if re.fullmatch(r'(-I)?"[^"]+"', word) else word for word in words]
