"""A backup's file: a zip archive whose manifest holds the checksum of every other member."""

import contextlib
import hashlib
import json
import os
import tempfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from datetime import datetime
from pathlib import Path
from typing import IO

from pydantic import BaseModel

from cti.errors import CtiError, InputError

FORMAT = 1
MANIFEST = "manifest.json"
MAX_MANIFEST_BYTES = 1 << 30
CHUNK_BYTES = 1 << 20
SEAL = b"CTI backup, whose manifest has the SHA-256 "
UNREADABLE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, KeyError, OSError),
    *(NotImplementedError, RuntimeError, ValueError),
)


class Table(BaseModel):
    columns: list[str]
    rows: int


class Manifest(BaseModel):
    format: int = FORMAT
    release: str
    created: datetime
    identity: str
    migrations: list[tuple[str, str]]
    tables: dict[str, Table]
    checksums: dict[str, str]


class Writer:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self.checksums: dict[str, str] = {}

    def add(self, name: str, chunks: Iterable[bytes]) -> str:
        """Returns its checksum."""
        found = hashlib.sha256()
        with self._archive.open(name, "w", force_zip64=True) as member:
            for data in chunks:
                found.update(data)
                member.write(data)
        self.checksums[name] = found.hexdigest()
        return self.checksums[name]

    def seal(self, manifest: Manifest) -> None:
        text = manifest.model_dump_json(indent=1).encode()
        self._archive.comment = SEAL + self.add(MANIFEST, [text]).encode()


class Reader:
    """A member's name is only ever looked up, and never becomes a path."""

    def __init__(self, file: Path, archive: zipfile.ZipFile) -> None:
        self.file, self._archive = file, archive
        with self._reading(MANIFEST), self.open(MANIFEST) as member:
            text = member.read(MAX_MANIFEST_BYTES)
            if archive.comment != SEAL + hashlib.sha256(text).hexdigest().encode():
                raise self.damaged(f"{MANIFEST} was altered")
            match json.loads(text):
                case {"format": int(version)} if version > FORMAT:
                    raise self.too_new()
            self.manifest = Manifest.model_validate_json(text)

    def verify(self) -> None:
        if sorted(self._archive.namelist()) != sorted([MANIFEST, *self.manifest.checksums]):
            raise self.damaged("files were added to it or taken out")
        for name, checksum in self.manifest.checksums.items():
            found = hashlib.sha256()
            for data in self.chunks(name):
                found.update(data)
            if found.hexdigest() != checksum:
                raise self.damaged(f"{name} was altered")

    def open(self, name: str) -> IO[bytes]:
        return self._archive.open(name)

    def chunks(self, name: str) -> Iterator[bytes]:
        with self._reading(name), self.open(name) as member:
            yield from chunks_of(member)

    def damaged(self, how: str) -> InputError:
        return InputError(f"{self.file} is damaged: {how}. Restore another copy of the backup.")

    def too_new(self) -> InputError:
        return InputError(f"{self.file} was written by a newer CTI. Upgrade CTI to restore it.")

    @contextlib.contextmanager
    def _reading(self, name: str) -> Iterator[None]:
        try:
            yield
        except UNREADABLE:
            raise self.damaged(f"{name} cannot be read") from None


def chunks_of(stream: IO[bytes]) -> Iterator[bytes]:
    return iter(lambda: stream.read(CHUNK_BYTES), b"")


@contextlib.contextmanager
def reading(file: Path) -> Iterator[Reader]:
    with contextlib.ExitStack() as stack:
        try:
            stream = stack.enter_context(file.open("rb"))
        except OSError as error:
            raise InputError(f"{file}: {error.strerror}. Name a file from `cti backup`.") from None
        archive = None
        with contextlib.suppress(*UNREADABLE):
            archive = stack.enter_context(zipfile.ZipFile(stream))
        if archive is None or not archive.comment.startswith(SEAL):
            raise InputError(
                f"{file} is no backup, or is cut short. Name a whole file from `cti backup`."
            )
        yield Reader(file, archive)


@contextlib.contextmanager
def writing(file: Path) -> Iterator[Writer]:
    """The file appears whole or not at all, and only its owner may read it."""
    try:
        descriptor, draft = tempfile.mkstemp(".partial", f"{file.name}.", file.parent)
    except OSError as error:
        raise InputError(f"{file}: {error.strerror}. Choose another folder.") from None
    try:
        with os.fdopen(descriptor, "wb") as stream:
            with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
                yield Writer(archive)
            stream.flush()
            os.fsync(descriptor)
        Path(draft).replace(file)
    except OSError as error:
        raise CtiError(f"{file}: no backup was written: {error.strerror}.") from None
    finally:
        Path(draft).unlink(missing_ok=True)
