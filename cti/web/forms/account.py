"""The forms on a member's account page."""

from typing import Any

from django import forms
from django.contrib.auth.models import User

from cti.repository import tokens
from cti.web import access


def _password(label: str, purpose: str, help_text: str = "") -> forms.CharField:
    widget = forms.PasswordInput({"autocomplete": purpose})
    return forms.CharField(label=label, strip=False, help_text=help_text, widget=widget)


class PasswordForm(forms.Form):
    present = _password("Present password", "current-password")
    password = _password("New password", "new-password", "At least 8 characters.")
    again = _password("Once more", "new-password")

    def __init__(self, user: User, *posted: Any) -> None:
        super().__init__(*posted)
        self._user = user
        if not access.has_password(user):
            del self.fields["present"]

    def clean(self) -> dict[str, Any]:
        """Raises TooOftenError."""
        typed = self.cleaned_data
        if self.errors:
            return typed
        if typed["password"] != typed["again"]:
            self.add_error("again", "The two differ.")
        elif "present" in self.fields and not access.knows_password(self._user, typed["present"]):
            self.add_error("present", "That is not your present password.")
        return typed


class TokenForm(forms.Form):
    label = forms.CharField(
        label="What a new token is for",
        required=False,
        max_length=tokens.MAX_LABEL_CHARACTERS,
        widget=forms.TextInput({"placeholder": "laptop", "autocomplete": "off"}),
    )
