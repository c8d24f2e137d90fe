"""Asking for work. The row is written first, and the broker is then told its id."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

from django.conf import settings
from django.contrib.auth.models import User
from django.db import transaction
from pydantic import BaseModel, ConfigDict, Field

from cti.errors import InputError, TooOftenError
from cti.execution.backend import Device
from cti.plugin import discovery
from cti.repository import codelets, models
from cti.repository import jobs as queue
from cti.tuning.searching import DEFAULT_BUDGET
from cti.tuning.variant import Variant
from cti.workflows import subject
from cti.workflows.hints import variants
from cti.workflows.jobs import broker, fleet
from cti.workflows.searches import gaps, portability
from cti.workflows.subject import Subject

MAX_TRIES = 50
MAX_BUDGET = 100_000
EVERY_DEVICE = "all"
RETRY_SECONDS = 60


class Request(BaseModel):
    model_config = ConfigDict(extra="forbid")

    kind: Literal["analyse", "run", "try", "try-top", "tune", "gaps", "profile-all"]
    codelet: Annotated[str, Field(description="For every kind but profile-all")] = ""
    device: Annotated[
        str,
        Field(description=f'A key from /workers, cpu, gpu, opencl or cuda; or "{EVERY_DEVICE}"'),
    ] = ""
    threads: bool = False
    recipe: Annotated[str, Field(description="For try: a hint's `key`")] = ""
    count: Annotated[int, Field(ge=1, le=MAX_TRIES, description="For try-top")] = 3
    budget: Annotated[int, Field(ge=1, le=MAX_BUDGET, description="For tune and gaps")] = (
        DEFAULT_BUDGET
    )
    strategy: Annotated[str, Field(description="For tune: a searcher")] = ""


def requested(owner: User, request: Request) -> list[models.Job]:
    """One job, or one for each device."""
    if request.kind == "profile-all":
        title = "Profile the codelets that have no features"
        return [_queue(models.Job(owner=owner, kind=request.kind, title=title))]
    with subject.opened(codelets.find(owner, request.codelet)) as about:
        chosen: Sequence[Device | None] = [None]
        if request.device == EVERY_DEVICE:
            chosen = _every_device(about, request)
        elif request.device:
            chosen = [fleet.choose(about, request.device)]
        jobs = [_described(owner, about, request, device) for device in chosen]
    with transaction.atomic():
        return list(map(_queue, jobs))


def analyse(owner: User, row: models.Codelet, assumptions: Sequence[str] = ()) -> models.Job:
    job = _about(owner, row, "analyse", "Run, profile and rank hints")
    job.assumptions = list(assumptions)
    return _queue(job)


def profile(owner: User, row: models.Codelet) -> models.Job:
    job = _about(owner, row, "profile", "Profile")
    job.language = ""
    return _queue(job)


def try_variant(owner: User, about: Subject, variant: Variant, device: str = "") -> models.Job:
    chosen = fleet.choose(about, device) if device else None
    require_room(owner)
    variants.store(about, owner, variant, foreign=fleet.confines_arrivals())
    title = f"Check and time a variant: {variant.summary}"
    return _queue(_about(owner, about.row, "variant", title, chosen, digest=variant.digest))


def retry(job: models.Job) -> models.Job:
    """A new job like it, so that the old log stays. A search goes on where it was."""
    if not job.can_be_retried:
        raise InputError(f"Job {job.id} is {job.state}. Only a failed or cancelled one is retried.")
    same = ("owner", "codelet", "revision", "language", "device", "kind", "title", "assumptions")
    options = {"first_job": job.id, **job.options}
    with transaction.atomic():
        models.Job.objects.select_for_update(no_key=True).get(id=options["first_job"])
        alike = job.owner.jobs.filter(queue.UNFINISHED, options=options).first()
        return alike or _queue(
            models.Job(**{name: getattr(job, name) for name in same}, options=options)
        )


def enlist_helper(job: models.Job, device: Device, search: models.Search) -> None:
    assert job.codelet is not None
    helper = _about(job.owner, job.codelet, "help", f"Help job {job.id}", device, search=search.id)
    helper.parent, helper.revision = job, job.revision
    helper.save()
    broker.announce(helper)


def require_room(owner: User) -> None:
    if owner.jobs.filter(queue.UNFINISHED).count() >= settings.MAX_WAITING_JOBS:
        raise TooOftenError(
            f"You have {settings.MAX_WAITING_JOBS:,} unfinished jobs, which is the limit. "
            "Wait for some, or cancel them.",
            RETRY_SECONDS,
        )


def _every_device(about: Subject, request: Request) -> Sequence[Device]:
    found = fleet.devices(about.codelet)
    if request.kind == "gaps" and not (found := gaps.due(portability.study(about.row), found)):
        raise InputError(f"{about.name} has no gaps on the workers' devices. Reload its page.")
    return found


def _described(owner: User, about: Subject, request: Request, device: Device | None) -> models.Job:
    options: dict[str, Any] = {"threads": request.threads}
    match request.kind:
        case "try":
            title = f"Try: {_recipe_title(about, request, device)}"
            options["recipe"] = request.recipe
        case "try-top":
            count = options["count"] = request.count
            title = "Try the top hint" if count == 1 else f"Try the top {count} hints"
        case "tune":
            if request.strategy:
                discovery.searchers.named(request.strategy)
            title = f"Tune with a budget of {request.budget:,}"
            options |= {"budget": request.budget, "strategy": request.strategy or None}
        case "gaps":
            title = "Run the gaps in its portability"
            options["budget"] = request.budget
        case "run":
            title = "Run"
        case _:
            title = "Run, profile and rank hints"
    return _about(owner, about.row, request.kind, title, device, **options)


def _recipe_title(about: Subject, request: Request, device: Device | None) -> str:
    if not request.recipe:
        raise InputError("To try a hint, give its `key` as the recipe.")
    device = device or fleet.choose(about)
    if one := about.cookbook.offered(about.codelet, device, request.threads, request.recipe):
        return one.title
    raise InputError(f"That recipe is not among the hints of {about.name}. Reload them.")


def _about(
    owner: User,
    row: models.Codelet,
    kind: str,
    title: str,
    device: Device | None = None,
    **options: object,
) -> models.Job:
    return models.Job(
        owner=owner,
        codelet=row,
        revision=row.revision,
        language=row.revision.language,
        device=device.key if device else "",
        kind=kind,
        title=title,
        options=options,
    )


def _queue(job: models.Job) -> models.Job:
    require_room(job.owner)
    job.save()
    transaction.on_commit(lambda: broker.announce(job))
    return job
