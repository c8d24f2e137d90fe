"""A parcel: one revision with its variants. It names its files, which travel apart, by digest."""

import base64
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from django.contrib.auth.models import User
from django.db import transaction
from pydantic import AfterValidator, Field, TypeAdapter, model_validator

from cti import installation
from cti.codelet import bundle, folder
from cti.codelet.codelet import Codelet
from cti.codelet.files import File
from cti.codelet.manifest import FILE_NAME, Description, Tags, checked_name
from cti.codelet.schema import InnerPath, Line
from cti.codelet.sourceless import Sourceless
from cti.errors import InputError, TooLargeError
from cti.repository import blobs, codelets, models, sharing, variants
from cti.repository.records import Name, Record, Value
from cti.repository.sharing import Audience
from cti.tuning.variant import Variant
from cti.workflows.codelets import importing
from cti.workflows.hints import variant_input

Digest = Annotated[str, Field(pattern=rf"^{blobs.DIGEST.pattern}$")]
FORMAT = 1
"""Of a parcel and of its trials' records. It rises whenever either gains a field."""
MAX_VARIANTS = 1000


class Blob(Record):
    digest: Digest
    size: Annotated[int, Field(ge=0)]


class VariantRecord(Record):
    path: InnerPath
    blob: Blob
    flags: Annotated[list[Line], Field(max_length=100)]
    note: Annotated[str, Field(pattern=r"\w", max_length=variant_input.MAX_NOTE_CHARACTERS)]
    author: Annotated[Line, Field(max_length=150)]


class Parcel(Record):
    format: Literal[1] = 1
    name: Annotated[str, AfterValidator(checked_name)]
    description: Description = ""
    tags: Tags = ()
    manifest: Annotated[str, Field(description="codelet.toml, in Base64")]
    files: Annotated[dict[InnerPath, Blob], Field(max_length=bundle.MAX_FILES)]
    variants: Annotated[list[VariantRecord], Field(max_length=MAX_VARIANTS)]

    @model_validator(mode="before")
    @classmethod
    def _is_not_newer(cls, fields: Any) -> Any:
        """Before any other check, each of which might fail for that reason alone."""
        match fields:
            case {"format": int(version)} if version > FORMAT:
                raise InputError(
                    f"The parcel is from a newer CTI (format {version}), and nothing of it is "
                    f"stored. Upgrade the CTI {installation.version()} that was to receive it."
                )
        return fields

    @classmethod
    def of(cls, row: models.Codelet, revision: models.Revision, owner_as: str = "") -> Self:
        """`owner_as` is what the receiver calls this repository's owner."""
        written = bytes(revision.manifest)
        if revision.has_source:
            written = folder.contents(codelets.load(revision))[FILE_NAME].read()
        return cls(
            name=row.name,
            description=row.description,
            tags=tuple(row.tags),
            manifest=base64.b64encode(written).decode(),
            files={path: Blob(digest=d, size=size) for path, (d, size) in revision.files.items()},
            variants=[
                VariantRecord(
                    path=one.path,
                    blob=Blob(digest=one.file.digest, size=one.file.size),
                    flags=list(one.flags),
                    note=one.note,
                    author=one.author,
                )
                for one in variants.of(revision, owner_as)
            ],
        )

    @classmethod
    def of_relative(cls, row: models.Codelet, revision: models.Revision) -> Self:
        """Without what its owner no longer sees: its variants, and an old description or tags."""
        described = codelets.load(revision).with_keys(
            description=row.description, tags=(*row.tags,)
        )
        written = base64.b64encode(folder.contents(described)[FILE_NAME].read()).decode()
        return cls.of(row, revision).model_copy(update={"manifest": written, "variants": []})

    @property
    def blobs(self) -> dict[str, int]:
        """Each one's size, by digest."""
        named = (*self.files.values(), *(one.blob for one in self.variants))
        return {blob.digest: blob.size for blob in named}

    def stored_files(self) -> dict[str, File]:
        """Its blobs, by digest, once all have arrived."""
        return {digest: blobs.get(digest) for digest in self.blobs}


@dataclass(frozen=True)
class Received:
    row: models.Codelet
    revision: models.Revision
    is_new: bool
    """Whether it is a new revision."""


def unpack(
    parcel: Parcel, files: Mapping[str, File], work: Path, max_bytes: int
) -> importing.Found:
    """Lays it out in `work`, and checks it as any folder. `files` are its blobs, by digest."""
    if sum(files[blob.digest].size for blob in parcel.files.values()) > max_bytes:
        raise TooLargeError(f"{parcel.name} holds over {max_bytes // 10**6:,} MB. Use less data.")
    try:
        written = base64.b64decode(parcel.manifest, validate=True)
        if not parcel.files:
            return importing.Found(_sourceless(parcel.name, written))
        for path, blob in parcel.files.items():
            files[blob.digest].copy_to(work / path)
        (work / FILE_NAME).write_bytes(written)
    except (OSError, ValueError, RecursionError) as error:
        reason = getattr(error, "strerror", None) or str(error).partition("\n")[0]
        raise InputError(f"{parcel.name}: the parcel cannot be unpacked: {reason}.") from None
    with importing.read(work, where=parcel.name) as [found]:
        return importing.Found(codelets.with_stored_files(found.codelet))


@transaction.atomic
def store(
    parcel: Parcel,
    found: importing.Found,
    files: Mapping[str, File],
    owner: User,
    audience: Audience | None = None,
) -> Received:
    """What the owner has already stays as trusted as it was. All else is foreign."""
    same = models.Revision.objects.filter(
        codelet__owner=owner, codelet__name=parcel.name, digest=found.codelet.digest
    )
    held = same.filter(current_of__isnull=False).first()
    if held:  # What was edited on this side stays.
        row = held.codelet
        sharing.describe(row, row.description or parcel.description, row.tags or parcel.tags)
        if audience:
            sharing.share(row, audience)
    else:
        foreign = not same.filter(is_foreign=False).exists()
        row = importing.store([found], owner, audience, name=parcel.name, foreign=foreign)[0].row
        sharing.describe(row, parcel.description, parcel.tags)
    known = set(row.revision.variants.values_list("digest", flat=True))
    for one in parcel.variants:
        variant = Variant(one.path, files[one.blob.digest], tuple(one.flags), one.note, one.author)
        is_code = isinstance(found.codelet, Codelet) and one.path in found.codelet.code
        if not is_code or variant.file.size > variant_input.MAX_BYTES:
            raise InputError(f"{parcel.name}: a variant of {one.path} is no source of it.")
        if variant.digest not in known:
            variants.store(row.revision, variant, owner, foreign=True, credit=one.author)
    return Received(row, row.revision, is_new=held is None)


class _Tuning(Record):
    parameters: dict[Name, Annotated[list[Value], Field(min_length=1)]]
    constraints: list[str]


def _sourceless(name: str, written: bytes) -> Sourceless:
    keys = tomllib.loads(written.decode())
    tuning = _Tuning.model_validate(keys.get("tuning"))
    sizes = TypeAdapter(dict[str, int]).validate_python(keys.get("sizes", {}))
    return Sourceless(name, tuning.parameters, tuning.constraints, sizes)
