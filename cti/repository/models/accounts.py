"""Who owns the repository, the tokens that stand for a person, and what is counted against one."""

import secrets
from typing import ClassVar

from django.contrib.auth.models import User
from django.db import models

from cti.repository.models.fields import Text


def new_identity() -> str:
    return secrets.token_hex(16)


class Installation(models.Model):
    """One row, written last when a repository is made."""

    owner = models.OneToOneField(User, models.PROTECT)
    identity = Text(default=new_identity, help_text="Also written beside its blobs")
    created = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return f"the repository of {self.owner}"


class Token(models.Model):
    """An API token. Only its digest is kept, so a copy of the database signs nobody in."""

    user = models.ForeignKey(User, models.CASCADE, related_name="tokens")
    digest = Text(unique=True)
    label = Text(blank=True)
    created = models.DateTimeField(auto_now_add=True)
    used = models.DateTimeField(null=True, help_text="To the hour")

    def __str__(self) -> str:
        return f"a token of {self.user}"


class Tally(models.Model):
    """One event of a kind whose rate is limited."""

    key = Text(help_text="A digest of the kind and of who is counted")
    amount = models.FloatField(default=1, help_text="How much of the limit it takes")
    expires = models.DateTimeField(db_index=True)

    class Meta:
        indexes: ClassVar = [models.Index("key", "expires", name="tallies_of_a_key")]

    def __str__(self) -> str:
        return self.key
