"""Storing and finding variants. Whoever may see a codelet sees those of its current revision."""

from django.contrib.auth.models import User
from django.db.models import Q, QuerySet

from cti.errors import UnavailableError
from cti.repository import blobs, codelets, models, trials
from cti.tuning.variant import NAME, Variant

OF_A_VARIANT = Q(traits__has_key=NAME)


def may_add(user: User | None, row: models.Codelet) -> bool:
    """A variant can become the codelet's patch, so seeing a codelet is not enough."""
    return user is not None and user in (row.owner, models.Installation.objects.get().owner)


def store(revision: models.Revision, variant: Variant, author: User) -> None:
    """The same code again only changes the note."""
    blobs.put(variant.file, f"{revision.codelet.name}: the variant of {variant.path}")
    revision.variants.update_or_create(
        digest=variant.digest,
        defaults={
            "path": variant.path,
            "blob": [variant.file.digest, variant.file.size],
            "flags": variant.flags,
            "note": variant.note,
            "author": author,
        },
    )


def of(revision: models.Revision) -> list[Variant]:
    """Oldest first."""
    return [_load(row) for row in revision.variants.select_related("author").order_by("id")]


def find(revision: models.Revision, digest: str) -> Variant:
    row = revision.variants.select_related("author").filter(digest=digest).first()
    if row is None:
        raise UnavailableError(f"{revision.codelet.name} has no variant {digest}. Add it again.")
    return _load(row)


def digest_of(trial: models.Trial) -> str:
    return str(trial.traits[NAME])


def gains(viewer: User | None) -> QuerySet[models.Trial]:
    """The variants' confirmed gains on any device, among all that the viewer may see."""
    visible = models.Trial.objects.filter(revision__current_of__in=codelets.visible(viewer))
    found = trials.verdicts(visible.filter(OF_A_VARIANT, compared__is_gain=True), cold=False)
    return found.select_related("revision", "device", "compared").order_by("-compared__speedup")


def _load(row: models.Variant) -> Variant:
    return Variant(row.path, blobs.get(*row.blob), tuple(row.flags), row.note, row.author.username)
