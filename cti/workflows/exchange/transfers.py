"""What a push and a pull have in common."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from cti.errors import InputError

RECORDS_AT_ONCE, BYTES_AT_ONCE = 2000, 4 << 20


@dataclass(frozen=True)
class Moved:
    name: str
    new: bool
    """Whether it is a new revision there."""
    blobs: int
    bytes: int
    trials: int
    visibility: str
    revisions: int
    """How many it has there now."""
    address: str
    """What the server calls it."""
    url: str
    notes: Sequence[str] = ()


@contextlib.contextmanager
def noting(notes: list[str]) -> Iterator[None]:
    """The codelet itself has arrived, so a relative that is refused only stays behind."""
    try:
        yield
    except InputError as error:
        notes.append(f"An earlier revision stayed behind: {error}")
