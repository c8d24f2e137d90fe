"""The starter codelets, and the history that ships with them."""

import gzip
import importlib.util
from collections.abc import Iterable
from pathlib import Path

from django.contrib.auth.models import User
from django.db import transaction

from cti.codelet import folder
from cti.codelet.manifest import FILE_NAME
from cti.repository import codelets, models, recording, sharing
from cti.repository.accounts import STARTERS


def location() -> Path:
    """A checkout has them at its top, and a wheel carries them as a package of data."""
    checkout = Path(__file__).parents[3] / "codelets"
    packaged = importlib.util.find_spec("cti_starters")
    if (checkout / "demo").is_dir() or packaged is None:
        return checkout
    return Path(next(iter(packaged.submodule_search_locations or ())))


def demo() -> Path:
    """A program whose kernel has no history, so that it shows what hints are worth."""
    return location() / "demo"


@transaction.atomic
def load() -> list[models.Codelet]:
    """Stores the starters, and the recorded history of those that are new or have changed."""
    owner = User.objects.filter(username=STARTERS).first() or User.objects.create_user(STARTERS)
    manifests = sorted(location().glob(f"*/{FILE_NAME}"))
    stored = codelets.store([folder.read(file.parent) for file in manifests], owner, sharing.PUBLIC)
    new = {row.name: row.revision for row, is_new in stored if is_new}
    for file in sorted(location().glob("recorded/*.jsonl.gz")):
        with gzip.open(file, "rt", encoding="utf-8") as lines:
            recording.load(lines, new)
    return [row for row, _ in stored]


def save_history(name: str, lines: Iterable[str]) -> None:
    file = location() / "recorded" / f"{name}.jsonl.gz"
    file.parent.mkdir(exist_ok=True)
    draft = file.with_suffix(".draft")
    draft.write_bytes(gzip.compress("".join(lines).encode(), mtime=0))
    draft.replace(file)
