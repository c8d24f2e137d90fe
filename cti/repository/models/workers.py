"""The workers that have announced themselves, and the work that they share."""

from django.db import models

from cti.repository.models.fields import Json, Text
from cti.repository.models.jobs import Job
from cti.repository.models.trials import Search


class Worker(models.Model):
    name = Text(unique=True)
    host = Text()
    devices = Json(help_text="Each one's fields, and the languages that it runs")
    confinement = Text(blank=True, help_text="The method, if any works")
    started = models.DateTimeField(auto_now_add=True)
    alive_until = models.DateTimeField()

    def __str__(self) -> str:
        return self.name


class Errand(models.Model):
    """A recipe that a search wants timed, by whichever worker has its device and is free."""

    search = models.ForeignKey(Search, models.CASCADE, related_name="errands")
    recipe = Text()
    taker = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="errands")

    def __str__(self) -> str:
        return self.recipe
