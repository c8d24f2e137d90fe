"""What the forms and the API do alike with posted fields and files."""

import re
import shutil
from pathlib import Path
from typing import Any, cast

from django import forms
from django.core.files.uploadedfile import TemporaryUploadedFile, UploadedFile

MAX_NAME_BYTES = 200
# Before each NAME= but the first, and not inside an expression such as `n == 4`.
NEXT_ASSIGNMENT = re.compile(r"[\s,;]+(?=[A-Za-z_]\w*\s*=(?!=))")


def assignments(typed: str) -> list[str]:
    return [item for item in NEXT_ASSIGNMENT.split(typed) if item]


def moved(upload: "UploadedFile[Any]", folder: Path) -> Path:
    """Under its own name, which tells its language. Django has taken any folder off that."""
    folder.mkdir(exist_ok=True)
    name = str(upload.name).encode(errors="replace")[-MAX_NAME_BYTES:].decode(errors="ignore")
    return Path(
        shutil.move(cast(TemporaryUploadedFile, upload).temporary_file_path(), folder / name)
    )


def problems(form: forms.Form) -> str:
    """All in one message, for the API."""
    general = form.non_field_errors()
    of_fields = (f'The field "{name}": {found[0]}' for name, found in form.errors.items())
    return " ".join(map(str, general or of_fields))
