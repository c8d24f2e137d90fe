"""Codelets, their revisions, and what profilers found in those."""

from functools import cached_property
from typing import Any, ClassVar

from django.contrib.auth.models import Group, User
from django.db import models
from django.db.models import Q
from django.utils import timezone

from cti.mining.features import Profile as Content
from cti.plugin import profilers
from cti.repository.models.fields import Json, Text, folded


class Visibility(models.TextChoices):
    PRIVATE = "private"
    GROUP = "group"
    PUBLIC = "public"


class Shared(models.Model):
    """Who sees it, beside its owner."""

    visibility = Text(choices=Visibility, default=Visibility.PRIVATE)
    group = models.ForeignKey(Group, models.PROTECT, null=True, related_name="%(class)ss")

    class Meta:
        abstract = True
        constraints: ClassVar[list[models.BaseConstraint]] = [
            models.CheckConstraint(
                name="%(class)s_audience",
                condition=Q(visibility="group", group__isnull=False)
                | Q(visibility__in=["private", "public"], group=None),
            )
        ]


class Codelet(Shared):
    """A name that its owner gave to a series of revisions."""

    owner = models.ForeignKey(User, models.PROTECT, related_name="codelets")
    name = Text()
    description = Text(blank=True)
    tags = Json(default=list)
    words = Text(help_text="What a search looks in. SQLite folds only ASCII letters itself")
    current = models.OneToOneField(
        "Revision", models.SET_NULL, null=True, related_name="current_of"
    )
    created = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints: ClassVar = [
            *Shared.Meta.constraints,
            models.UniqueConstraint("owner", "name", name="name_per_owner"),
        ]
        indexes: ClassVar = [models.Index("name", name="codelets_by_name")]

    def __str__(self) -> str:
        return self.name

    def save(self, **options: Any) -> None:
        self.words = folded("\n".join([self.name, self.description, *self.tags]))
        super().save(**options)

    @property
    def revision(self) -> "Revision":
        """`current`, which is empty only inside the transaction that makes a codelet."""
        assert self.current is not None
        return self.current


class Revision(Shared):
    """Immutable, but for the manifest's comments, name, description and tags.

    Its audience is the one that its codelet had when it was last the current one.
    """

    codelet = models.ForeignKey(Codelet, models.CASCADE, related_name="revisions")
    digest = Text()
    language = Text(blank=True, help_text="Empty without source")
    parameters = Json(default=dict, help_text="Each one's values")
    manifest = models.BinaryField(help_text="codelet.toml as it was typed")
    files = Json(help_text="The digest and the size of each file's blob, by path")
    best = models.ForeignKey(
        "Trial",
        models.DO_NOTHING,  # Trials go only with their revision.
        null=True,
        db_constraint=False,
        db_index=False,
        related_name="+",
        help_text="The highest standing gain, with warm caches and no added threads",
    )
    is_foreign = models.BooleanField(default=False, help_text="Submitted or pulled, so confined")
    created = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints: ClassVar = [
            *Shared.Meta.constraints,
            models.UniqueConstraint("codelet", "digest", name="revision_once"),
        ]

    def __str__(self) -> str:
        return self.digest[:12]

    @property
    def has_source(self) -> bool:
        return bool(self.language)

    @property
    def is_shown_like_its_codelet(self) -> bool:
        return (self.visibility, self.group_id) == (self.codelet.visibility, self.codelet.group_id)


class Profile(models.Model):
    """What one profiler found in a revision, or a report that was attached to it."""

    revision = models.ForeignKey(Revision, models.CASCADE, related_name="profiles")
    profiler = Text()
    version = models.PositiveIntegerField()
    device = models.ForeignKey("Device", models.PROTECT, null=True, help_text="None if static")
    attachment = Text(blank=True, help_text="The file's name, for a report made elsewhere")
    features = Json()
    nests = Json(default=list)
    notes = Json(default=list)
    report = Text(blank=True)
    has_report = models.BooleanField(default=False, help_text="So that a list need not read it")
    exhibits = Json(default=list)
    bound = Text(blank=True)
    verdict = Text(blank=True)
    created = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints: ClassVar = [
            models.UniqueConstraint(
                fields=["revision", "profiler"],
                condition=Q(attachment="", device=None),
                name="static_profile_once",
            ),
            models.UniqueConstraint(
                fields=["revision", "profiler", "device"],
                condition=Q(attachment=""),
                name="measured_profile_once",
            ),
        ]

    def __str__(self) -> str:
        return f"{self.profiler} {self.version}"

    @cached_property
    def content(self) -> Content:
        """Without the report."""
        names = ("features", "nests", "notes", "exhibits", "verdict")
        fields = {name: getattr(self, name) for name in names}
        return profilers.adapter().validate_python({**fields, "bound": self.bound or None})
