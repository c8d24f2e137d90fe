"""People's own optimizations. What became of each is in the trial table."""

from typing import ClassVar

from django.contrib.auth.models import User
from django.db import models

from cti.repository.models.codelets import Revision
from cti.repository.models.fields import Json, Text


class Variant(models.Model):
    revision = models.ForeignKey(Revision, models.CASCADE, related_name="variants")
    digest = Text(help_text="What a recipe calls it")
    path = Text(help_text="The file that it replaces")
    blob = Json(help_text="The digest and the size of its source")
    flags = Json(default=list)
    note = Text()
    author = models.ForeignKey(User, models.PROTECT, related_name="variants")
    credit = Text(blank=True, help_text="Who wrote one that came from another repository")
    is_foreign = models.BooleanField(default=False)
    created = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints: ClassVar = [models.UniqueConstraint("revision", "digest", name="variant_once")]

    def __str__(self) -> str:
        return self.digest
