"""Translating a class: read it, lower and check its kernels, print them, and write the files."""

import contextlib
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from cti.errors import InputError
from cti.slicer import generating, sizes, sources
from cti.slicer import output as folders
from cti.slicer.checking.explaining import UNPROVEN
from cti.slicer.generating import INCLUDE, TARGETS, Build, Generator
from cti.slicer.lowering.lowering import lower
from cti.slicer.refusal import located
from cti.slicer.text import Texts
from cti.source.classes.description import SOURCES


@dataclass(frozen=True)
class Sliced:
    class_name: str
    derived_name: str
    factory: str
    header: str
    library: str
    """The CMake target."""
    kernels: tuple[str, ...]
    files: tuple[Path, ...]
    warnings: tuple[str, ...]

    @property
    def unproven(self) -> tuple[str, ...]:
        """The warnings about loops that may not be parallel."""
        return tuple(warning for warning in self.warnings if UNPROVEN in warning)


@contextlib.contextmanager
def _deep_recursion() -> Iterator[None]:
    """A long sum is a deep tree."""
    usual = sys.getrecursionlimit()
    sys.setrecursionlimit(max(usual, 10_000))
    try:
        yield
    finally:
        sys.setrecursionlimit(usual)


@_deep_recursion()
def slice_class(
    path: Path,
    target: str,
    output: Path,
    *,
    class_name: str | None = None,
    includes: Sequence[Path] = (),
    defines: Sequence[str] = (),
) -> Sliced:
    """Raises RefusalError, and writes nothing, if any part of the class has no translation."""
    if target not in TARGETS:
        raise InputError(f"There is no target {target}. Choose {' or '.join(TARGETS)}.")
    files = sources.find(path)
    source = sources.read(files, class_name, [*includes, INCLUDE], defines)
    texts = Texts(source.texts)
    refusals = list(sizes.missing(source))
    if target == "vulkan":
        refusals += [remark for control in source.controls for remark in control.out_of_reach]
    lowered = lower(source, texts, refusals)
    generator, header = Generator(source, lowered, texts, TARGETS[target]), Path(source.span.file)
    compiled = [file for file in files if file.suffix in SOURCES and not file.samefile(header)]
    searched = [header.parent, *(file.parent for file in files), *includes]
    build = Build(
        generating.relative(compiled, output), generating.relative(searched, output), tuple(defines)
    )
    originals = {
        kernel.name + TARGETS[target].kernel: folders.Original(
            kernel.source.written_name, generating.fingerprint(kernel), kernel.span
        )
        for kernel in lowered.kernels
    }
    written, notes = folders.write(output, generator.library, generator.files(build), originals)
    remarks = (*source.warnings, *lowered.warnings, *generator.warnings)
    return Sliced(
        source.name,
        generator.derived,
        f"Create{generator.derived}",
        f"{generator.stem}.h",
        generator.library,
        tuple(kernel.name for kernel in lowered.kernels),
        tuple(written),
        (*dict.fromkeys(map(located, remarks)), *notes),
    )
