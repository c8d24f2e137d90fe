"""What an owner may change: who sees a codelet, its description and tags, and whether it exists."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

from django.contrib.auth.models import Group, User
from django.db import transaction
from pydantic import TypeAdapter, ValidationError

from cti.codelet import manifest_text
from cti.codelet.manifest import FILE_NAME, Description, Tags
from cti.errors import ForbiddenError, InputError
from cti.repository import accounts, models
from cti.repository.models import Visibility


@dataclass(frozen=True)
class Audience:
    visibility: str = Visibility.PRIVATE
    group: Group | None = None

    @classmethod
    def chosen(
        cls, owner: User, *, public: bool = False, group: str | None = None, private: bool = False
    ) -> Self | None:
        """None if none was asked for."""
        if public + bool(group) + private > 1:
            raise InputError("A codelet is private, public or shared with a group. Choose one.")
        if private:
            return cls()
        if group:
            return cls(Visibility.GROUP, accounts.group_of(owner, group))
        return cls(Visibility.PUBLIC) if public else None

    @classmethod
    def named(cls, owner: User, visibility: str | None, group: str | None) -> Self | None:
        """A group alone is enough."""
        if (visibility or Visibility.GROUP) == Visibility.GROUP and group:
            return cls.chosen(owner, group=group)
        if group or visibility == Visibility.GROUP:
            raise InputError('A group goes with the visibility "group", and that needs a group.')
        return cls(visibility) if visibility else None


PRIVATE, PUBLIC = Audience(), Audience(Visibility.PUBLIC)


def require_owner(user: User, row: models.Codelet) -> None:
    if row.owner != user:
        raise ForbiddenError(f"{row.name} belongs to {row.owner.username}, who alone changes it.")


@transaction.atomic
def edit(
    user: User,
    row: models.Codelet,
    description: str | None,
    tags: Sequence[str] | None,
    audience: Audience | None,
) -> None:
    require_owner(user, row)
    describe(row, description, tags)
    if audience == PRIVATE:  # Taking it back takes back the earlier revisions too.
        row.revisions.update(visibility=Visibility.PRIVATE, group=None)
    if audience:
        share(row, audience)


@transaction.atomic
def share(row: models.Codelet, audience: Audience) -> None:
    """Its current revision, and those that the same audience was shown before."""
    for shared in (row, row.revision):
        shared.visibility, shared.group = audience.visibility, audience.group
        shared.save(update_fields=["visibility", "group"])


@transaction.atomic
def describe(row: models.Codelet, description: str | None, tags: Sequence[str] | None) -> None:
    """None leaves one as it is. The manifest changes too, so that an export carries them."""
    if description is not None:
        row.description = _valid("description", Description, description.replace("\r\n", "\n"))
    if tags is not None:
        distinct = dict.fromkeys(filter(None, map(str.strip, tags)))
        row.tags = list(_valid("tags", Tags, tuple(distinct)))
    row.save(update_fields=["description", "tags", "words"])
    if (revision := row.revision).has_source:
        written = bytes(revision.manifest)
        changes = {"description": row.description, "tags": tuple(row.tags)}
        manifest = manifest_text.parse(written, FILE_NAME)
        changes = {key: new for key, new in changes.items() if new != getattr(manifest, key)}
        revision.manifest = manifest_text.render(manifest.model_copy(update=changes), written)
        revision.save(update_fields=["manifest"])


@transaction.atomic
def delete(user: User, row: models.Codelet) -> None:
    """With its revisions, trials and jobs. Its blobs stay until they are collected."""
    require_owner(user, row)
    row.jobs.update(state=models.Job.State.CANCELLED)  # Waits for a trial that is being recorded.
    row.delete()


def _valid(name: str, kind: Any, value: object) -> Any:
    try:
        return TypeAdapter(kind).validate_python(value)
    except ValidationError as error:
        problem = error.errors()[0]["msg"].removeprefix("Value error, ").rstrip(".")
        raise InputError(f"The {name}: {problem}.") from None
