"""Writing a translation into a folder without harm to what a person has done there."""

import dataclasses
import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from cti.errors import InputError
from cti.source.model import Span

RECORD = ".cti-slice.json"
OVERRIDES = "overrides"


@dataclass(frozen=True)
class Original:
    """A kernel that a person may replace."""

    name: str
    fingerprint: str
    span: Span


@dataclass
class Record:
    """What the last run left."""

    library: str = ""
    files: dict[str, str] = field(default_factory=dict)
    """The digest of each, as it was generated."""
    kernels: dict[str, str] = field(default_factory=dict)
    """By file name, the fingerprint of each."""
    overrides: dict[str, tuple[str, str]] = field(default_factory=dict)
    """The digest of each, and its original's fingerprint when it was last edited."""


def write(
    folder: Path, library: str, files: Mapping[str, str], originals: Mapping[str, Original]
) -> tuple[list[Path], list[str]]:
    """The files that make up the output, and warnings. `originals` are by their files' names."""
    try:
        return _write(folder, library, files, originals)
    except OSError as error:
        raise InputError(
            f"{error.filename or folder}: {error.strerror}. Choose another --output."
        ) from None


def _write(
    folder: Path, library: str, files: Mapping[str, str], originals: Mapping[str, Original]
) -> tuple[list[Path], list[str]]:
    before = _read(folder)
    if before.library not in ("", library):
        raise InputError(f"{folder} holds {before.library}. Give {library} an --output of its own.")
    after = Record(library, kernels={name: one.fingerprint for name, one in originals.items()})
    _check_inside(folder, files)
    warnings, edited = [], []
    for name, text in files.items():
        path, content = folder / name, text.encode(errors="surrogateescape")
        after.files[name] = _digest(content)
        place = _free_place(folder, name, before, content)
        _put(place, content)
        if place != path:
            after.files[place.relative_to(folder).as_posix()] = after.files[name]
            edited.append(path)
            warnings.append(_kept(path, place, is_kernel=path.name in originals))
    for name in before.files.keys() - after.files.keys():
        path = folder / name
        is_inside = path.is_file() and path.resolve().is_relative_to(folder.resolve())
        if is_inside and _digest(path.read_bytes()) == before.files[name]:
            path.unlink()
    (folder / OVERRIDES).mkdir(exist_ok=True)
    warnings += _check_overrides(folder, edited, before, after, originals)
    _put(folder / RECORD, json.dumps(dataclasses.asdict(after), indent=1).encode())
    overrides = [folder / name for name in after.overrides if name not in files]
    return [*(folder / name for name in files), *overrides], warnings


def _check_inside(folder: Path, files: Mapping[str, str]) -> None:
    for parent in dict.fromkeys((folder / name).parent for name in files):
        if not parent.resolve().is_relative_to(folder.resolve()):
            raise InputError(f"{parent} leads out of {folder}. Remove that link.")


def _free_place(folder: Path, name: str, before: Record, content: bytes) -> Path:
    """`NAME` or, if a person has edited that, `NAME.new`, into which they may have merged too."""
    while (path := folder / name).exists():
        if _digest(path.read_bytes()) in (before.files.get(name), _digest(content)):
            break
        name += ".new"
    return path


def _kept(path: Path, beside: Path, *, is_kernel: bool) -> str:
    advice = f"move it to {OVERRIDES}/" if is_kernel else "derive a class or a project from it"
    kept = f"{path} is not as it was generated, so it is kept, and the new one is {beside.name}"
    return f"{kept}. To change it for good, {advice}; to start anew, delete it."


def _check_overrides(
    folder: Path,
    edited: list[Path],
    before: Record,
    after: Record,
    originals: Mapping[str, Original],
) -> list[str]:
    """The warning lasts until the override is edited, which is taken as the answer to it."""
    warnings, extensions = [], {Path(name).suffix for name in originals}
    for path in (*sorted((folder / OVERRIDES).iterdir()), *edited):
        if path.suffix not in extensions or not path.is_file():
            continue
        if (original := originals.get(path.name)) is None:
            known = ", ".join(originals)
            warnings.append(
                f"{path} replaces no kernel, and so has no effect. The kernels are {known}."
            )
            continue
        name, digest = path.relative_to(folder).as_posix(), _digest(path.read_bytes())
        seen, based_on = before.overrides.get(name, ("", ""))
        based_on = (
            based_on if seen == digest else before.kernels.get(path.name, original.fingerprint)
        )
        after.overrides[name] = digest, based_on
        if based_on != original.fingerprint:
            change = (
                f"{original.name} has changed since {path} was written, which still overrides it"
            )
            fix = "Compare it with the generated kernel; any edit to the override ends this warning"
            warnings.append(f"{original.span.file}:{original.span.line}: {change}. {fix}.")
    return warnings


def _read(folder: Path) -> Record:
    """Without one, every file that differs counts as a person's."""
    try:
        return TypeAdapter(Record).validate_json((folder / RECORD).read_bytes())
    except (FileNotFoundError, ValidationError):
        return Record()


def _digest(content: bytes) -> str:
    """A checkout may change line ends."""
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()[:16]


def _put(path: Path, content: bytes) -> None:
    """An unchanged file keeps its time, so that nothing is rebuilt for it."""
    if not path.is_file() or path.read_bytes() != content:
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(f".{path.name}.partial")
        partial.unlink(missing_ok=True)
        partial.write_bytes(content)
        partial.replace(path)
