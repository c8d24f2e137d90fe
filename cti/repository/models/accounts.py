"""Who owns the repository, and the tokens that stand for a person."""

from django.contrib.auth.models import User
from django.db import models


class Installation(models.Model):
    """One row, written last when a repository is made."""

    owner = models.OneToOneField(User, models.PROTECT)
    created = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return f"the repository of {self.owner}"


class Token(models.Model):
    """An API token. Only its digest is kept, so a copy of the database signs nobody in."""

    user = models.ForeignKey(User, models.CASCADE, related_name="tokens")
    digest = models.CharField(max_length=64, unique=True)
    created = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return f"a token of {self.user}"
