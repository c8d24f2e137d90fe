"""Who may read a blob. Knowing its digest grants nothing."""

from typing import ClassVar

from django.contrib.auth.models import User
from django.db import models

from cti.repository.models.codelets import Revision
from cti.repository.models.fields import Text


class BlobUse(models.Model):
    """The blob is a file of this revision, or of one of its variants."""

    revision = models.ForeignKey(Revision, models.CASCADE, related_name="blob_uses")
    digest = Text()
    size = models.PositiveBigIntegerField(help_text="In bytes")

    class Meta:
        constraints: ClassVar = [models.UniqueConstraint("digest", "revision", name="use_once")]

    def __str__(self) -> str:
        return self.digest


class Upload(models.Model):
    """A blob that was sent ahead of its codelet."""

    user = models.ForeignKey(User, models.CASCADE, related_name="uploads")
    digest = Text()
    size = models.PositiveBigIntegerField(help_text="In bytes")
    sent = models.DateTimeField(auto_now=True)

    class Meta:
        constraints: ClassVar = [models.UniqueConstraint("user", "digest", name="upload_once")]

    def __str__(self) -> str:
        return self.digest
