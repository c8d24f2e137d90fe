"""Similar codelets, and clusters."""

from django.contrib.auth.models import User
from django.db.models import Q

from cti.mining.similarity import Neighbour, Population
from cti.plugin import discovery
from cti.repository import codelets, models, profiles
from cti.workflows import profiling
from cti.workflows.progress import Progress


def population(viewer: User | None) -> tuple[Population, dict[int, str]]:
    """The profiled codelets that the viewer may see, and their names there, by id."""
    names = codelets.addresses(viewer)
    found = profiles.visible_features(viewer)
    members = {name: found[key] for key, name in names.items() if key in found}
    return Population(members, profiling.catalogue()), names


def profile_the_rest(viewer: User, progress: Progress, *, only_tried: bool = False) -> None:
    """Importing does not profile, and a codelet without features is near nothing."""
    unusable = Q(current__profiles=None)
    for name, profiler in discovery.profilers.working.items():
        other_versions = models.Profile.objects.filter(profiler=name).exclude(
            version=profiler.version
        )
        unusable |= Q(current__in=other_versions.values("revision"))
    rows = codelets.visible(viewer).filter(unusable).distinct()
    if only_tried:
        rows = rows.filter(current__trials__compared__isnull=False)
    profiling.ensure_all_profiled(rows, progress)


def similar(row: models.Codelet, viewer: User | None, count: int) -> list[Neighbour]:
    everyone, names = population(viewer)
    return everyone.neighbours(names[row.id], count) if names[row.id] in everyone.members else []
