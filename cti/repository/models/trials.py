"""What was run. Trials and comparisons are added, and never changed."""

from typing import ClassVar

from django.db import models
from django.utils import timezone

from cti import units
from cti.repository.models.codelets import Revision
from cti.repository.models.fields import Json, RecipeChecksum, Text
from cti.repository.models.jobs import Job
from cti.tuning.recipe import STARTS_THREADS

IMPORTED = "imported"
"""The runtime of a device that is known only from another tool's results."""


class Device(models.Model):
    """A hardware model and its runtime. It need not be present."""

    runtime = Text()
    name = Text()
    kind = Text(blank=True, help_text="cpu or gpu; empty if it is not known")

    class Meta:
        constraints: ClassVar = [models.UniqueConstraint("runtime", "name", name="device_once")]

    def __str__(self) -> str:
        return (
            self.name if self.runtime in ("native", IMPORTED) else f"{self.name} ({self.runtime})"
        )


class Search(models.Model):
    """One run of the tuner. Until it has finished, the same command takes it up again."""

    revision = models.ForeignKey(Revision, models.CASCADE, related_name="searches")
    device = models.ForeignKey(Device, models.PROTECT)
    options = Text(
        help_text="Only ever compared, to find the search that a command left unfinished"
    )
    seed = models.BigIntegerField()
    finished = models.BooleanField(default=False)

    def __str__(self) -> str:
        return self.options


class Trial(models.Model):
    revision = models.ForeignKey(Revision, models.CASCADE, related_name="trials")
    device = models.ForeignKey(Device, models.PROTECT)
    recipe = Text(help_text="Its steps, as canonical JSON; [] is the baseline")
    recipe_checksum = RecipeChecksum()
    title = Text()
    parameters = Json()
    traits = Json(help_text="What makes it like the recipes of other codelets")
    cold = models.BooleanField(default=False, help_text="Caches were flushed before each call")

    status = Text()
    seconds = models.FloatField(null=True, help_text="Of one call")
    samples = Json(default=list, help_text="In seconds")
    metrics = Json(default=dict, help_text="Named numbers, such as registers")
    exact = models.BooleanField(default=False)
    checks = Json(default=list)
    message = Text(blank=True)
    warnings = Json(default=list)
    log = Text(blank=True)
    provenance = Json(default=dict)

    search = models.ForeignKey(Search, models.SET_NULL, null=True, related_name="trials")
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="trials")
    created = models.DateTimeField(default=timezone.now)

    class Meta:
        indexes: ClassVar = [
            models.Index("revision", "recipe_checksum", "device", "created", name="same_recipe"),
            models.Index(
                "revision",
                "recipe_checksum",
                "device",
                name="wrong_recipe",
                condition=models.Q(status="wrong-output"),
            ),
        ]

    def __str__(self) -> str:
        return self.summary

    @property
    def summary(self) -> str:
        title = self.title.removesuffix(".")  # A variant's ends with its note.
        if not self.ok:
            return f"{title}: {self.status}. {self.message}"
        if self.comparison:
            threads = f" on {self.threads} threads" * (self.threads > 1)
            verdict = f"{'a' if self.is_gain else 'no'} confirmed gain"
            return f"{title}: {self.comparison}{threads}, {verdict}"
        return f"{title}: {units.duration(self.seconds)}"

    @property
    def ok(self) -> bool:
        return self.status == "ok"

    def timed_out_before(self, seconds: float) -> bool:
        """Whether it might have finished under this time limit."""
        return (
            self.status == "timeout"
            and float(self.provenance.get("short_timeout", "inf")) < seconds
        )

    @property
    def is_baseline(self) -> bool:
        return self.recipe == "[]"

    @property
    def starts_threads(self) -> bool:
        """Whether its recipe starts threads that the baseline does not."""
        return STARTS_THREADS in self.traits

    @property
    def threads(self) -> int:
        return int(self.provenance.get("threads", 1))

    @property
    def comparison(self) -> "Comparison | None":
        return getattr(self, "compared", None)

    @property
    def speedup(self) -> float | None:
        return self.comparison.speedup if self.comparison else None

    @property
    def is_gain(self) -> bool:
        return self.comparison is not None and self.comparison.is_gain


class Comparison(models.Model):
    """Paired samples of the baseline and a recipe: the only source of a speedup."""

    trial = models.OneToOneField(Trial, models.CASCADE, related_name="compared")
    baseline_samples = Json()
    recipe_samples = Json()
    speedup = models.FloatField()
    low = models.FloatField()
    high = models.FloatField()
    is_gain = models.BooleanField()

    def __str__(self) -> str:
        return f"{units.ratio(self.speedup)} ({self.low:.2f}–{self.high:.2f})"
