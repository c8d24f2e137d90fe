"""Guarding a kernel's recipe, and calling the result beside the original on arrays in one pool."""

import ctypes
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cti.codelet import folder
from cti.patching.guards import Guarded, guarded, writing
from cti.plugin import devices, discovery
from cti.tuning.recipe import Cookbook, Recipe
from tests.driver import array, scalar, write_codelet

SIGNATURE = "void kernel(int n, int m, double *a, double *b, double *c)"
FLAGS = ["-O3", "-march=native", "-ffp-contract=off"]
FILES = {"c": "kernel.c", "c++": "kernel.cpp", "fortran": "kernel.f90"}


def codelet_of(path, source, language="c", flags=(), file=None, **keys):
    arguments = [scalar("n", "n"), scalar("m", "m")]
    arguments += [array(name, "inout", ["n", "n"]) for name in "abc"]
    keys = {"sizes": {"n": 300, "m": 290}, "arguments": arguments, **keys}
    file = file or FILES[language]
    write_codelet(path, source, file=file, language=language, flags=[*FLAGS, *flags], **keys)
    return folder.read(path)


def cooked(codelet, *techniques):
    """With the first choice of each."""
    installed = discovery.techniques.working
    cookbook, device = Cookbook(installed), devices.choose(codelet)
    candidate = cookbook.cook(codelet, Recipe())
    for name in techniques:
        choice = installed[name].choices(candidate.codelet, device)[0]
        steps = candidate.recipe.steps + cookbook.recipe(name, choice).steps
        candidate = cookbook.cook(codelet, Recipe(steps))
    return candidate


def text_of(codelet):
    return codelet.files[codelet.manifest.sources[0]].read().decode("latin-1")


def built(codelet, path, text):
    source = path / codelet.manifest.sources[0]
    path.mkdir(parents=True)
    source.write_text(text)
    flags = [flag for flag in codelet.flags if flag != "-O3"]
    command = [codelet.compiler, *flags, "-O1", "-Wall", "-shared", "-fPIC", source, "-o", "k.so"]
    done = subprocess.run(command, cwd=path, capture_output=True, text=True, check=False)
    assert done.returncode == 0, f"{done.stderr}\n{text}"
    return ctypes.CDLL(str(path / "k.so")), done.stderr


@dataclass
class Pair:
    """A kernel, and its guarded recipe, which counts how often it falls back."""

    original: ctypes.CDLL
    changed: ctypes.CDLL
    result: Guarded
    warnings: str

    @classmethod
    def of(cls, path: Path, codelet, candidate):
        result = guarded(codelet, candidate)
        text = text_of(result.codelet)
        if codelet.language != "fortran":
            text = "int fallbacks;\n" + text.replace(writing.FALLBACK, "++fallbacks;")
        original, _ = built(codelet, path / "original", text_of(codelet))
        changed, warnings = built(result.codelet, path / "guarded", text)
        return cls(original, changed, result, warnings)

    @property
    def text(self):
        return text_of(self.result.codelet)

    def call(self, sizes, starts, length, name="kernel"):
        """With arrays at those places in one pool. Asserts equal bits."""
        pools = [np.random.default_rng(0).uniform(0.5, 1, length) / 4 for _ in range(2)]
        for library, pool in zip((self.original, self.changed), pools, strict=True):
            library[name](*sizes, *(_pointer(pool, start) for start in starts))
        assert pools[0].tobytes() == pools[1].tobytes(), f"{sizes}, {starts}:\n{self.text}"

    def falls_back(self, sizes, starts, length, name="kernel"):
        count = ctypes.c_int.in_dll(self.changed, "fallbacks")
        count.value = 0
        self.call(sizes, starts, length, name)
        return count.value > 0


def _pointer(pool, start):
    """To one place, or to a table of rows."""
    if isinstance(start, list):
        return (ctypes.c_void_p * len(start))(*(_pointer(pool, row) for row in start))
    return ctypes.c_void_p(pool[start:].ctypes.data)
