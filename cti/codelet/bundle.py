"""Codelet folders in .zip and .tar.gz archives."""

import contextlib
import io
import os
import shutil
import stat
import tarfile
import zipfile
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO, Any

from cti import compression, decoding
from cti.errors import InputError

MAX_FILES = 20_000
MAX_BYTES = 64 << 30
MAX_DEPTH = 100
MAX_HEADER_BYTES = MAX_FILES * 4096
SUFFIXES = (".zip", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz", ".tar")
ZIP_STARTS = (b"PK\3\4", b"PK\5\6")
ZIP_NAME_IS_UTF8, ZIP_HAS_PASSWORD = 0x800, 0x1
LITTER = ("__MACOSX", "._", ".DS_Store", ".#")
"""How the names start of what macOS and Emacs leave beside a person's files."""

Check = Callable[[int, int], None]
"""Takes a count of files, and their bytes in all."""


@dataclass(frozen=True)
class Member:
    name: str
    stream: IO[bytes] | None
    """None for what is no plain file: a link or a device."""


@dataclass
class _Metered:
    """`tarfile` reads a header whole, however many gigabytes it claims to have."""

    stream: IO[bytes]
    allowed_bytes: int

    def read(self, size: int) -> bytes:
        self.allowed_bytes -= size
        if self.allowed_bytes < 0:
            raise tarfile.ReadError("its headers are too large")
        return self.stream.read(size)


def unpack(archive: Path, folder: Path, where: str, max_bytes: int = MAX_BYTES) -> None:
    """Unpacks plain files alone, and only inside `folder`. Messages call the archive `where`."""
    room = min(max_bytes, shutil.disk_usage(folder).free)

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
    except (*compression.DAMAGE, zipfile.BadZipFile, tarfile.TarError, ValueError) as error:
        if reason := getattr(error, "strerror", None):
            problem = f"cannot unpack it: {reason}"
        else:
            problem = f"not a whole .zip or .tar.gz archive ({error})"
        raise InputError(f"{where}: {problem}. Pack the folder again.") from None
    except RuntimeError as error:  # A password, or a method that Python lacks.
        raise InputError(f"{where}: cannot unpack it: {error}. Pack the folder again.") from None


def _members(archive: Path, check: Check) -> Generator[Member, None, None]:
    with archive.open("rb") as file:
        is_zip = file.peek().startswith(ZIP_STARTS)
        yield from _zip_members(file, check) if is_zip else _tar_members(file, check)


def _tar_members(file: io.BufferedReader, check: Check) -> Iterator[Member]:
    plain, total_bytes = compression.unpacked(file), 0
    metered: Any = _Metered(plain, MAX_HEADER_BYTES)
    with tarfile.open(fileobj=metered, mode="r|") as tar:
        for count, info in enumerate(tar, start=1):
            total_bytes += info.size
            check(count, total_bytes)
            metered.allowed_bytes += info.size
            if not info.isdir():
                name = decoding.text(os.fsencode(info.name))
                yield Member(name, tar.extractfile(info) if info.isreg() else None)
    plain.read(1 << 24)  # gzip tests its checksum only at the very end.


def _zip_members(file: io.BufferedReader, check: Check) -> Iterator[Member]:
    with zipfile.ZipFile(file) as archive:
        listed = archive.infolist()
        check(len(listed), sum(info.file_size for info in listed))
        for info in listed:
            if info.flag_bits & ZIP_HAS_PASSWORD:
                raise RuntimeError("it has a password")
            if not info.filename.endswith(("/", "\\")):
                is_link = stat.S_ISLNK(info.external_attr >> 16)
                yield Member(_zip_name(info), None if is_link else archive.open(info))


def _zip_name(info: zipfile.ZipInfo) -> str:
    """Unmarked names are in DOS's code page if Windows wrote them, but in UTF-8 if macOS did."""
    if info.flag_bits & ZIP_NAME_IS_UTF8:
        return info.filename
    return decoding.text(info.orig_filename.encode("cp437"), older="cp850")


def _write(member: Member, folder: Path, where: str) -> None:
    path = PurePosixPath(member.name.replace("\\", "/"))
    if path.is_absolute() or ".." in path.parts:
        raise InputError(
            f'{where}: "{member.name}" would leave the archive\'s folder. '
            "Pack the codelet's folder from inside it or from just above it."
        )
    if len(path.parts) > MAX_DEPTH:
        raise InputError(f"{where}: its folders nest over {MAX_DEPTH} deep. Flatten them.")
    if any(part.startswith(LITTER) for part in path.parts):
        return
    if member.stream is None:
        raise InputError(f'{where}: "{member.name}" is a link or a device. Pack the file itself.')
    target = folder / path
    target.parent.mkdir(parents=True, exist_ok=True)
    with target.open("wb") as output:
        shutil.copyfileobj(member.stream, output, 1 << 20)
