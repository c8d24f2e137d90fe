"""The queue of jobs. Every change of state is one conditional UPDATE, so workers need no lock."""

import secrets
from dataclasses import dataclass

from django.contrib.auth.models import User
from django.db.models import F, Q, QuerySet, TextField, Value
from django.db.models.functions import Concat, Now, Right

from cti.errors import NotFoundError
from cti.execution.process import Stopped
from cti.repository import codelets, models, workers
from cti.repository.models.fields import storable

State = models.Job.State
MAX_ATTEMPTS = 5
LOG_CHARACTERS = 1 << 20
ABANDONED = Q(state=State.RUNNING, lease_ends__lt=Now())
WAITING = Q(state=State.QUEUED) | ABANDONED
UNFINISHED = Q(state__in=models.Job.UNFINISHED)


def visible(viewer: User | None) -> QuerySet[models.Job]:
    """Newest first. A log quotes source, so a job is its owner's while they may see that."""
    found = viewer.jobs.filter(parent=None) if viewer else models.Job.objects.none()
    seen = Q(revision=None) | Q(revision__in=codelets.visible_revisions(viewer))
    return found.filter(seen).select_related("codelet__owner").order_by("-id")


def find(viewer: User | None, key: int) -> models.Job:
    if job := visible(viewer).filter(id=key).first():
        return job
    raise NotFoundError(f"You have no job {key}.")


def ahead_of(job: models.Job) -> int:
    rivals = models.Job.objects.filter(UNFINISHED, device__in=["", job.device], parent=None)
    return rivals.filter(id__lt=job.id).count()


def cancel(job: models.Job) -> None:
    """A worker that has it learns of this when it next renews its lease."""
    own = models.Job.objects.filter(Q(id=job.id) | Q(parent=job))
    own.filter(UNFINISHED).update(
        **_ending(State.CANCELLED, "Cancelled. The trials so far are kept.")
    )
    job.refresh_from_db()


@dataclass(frozen=True)
class Lease:
    """One attempt's hold on a job. Each method says whether it still held, and else is void."""

    job: models.Job

    def renew(self) -> bool:
        return self._update(lease_ends=workers.lease_end())

    def hold(self) -> None:
        """Until the transaction ends, nobody else can take the job or cancel it."""
        if not self.renew():
            raise Stopped

    def report(self, activity: str, done: int, total: int | None) -> bool:
        return self._update(activity=activity, steps_done=done, steps=total)

    def write(self, text: str) -> bool:
        return self._update(log=_appended(text))

    def finish(self, state: State, outcome: str) -> bool:
        return self._update(**_ending(state, outcome))

    def give_back(self, reason: str) -> bool:
        """For what is not the job's fault. The attempt does not count."""
        return self._update(
            state=State.QUEUED,
            attempts=F("attempts") - 1,
            activity="",
            log=_appended(f"{reason} The job waits for the next worker."),
        )

    def _update(self, **changes: object) -> bool:
        held = models.Job.objects.filter(id=self.job.id, state=State.RUNNING, lease=self.job.lease)
        return bool(held.update(**changes))


def waiting_for(worker: models.Worker) -> QuerySet[models.Job]:
    """Oldest first, with those whose worker has stopped renewing its lease.

    Anyone takes a job whose language or device no known worker has, and says why it fails.
    """
    offers = workers.offers(worker)
    routes = ["", *workers.routes()]
    orphaned = ~Q(language__in=routes) | ~Q(device__in=routes)
    anywhere = orphaned | Q(device="", language__in=["", *workers.languages_of(offers)])
    mine = [Q(device=offer.device.key, language__in=offer.languages) for offer in offers]
    suits = Q(anywhere, *mine, _connector=Q.OR)
    return models.Job.objects.filter(WAITING, suits).order_by("id")


def claim(worker: models.Worker, key: int) -> Lease | None:
    job = waiting_for(worker).filter(id=key)
    given_up = f"Its worker died {MAX_ATTEMPTS} times, so the job is given up."
    job.filter(attempts__gte=MAX_ATTEMPTS).update(**_ending(State.FAILED, given_up))
    name = secrets.token_hex(16)
    job.update(
        state=State.RUNNING,
        attempts=F("attempts") + 1,
        worker=worker.name,
        lease=name,
        lease_ends=workers.lease_end(),
        started=Now(),
    )
    claimed = models.Job.objects.filter(id=key, lease=name).first()
    return Lease(claimed) if claimed else None


def _ending(state: State, outcome: str) -> dict[str, object]:
    return {
        "state": state,
        "outcome": outcome.rstrip(),
        "log": _appended(outcome),
        "activity": "",
        "steps": None,
        "finished": Now(),
    }


def _appended(text: str) -> Right:
    longer = Concat("log", Value(f"{storable(text.rstrip())}\n"), output_field=TextField())
    return Right(longer, LOG_CHARACTERS)
