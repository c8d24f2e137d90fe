"""The kernels' files, as codelets."""

import functools
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from cti.codelet import includes, manifest_text
from cti.codelet.codelet import Codelet
from cti.codelet.files import File

FOLDER = Path(__file__).with_name("kernels")
C_FLAGS = ("-O3", "-march=native", "-fopenmp-simd")


def codelet(
    stem: str,
    language: str,
    dtype: np.dtype[Any],
    keys: Mapping[str, Any],
    flags: Sequence[str] = (),
    more: Mapping[str, File] = {},
) -> Codelet:
    name = f"{stem}.{'cu' if language == 'cuda' else 'c'}"
    files = dict(_files(name) if stem != "chores" else _files("chores.h", name))
    real = f"-DREAL={'float' if dtype == np.float32 else 'double'}"
    own: dict[str, Any] = {"name": stem, "language": language, "sources": [name]}
    if language == "c":
        own |= {"wrapper": name, "flags": [*C_FLAGS, real, *flags]}
    else:
        own |= {"compiler": "nvrtc", "flags": ["-std=c++17", real, *flags]}
    return Codelet(manifest_text.validate(own | dict(keys), stem), files | dict(more))


@functools.cache
def digests() -> dict[str, str]:
    return {path.name: File.at(path).digest for path in sorted(FOLDER.iterdir()) if path.is_file()}


@functools.cache
def _files(name: str, known_as: str | None = None) -> dict[str, File]:
    """With the headers that it includes."""
    paths = includes.closure(FOLDER, [name], [])
    return {(known_as or p) if p == name else p: File.at(FOLDER / p) for p in paths}
