"""Which recorded devices a person means by a word."""

from collections.abc import Iterator, Sequence

from cti.repository import models


def readings(among: Sequence[models.Device], wanted: str) -> Iterator[list[models.Device]]:
    """From the strictest on: a whole name, a runtime, a kind, or a part of a name."""
    plain = _plain(wanted)
    yield [one for one in among if wanted in (str(one), f"{one.runtime}:{one.name}")]
    yield [one for one in among if plain == _plain(one.name)]
    yield [one for one in among if wanted in (one.runtime, one.runtime.replace("native", "cpu"))]
    yield [one for one in among if wanted == one.kind]
    yield [one for one in among if plain and plain in _plain(str(one))]


def _plain(name: str) -> str:
    return "".join(filter(str.isalnum, name.casefold()))
