"""Storing and finding variants. Whoever may see a codelet sees those of its current revision."""

from django.contrib.auth.models import User
from django.db.models import QuerySet

from cti.confinement import flags
from cti.errors import UnavailableError
from cti.repository import accounts, blobs, codelets, models, quota, trials
from cti.repository.models.fields import has_key
from cti.tuning.variant import NAME, Variant

OF_A_VARIANT = has_key("traits", NAME)


def may_add(user: User | None, row: models.Codelet) -> bool:
    """A variant can become the codelet's patch, so seeing a codelet is not enough."""
    return user is not None and user in (row.owner, accounts.owner())


def store(
    revision: models.Revision, variant: Variant, author: User, *, foreign: bool, credit: str = ""
) -> None:
    """The same code again only changes the note. `credit` is its author in another repository."""
    if foreign:
        flags.check(variant.flags, "The variant")
    quota.require_room(revision.codelet.owner, [variant.file])
    blobs.put(variant.file, f"{revision.codelet.name}: the variant of {variant.path}")
    revision.blob_uses.get_or_create(digest=variant.file.digest, size=variant.file.size)
    revision.variants.update_or_create(
        digest=variant.digest,
        defaults={
            "path": variant.path,
            "blob": [variant.file.digest, variant.file.size],
            "flags": variant.flags,
            "note": variant.note,
            "author": author,
            "credit": credit,
            "is_foreign": foreign,
        },
    )


def of(revision: models.Revision, owner_as: str = "") -> list[Variant]:
    """Oldest first. `owner_as` is another name for the repository's owner, as an author."""
    rows = revision.variants.select_related("author").order_by("id")
    owner = accounts.owner() if owner_as else None
    return [_load(row, owner_as if row.author == owner else "") for row in rows]


def find(revision: models.Revision, digest: str) -> Variant:
    row = revision.variants.select_related("author").filter(digest=digest).first()
    if row is None:
        raise UnavailableError(f"{revision.codelet.name} has no variant {digest}. Add it again.")
    return _load(row)


def digest_of(trial: models.Trial) -> str:
    return str(trial.traits[NAME])


def gains(viewer: User | None) -> QuerySet[models.Trial]:
    """The variants' confirmed gains on any device, among all that the viewer may see."""
    varied = codelets.visible(viewer).filter(current__in=models.Variant.objects.values("revision"))
    visible = models.Trial.objects.filter(revision__in=varied.values("current"))
    found = trials.verdicts(visible.filter(OF_A_VARIANT, compared__is_gain=True), cold=False)
    return found.select_related("revision", "device", "compared").order_by("-compared__speedup")


def _load(row: models.Variant, alias: str = "") -> Variant:
    author = row.credit or alias or row.author.username
    return Variant(row.path, blobs.get(*row.blob), tuple(row.flags), row.note, author)
