"""The shortest name under which `codelets.find` gives a viewer each codelet."""

from collections.abc import Iterable, Sequence

from django.contrib.auth.models import User

from cti.repository import codelets, models


def addresses(viewer: User | None, rows: Iterable[models.Codelet] | None = None) -> dict[int, str]:
    """By id: of these and their namesakes, or else of all that the viewer may see."""
    found = codelets.visible(viewer).order_by("id")
    if rows is not None:
        found = found.filter(name__in={row.name for row in rows})
    return shortest(viewer, list(found.values_list("id", "name", "owner__username")))


def shortest(viewer: User | None, rows: Sequence[tuple[int, str, str]]) -> dict[int, str]:
    """`rows` are ids, names and owners, oldest first."""
    own = viewer.username if viewer else None
    meant = {name: key for key, name, _ in reversed(rows)}
    meant |= {name: key for key, name, owner in rows if owner == own}
    return {key: name if meant[name] == key else f"{owner}/{name}" for key, name, owner in rows}
