"""Files stored under the digest of their content, so that shared data is stored once."""

import hashlib
import os
from pathlib import Path

from django.conf import settings

from cti import cache
from cti.codelet.files import File
from cti.errors import CtiError, InputError


def put(file: File, where: str) -> None:
    """A blob appears whole or not at all, and before any row names it."""
    path = _path(file.digest)
    if file.location == path or is_sound(file.digest):
        return
    incoming = _root() / "incoming"
    try:
        for folder in (incoming, path.parent):
            folder.mkdir(parents=True, exist_ok=True)
        cache.remove_abandoned(incoming)
        with cache.scratch(incoming) as work:
            if _copy(file, work / "blob") != file.digest:
                raise InputError(f"{where} changed while it was imported. Import it again.")
            (work / "blob").chmod(0o444)
            (work / "blob").replace(path)
    except OSError as error:
        raise CtiError(f"{where}: cannot store it in {_root()}: {error.strerror}.") from None


def get(digest: str, size: int) -> File:
    path = _path(digest)
    if not path.is_file():
        raise CtiError(f"The blob {path} is missing. Import the codelet again to restore it.")
    return File(digest, size, path)


def is_sound(digest: str) -> bool:
    return _path(digest).is_file() and File.at(_path(digest)).digest == digest


def _copy(file: File, target: Path) -> str:
    digest = hashlib.sha256()
    with file.open() as source, target.open("wb") as output:
        while data := source.read(1 << 20):
            digest.update(data)
            output.write(data)
        output.flush()
        os.fsync(output.fileno())
    return digest.hexdigest()


def _root() -> Path:
    return Path(settings.HOME) / "blobs"


def _path(digest: str) -> Path:
    return _root() / digest[:2] / digest
