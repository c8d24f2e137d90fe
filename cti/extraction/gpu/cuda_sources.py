"""Finding a kernel in the sources that nvcc compiled, and leaving the host's code out of them."""

import dataclasses
import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from cti.codelet import includes
from cti.extraction.c import index
from cti.extraction.c.contents import Item
from cti.extraction.c.slicing import Slicer
from cti.extraction.cutting import ReplayError
from cti.extraction.gpu.code import Code
from cti.extraction.tree import Tree
from cti.program.units import Unit
from cti.program.workspace import Workspace
from cti.source.edits import Edit

# The parser reads these as nothing, and so starts a declaration after them.
MARKS = re.compile(
    r"(?:(?:\b__(?:host|constant|managed|forceinline|global|device)__"
    r'|\b__(?:launch_bounds|align)__\s*\([^;{}]*\)|\bextern\s*"C")\s*)+\Z'
)
LOOKS_BACK = 400
FOR_DEVICES = re.compile(
    rb"cuda_(fp|bf|pipeline)|cooperative_groups|mma\.h|cuda/|cub/|thrust/|cu\w+_kernel|cuComplex"
)
INCLUDE_LINE = re.compile(includes.INCLUDE.pattern + rb".*\n?", re.M)


class CudaSources:
    def __init__(self, workspace: Workspace, compiled: Sequence[Unit]) -> None:
        self._workspace = workspace
        self._listed = index.listed(workspace, list(map(_without_toolkit, compiled)), {})
        self._index = index.Index(self._listed)
        self._texts = {Path(file): Path(file).read_bytes() for file in self._index.by_file}

    def codes(self, entry: str) -> dict[Path, list[Code]]:
        """By the file that defines it, since each program of a build may have one of that name."""
        name = entry.partition("<")[0]
        found = {
            unit: own
            for unit, items in self._index.items.items()
            if (own := [i for i in items if i.function and i.function.qualified_name == name])
        }
        for unit, why in self._listed.items():
            if isinstance(why, str) and not found:
                raise ReplayError(f"It may be in {unit.source}, which CTI cannot read: {why}.")
        if not found:
            raise ReplayError(
                "The sources that nvcc compiled here do not define it: it is a library's, or a "
                "macro makes it. Compile its source in the build command."
            )
        if re.search(r"lambda|__nv_\w*wrapper", entry):
            raise ReplayError(
                "One of its template arguments is a lambda, which has no name outside its "
                "function. Make that a struct with an operator()."
            )
        codes = {}
        for file, own in {own[0].lines.file: own for own in found.values()}.items():
            rivals = {unit for unit in found if found[unit][0].lines.file != file}
            items = {unit: held for unit, held in self._index.items.items() if unit not in rivals}
            slicer = _DeviceSlicer(index.Index(items), self._texts, own[0], own[1:])
            codes[Path(file)] = self._codes(entry, slicer)
        return codes

    def _codes(self, entry: str, slicer: Slicer) -> list[Code]:
        """The leanest first. NVRTC, which is ten times as quick as nvcc, takes only the first."""
        sliced = next(slicer.slices(entry, ()))
        units = [sliced.home, *(unit for unit in sliced.units if unit != sliced.home)]
        variables = [
            item.name for item in slicer.needed.values() if item.variables and not item.function
        ]
        return [
            Code(units, self._without_host_headers(units, dict(sliced.texts)), None, variables),
            Code(units, sliced.texts, "nvcc", variables),
            Code(units, {}, "nvcc", variables),
        ]

    def _without_host_headers(
        self, units: Sequence[Unit], texts: dict[Path, bytes]
    ) -> dict[Path, bytes]:
        contents = Tree(self._workspace.root, self._workspace.mirror, units, texts).contents
        own = {path.name.encode() for path in contents}

        def kept(line: re.Match[bytes]) -> bytes:
            is_own = line[1].rpartition(b"/")[2] in own
            return line[0] if is_own or FOR_DEVICES.match(line[1]) or b"#" not in line[0] else b""

        return {path: INCLUDE_LINE.sub(kept, text) for path, text in contents.items()}


class _DeviceSlicer(Slicer):
    """Headers lose their host's functions too."""

    def _can_go(self, item: Item) -> bool:
        """Of `int a, b;`, only the last reaches to the semicolon."""
        beside = self._index.by_file[item.lines.file].values()
        return any(other.is_removable for other in beside if other.lines.start == item.lines.start)

    def _marks(self, kept: Collection[Item]) -> Iterator[Edit]:
        return iter(())

    def _removal(self, file: str, start: int, end: int) -> Edit:
        written = self._written(file)
        marks = MARKS.search(written, max(start - LOOKS_BACK, 0), start)
        is_in_directive = (
            marks and "#" in written[written.rfind("\n", 0, marks.start()) + 1 : marks.start()]
        )
        return super()._removal(
            file, marks.start() if marks and not is_in_directive else start, end
        )


def _without_toolkit(unit: Unit) -> Unit:
    """Each compiler has the toolkit's headers anyway, and the parser has its own."""
    folders = (
        folder
        for folder in unit.includes
        if not any((place / "cuda_runtime.h").exists() for place in (folder, folder.parent))
    )
    return dataclasses.replace(unit, includes=tuple(folders))
