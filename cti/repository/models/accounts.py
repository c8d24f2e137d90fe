"""Who owns the repository."""

from django.contrib.auth.models import User
from django.db import models


class Installation(models.Model):
    """One row, written last when a repository is made."""

    owner = models.OneToOneField(User, models.PROTECT)
    created = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return f"the repository of {self.owner}"
