"""The machines behind a server: what this one offers, and which device a page or job is about."""

import shutil
from collections.abc import Sequence

from django.conf import settings

from cti.codelet.codelet import DEFAULT_COMPILERS, Codelet
from cti.confinement import cell, methods
from cti.errors import InputError, UnavailableError, UnconfinedError
from cti.execution.backend import Device
from cti.plugin import devices as here
from cti.plugin import discovery
from cti.repository import accounts, trials, workers
from cti.repository.workers import Offer
from cti.workflows import diagnosis
from cti.workflows.subject import Subject


def devices_here(wanted: Sequence[str] = ()) -> list[Device]:
    """Those that answer to any of the words of `--device`, or else all."""
    with cell.inside(None):
        found, _ = diagnosis.devices(refresh=False)
    for word in wanted:
        if not any(device.answers_to(word) for device in found):
            known = ", ".join(device.id for device in found)
            raise InputError(f'--device: there is no "{word}" here. Choose from {known}.')
    return [device for device in found if not wanted or any(map(device.answers_to, wanted))]


def offers_here(wanted: Sequence[str] = ()) -> list[Offer]:
    def languages(device: Device) -> list[str]:
        return list(filter(_has_compiler, discovery.backends.named(device.runtime).languages))

    return [Offer(device, languages(device)) for device in devices_here(wanted)]


def devices(codelet: Codelet) -> Sequence[Device]:
    """The workers' or, if no worker that runs its language is known, this machine's."""
    return workers.devices(codelet.language) or here.able_to_run(codelet)


def choose(subject: Subject, wanted: str = "") -> Device:
    """Without a wish, the one on which it last ran, among those whose workers are there."""
    found = devices(subject.codelet)
    if wanted:
        for device in found:
            if device.answers_to(wanted) or wanted == device.name:
                return device
        choices = ", ".join(f'"{device.key}"' for device in found)
        raise InputError(f'No device "{wanted}" can run {subject.name}. Choose from {choices}.')
    found = workers.devices(subject.codelet.language, alive=True) or found
    baselines = subject.revision.trials.filter(trials.OF_THE_BASELINE).order_by("-id")
    last = baselines.filter(device__name__in=[device.name for device in found])
    name = last.values_list("device__name", flat=True).first()
    return next((device for device in found if device.name == name), found[0])


def usual_device(subject: Subject, wanted: str = "") -> Device | None:
    """None if no machine can run it."""
    try:
        return choose(subject, wanted)
    except UnavailableError:
        return None


def confines_arrivals() -> bool:
    """Whether what is submitted now will be confined. Only one person alone may do without."""
    if not (problem := methods.problem()):
        return True
    if accounts.is_shared() or settings.ADDRESS:
        raise UnconfinedError(f"This server is shared, so it runs no submitted code. {problem}")
    return False


def _has_compiler(language: str) -> bool:
    return language not in DEFAULT_COMPILERS or bool(shutil.which(DEFAULT_COMPILERS[language]))
