"""The folder that a port is written to. A later port replaces only what CTI wrote there."""

import contextlib
import json
from collections.abc import Iterable
from pathlib import Path

from pydantic import TypeAdapter

from cti.codelet.codelet import Codelet
from cti.codelet.files import File
from cti.codelet.manifest import FILE_NAME
from cti.errors import InputError
from cti.workflows.codelets import exporting

RECORD = ".cti-port.json"


def check(folder: Path, codelet: Codelet) -> None:
    """Before any work is done."""
    if not folder.is_dir():
        exporting.check_target(folder)
        return
    _require_own(folder, (FILE_NAME, "Makefile", *codelet.files, *_recorded(folder)))


def update(made: Path, folder: Path) -> list[Path]:
    """Gives the files that make up the port, without its data."""
    new = {
        f.relative_to(made).as_posix(): File.at(f) for f in sorted(made.rglob("*")) if f.is_file()
    }
    old = _recorded(folder)
    _require_own(folder, [*new, *old])
    with exporting.as_input_error(folder):
        for path in old.keys() - new.keys():
            (folder / path).unlink(missing_ok=True)
            for parent in Path(path).parents[:-1]:
                with contextlib.suppress(OSError):  # It holds more.
                    (folder / parent).rmdir()
        for path, file in new.items():
            file.copy_to(folder / path)
        digests = {path: file.digest for path, file in new.items()}
        (folder / RECORD).write_text(json.dumps(digests, indent=1) + "\n")
    return [folder / path for path in new if not path.startswith("wrapper/data/")]


def _require_own(folder: Path, paths: Iterable[str]) -> None:
    recorded = _recorded(folder)
    for path in dict.fromkeys(paths):
        file = folder / path
        is_own = file.is_file() and File.at(file).digest == recorded.get(path)
        if file.is_symlink() or (file.exists() and not is_own):
            why = "has been edited since it was generated" if path in recorded else "exists already"
            raise InputError(
                f"{file} {why}, and a port would replace it. Name another folder, or move it away."
            )


def _recorded(folder: Path) -> dict[str, str]:
    try:
        found = TypeAdapter(dict[str, str]).validate_json((folder / RECORD).read_bytes())
        inside = folder.resolve()
        return {p: d for p, d in found.items() if (folder / p).resolve().is_relative_to(inside)}
    except (OSError, ValueError):
        return {}
