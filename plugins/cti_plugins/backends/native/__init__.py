"""The native back end: C, C++ and Fortran, built into an executable with the harness."""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from cti import cache, host
from cti.codelet.codelet import Codelet
from cti.codelet.manifest import NATIVE_LANGUAGES
from cti.errors import UnavailableError
from cti.execution.backend import Device, Program
from cti.execution.in_place import Place
from cti.execution.measurement import TrialError
from cti.plugin.protocols import Finding
from cti_plugins import toolchain
from cti_plugins.backends import parts, wrappers
from cti_plugins.backends.compiling import compile_in
from cti_plugins.backends.native.call import call_for
from cti_plugins.backends.native.place import NativePlace

HARNESS_SECONDS = 120
PIPELINE_SECONDS = 30.0
"""For a Vulkan driver to start, and to compile the shaders."""
# They change no instruction, and let profilers read the very program that was timed.
# With DWARF 5, addr2line 2.40 names the wrapper for the lines of the file that it includes.
LINE_TABLES = ("-gdwarf-4", "-g1")
# Each configuration has the same names, and none may find another's.
SHARED = ("-shared", "-fPIC", "-Wl,-Bsymbolic", "-Wl,--no-undefined")


class NativeBackend:
    """C, C++ and Fortran on the CPU."""

    languages = NATIVE_LANGUAGES

    def devices(self, *, refresh: bool = False) -> Sequence[Device]:
        return [Device("cpu", "native", host.cpu_name(), kind="cpu", slot="cpu")]

    def diagnose(self) -> Sequence[Finding]:
        return [
            toolchain.diagnose(f"{language.capitalize()} codelets", "gcc", language)
            for language in self.languages
        ]

    def require(self, codelet: Codelet) -> None:
        toolchain.c_compiler()
        _compiler(codelet)
        parts.require(*codelet.manifest.parts)

    def build(self, codelet: Codelet, device: Device, seconds: float) -> Program:
        compiler, call = _compiler(codelet), call_for(codelet)
        harness = _harness(["serve.c", "inspect.c", *wrappers.harness_units(codelet)])
        built = _built(codelet, harness, "cti-run", seconds)
        provenance = {"compiler": compiler.version, "flags": " ".join(codelet.flags)}
        has_shaders = any(part.is_shader for part in parts.of(codelet))
        return Program(
            (built,),
            built.parent,
            call.returns,
            call.by_reference,
            first_call_seconds=PIPELINE_SECONDS * has_shaders,
            provenance=provenance,
        )

    def place(self, arrays: Sequence[Any], queue: Any) -> Place:
        return NativePlace(arrays, lambda one, seconds: _built(one, SHARED, "kernel.so", seconds))

    def standing(self, arrays: Sequence[Any]) -> object:
        return tuple([array.flags.writeable for array in arrays])

    def wrapper(self, codelet: Codelet) -> Mapping[str, str]:
        call = call_for(codelet)
        compiler = _compiler(codelet).words
        libraries = _libraries(codelet, call.beside_main)
        flags = _flags(codelet)
        return call.files | wrappers.standalone(codelet, compiler, flags, call.sources, libraries)


def _built(codelet: Codelet, more: Sequence[str], name: str, seconds: float) -> Path:
    compiler, call = _compiler(codelet), call_for(codelet)
    lines = () if compiler.family == "other" else LINE_TABLES
    command = [*compiler.words, *lines, *_flags(codelet), *more, *call.sources, "-o", name]
    command += [*parts.objects(codelet, seconds), *_libraries(codelet, call.beside_main)]

    def make(folder: Path) -> None:
        codelet.write_code(folder)
        (folder / "wrapper").mkdir(exist_ok=True)
        for path, text in call.files.items():
            (folder / path).write_text(text)
        compile_in(folder, command, seconds)

    key = [codelet.build_key, command, call.files, compiler.version, host.cpu_identity()]
    return cache.entry("build", key, make) / name


def _compiler(codelet: Codelet) -> toolchain.Compiler:
    return toolchain.identify(str(codelet.compiler))


def _flags(codelet: Codelet) -> list[str]:
    # A kernel cut from a program may come with its main, and with functions that call what was
    # left behind. Each gets its own section, and the linker drops those that nothing reaches.
    rename = [] if codelet.language == "fortran" else ["-Dmain=cti_unused_main"]
    known = _compiler(codelet).family != "other"
    sections = ["-ffunction-sections"] if known else []
    return [*toolchain.compile_flags(codelet), *rename, *sections]


def _libraries(codelet: Codelet, beside_main: bool) -> list[str]:
    names = [
        name if name.startswith(("-", "/")) else f"-l{name}" for name in codelet.manifest.libraries
    ]
    linker = ["-Wl,-dead_strip" if sys.platform == "darwin" else "-Wl,--gc-sections"]
    if beside_main and codelet.language == "fortran":
        linker.append("-Wl,--allow-multiple-definition")  # The harness's main comes first.
    return [*names, "-lm", *linker]


def _harness(units: Sequence[str]) -> list[str]:
    """The harness's object files. They never see the codelet's flags or macros."""
    compiler = toolchain.c_compiler()
    sources = [str(wrappers.HARNESS / unit) for unit in units]
    texts = [file.read_text() for file in sorted(wrappers.HARNESS.glob("*.[ch]"))]
    command = [*compiler.words, "-O2", "-fPIC", "-c", *sources]
    key = [units, texts, compiler.version, host.cpu_identity()]
    try:
        folder = cache.common_entry(
            "harness", key, lambda folder: compile_in(folder, command, HARNESS_SECONDS)
        )
    except TrialError as error:
        raise UnavailableError(
            f"{compiler.command} cannot compile plain C: {error}\n"
            "It needs the C library's headers (on Debian: apt install libc6-dev)."
        ) from None
    return [str(folder / Path(unit).with_suffix(".o")) for unit in units]
