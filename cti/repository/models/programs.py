"""Whole programs that codelets were cut from."""

from typing import ClassVar

from django.contrib.auth.models import User
from django.db import models

from cti.repository.models.codelets import Revision
from cti.repository.models.fields import Json, Text


class Program(models.Model):
    """Its latest extraction, with the outcome of `cti optimize`. Only its owner sees it."""

    owner = models.ForeignKey(User, models.PROTECT, related_name="programs")
    name = Text()
    folder = Text()
    build = Text()
    run = Text()
    seconds = models.FloatField(help_text="Of one run")
    left_out = Json(default=list, help_text="The place, share and reason of each")
    outcome = Json(null=True, help_text="What `cti optimize --json` reported")
    patch = models.BinaryField(default=b"")
    updated = models.DateTimeField(auto_now=True)

    def __str__(self) -> str:
        return self.name

    @property
    def coverage(self) -> float:
        return sum(spot.share for spot in self.hot_spots.all())


class HotSpot(models.Model):
    program = models.ForeignKey(Program, models.CASCADE, related_name="hot_spots")
    revision = models.ForeignKey(Revision, models.CASCADE, related_name="hot_spots")
    place = Text()
    share = models.FloatField()
    calls = models.PositiveBigIntegerField()
    seconds = models.FloatField(help_text="Of the captured call, in the program")
    replay_ratio = models.FloatField()

    class Meta:
        ordering: ClassVar = ["-share"]

    def __str__(self) -> str:
        return self.place
