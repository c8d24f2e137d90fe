"""Similar codelets, and clusters."""

from django.contrib.auth.models import User
from django.db.models import Exists, OuterRef, Q

from cti.mining.history import MAX_PRECEDENTS, History
from cti.mining.similarity import Neighbour, Population, nest_name
from cti.plugin import profilers
from cti.repository import codelets, models
from cti.workflows.hints import recall
from cti.workflows.profiles import profiling
from cti.workflows.progress import Progress

NEAREST_ASKED = 2000
"""Many codelets have tried nothing, so more are looked at than can be precedents."""


def population(viewer: User | None) -> Population:
    """The profiled codelets that the viewer may see."""
    return recall.known_to(viewer).population


def whole_history(viewer: User | None) -> History:
    known = recall.known_to(viewer)
    return History(known.population, known.outcomes(known.population.names))


def history_around(known: recall.Known, name: str, among: Population | None = None) -> History:
    """With the trials of its nearest codelets alone. `among` may hold it as one more member.

    A pushed or pulled copy is no similar codelet, and its trials are often the same ones.
    """
    everyone = among or known.population
    distances = everyone.distances(name) if name in everyone.members else {}
    copies = _copies(known.keys[name]) if name in known.keys else set()
    nearest = [other for other in distances if known.keys[other] not in copies]
    return History(everyone, known.outcomes(nearest[:NEAREST_ASKED], MAX_PRECEDENTS))


def _copies(key: int) -> set[int]:
    same = models.Codelet.objects.values("name", "current__digest").get(id=key)
    return set(models.Codelet.objects.filter(**same).values_list("id", flat=True))


def distance(viewer: User | None, one: models.Codelet, other: models.Codelet) -> float | None:
    known = recall.known_to(viewer)
    if (name := known.names.get(one.id, "")) not in known.population.members:
        return None
    return 0.0 if one == other else known.population.distances(name).get(known.names[other.id])


def profile_the_rest(viewer: User, progress: Progress, *, only_tried: bool = False) -> None:
    """Importing does not profile, and a codelet without features is near nothing."""
    profiled = models.Profile.objects.filter(revision=OuterRef("current"))
    working = profilers.static().items()
    lacks = [~Exists(profiled.filter(profiler=name, version=p.version)) for name, p in working]
    rows = codelets.with_source(viewer).filter(Q(*lacks, _connector=Q.OR))
    if only_tried:
        rows = rows.filter(current__trials__compared__isnull=False).distinct()
    profiling.ensure_all_profiled(rows, progress)


def similar(row: models.Codelet, viewer: User | None, count: int) -> list[Neighbour]:
    return recall.known_to(viewer).neighbours(row.id, count)


def nearest_ids(row: models.Codelet, viewer: User, count: int) -> list[int]:
    known = recall.known_to(viewer)
    return [known.keys[one.name] for one in known.neighbours(row.id, count)]


def similar_nests(row: models.Codelet, viewer: User, count: int) -> dict[str, list[Neighbour]]:
    """For each of its hot nests, by place, the nearest hot nests of other codelets."""
    known = recall.known_to(viewer)
    nests, name = known.population.of_nests(), known.names[row.id]
    member = known.population.members.get(name)
    own = {nest_name(name, nest): nest.place for nest in (member.nests if member else ())}
    return {
        place: [n for n in nests.neighbours(one, count + len(own)) if n.name not in own][:count]
        for one, place in own.items()
    }
