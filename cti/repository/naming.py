"""The names under which a page links to its few codelets, without reading all the others."""

from collections.abc import Iterable

from django.contrib.auth.models import User

from cti.repository import codelets, models


def addresses(viewer: User | None, rows: Iterable[models.Codelet]) -> dict[int, str]:
    """As `codelets.addresses`, for these and their namesakes."""
    namesakes = codelets.visible(viewer).filter(name__in={row.name for row in rows}).order_by("id")
    found = namesakes.values_list("id", "name", "owner_id", "owner__username")
    taken: set[str] = set()
    names = {}
    for key, name, _, owner in sorted(found, key=lambda row: not viewer or row[2] != viewer.id):
        names[key] = f"{owner}/{name}" if name in taken else name
        taken.add(name)
    return names
