"""Files stored under the digest of their content, so that shared data is stored once."""

import contextlib
import hashlib
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from django.conf import settings

from cti import cache
from cti.codelet.files import File
from cti.errors import CtiError, InputError

DIGEST = re.compile(r"[0-9a-f]{64}")
CHUNK_BYTES = 1 << 20


def put(file: File, where: str) -> None:
    """A blob appears whole or not at all, and before any row names it."""
    if keep(file.digest) and (file.location == path(file.digest) or is_sound(file.digest)):
        return
    with file.open() as source:
        if not receive(file.digest, iter(lambda: source.read(CHUNK_BYTES), b""), where):
            raise InputError(f"{where} changed while it was imported. Import it again.")


def keep(digest: str) -> bool:
    """Whether it is there. It is then spared by the next hour's collections."""
    with contextlib.suppress(OSError):
        os.utime(path(digest))
    return path(digest).is_file()


def receive(digest: str, chunks: Iterable[bytes], where: str) -> bool:
    """Whether they have that digest. Nothing is kept if not."""
    incoming, found = root() / "incoming", hashlib.sha256()
    try:
        for folder in (incoming, path(digest).parent):
            folder.mkdir(parents=True, exist_ok=True)
        cache.remove_abandoned(incoming)
        with cache.scratch(incoming) as work, (work / "blob").open("wb") as output:
            for data in chunks:
                found.update(data)
                output.write(data)
            if found.hexdigest() != digest:
                return False
            output.flush()
            os.fsync(output.fileno())
            (work / "blob").chmod(0o444)
            (work / "blob").replace(path(digest))
    except OSError as error:
        raise CtiError(f"{where}: cannot store it in {root()}: {error.strerror}.") from None
    return True


def get(digest: str, size: int | None = None) -> File:
    if not path(digest).is_file():
        raise CtiError(f"The blob {digest} is missing. Import the codelet again to restore it.")
    return File(digest, path(digest).stat().st_size if size is None else size, path(digest))


def is_sound(digest: str) -> bool:
    return path(digest).is_file() and File.at(path(digest)).digest == digest


def stored() -> Iterator[str]:
    return (file.name for file in root().glob("??/*") if DIGEST.fullmatch(file.name))


def root() -> Path:
    return Path(settings.HOME) / "blobs"


def path(digest: str) -> Path:
    if not DIGEST.fullmatch(digest):
        raise InputError(f'"{digest[:80]}" is not a SHA-256 digest in lower-case hexadecimal.')
    return root() / digest[:2] / digest


def mark_as(identity: str) -> None:
    """Lets another machine tell that it has this repository's folder, and not only its database."""
    root().mkdir(exist_ok=True)
    (root() / "repository").write_text(identity)


def belong_to(identity: str) -> bool:
    return (mark := root() / "repository").is_file() and mark.read_text() == identity
