"""A variant as a person hands it in: a file or pasted text, a note, and perhaps flags."""

import codecs
import contextlib
import difflib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from cti.codelet.codelet import Codelet
from cti.codelet.files import File
from cti.errors import InputError, did_you_mean
from cti.tuning.variant import Variant

MAX_BYTES = 1 << 20
MAX_NOTE_CHARACTERS = 2000
BINARY = re.compile(rb"[\x00-\x08]")
CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
EDITED_IN_PLACE = " If you edited it in the codelet's folder, give the stored name, not the folder."
CLEARLY_ALIKE = 0.25
"""How much more of its lines a file must share with one source than with any other."""


@dataclass(frozen=True)
class Given:
    name: str
    """What messages call it."""
    content: bytes
    is_pasted: bool = False


def read(path: Path) -> Given:
    try:
        with path.open("rb") as stream:
            return Given(str(path), stream.read(MAX_BYTES + 1))
    except OSError as error:
        raise InputError(f"{path}: cannot read it: {error.strerror}. Name a source file.") from None


def variant(
    codelet: Codelet,
    given: Given,
    note: str,
    author: str,
    replaces: str | None = None,
    flags: Sequence[str] = (),
) -> Variant:
    note = _checked_note(note)
    if any(CONTROL.search(flag) or "\n" in flag or not flag for flag in flags):
        raise InputError("--flags: a flag is empty or holds a control character. Take it out.")
    text = _checked_text(given)
    path = _replaced(codelet, given.name, text, replaces)
    original = codelet.files[path].read()
    if given.is_pasted and not _is_utf8(original):
        with contextlib.suppress(UnicodeError):
            text = text.decode().encode("latin-1")
    if text.rstrip(b"\n") == _plain(original).rstrip(b"\n"):
        raise InputError(
            f"{given.name} is the same as {path} in {codelet.name}. Give the rewritten source."
            + EDITED_IN_PLACE
        )
    return Variant(path, File.of(_styled_like(original, text)), tuple(flags), note, author)


def _checked_note(note: str) -> str:
    note = CONTROL.sub("?", note.replace("\r\n", "\n")).strip()
    if not note:
        raise InputError('A variant needs a note. Say what you changed, and why: --note "..."')
    if len(note) > MAX_NOTE_CHARACTERS:
        raise InputError(
            f"The note has {len(note):,} characters. Shorten it to {MAX_NOTE_CHARACTERS:,}."
        )
    return note


def _checked_text(given: Given) -> bytes:
    if len(given.content) > MAX_BYTES:
        raise InputError(f"{given.name} is over 1 MiB. Give only the kernel's source.")
    if given.content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise InputError(
            f"{given.name} is in UTF-16, which compilers do not read. Save it as UTF-8."
        )
    if BINARY.search(given.content):
        raise InputError(f"{given.name} is a binary file. Give the rewritten source, as text.")
    text = _plain(given.content)
    if not text.strip():
        raise InputError(f"{given.name} is empty. Give the rewritten source.")
    if re.match(rb"diff -|--- .*\n\+\+\+ ", text):
        raise InputError(f"{given.name} is a diff. Apply it, and give the whole rewritten file.")
    return text


def _replaced(codelet: Codelet, name: str, text: bytes, wanted: str | None) -> str:
    """The one that the person names, or else that has the file's name, or most of its lines."""
    paths = list(codelet.code)
    listed = ", ".join(paths)
    if wanted:
        if (path := str(PurePosixPath(wanted))) in paths:
            return path
        advice = did_you_mean(wanted, paths) or f" It has {listed}."
        raise InputError(f'--replaces: {codelet.name} has no source file "{wanted}".{advice}')
    named = [path for path in paths if PurePosixPath(path).name == Path(name).name] or paths
    if len(named) == 1:
        return named[0]
    (most, path), (next_most, _), *_ = sorted(
        ((_likeness(_plain(codelet.files[path].read()), text), path) for path in named),
        reverse=True,
    )
    if most - next_most < CLEARLY_ALIKE:
        raise InputError(f"{name} could replace any of {listed}. Say which, with --replaces.")
    return path


def _likeness(one: bytes, other: bytes) -> float:
    a, b = ([line.strip() for line in text.splitlines() if line.strip()] for text in (one, other))
    return difflib.SequenceMatcher(None, a, b).quick_ratio()


def _plain(content: bytes) -> bytes:
    return content.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n")


def _styled_like(original: bytes, text: bytes) -> bytes:
    """With the original's byte order mark and line endings, so that a diff shows real changes."""
    text = text.removesuffix(b"\n") + b"\n" * original.endswith(b"\n")
    if 2 * original.count(b"\r\n") > original.count(b"\n"):
        text = text.replace(b"\n", b"\r\n")
    return codecs.BOM_UTF8 * original.startswith(codecs.BOM_UTF8) + text


def _is_utf8(content: bytes) -> bool:
    return content.decode(errors="ignore").encode() == content
