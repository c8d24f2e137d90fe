"""The repository's folder."""

import os
import secrets
import shutil
import tempfile
from pathlib import Path

import platformdirs

from cti.errors import InputError


def chosen() -> Path:
    named = os.environ.get("CTI_HOME")
    return Path(named).expanduser().absolute() if named else platformdirs.user_data_path("cti")


def folder() -> Path:
    """Where CTI_HOME says, made if it is not there. Only its owner may look inside."""
    home = chosen()
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not os.access(home, os.W_OK):
            raise PermissionError(0, "it is not writable")
    except OSError as error:
        raise InputError(
            f"{home}: cannot keep a repository here: {error.strerror}. "
            "Set CTI_HOME to another folder."
        ) from None
    return home


def secret_key(home: Path) -> str:
    file = home / "secret-key"
    if not file.exists():
        with tempfile.NamedTemporaryFile("w", dir=home) as draft:
            draft.write(secrets.token_urlsafe(50))
            draft.flush()
            try:
                os.link(draft.name, file)  # Of two that start at once, the first wins.
            except OSError:
                if not file.exists():  # This file system has no links.
                    shutil.copy(draft.name, file)
    return file.read_text()
