"""Long work. The row is the truth: whatever carries a job to a worker carries only its id."""

from django.contrib.auth.models import User
from django.db import models

from cti.repository.models.codelets import Codelet, Revision
from cti.repository.models.fields import Json, Text


class Job(models.Model):
    class State(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        DONE = "done"
        FAILED = "failed"
        CANCELLED = "cancelled"

    UNFINISHED = (State.QUEUED, State.RUNNING)

    owner = models.ForeignKey(User, models.CASCADE, related_name="jobs")
    codelet = models.ForeignKey(Codelet, models.CASCADE, null=True, related_name="jobs")
    revision = models.ForeignKey(Revision, models.CASCADE, null=True, related_name="jobs")
    parent = models.ForeignKey("self", models.CASCADE, null=True, related_name="helpers")
    language = Text(blank=True, help_text="What its worker must run; empty if it runs nothing")
    device = Text(blank=True, help_text="The key of the one that it must run on")
    kind = Text()
    options = Json(default=dict)
    title = Text()
    assumptions = Json(default=list, help_text="What drafting its codelet guessed")

    state = Text(choices=State, default=State.QUEUED, db_index=True)
    attempts = models.PositiveIntegerField(default=0)
    worker = Text(blank=True)
    lease = Text(blank=True, help_text="Names the attempt in hand")
    lease_ends = models.DateTimeField(null=True)

    activity = Text(blank=True)
    steps_done = models.PositiveIntegerField(default=0)
    steps = models.PositiveIntegerField(null=True)
    log = Text(blank=True)
    outcome = Text(blank=True, help_text="What it came to, or why it failed")

    created = models.DateTimeField(auto_now_add=True)
    started = models.DateTimeField(null=True)
    finished = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return self.title

    @property
    def is_finished(self) -> bool:
        return self.state not in self.UNFINISHED

    @property
    def can_be_retried(self) -> bool:
        return self.state in (self.State.FAILED, self.State.CANCELLED)

    @property
    def seconds(self) -> float | None:
        if self.started is None or self.finished is None:
            return None
        return (self.finished - self.started).total_seconds()
