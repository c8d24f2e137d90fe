"""People's own optimizations. What became of each is in the trial table."""

from typing import ClassVar

from django.contrib.auth.models import User
from django.db import models

from cti.repository.models.codelets import Revision


class Variant(models.Model):
    revision = models.ForeignKey(Revision, models.CASCADE, related_name="variants")
    digest = models.CharField(max_length=16, help_text="What a recipe calls it")
    path = models.TextField(help_text="The file that it replaces")
    blob = models.JSONField(help_text="The digest and the size of its source")
    flags = models.JSONField(default=list)
    note = models.TextField()
    author = models.ForeignKey(User, models.PROTECT, related_name="variants")
    created = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints: ClassVar = [models.UniqueConstraint("revision", "digest", name="variant_once")]

    def __str__(self) -> str:
        return self.digest
