"""Finding a file as macOS and Windows would, where a name has several spellings."""

import os
import unicodedata
from pathlib import Path, PurePosixPath

from cti import decoding


def exactly(folder: Path, path: str) -> Path | None:
    try:
        return folder / path if (folder / path).is_file() else None
    except OSError:  # A name too long for the file system.
        return None


def find(folder: Path, path: str, *, any_case: bool = True) -> Path | None:
    """The file with this path or, failing that, the only one whose path reads the same.

    macOS stores é as two characters, and a keyboard types it as one.
    """
    if (found := exactly(folder, path)) or (path.isascii() and not any_case):
        return found
    try:
        for name in PurePosixPath(path).parts:
            folder = _child(folder, name, any_case)
    except (OSError, UnicodeError):
        return None
    return exactly(folder.parent, folder.name)


def _child(folder: Path, name: str, any_case: bool) -> Path:
    def reading(spelled: str) -> str:
        composed = unicodedata.normalize("NFC", decoding.text(os.fsencode(spelled)))
        return composed.casefold() if any_case else composed

    wanted = reading(name)
    alike = [child for child in folder.iterdir() if reading(child.name) == wanted]
    return alike[0] if len(alike) == 1 else folder / name
