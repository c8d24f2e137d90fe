"""Files that gzip, bzip2 or xz has packed, told by their first bytes."""

import importlib
import io
import zlib
from typing import IO

try:
    from lzma import LZMAError
except ImportError:  # Python may be built without it, and then nothing raises this.
    LZMAError = zlib.error  # type: ignore[assignment,misc]

from cti.errors import UnavailableError

MODULES = {b"\x1f\x8b": "gzip", b"BZh": "bz2", b"\xfd7zXZ\0": "lzma"}
DAMAGE = (OSError, EOFError, zlib.error, LZMAError)
"""What reading may raise."""


def unpacked(file: io.BufferedReader) -> IO[bytes]:
    """Its content. That of any other file is the file itself."""
    for start, module in MODULES.items():
        if file.peek().startswith(start):
            try:
                stream: IO[bytes] = importlib.import_module(module).open(file)
            except ImportError:
                problem = f"this Python was built without {module}. Unpack it, or use gzip."
                raise UnavailableError(f"{file.name}: {problem}") from None
            return stream
    return file


def reason(damage: Exception) -> str:
    return getattr(damage, "strerror", None) or "its compressed data are damaged or cut off"
