"""The submission form. Its fields are the options of `cti import`, and so are its messages."""

import re
from pathlib import Path
from typing import Any

from django import forms
from django.contrib.auth.models import User
from django.core.files.uploadedfile import UploadedFile

from cti.errors import CtiError
from cti.repository import models
from cti.repository.sharing import Audience
from cti.web.forms.posted import assignments, moved
from cti.workflows import typed_options
from cti.workflows.codelets import submitting

SUFFIXES = (
    (".c", "C"),
    (".cpp", "C++"),
    (".f90", "Fortran"),
    (".f", "Fortran, fixed form"),
    (".cl", "OpenCL"),
    (".cu", "CUDA"),
)
FIELDS_BY_OPTION = {
    **{name: name for name in ("name", "entry", "size", "value", "shape", "role", "param")},
    "global": "total",
    "local": "local",
    "flags": "flags",
    "compiler": "compiler",
    "data": "arrays",
}
WITH_HEADERS = "Source with its own headers comes as an archive, or by `cti import` and `cti push`."
USUAL = ("size", "name", "entry")
WANTED = r"\w+=[A-Z,]*[A-Z]"
EXAMPLE = rf'{WANTED}(?: --(?P=option) {WANTED})*|COUNT(?:,COUNT)*|"[^"]+"|\S+(?=, for example)'
OPTION = re.compile(
    rf"(?<![\w-])--(?P<option>{'|'.join(FIELDS_BY_OPTION)})(?![\w-])"
    rf"(?: (?P<example>{EXAMPLE})(?P<more> (?=--))?| (?P<subject>\w+)(?=:))?"
)


class ManyFiles(forms.FileInput):
    allow_multiple_selected = True


def _text(label: str, example: str, help_text: str = "") -> forms.CharField:
    widget = forms.TextInput(
        {"placeholder": example, "spellcheck": "false", "autocapitalize": "off"}
    )
    return forms.CharField(label=label, required=False, help_text=help_text, widget=widget)


class Submission(forms.Form):
    source = forms.CharField(
        label="Source",
        required=False,
        strip=False,
        widget=forms.Textarea(
            {
                "rows": 12,
                "placeholder": "Paste the function. It needs no main().",
                "spellcheck": "false",
                "wrap": "off",
            }
        ),
    )
    suffix = forms.ChoiceField(label="Language", choices=SUFFIXES, required=False)
    upload = forms.FileField(
        label="Or upload a file",
        required=False,
        help_text="A source file, or a codelet's folder as .zip or .tar.gz.",
    )
    size = _text("Sizes", "n=2000 m=500", "As large as in your real runs.")
    name = _text("Name", "", "By default, the function's or the file's.")
    entry = _text("Entry", "", "The function to call, if there are several.")
    value = _text("Values", "alpha=2.5", "Of scalar arguments.")
    shape = _text("Shapes", "table=n,m", "Of arrays.")
    role = _text("Roles", "table=in", "in, out, inout or scratch.")
    param = _text("Parameters", "TILE=16,32,64", "Macros to tune. The first is the baseline.")
    total = _text("Global size", "n,m", "A kernel's work-items in all.")
    local = _text("Local size", "16,16", "The shape of a work-group.")
    flags = _text("Flags", "-O2", "The baseline's.")
    compiler = _text("Compiler", "gcc", "The baseline's.")
    arrays = forms.Field(
        label="Data files",
        required=False,
        widget=ManyFiles,
        help_text="Named after their arrays: table.npy, .bin or .csv.",
    )
    public = forms.BooleanField(
        label="Public: whoever can reach this server sees it", required=False
    )
    group = forms.CharField(label="Shared with a group", required=False, widget=forms.Select)

    def __init__(self, owner: User, *posted: Any) -> None:
        super().__init__(*posted)
        self.owner = owner
        self.groups = list(owner.groups.order_by("name").values_list("name", flat=True))
        self.fields["group"].widget.choices = [("", "None"), *((g, g) for g in self.groups)]

    def submit(self) -> models.Job | None:
        """None if it was refused, and the form then says why."""
        with submitting.arriving(self.owner) as work:
            try:
                return self._submit(work)
            except CtiError as error:
                self.refuse(re.sub(rf"{re.escape(str(work))}/(code/|data/)?", "", str(error)))
        return None

    def clean(self) -> dict[str, Any]:
        typed = self.cleaned_data
        if not self.errors and bool(typed["source"].strip()) == bool(typed["upload"]):
            raise forms.ValidationError(
                "There is both pasted source and a file. Clear the source, or choose no file."
                if typed["upload"]
                else "Paste a kernel's source, or choose a file."
            )
        return typed

    @property
    def usual(self) -> list[forms.BoundField]:
        return [self[name] for name in USUAL]

    @property
    def further(self) -> list[forms.BoundField]:
        return [self[name] for name in FIELDS_BY_OPTION.values() if name not in USUAL]

    @property
    def needs_further(self) -> bool:
        return any(field.value() or field.errors for field in self.further)

    @property
    def data_files(self) -> "list[UploadedFile[Any]]":
        return list(self.cleaned_data["arrays"] or ())

    def label_fields_by_name(self) -> None:
        """For the API, whose callers see no labels."""
        for option, field in FIELDS_BY_OPTION.items():
            self.fields[field].label = "arrays" if option == "data" else option

    def refuse(self, message: str) -> None:
        """Shows a message from drafting or importing, and marks the fields that it names."""
        self.add_error(None, self.reword(message))
        for field in {FIELDS_BY_OPTION[found["option"]] for found in OPTION.finditer(message)}:
            self.add_error(field, "See the message above.")

    def reword(self, message: str) -> str:
        """`Add --size n=NUMBER` becomes `Add n=NUMBER under “Sizes”`."""

        def in_form_terms(found: re.Match[str]) -> str:
            label = f"“{self.fields[FIELDS_BY_OPTION[found['option']]].label}”"
            if found["example"]:
                example = found["example"].replace(f"--{found['option']} ", "")
                return f"{example} under {label}{', and ' if found['more'] else ''}"
            return f"{label}, {found['subject']}" if found["subject"] else label

        message = message.replace("Name its folder with -I.", WITH_HEADERS)
        return OPTION.sub(in_form_terms, message).replace("--public", "“Public”")

    def _submit(self, work: Path) -> models.Job:
        typed = self.cleaned_data
        if typed["upload"]:
            path = moved(typed["upload"], work / "code")
        else:
            path = work / f"kernel{typed['suffix'] or '.c'}"
            text = typed["source"].replace("\r\n", "\n")  # A browser sends CRLF for any line's end.
            path.write_bytes(text.removesuffix("\n").encode() + b"\n")
        data = [moved(upload, work / "data") for upload in self.data_files]
        options = typed_options.draft_options(
            name=typed["name"] or None,
            entry=typed["entry"] or None,
            size=assignments(typed["size"]),
            value=assignments(typed["value"]),
            shape=assignments(typed["shape"]),
            role=assignments(typed["role"]),
            param=assignments(typed["param"]),
            data={file.stem: file for file in data},
            total=typed["total"],
            group=typed["local"],
            flags=typed["flags"] or None,
            compiler=typed["compiler"] or None,
        )
        audience = Audience.chosen(self.owner, public=typed["public"], group=typed["group"])
        return submitting.submit(path, path.name, self.owner, options, audience, self.reword)
