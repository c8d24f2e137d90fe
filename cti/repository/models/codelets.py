"""Codelets, their revisions, and what profilers found in those."""

from typing import ClassVar

from django.contrib.auth.models import User
from django.db import models


class Codelet(models.Model):
    """A name that its owner gave to a series of revisions."""

    class Visibility(models.TextChoices):
        PRIVATE = "private"
        PUBLIC = "public"

    owner = models.ForeignKey(User, models.PROTECT, related_name="codelets")
    name = models.CharField(max_length=100)
    description = models.TextField(blank=True)
    tags = models.JSONField(default=list)
    visibility = models.CharField(max_length=10, choices=Visibility, default=Visibility.PRIVATE)
    current = models.OneToOneField(
        "Revision", models.SET_NULL, null=True, related_name="current_of"
    )
    created = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints: ClassVar = [models.UniqueConstraint("owner", "name", name="name_per_owner")]

    def __str__(self) -> str:
        return self.name

    @property
    def revision(self) -> "Revision":
        """`current`, which is empty only inside the transaction that makes a codelet."""
        assert self.current is not None
        return self.current


class Revision(models.Model):
    """Immutable, but for the manifest's comments, name, description and tags."""

    codelet = models.ForeignKey(Codelet, models.CASCADE, related_name="revisions")
    digest = models.CharField(max_length=64)
    language = models.CharField(max_length=10, blank=True, help_text="Empty without source")
    parameters = models.JSONField(default=dict, help_text="Each one's values")
    manifest = models.BinaryField(help_text="codelet.toml as it was typed")
    files = models.JSONField(help_text="The digest and the size of each file's blob, by path")
    created = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints: ClassVar = [models.UniqueConstraint("codelet", "digest", name="revision_once")]

    def __str__(self) -> str:
        return self.digest[:12]

    @property
    def has_source(self) -> bool:
        return bool(self.language)


class Profile(models.Model):
    revision = models.ForeignKey(Revision, models.CASCADE, related_name="profiles")
    profiler = models.CharField(max_length=100)
    version = models.PositiveIntegerField()
    features = models.JSONField()
    nests = models.JSONField(default=list)
    notes = models.JSONField(default=list)
    report = models.TextField(blank=True)

    class Meta:
        constraints: ClassVar = [
            models.UniqueConstraint("revision", "profiler", name="profile_once")
        ]

    def __str__(self) -> str:
        return f"{self.profiler} {self.version}"
