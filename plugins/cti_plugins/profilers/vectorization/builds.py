"""Compiling a codelet for the vectorizer's report alone."""

import os
import re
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
MAX_LOOPS = 2000
"""In the sources that are compiled. gcc writes some 150 kB about each."""
LOOP = re.compile(rb"\b(?:for|while)\s*\(|^[ \t\d]*do\b", re.MULTILINE | re.IGNORECASE)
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


def is_too_large(codelet: Codelet, program: Program) -> bool:
    texts = (codelet.files[source].read() for source in _needed(codelet, program))
    return sum(len(LOOP.findall(text)) for text in texts) > MAX_LOOPS


def report(
    codelet: Codelet, program: Program, compiler: toolchain.Compiler, flags: Sequence[str]
) -> Report:
    """`flags` come after the codelet's own."""
    command = [*compiler.words, *toolchain.compile_flags(codelet), *flags]
    command += [*REPORTING[compiler.family], "-fno-lto", "-w", "-S", "-o", os.devnull]
    home = program.signature.file if program.signature else None
    found: list[remarks.Remark] = []
    text = ""
    with cache.scratch() as folder:
        codelet.write_code(folder)
        for source in _needed(codelet, program):
            keeper = KEEPERS.get(codelet.language, "") if source == home else ""
            # The wrapper includes the entry's source, whose suffix thus has no say.
            words = [*command, "-x", codelet.language] if keeper else command
            built = _compile(words, folder, source, keeper.format(codelet.manifest.entry))
            text += f"$ {shlex.join([*words, source])}\n{built.log}"
            if built.code != 0:
                return Report(None, text)
            if compiler.family == "clang":
                found += remarks.from_clang(built.log)
            elif (folder / DUMP).exists():
                with (folder / DUMP).open(encoding="utf-8", errors="replace") as dump:
                    found += remarks.from_gcc(dump)
                (folder / DUMP).unlink()
    return Report(found, text)


def _needed(codelet: Codelet, program: Program) -> list[str]:
    if codelet.language == "fortran":  # Each needs the modules of those before it.
        return codelet.units
    reached = {function.span.file for function in program.functions.values()}
    reached |= {program.signature.file} if program.signature else set()
    return [s for s in codelet.manifest.sources if s in reached]


def _compile(command: list[str], folder: Path, source: str, keeper: str) -> process.Finished:
    """An overloaded name cannot be referred to so simply, and is then compiled as it stands."""
    written = (folder / source).read_bytes()
    (folder / source).write_bytes(written + keeper.encode())
    built = process.run([*command, f"./{source}"], seconds=SECONDS, folder=folder)
    (folder / source).write_bytes(written)
    return _compile(command, folder, source, "") if built.code != 0 and keeper else built
