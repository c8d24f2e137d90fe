"""Running profilers over many codelets. What is stored is not done again, so it resumes."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from django.contrib.auth.models import User
from django.db.models import QuerySet

from cti.errors import InputError
from cti.execution.bench import Settings
from cti.plugin import devices, profilers
from cti.repository import codelets, models, naming
from cti.workflows import diagnosis, subject
from cti.workflows.profiles import profiling
from cti.workflows.progress import Progress
from cti.workflows.subject import Subject

Outcome = Literal["profiled", "already", "no device"]


@dataclass(frozen=True)
class Survey:
    query: str
    profilers: Sequence[str]
    """Without any, the usual ones."""
    device: str | None
    settings: Settings
    again: bool = False


@dataclass(frozen=True)
class Surveyed:
    profiled: list[str] = field(default_factory=list)
    already: list[str] = field(default_factory=list)
    no_device: list[str] = field(default_factory=list)
    failed: dict[str, list[str]] = field(default_factory=dict)

    @property
    def summary(self) -> str:
        others = {
            "had their profiles already": self.already,
            "cannot run on a device here": self.no_device,
            "lack a profile, and are tried again next time": self.failed,
        }
        counts = (f" {len(some):,} {words}." for words, some in others.items() if some)
        return f"Profiled {len(self.profiled):,}.{''.join(counts)}"


def survey(viewer: User, asked: Survey, progress: Progress) -> Surveyed:
    measuring = profilers.in_turn(asked.profilers, usual=not asked.profilers)
    if asked.device and not any(
        d.answers_to(asked.device) for d in diagnosis.devices(refresh=False)[0]
    ):
        raise InputError(f'--device: there is no "{asked.device}" here. See `cti devices`.')
    rows = list(codelets.search(viewer, asked.query).exclude(current__language=""))
    if not rows:
        raise InputError(f'No codelet with source matches "{asked.query}". See `cti list`.')
    names, found = naming.addresses(viewer), Surveyed()
    versions = {name: profiler.version for name, profiler in measuring.items()}
    lists = {"profiled": found.profiled, "already": found.already, "no device": found.no_device}
    for done, row in enumerate(rows):
        progress.working(f"Profiling {names[row.id]}", done, len(rows))
        with subject.opened(row) as about:
            outcome = _profile(about, asked, versions)
        if isinstance(outcome, str):
            lists[outcome].append(names[row.id])
        else:
            found.failed[names[row.id]] = outcome
            progress.say(f"{names[row.id]}: {' '.join(outcome)}")
    return found


def _profile(about: Subject, asked: Survey, measuring: dict[str, int]) -> Outcome | list[str]:
    """Its problems, if it has any."""
    stored = about.revision.profiles.filter(attachment="")
    if asked.again:
        stored.filter(device=None, profiler__in=asked.profilers).delete()
    static = {name: profiler.version for name, profiler in profilers.static().items()}
    so_far: Outcome = "already" if _has_all(stored.filter(device=None), static) else "profiled"
    problems = profiling.ensure_profiled(about)
    if not measuring:
        return problems or so_far
    try:
        device = devices.choose(about.codelet, asked.device)
    except InputError:
        return "no device"
    here = stored.filter(device__runtime=device.runtime, device__name=device.name)
    if _has_all(here, measuring) and not asked.again:
        return problems or so_far
    usual = not asked.profilers
    found = profiling.profile(about, device, asked.settings, named=asked.profilers, usual=usual)
    failure = [found.trial.summary] if found.trial and not found.trial.ok else []
    return "profiled" if _has_all(here, measuring) and not problems else [*failure, *found.problems]


def _has_all(stored: QuerySet[models.Profile], versions: dict[str, int]) -> bool:
    return versions.items() <= set(stored.values_list("profiler", "version"))
