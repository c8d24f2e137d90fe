"""The workers, their devices and the queue, as a member may see them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass

from django.contrib.auth.models import User
from django.db.models import Count

from cti.repository import jobs, models, workers
from cti.repository.workers import Offer


@dataclass(frozen=True)
class WorkerState:
    worker: models.Worker
    offers: Sequence[Offer]
    state: str
    """idle, busy or offline."""
    job: models.Job | None
    """What it works on, if that is the viewer's."""


@dataclass(frozen=True)
class Line:
    """The jobs that wait for the same thing: a device, a language, or any worker."""

    device: str
    language: str
    jobs: int
    own: int
    workers: int
    """The living ones that could take them."""


@dataclass(frozen=True)
class Report:
    workers: Sequence[WorkerState]
    queue: Sequence[Line]

    def as_json(self) -> dict[str, object]:
        def device(offer: Offer) -> dict[str, object]:
            facts = {key: getattr(offer.device, key) for key in ("key", "name", "kind", "driver")}
            return {**facts, "languages": offer.languages}

        listed = [
            {
                "name": one.worker.name,
                "state": one.state,
                "job": one.job and one.job.id,
                "confinement": one.worker.confinement or None,
                "devices": list(map(device, one.offers)),
            }
            for one in self.workers
        ]
        return {"workers": listed, "queue": list(map(asdict, self.queue))}


def report(viewer: User) -> Report:
    running = models.Job.objects.filter(state=jobs.State.RUNNING).exclude(jobs.ABANDONED)
    busy = {
        name: parent or key for name, key, parent in running.values_list("worker", "id", "parent")
    }
    own = {job.id: job for job in jobs.visible(viewer).filter(id__in=busy.values()).defer("log")}
    alive = set(workers.known().filter(workers.ALIVE))
    states = [
        WorkerState(
            worker,
            workers.offers(worker),
            "offline" if worker not in alive else "busy" if worker.name in busy else "idle",
            own.get(busy.get(worker.name, 0)),
        )
        for worker in sorted(workers.known(), key=lambda worker: worker not in alive)
    ]
    waiting = models.Job.objects.filter(jobs.WAITING, parent=None)
    everyone, mine = Counter[tuple[str, str]](), Counter[tuple[str, str]]()
    counted = waiting.values_list("device", "language", "owner").annotate(Count("id"))
    for device, language, owner, count in counted:
        everyone[device, language] += count
        mine[device, language] += count * (owner == viewer.id)
    lines = (Line(*key, n, mine[key], _able(states, *key)) for key, n in sorted(everyone.items()))
    return Report(states, list(lines))


def _able(states: Sequence[WorkerState], device: str, language: str) -> int:
    def suits(offer: Offer) -> bool:
        return device in ("", offer.device.key) and language in ("", *offer.languages)

    return sum(any(map(suits, one.offers)) for one in states if one.state != "offline")
