"""Compiling a codelet for the vectorizer's report alone."""

import os
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from cti import cache
from cti.codelet.codelet import Codelet
from cti.execution import process
from cti.source.program import Program
from cti_plugins import toolchain
from cti_plugins.profilers.vectorization import remarks

SECONDS = 120
MOST_DUMP_CHARACTERS = 200_000_000
DUMP = "cti-vectorizer.txt"
REPORTING = {
    "gcc": ("-fopt-info-vec-optimized-missed", f"-fdump-tree-vect-details={DUMP}"),
    "clang": (
        *(f"-Rpass{kind}=loop-vectorize" for kind in ("", "-missed", "-analysis")),
        "-fno-caret-diagnostics",
    ),
}
# Nothing is compiled for a static function or a template until something refers to it.
KEEPERS = {"c": "\n\n__typeof__({0}) *cti_kept = {0};\n", "c++": "\n\nauto cti_kept = &{0};\n"}


@dataclass(frozen=True)
class Report:
    remarks: list[remarks.Remark] | None
    """None if the build failed."""
    text: str


def report(
    codelet: Codelet, program: Program, compiler: toolchain.Compiler, flags: Sequence[str]
) -> Report:
    """`flags` come after the codelet's own."""
    command = [*compiler.words, *toolchain.compile_flags(codelet), *flags]
    command += [*REPORTING[compiler.family], "-fno-lto", "-w", "-S", "-o", os.devnull]
    home = program.signature.file if program.signature else None
    reached = {home, *(function.span.file for function in program.functions.values())}
    found: list[remarks.Remark] = []
    text = ""
    with cache.scratch() as folder:
        codelet.write_code(folder)
        # Fortran needs the modules of the files before.
        for source in (
            s for s in codelet.manifest.sources if s in reached or codelet.language == "fortran"
        ):
            keeper = KEEPERS.get(codelet.language, "") if source == home else ""
            built = _compile(command, folder, source, keeper.format(codelet.manifest.entry))
            text += f"$ {shlex.join([*command, source])}\n{built.log}"
            if built.code != 0:
                return Report(None, text)
            if compiler.family == "clang":
                found += remarks.from_clang(built.log)
            elif (folder / DUMP).exists():
                with (folder / DUMP).open(errors="replace") as dump:
                    found += remarks.from_gcc(dump.read(MOST_DUMP_CHARACTERS))
                (folder / DUMP).unlink()
    return Report(found, text)


def _compile(command: list[str], folder: Path, source: str, keeper: str) -> process.Finished:
    """An overloaded name cannot be referred to so simply, and is then compiled as it stands."""
    written = (folder / source).read_bytes()
    (folder / source).write_bytes(written + keeper.encode())
    built = process.run([*command, f"./{source}"], seconds=SECONDS, folder=folder)
    (folder / source).write_bytes(written)
    return _compile(command, folder, source, "") if built.code != 0 and keeper else built
