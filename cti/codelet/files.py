"""A codelet's files, known by their content."""

import hashlib
import io
import shutil
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO, Self

from cti import decoding


@dataclass(frozen=True)
class File:
    """Content that lies on disk or, for an edited source, in memory."""

    digest: str
    size: int
    location: Path | bytes = field(compare=False, repr=False)

    @classmethod
    def at(cls, path: Path) -> Self:
        with path.open("rb") as stream:
            digest = hashlib.file_digest(stream, "sha256").hexdigest()
            return cls(digest, stream.tell(), path.absolute())

    @classmethod
    def of(cls, content: bytes) -> Self:
        return cls(hashlib.sha256(content).hexdigest(), len(content), content)

    def open(self) -> BinaryIO:
        if isinstance(self.location, bytes):
            return io.BytesIO(self.location)
        return self.location.open("rb")

    def read(self) -> bytes:
        with self.open() as stream:
            return stream.read()

    def text(self) -> str:
        """The content for showing or searching. Edits work on the bytes."""
        return decoding.text(self.read())

    def copy_to(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        with self.open() as source, path.open("wb") as target:
            shutil.copyfileobj(source, target, 1 << 20)
