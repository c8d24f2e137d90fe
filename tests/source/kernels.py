"""Drafting a codelet from a few lines of source."""

import textwrap

import pytest

from cti.errors import InputError
from cti.source.draft import DraftOptions, draft


def drafted(folder, source, file="kernel.c", options=None, **sizes):
    path = folder / file
    path.write_bytes(source if isinstance(source, bytes) else textwrap.dedent(source).encode())
    return draft(path, DraftOptions(sizes=sizes, **options or {}))


def codelet_of(*arguments, **keys):
    return drafted(*arguments, **keys).codelet


def refusal(*arguments, **keys):
    with pytest.raises(InputError) as raised:
        drafted(*arguments, **keys)
    return str(raised.value)


def arrays_of(codelet):
    """As `name: (role, extent, ...)`."""
    return {array.name: (array.role, *codelet.shape(array)) for array in codelet.arrays}


def scalars_of(codelet):
    return {a.name: codelet.value(a) for a in codelet.manifest.arguments if not a.is_array}
