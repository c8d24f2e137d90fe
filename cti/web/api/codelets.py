"""Submitting, finding, changing and deleting codelets."""

from typing import Annotated, Any, Literal, cast

from django.http import HttpRequest
from ninja import Field, File, Form, Query, Router, Schema, Status, UploadedFile

from cti.codelet.bundle import SUFFIXES
from cti.errors import InputError
from cti.repository import browsing, codelets, models, sharing, trials
from cti.repository.sharing import Audience
from cti.web import access
from cti.web.api import schemas
from cti.web.api.common import (
    TOKEN,
    TOKEN_OR_NONE,
    Page,
    Paging,
    Strict,
    answers,
    member,
    require_known,
)
from cti.web.forms import posted
from cti.web.forms.submission import Submission
from cti.web.forms.variant import VariantForm
from cti.workflows import reports, subject, typed_options
from cti.workflows.codelets import comparing, submitting
from cti.workflows.hints import variants
from cti.workflows.jobs import queueing
from cti.workflows.profiles import profiling
from cti.workflows.reports import Json

router = Router(auth=TOKEN_OR_NONE)


class Search(Paging):
    q: Annotated[str, Field(description="Words from a name, description or tag")] = ""
    language: Literal["", "c", "c++", "fortran", "opencl", "cuda"] = ""
    tag: str = ""
    mine: bool = False


class Bundled(Schema):
    public: bool = False
    group: str = ""
    name: str = ""
    size: Annotated[str, Field(description="Such as `n=2000 m=500`")] = ""


class Draft(Bundled):
    """The options of `cti import`, with spaces between several."""

    entry: str = ""
    value: str = ""
    shape: str = ""
    role: str = ""
    param: str = ""
    total: Annotated[str, Field(alias="global")] = ""
    local: str = ""
    flags: str = ""
    compiler: str = ""


class Edit(Strict):
    """What is left out stays as it is."""

    description: str | None = None
    tags: list[str] | None = None
    visibility: Literal["private", "group", "public"] | None = None
    group: str | None = None
    public: Annotated[bool | None, Field(description="Short for public or private")] = None


class OfRevision(Paging):
    revision: Annotated[str, Field(description="A digest, or its start")] = ""


class NewVariant(Schema):
    note: str
    replaces: str = ""
    flags: str = ""
    device: str = ""


@router.get("/codelets", response=answers(Page[schemas.Codelet]))
def browse(request: HttpRequest, search: Query[Search]) -> Json:
    viewer = access.viewer(request)
    found = browsing.matching(viewer, search.q, search.language, search.tag, mine=search.mine)
    return search.of(request, found, reports.codelet)


@router.post("/codelets", auth=TOKEN, response=answers(schemas.Submitted, 201))
def submit(request: HttpRequest, bundle: File[UploadedFile], options: Form[Bundled]) -> Any:
    """Stores a codelet folder, packed as .zip or .tar.gz, and queues the job that analyses it."""
    require_known(request, Bundled, "bundle")
    owner, sizes = member(request), posted.assignments(options.size)
    audience = Audience.chosen(owner, public=options.public, group=options.group)
    chosen = typed_options.draft_options(name=options.name or None, size=sizes)
    with submitting.arriving(owner) as work:
        path = posted.moved(bundle, work)
        # Without options, a file of any name is read as an archive, and never drafted.
        given = chosen if path.name.lower().endswith(SUFFIXES) else None
        return _submitted(submitting.submit(path, path.name, owner, given, audience))


@router.post("/drafts", auth=TOKEN, response=answers(schemas.Submitted, 201))
def submit_source(
    request: HttpRequest,
    upload: File[UploadedFile],
    options: Form[Draft],
    arrays: File[list[UploadedFile]] = [],  # noqa: B006
) -> Any:
    """The same for a bare source file, whose manifest is drafted. `arrays` are its data files."""
    require_known(request, Draft, "upload", "arrays")
    form = Submission(member(request), options.model_dump(), request.FILES)
    form.label_fields_by_name()
    if form.is_valid() and (job := form.submit()):
        return _submitted(job)
    raise InputError(posted.problems(form))


@router.get("/codelets/{path:name}/trials", response=answers(Page[schemas.Trial]))
def list_trials(request: HttpRequest, name: str, asked: Query[OfRevision]) -> Json:
    """Oldest first."""
    viewer = access.viewer(request)
    revision = codelets.revision(viewer, codelets.find(viewer, name), asked.revision)
    return asked.of(request, trials.of(revision), reports.trial)


@router.get("/codelets/{path:name}/revisions", response=answers(Page[schemas.Revision]))
def list_revisions(request: HttpRequest, name: str, paging: Query[Paging]) -> Json:
    """Newest first."""
    viewer = access.viewer(request)
    row = codelets.find(viewer, name)

    def shown(one: models.Revision) -> Json:
        facts = {"digest": one.digest, "created": one.created, "confined": one.is_foreign}
        return facts | {"current": one.id == row.current_id}

    return paging.of(request, codelets.revisions(viewer, row), shown)


@router.get("/codelets/{path:name}/diff", response=answers(schemas.Changes))
def diff(request: HttpRequest, name: str, old: str = "", new: str = "") -> Json:
    """Between two revisions: by default, the current one and the one before it."""
    viewer = access.viewer(request)
    row = codelets.find(viewer, name)
    later = codelets.revision(viewer, row, new)
    earlier = codelets.revision(viewer, row, old) if old else comparing.predecessor(viewer, later)
    return reports.changes(comparing.revisions(earlier, later))


@router.get("/codelets/{path:name}/variants", response=answers(Page[schemas.Variant]))
def list_variants(request: HttpRequest, name: str, paging: Query[Paging]) -> Json:
    with subject.opened(codelets.find(access.viewer(request), name)) as about:
        return paging.of(request, variants.of(about), reports.variant)


@router.post("/codelets/{path:name}/variants", auth=TOKEN, response=answers(schemas.Submitted, 201))
def add_variant(
    request: HttpRequest, name: str, upload: File[UploadedFile], fields: Form[NewVariant]
) -> Any:
    """Stores your rewrite of one source file, and queues the job that checks and times it."""
    require_known(request, NewVariant, "upload")
    user = member(request)
    with subject.opened(codelets.find(user, name)) as about:
        form = VariantForm(about.codelet, fields.model_dump(), request.FILES)
        if not form.is_valid():
            raise InputError(posted.problems(form))
        variant = form.variant(user.username)
        return _submitted(queueing.try_variant(user, about, variant, fields.device))


@router.get("/codelets/{path:name}", response=answers(schemas.CodeletInFull))
def show(request: HttpRequest, name: str) -> Json:
    """With all its trials; `/trials` has them in pages. An unknown feature is null."""
    row = codelets.find(access.viewer(request), name)
    found = list(trials.of(row.revision))
    baseline = next((t for t in reversed(found) if t.is_baseline and t.ok and not t.cold), None)
    return {
        **reports.codelet(row),
        "features": profiling.characterization(row.revision, baseline).features,
        "trials": [reports.trial(trial) for trial in found],
    }


@router.patch("/codelets/{path:name}", auth=TOKEN, response=answers(schemas.Codelet))
def edit(request: HttpRequest, name: str, changes: Edit) -> Json:
    user = member(request)
    row = codelets.find(user, name)
    short = {True: "public", False: "private", None: None}[changes.public]
    audience = Audience.named(user, changes.visibility or short, changes.group)
    sharing.edit(user, row, changes.description, changes.tags, audience)
    return reports.codelet(row)


@router.delete("/codelets/{path:name}", auth=TOKEN, response=answers(None, 204))
def delete(request: HttpRequest, name: str) -> Any:
    """With its revisions, trials and jobs."""
    sharing.delete(member(request), codelets.find(member(request), name))
    return Status(204, None)


def _submitted(job: models.Job) -> Any:
    row = cast(models.Codelet, job.codelet)
    return Status(
        201,
        {
            "name": row.name,
            "job": job.id,
            "visibility": row.visibility,
            "assumptions": job.assumptions,
        },
    )
