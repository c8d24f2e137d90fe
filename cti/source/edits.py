"""Edits to a codelet's source: new text for byte ranges of the files as they were typed."""

import dataclasses
import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from cti.codelet.files import File

if TYPE_CHECKING:  # A parser's process makes edits, and need not wait for NumPy and pydantic.
    from cti.codelet.codelet import Codelet

ENCODING = "latin-1"
"""A character for each byte, so that spans fit and any encoding comes through unharmed."""


@dataclass(frozen=True, order=True)
class Edit:
    file: str
    start: int
    end: int
    text: str


def apply(codelet: "Codelet", edits: Iterable[Edit]) -> "Codelet":
    """The edits must not overlap. Insertions at one place keep their order."""
    contents: dict[str, bytes] = {}
    for edit in sorted(edits, key=lambda edit: (edit.start, edit.end))[::-1]:
        old = contents.get(edit.file) or codelet.files[edit.file].read()
        contents[edit.file] = old[: edit.start] + edit.text.encode(ENCODING) + old[edit.end :]
    changed = {path: File.of(content) for path, content in contents.items()}
    return dataclasses.replace(codelet, files={**codelet.files, **changed})


def fingerprint(edits: Iterable[Edit]) -> str:
    """A choice holds this, so that a patch is always the very text that was checked."""
    listed = json.dumps([dataclasses.astuple(edit) for edit in sorted(edits)])
    return hashlib.sha256(listed.encode()).hexdigest()[:12]
