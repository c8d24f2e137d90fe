"""Codelet folders in .zip and .tar.gz archives."""

import contextlib
import gzip
import shutil
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO, Any

from cti.errors import InputError

MAX_FILES = 20_000
MAX_BYTES = 64 << 30
SUFFIXES = (".zip", ".tar.gz", ".tgz", ".tar")
DAMAGE = (
    zipfile.BadZipFile,
    tarfile.TarError,
    gzip.BadGzipFile,
    zlib.error,
    EOFError,
    UnicodeError,
)


@dataclass(frozen=True)
class Member:
    name: str
    stream: IO[bytes] | None
    """None for what is no plain file: a link or a device."""


def unpack(archive: Path, folder: Path, where: str, most_bytes: int = MAX_BYTES) -> None:
    """Unpacks plain files alone, and only inside `folder`. Messages call the archive `where`."""
    room = min(most_bytes, shutil.disk_usage(folder).free)

    def require_within_limits(count: int, total_bytes: int) -> None:
        if count > MAX_FILES:
            raise InputError(f"{where}: it holds over {MAX_FILES:,} files. Split it.")
        if total_bytes > room:
            raise InputError(
                f"{where}: it unpacks to over {room // 10**6:,} MB, more than there is room for. "
                "Split it, or use smaller data."
            )

    try:
        with contextlib.closing(_members(archive, require_within_limits)) as members:
            for member in members:
                _write(member, folder, where)
    except DAMAGE as error:
        raise InputError(
            f"{where}: not a whole .zip or .tar.gz archive ({error}). Pack the folder again."
        ) from None
    except (OSError, RuntimeError, ValueError) as error:  # RuntimeError: a password, for one.
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"{where}: cannot unpack it: {reason}. Pack the folder again.") from None


def _members(archive: Path, check: Callable[[int, int], None]) -> Generator[Member, None, None]:
    with archive.open("rb") as stream:
        start = stream.read(2)
        stream.seek(0)
        if start == b"PK":
            listed = (zipped := zipfile.ZipFile(stream)).infolist()
            check(len(listed), sum(info.file_size for info in listed))
            yield from _zip_members(zipped)
            return
        plain: Any = gzip.GzipFile(fileobj=stream) if start == b"\x1f\x8b" else stream
        with tarfile.open(fileobj=plain, mode="r|") as tar:
            total_bytes = 0
            for count, info in enumerate(tar, start=1):
                check(count, total_bytes := total_bytes + info.size)
                if not info.isdir():
                    yield Member(info.name, tar.extractfile(info) if info.isreg() else None)
        plain.read(1 << 24)  # gzip tests its checksum only at the very end.


def _zip_members(archive: zipfile.ZipFile) -> Iterator[Member]:
    for info in archive.infolist():
        if not info.is_dir():
            is_link = stat.S_ISLNK(info.external_attr >> 16)
            yield Member(info.filename, None if is_link else archive.open(info))


def _write(member: Member, folder: Path, where: str) -> None:
    path = PurePosixPath(member.name.replace("\\", "/"))
    if path.is_absolute() or ".." in path.parts:
        raise InputError(
            f'{where}: "{member.name}" would leave the archive\'s folder. '
            "Pack the codelet's folder from inside it or from just above it."
        )
    if member.stream is None:
        raise InputError(f'{where}: "{member.name}" is a link or a device. Pack the file itself.')
    target = folder / path
    target.parent.mkdir(parents=True, exist_ok=True)
    with target.open("wb") as output:
        shutil.copyfileobj(member.stream, output, 1 << 20)
