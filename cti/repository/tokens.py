"""Issuing and revoking API tokens, and telling whose one is."""

import hashlib
import secrets
from datetime import timedelta

from django.contrib.auth.models import User
from django.utils import timezone

from cti.errors import InputError, NotFoundError
from cti.repository import models

MAX_LABEL_CHARACTERS = 100


def issue(user: User, label: str = "") -> str:
    if len(label) > MAX_LABEL_CHARACTERS:
        raise InputError(f"A token's label has at most {MAX_LABEL_CHARACTERS} characters.")
    token = f"cti_{secrets.token_urlsafe(32)}"
    user.tokens.create(digest=_digest(token), label=label.strip())
    return token


def revoke(user: User, key: int) -> None:
    if not user.tokens.filter(id=key).delete()[0]:
        raise NotFoundError(f"{user.username} has no token {key}.")


def find(token: str) -> models.Token | None:
    usable = models.Token.objects.filter(user__is_active=True).select_related("user")
    found, now = usable.filter(digest=_digest(token)).first(), timezone.now()
    if found and (found.used is None or now - found.used > timedelta(hours=1)):
        usable.filter(id=found.id).update(used=now)
    return found


def _digest(token: str) -> str:
    """256 random bits cannot be guessed, so they need neither salt nor a slow hash."""
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
