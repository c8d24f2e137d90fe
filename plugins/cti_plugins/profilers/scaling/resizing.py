"""The same codelet with more or less data."""

import dataclasses
from collections.abc import Iterable, Sequence

from cti.codelet import expressions, space, validation
from cti.codelet.argument import Argument
from cti.codelet.codelet import Codelet
from cti.codelet.expressions import ExpressionError
from cti.errors import InputError

SMALL = 32
"""Sizes below it are more often a stencil's width or a number of fields than a problem's size."""


def data_bytes(codelet: Codelet) -> int:
    return sum(map(codelet.size_bytes, codelet.arrays))


def free_sizes(codelet: Codelet) -> list[str]:
    """Those that shape only generated arrays. Integers in a file may index any array."""
    stored = [array for array in codelet.arrays if array.file]
    if codelet.manifest.image or any(array.dtype.kind in "iu" for array in stored):
        return []
    free = _shaping(codelet.arrays) - _shaping(stored)
    sizes = {name: size for name, size in codelet.manifest.sizes.items() if name in free}
    least = min(SMALL, max(sizes.values(), default=0))
    return [name for name, size in sizes.items() if size >= least]


def scaled(codelet: Codelet, names: Sequence[str], factor: float) -> Codelet | None:
    """Without expected outputs. None where the manifest does not allow those sizes."""
    manifest = codelet.manifest
    sizes = {n: int(size * factor) if n in names else size for n, size in manifest.sizes.items()}
    if min(sizes[name] for name in names) < 2:
        return None
    unused = {a.expected for a in codelet.arrays} - {a.file for a in codelet.arrays}
    files = {path: file for path, file in codelet.files.items() if path not in unused}
    arguments = tuple(one.model_copy(update={"expected": None}) for one in manifest.arguments)
    changed = dataclasses.replace(codelet, files=files).with_keys(sizes=sizes, arguments=arguments)
    try:
        validation.check(changed, codelet.name)
        is_broken = space.broken_constraint(manifest.tuning, sizes | codelet.parameters)
    except (InputError, ExpressionError):
        return None
    return None if is_broken else changed


def _shaping(arrays: Iterable[Argument]) -> set[str]:
    extents = (extent for array in arrays for extent in array.shape or ())
    return {name for e in extents if isinstance(e, str) for name in expressions.parse(e).names}
