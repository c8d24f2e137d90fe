"""What a recipe changes, as a diff for `patch -p1` in the codelet's folder."""

import difflib
import io
from collections.abc import Iterator, Mapping

from cti.codelet import folder
from cti.codelet.codelet import Codelet
from cti.codelet.files import File
from cti.codelet.manifest import FILE_NAME

UNENDED = b"\n\\ No newline at end of file\n"


def whole(before: Codelet, after: Codelet) -> bytes:
    """The manifest comes last, so that the sources apply where there is none."""
    old, new = (folder.contents(codelet)[FILE_NAME] for codelet in (before, after))
    return of_source(before, after) + between({FILE_NAME: old}, {FILE_NAME: new})


def of_source(before: Codelet, after: Codelet) -> bytes:
    return between(before.files, after.files)


def between(old: Mapping[str, File], new: Mapping[str, File]) -> bytes:
    changed = (path for path in new if new[path] != old.get(path))
    lines = (line for path in changed for line in _lines(path, old.get(path), new[path]))
    return b"".join(line if line.endswith(b"\n") else line + UNENDED for line in lines)


def _lines(path: str, old: File | None, new: File) -> Iterator[bytes]:
    ending = "\t" * (" " in path)  # Without it, `patch` takes a name to end at its first space.
    return difflib.diff_bytes(
        difflib.unified_diff,
        io.BytesIO(old.read()).readlines() if old else [],
        io.BytesIO(new.read()).readlines(),
        f"a/{path}{ending}".encode() if old else b"/dev/null",
        f"b/{path}{ending}".encode(),
    )
