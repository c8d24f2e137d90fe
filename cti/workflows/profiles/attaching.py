"""Reports that a tool made elsewhere: read by the profiler that knows them, and kept whole."""

import dataclasses
import re
from dataclasses import dataclass
from pathlib import Path

from django.contrib.auth.models import User

from cti import decoding
from cti.errors import CtiError, ForbiddenError, InputError, NotFoundError, TooLargeError
from cti.mining.features import Profile
from cti.plugin import profilers
from cti.repository import models, profiles, results, sharing
from cti.repository.models.trials import IMPORTED

MAX_BYTES = 16 << 20
MAX_LINE_CHARACTERS = 500_000
COLOURS = re.compile(r"\x1b\[[0-9;]*m")
NAME = re.compile(r"\w[\w .+-]{0,59}")


@dataclass(frozen=True)
class Attachment:
    file_name: str
    tool: str
    version: int
    profile: Profile


def content_of(path: Path) -> bytes:
    try:
        with path.open("rb") as stream:
            return stream.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: cannot read it: {error.strerror}. Check the path.") from None


def read(content: bytes, file_name: str, tool: str | None = None) -> Attachment:
    """A `tool` that no profiler reads for gets its report stored, with no features."""
    report, readers = _text(content, file_name), profilers.readers()
    if tool is not None and tool not in readers:
        if not NAME.fullmatch(tool):
            raise InputError(f'--profiler: "{tool}" cannot be a name. Use a word, such as vtune.')
        note = f"No profiler reads reports of {tool}, so {file_name} is only kept."
        return Attachment(file_name, tool, 0, Profile({}, notes=[note], report=report))
    plain = _plain(report, file_name)
    for name in [tool] if tool else readers:
        try:
            if (found := readers[name].read(plain)) is not None:
                whole = dataclasses.replace(profilers.checked(found), report=report)
                return Attachment(file_name, name, readers[name].version, whole)
        except (ValueError, CtiError) as error:
            raise InputError(f"{file_name}: as a report of {name}: {error}") from None
    raise InputError(
        f"{file_name} is no report of {tool or 'any of ' + ', '.join(readers)}. "
        "To keep another tool's as it is, name that with --profiler."
    )


def attach(user: User, row: models.Codelet, found: Attachment, device: str = "") -> models.Profile:
    if row.owner != user:
        raise ForbiddenError(
            f"{row.name} belongs to {row.owner.username}. Export it, import your copy, and attach "
            "the report to that."
        )
    place = _device(row.revision, " ".join(device.split())) if device.strip() else None
    return profiles.store(
        row.revision, found.tool, found.version, found.profile, place, found.file_name
    )


def detach(user: User, row: models.Codelet, file_name: str) -> None:
    sharing.require_owner(user, row)
    attached = row.revision.profiles.exclude(attachment="")
    if not attached.filter(attachment=file_name).delete()[0]:
        known = ", ".join(sorted(set(attached.values_list("attachment", flat=True)))) or "none"
        raise NotFoundError(f'{row.name} has no attached report "{file_name}". It has {known}.')


def _device(revision: models.Revision, name: str) -> models.Device:
    if len(name) > 200 or not name.isprintable():
        raise InputError("--device: a name has up to 200 printable characters. Give another.")
    known = (one for one in results.devices(revision) if name in (one.name, str(one)))
    return next(known, None) or models.Device.objects.get_or_create(runtime=IMPORTED, name=name)[0]


def _plain(report: str, file_name: str) -> str:
    """As the tool printed it, before a terminal or an editor had it."""
    lines = [line.rstrip(" ") for line in re.split(r"\r\n?|\n", COLOURS.sub("", report))]
    for number, line in enumerate(lines, start=1):
        if len(line) > MAX_LINE_CHARACTERS:
            raise TooLargeError(
                f"{file_name}:{number}: the line has over {MAX_LINE_CHARACTERS:,} characters. "
                "Attach a report with fewer metrics."
            )
    return "\n".join(lines)


def _text(content: bytes, file_name: str) -> str:
    if len(content) > MAX_BYTES:
        raise TooLargeError(f"{file_name} is over {MAX_BYTES >> 20} MiB. Attach its summary.")
    text = decoding.text(content)
    if "\0" in text or not text.strip():
        problem = "is not text. Have the tool print it" if text.strip() else "is empty"
        raise InputError(f"{file_name} {problem}. Many tools write theirs to standard error.")
    return text
