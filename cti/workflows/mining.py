"""Similar codelets, and clusters."""

from django.contrib.auth.models import User
from django.db.models import Exists, OuterRef, Q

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
    profiled = models.Profile.objects.filter(revision=OuterRef("current"))
    working = discovery.profilers.working.items()
    lacks = [~Exists(profiled.filter(profiler=name, version=p.version)) for name, p in working]
    rows = codelets.visible(viewer).filter(Q(*lacks, _connector=Q.OR))
    if only_tried:
        rows = rows.filter(current__trials__compared__isnull=False).distinct()
    profiling.ensure_all_profiled(rows, progress)


def similar(row: models.Codelet, viewer: User | None, count: int) -> list[Neighbour]:
    everyone, names = population(viewer)
    return everyone.neighbours(names[row.id], count) if names[row.id] in everyone.members else []
