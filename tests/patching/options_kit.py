"""Small whole programs, carried as if they were codelets, and what their compiler makes of them."""

import re
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

from cti import host
from cti.codelet.codelet import Codelet
from cti.codelet.files import File
from cti.codelet.manifest import Manifest
from cti.patching.options import carried

LANGUAGES = {".c": "c", ".cpp": "c++", ".f90": "fortran", ".f": "fortran"}
WIDE_VECTORS = re.compile(r"%[yz]mm")
FUSED = re.compile(r"\bvfn?m(add|sub)")
NATIVE = "-O3 -march=native -ffp-contract=off"
FAST = "-O3 -march=native -ffast-math"

needs_avx2 = pytest.mark.skipif("avx2" not in host.cpu_flags(), reason="needs a CPU with AVX2")


def program(files, flags="-O2", entry="hot", **keys):
    sources = [path for path in files if Path(path).suffix in LANGUAGES]
    language = LANGUAGES[Path(sources[0]).suffix]
    manifest = Manifest(
        name="hot", language=language, sources=sources, entry=entry, flags=flags.split(), **keys
    )
    return Codelet(manifest, {path: File.of(text.encode()) for path, text in files.items()})


def carry(before, flags, files=None, *, target="portable", exact=False, has_build_file=False):
    """With the program's own flags, but for its level, and the recipe's."""
    kept = [flag for flag in before.flags if not flag.startswith("-O")]
    edited = {path: File.of(text.encode()) for path, text in (files or {}).items()}
    after = replace(before, files={**before.files, **edited}).with_keys(
        flags=(*kept, *flags.split())
    )
    result = carried(before, after, target=target, exact=exact, has_build_file=has_build_file)
    assert result.codelet.flags == before.flags + result.build_flags
    return result


def compile_in(folder, codelet, *options, compiler=None):
    codelet.write_code(folder)
    command = [compiler or codelet.compiler, *codelet.flags, "-Wall", "-Werror", *codelet.units]
    done = subprocess.run([*command, *options], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def functions(folder, codelet):
    """The assembly of each function, by its symbol."""
    compile_in(folder, codelet, "-S")
    listing = "".join(path.read_text() for path in folder.glob("*.s"))
    return dict(re.findall(r"(?ms)^([A-Za-z_][\w.]*):(.*?)^\t\.size", listing))


def having(pattern, listing):
    return {name for name, code in listing.items() if re.search(pattern, code)}


def output(folder, codelet):
    compile_in(folder, codelet, "-o", "app", "-lm")
    return subprocess.run([folder / "app"], capture_output=True, text=True, check=True).stdout
