"""The queue of jobs. Every change of state is one conditional UPDATE, so workers need no lock."""

import secrets
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.conf import settings
from django.contrib.auth.models import User
from django.db.models import F, Q, QuerySet, TextField, Value
from django.db.models.functions import Concat
from django.utils import timezone

from cti.errors import NotFoundError
from cti.repository import models

State = models.Job.State
MAX_ATTEMPTS = 3


def visible(viewer: User | None) -> QuerySet[models.Job]:
    """Newest first. A log quotes source, so a job is its owner's even if the codelet is public."""
    found = viewer.jobs.all() if viewer else models.Job.objects.none()
    return found.select_related("codelet").order_by("-id")


def find(viewer: User | None, key: int) -> models.Job:
    if job := visible(viewer).filter(id=key).first():
        return job
    raise NotFoundError(f"You have no job {key}.")


def ahead_of(job: models.Job) -> int:
    return models.Job.objects.filter(state__in=models.Job.UNFINISHED, id__lt=job.id).count()


def cancel(job: models.Job) -> None:
    """A worker that has it learns of this when it next reports."""
    unfinished = models.Job.objects.filter(id=job.id, state__in=models.Job.UNFINISHED)
    unfinished.update(**_ending(State.CANCELLED, "Cancelled. The trials so far are kept."))
    job.refresh_from_db()


@dataclass(frozen=True)
class Lease:
    """One attempt's hold on a job. Each method says whether it still held, and else is void."""

    job: models.Job

    def renew(self) -> bool:
        return self._update(lease_ends=_lease_end())

    def report(self, activity: str, done: int, total: int | None) -> bool:
        return self._update(activity=activity, steps_done=done, steps=total)

    def write(self, text: str) -> bool:
        return self._update(log=_appended(text))

    def finish(self, state: State, outcome: str) -> bool:
        return self._update(**_ending(state, outcome))

    def give_back(self) -> bool:
        """For a worker that was asked to stop: that is not the job's fault, and does not count."""
        return self._update(
            state=State.QUEUED,
            attempts=F("attempts") - 1,
            activity="",
            log=_appended("The worker was stopped. The job waits for the next."),
        )

    def _update(self, **changes: object) -> bool:
        held = models.Job.objects.filter(id=self.job.id, state=State.RUNNING, lease=self.job.lease)
        return bool(held.update(**changes))


def claim_next() -> Lease | None:
    """The oldest job that waits, or whose worker has stopped renewing its lease."""
    while key := _claimable().order_by("id").values_list("id", flat=True).first():
        if lease := claim(key):
            return lease
    return None


def claim(key: int) -> Lease | None:
    job = _claimable().filter(id=key)
    given_up = f"Its worker died {MAX_ATTEMPTS} times, so the job is given up."
    job.filter(attempts__gte=MAX_ATTEMPTS).update(**_ending(State.FAILED, given_up))
    name = secrets.token_hex(16)
    job.update(
        state=State.RUNNING,
        attempts=F("attempts") + 1,
        lease=name,
        lease_ends=_lease_end(),
        started=timezone.now(),
    )
    claimed = models.Job.objects.filter(id=key, lease=name).first()
    return Lease(claimed) if claimed else None


def _claimable() -> QuerySet[models.Job]:
    abandoned = Q(state=State.RUNNING, lease_ends__lt=timezone.now())
    return models.Job.objects.filter(Q(state=State.QUEUED) | abandoned)


def _lease_end() -> datetime:
    return timezone.now() + timedelta(seconds=settings.JOB_LEASE_SECONDS)


def _ending(state: State, outcome: str) -> dict[str, object]:
    return {
        "state": state,
        "outcome": _storable(outcome),
        "log": _appended(outcome),
        "activity": "",
        "finished": timezone.now(),
    }


def _appended(text: str) -> Concat:
    return Concat("log", Value(f"{_storable(text)}\n"), output_field=TextField())


def _storable(text: str) -> str:
    return text.rstrip().replace("\0", "").encode(errors="replace").decode()
