"""Issuing API tokens, and telling whose one is."""

import hashlib
import secrets

from django.contrib.auth.models import User

from cti.repository import models


def issue(user: User) -> str:
    token = f"cti_{secrets.token_urlsafe(32)}"
    models.Token.objects.create(user=user, digest=_digest(token))
    return token


def holder(token: str) -> User | None:
    return User.objects.filter(tokens__digest=_digest(token), is_active=True).first()


def _digest(token: str) -> str:
    """256 random bits cannot be guessed, so they need neither salt nor a slow hash."""
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
