"""The form for a variant. Its fields are the options of `cti variant add`."""

from typing import Any

from django import forms

from cti.codelet.codelet import Codelet
from cti.tuning.variant import Variant
from cti.workflows import typed_options
from cti.workflows.hints import variant_input
from cti.workflows.hints.variant_input import Given

IN_FORM_TERMS = {
    "--replaces:": "“Replaces”:",
    "with --replaces": "under “Replaces”",
    "--flags": "“More flags”",
    ': --note "..."': ".",
    variant_input.EDITED_IN_PLACE: "",
}


class VariantForm(forms.Form):
    source = forms.CharField(
        label="Your source",
        required=False,
        strip=False,
        widget=forms.Textarea(
            {
                "rows": 8,
                "placeholder": "Paste the whole file.",
                "spellcheck": "false",
                "wrap": "off",
            }
        ),
    )
    upload = forms.FileField(label="Or upload it", required=False)
    device = forms.CharField(required=False, widget=forms.HiddenInput)
    flags = forms.CharField(label="More flags", required=False)
    note = forms.CharField(
        label="Note",
        max_length=variant_input.MAX_NOTE_CHARACTERS,
        help_text="What you changed, and why. Whoever sees this codelet sees the variant.",
        error_messages={"required": "Say what you changed, and why."},
    )

    def __init__(self, codelet: Codelet, *posted: Any, device: str = "") -> None:
        super().__init__(*posted)
        self.initial = {"device": device}
        self._codelet = codelet
        paths = [(path, path) for path in codelet.code]
        choices = paths if len(paths) == 1 else [("", "The one that it resembles"), *paths]
        self.fields["replaces"] = forms.ChoiceField(
            label="Replaces", required=False, choices=choices
        )

    def clean(self) -> dict[str, Any]:
        typed = self.cleaned_data
        if not self.errors and bool(typed["source"].strip()) == bool(typed["upload"]):
            raise forms.ValidationError("Either paste your source or choose a file.")
        return typed

    def variant(self, author: str) -> Variant:
        typed = self.cleaned_data
        given = (
            Given(upload.name, upload.read(variant_input.MAX_BYTES + 1))
            if (upload := typed["upload"])
            else Given("The source", typed["source"].encode(), is_pasted=True)
        )
        flags = typed_options.flag_list(typed["flags"])
        return variant_input.variant(
            self._codelet, given, typed["note"], author, typed["replaces"], flags
        )

    def refuse(self, message: str) -> None:
        for option, field in IN_FORM_TERMS.items():
            message = message.replace(option, field)
        self.add_error(None, message)
