"""Bytes as text: UTF-8, UTF-16 or Windows' Latin-1, whichever the person's editor saved."""

import io
import json
from typing import IO, TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bs4 import UnicodeDammit

WINDOWS = "windows-1252"


def text(content: bytes, older: str = WINDOWS) -> str:
    """Without a byte order mark. Line ends stay. What is not Unicode is in the `older` encoding."""
    if content.isascii():  # Most files are, and the library takes 60 ms to import.
        return content.decode()
    return _decoded(content, older).unicode_markup or ""


def stream(binary: IO[bytes]) -> IO[str]:
    """For tables of numbers too large to hold. All line ends become \\n, and Latin-1 is lost."""
    buffered: Any = io.BufferedReader(binary) if isinstance(binary, io.BytesIO) else binary
    return io.TextIOWrapper(buffered, json.detect_encoding(buffered.peek(4)), errors="replace")


def encoded_like(original: bytes, edited: str) -> bytes:
    """An edit of `text(original)`, with the original's encoding and byte order mark."""
    if original.isascii():
        return edited.encode()
    decoded = _decoded(original, WINDOWS)
    mark = original.removesuffix(decoded.markup)
    try:
        return mark + edited.encode(str(decoded.original_encoding))
    except UnicodeEncodeError:  # The edit brought a letter that Latin-1 lacks.
        return edited.encode()


def _decoded(content: bytes, older: str) -> "UnicodeDammit":
    from bs4 import UnicodeDammit

    return UnicodeDammit(content, user_encodings=["utf-8", older, "latin-1"])
