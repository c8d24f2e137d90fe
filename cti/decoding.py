"""Bytes as text: UTF-8, UTF-16 or Windows' Latin-1, whichever the person's editor saved."""

import io
import json
from typing import IO, TYPE_CHECKING

if TYPE_CHECKING:
    from bs4 import UnicodeDammit

ENCODINGS = ("utf-8", "windows-1252", "latin-1")
"""Tried in this order where no byte order mark says which. The last takes any bytes."""


def text(content: bytes) -> str:
    """Without a byte order mark. Line ends stay as they are."""
    if content.isascii():  # Most files are, and the library takes 60 ms to import.
        return content.decode()
    return _decoded(content).unicode_markup or ""


def stream(binary: IO[bytes]) -> IO[str]:
    """For tables of numbers too large to hold. All line ends become \\n, and Latin-1 is lost."""
    buffered = io.BufferedReader(binary)  # type: ignore[type-var]
    return io.TextIOWrapper(buffered, json.detect_encoding(buffered.peek(4)), errors="replace")


def encoded_like(original: bytes, edited: str) -> bytes:
    """An edit of `text(original)`, with the original's encoding and byte order mark."""
    if original.isascii():
        return edited.encode()
    decoded = _decoded(original)
    mark = original.removesuffix(decoded.markup)
    try:
        return mark + edited.encode(str(decoded.original_encoding))
    except UnicodeEncodeError:  # The edit brought a letter that Latin-1 lacks.
        return edited.encode()


def _decoded(content: bytes) -> "UnicodeDammit":
    from bs4 import UnicodeDammit

    return UnicodeDammit(content, user_encodings=ENCODINGS)
