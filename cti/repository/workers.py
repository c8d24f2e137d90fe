"""The workers' announcements: who is there, and with which devices."""

import dataclasses
import os
import platform
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import timedelta

from django.conf import settings
from django.db.models import Expression, ExpressionWrapper, Q, QuerySet, fields
from django.db.models.functions import Now

from cti.execution.backend import Device
from cti.repository import models

REMEMBERED = timedelta(days=1)
"""For so long, jobs wait for a worker that has gone."""
ALIVE = Q(alive_until__gte=Now())


@dataclass(frozen=True)
class Offer:
    device: Device
    languages: Sequence[str]


def lease_end() -> Expression:
    """By the database's clock, since the machines' may differ."""
    end = Now() + timedelta(seconds=settings.JOB_LEASE_SECONDS)
    return ExpressionWrapper(end, fields.DateTimeField())


def announce(offered: Sequence[Offer], confinement: str) -> models.Worker:
    """It takes the place of the workers on this host that have gone and had the same devices."""
    host, devices = platform.node(), [dataclasses.asdict(offer) for offer in offered]
    gone = Q(host=host, devices=devices) & ~ALIVE
    models.Worker.objects.filter(gone | Q(alive_until__lt=Now() - REMEMBERED)).delete()
    facts = {"host": host, "devices": devices, "confinement": confinement}
    worker = models.Worker(name=f"{host}:{os.getpid()}", **facts)
    keep_alive(worker)
    return worker


def keep_alive(worker: models.Worker) -> None:
    facts = {name: getattr(worker, name) for name in ("host", "devices", "confinement")}
    facts["alive_until"] = lease_end()
    if not models.Worker.objects.filter(name=worker.name).update(**facts):
        models.Worker.objects.create(name=worker.name, **facts)


def sign_off(worker: models.Worker) -> None:
    models.Worker.objects.filter(name=worker.name).update(alive_until=Now() - timedelta(seconds=1))


def known() -> QuerySet[models.Worker]:
    return models.Worker.objects.filter(alive_until__gte=Now() - REMEMBERED).order_by("name")


def idle_with(device: Device) -> int:
    busy = models.Job.objects.filter(state=models.Job.State.RUNNING).values("worker")
    idle = known().filter(ALIVE).exclude(name__in=busy)
    return sum(any(offer.device.key == device.key for offer in offers(one)) for one in idle)


def offers(worker: models.Worker) -> list[Offer]:
    return [Offer(Device(**one["device"]), one["languages"]) for one in worker.devices]


def devices(language: str, *, alive: bool = False) -> list[Device]:
    """One of each model that some worker runs the language on."""
    among = known().filter(ALIVE) if alive else known()
    found = (o.device for worker in among for o in offers(worker) if language in o.languages)
    return list({device.key: device for device in found}.values())


def routes() -> list[str]:
    """The languages, and the keys of the devices, that any known worker has."""
    return routes_of([offer for worker in known() for offer in offers(worker)])


def routes_of(offered: Sequence[Offer]) -> list[str]:
    return [*languages_of(offered), *sorted({offer.device.key for offer in offered})]


def languages_of(offered: Iterable[Offer]) -> list[str]:
    return sorted({language for offer in offered for language in offer.languages})
