"""Submitting a codelet: pasted source, a source file, or an archive."""

import re
import shutil
from pathlib import Path
from typing import Any, cast

from django.contrib.auth.models import User
from django.core.files.uploadedfile import TemporaryUploadedFile, UploadedFile
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods

from cti import cache
from cti.errors import CtiError
from cti.repository import models
from cti.web import access
from cti.web.forms import Submission
from cti.workflows import submitting, typed_options

MOST_NAME_BYTES = 200


@require_http_methods(["GET", "HEAD", "POST"])
@access.signed_in
def page(request: HttpRequest, user: User) -> HttpResponse:
    if request.method != "POST":
        return render(request, "submit.html", {"form": Submission()})
    form = Submission(request.POST, request.FILES)
    if form.is_valid():
        with cache.scratch() as work:
            try:
                return redirect("job", _submit(form, user, work).id)
            except CtiError as error:
                form.refuse(re.sub(rf"{re.escape(str(work))}/(code/|data/)?", "", str(error)))
    return render(request, "submit.html", {"form": form, "had_files": request.FILES}, status=400)


def _submit(form: Submission, user: User, work: Path) -> models.Job:
    typed = form.cleaned_data
    if typed["upload"]:
        path = _moved(typed["upload"], work / "code")
    else:
        path = work / f"kernel{typed['suffix'] or '.c'}"
        text = typed["source"].replace("\r\n", "\n")  # A browser sends CRLF, whatever was pasted.
        path.write_bytes(text.removesuffix("\n").encode() + b"\n")
    data = [_moved(upload, work / "data") for upload in form.data_files]
    options = typed_options.draft_options(
        name=typed["name"] or None,
        entry=typed["entry"] or None,
        size=form.assignments("size"),
        value=form.assignments("value"),
        shape=form.assignments("shape"),
        role=form.assignments("role"),
        param=form.assignments("param"),
        data={file.stem: file for file in data},
        total=typed["total"],
        group=typed["group"],
        flags=typed["flags"] or None,
        compiler=typed["compiler"] or None,
    )
    return submitting.submit(
        path, path.name, user, options, public=typed["public"], reword=form.reword
    )


def _moved(upload: "UploadedFile[Any]", folder: Path) -> Path:
    """Under its own name, which tells its language. Django has taken any folder off that."""
    folder.mkdir(exist_ok=True)
    target = folder / str(upload.name).encode()[-MOST_NAME_BYTES:].decode(errors="ignore")
    return Path(shutil.move(cast(TemporaryUploadedFile, upload).temporary_file_path(), target))
