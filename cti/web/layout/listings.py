"""Source text as numbered, highlighted lines."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import pygments
from django.utils.safestring import SafeString, mark_safe
from pygments import lexers
from pygments.formatters import HtmlFormatter

from cti import decoding
from cti.codelet import folder
from cti.codelet.codelet import Codelet
from cti.codelet.files import File
from cti.codelet.manifest import FILE_NAME
from cti.repository import models

SHOWN_BYTES = 100_000
"""Of all of a codelet's code together. Pygments reads about a megabyte in three seconds."""
MIN_BYTES = 4_000
MAX_FILES = 40
LEXERS = {"c": "c", "c++": "cpp", "fortran": "fortran", "opencl": "cuda", "cuda": "cuda"}
DIFF_BYTES = 12_000
"""Of each of a page's many small diffs."""
FILE_HEADER = re.compile(rb"(---|\+\+\+) ([ab]/|/dev/null)")
CHANGES = {b"+": "added", b"-": "removed", b"@": "place", b"\\": "place"}
NOT_ASCII = bytes(range(128, 256))


@dataclass(frozen=True)
class Listing:
    path: str
    lines: list[SafeString]
    is_cut: bool
    remarks: Mapping[tuple[str, int], Sequence[str]] = field(default_factory=dict)
    """By file and line."""

    @property
    def with_remarks(self) -> list[tuple[SafeString, Sequence[str]]]:
        numbered = enumerate(self.lines, start=1)
        return [(line, self.remarks.get((self.path, number), ())) for number, line in numbered]


@dataclass(frozen=True)
class Diff:
    lines: list[tuple[str, str]]
    """Each one's class and text."""
    added: int
    removed: int
    is_cut: bool


def diff(content: bytes, max_bytes: int = DIFF_BYTES) -> Diff:
    content = content.replace(b"\r\n", b"\n").removesuffix(b"\n")
    kinds = [
        "place" if FILE_HEADER.match(line) else CHANGES.get(line[:1], "")
        for line in content.split(b"\n")
    ]
    shown = list(zip(kinds, _start(content, max_bytes).split("\n"), strict=False))
    return Diff(shown, kinds.count("added"), kinds.count("removed"), len(content) > max_bytes)


def files(revision: models.Revision) -> list[tuple[str, int]]:
    """Each one's path and bytes."""
    stored = [(path, size) for path, (_, size) in sorted(revision.files.items())]
    return [(FILE_NAME, len(revision.manifest)), *stored]


def of_codelet(
    codelet: Codelet, remarks: Mapping[tuple[str, int], Sequence[str]] = {}
) -> list[Listing]:
    """Its sources, its other code, and last its manifest."""
    room, found = SHOWN_BYTES, []
    for path in list(dict.fromkeys([*codelet.manifest.sources, *codelet.code]))[:MAX_FILES]:
        is_fixed_form = codelet.language == "fortran" and path.lower().endswith((".f", ".for"))
        lexer = "fortranfixed" if is_fixed_form else LEXERS.get(codelet.language, "text")
        shown = listing(path, codelet.files[path], lexer, max(room, MIN_BYTES))
        found.append(replace(shown, remarks=remarks))
        room -= codelet.files[path].size
    return [*found, listing(FILE_NAME, folder.contents(codelet)[FILE_NAME], "toml")]


def listing(path: str, file: File, lexer: str, max_bytes: int = SHOWN_BYTES) -> Listing:
    with file.open() as stream:
        content = stream.read(max_bytes + 1)
    html = pygments.highlight(
        _start(content, max_bytes),
        lexers.get_lexer_by_name(lexer, stripnl=False),
        HtmlFormatter(nowrap=True),
    )
    # Pygments escapes the text, and closes its spans at the end of each line.
    lines = [mark_safe(line) for line in html.removesuffix("\n").split("\n")]
    return Listing(path, lines, len(content) > max_bytes)


def _start(content: bytes, max_bytes: int) -> str:
    """Cut inside a letter, UTF-8 would be taken for Latin-1."""
    is_cut = len(content) > max_bytes
    return decoding.text(content[:max_bytes].rstrip(NOT_ASCII) if is_cut else content)
