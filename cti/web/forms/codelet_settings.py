"""The form with which an owner describes and shares a codelet."""

from typing import Any

from django import forms

from cti.errors import InputError
from cti.repository import models, sharing
from cti.repository.models import Visibility
from cti.repository.sharing import Audience

REPLACED = "It has a new revision since you opened this page. Save again to apply this to that one."


class SettingsForm(forms.Form):
    description = forms.CharField(
        label="Description", required=False, widget=forms.Textarea({"rows": 4, "class": "prose"})
    )
    tags = forms.CharField(label="Tags", required=False, help_text="With commas between them.")
    visibility = forms.ChoiceField(choices=Visibility.choices)
    group = forms.CharField(required=False, widget=forms.Select({"aria-label": "Group"}))
    revision = forms.CharField(required=False)

    def __init__(self, row: models.Codelet, *posted: Any) -> None:
        super().__init__(*posted)
        self.initial = {
            "description": row.description,
            "tags": ", ".join(row.tags),
            "visibility": row.visibility,
            "group": row.group and row.group.name,
        }
        self._row = row
        self.groups = list(row.owner.groups.order_by("name").values_list("name", flat=True))
        self.fields["group"].widget.choices = [(name, name) for name in self.groups]

    def save(self) -> bool:
        """False if it was refused, and the form then says why."""
        row, typed = self._row, self.cleaned_data
        if typed["revision"] not in ("", row.revision.digest):
            self.add_error(None, REPLACED)
            return False
        # An imported tag may hold a comma, so an untouched list is not split anew.
        tags = typed["tags"].split(",") if "tags" in self.changed_data else None
        group = typed["group"] if typed["visibility"] == Visibility.GROUP else None
        try:
            audience = Audience.named(row.owner, typed["visibility"], group)
            sharing.edit(row.owner, row, typed["description"], tags, audience)
        except InputError as error:
            self.add_error(None, str(error))
            row.refresh_from_db()
        return not self.errors
