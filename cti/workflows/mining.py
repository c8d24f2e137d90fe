"""Similar codelets, and clusters."""

from collections.abc import Sequence
from dataclasses import replace

from django.contrib.auth.models import User
from django.db.models import Exists, OuterRef, Q

from cti.mining.features import Features, Nest
from cti.mining.history import MOST_PRECEDENTS, History
from cti.mining.similarity import Neighbour, Population, nest_name
from cti.plugin import discovery
from cti.repository import codelets, models, profiles, trials
from cti.workflows import profiling
from cti.workflows.progress import Progress


def population(viewer: User | None) -> tuple[Population, dict[int, str]]:
    """The profiled codelets that the viewer may see, and their names there, by id."""
    profiled, names = _profiled(viewer)
    return profiled.population, names


def history(viewer: User | None) -> tuple[History, dict[int, str]]:
    """The same, with their trials."""
    profiled, names = _profiled(viewer)
    return replace(profiled, outcomes=list(trials.outcomes(viewer, names))), names


def history_around(
    viewer: User | None, features: Features, nests: Sequence[Nest]
) -> tuple[History, dict[int, str]]:
    """With the trials of only the nearest codelets to one that has these features."""
    known, names = history(viewer)
    everyone = Population(
        {**known.features, "": features}, known.catalogue, {**known.nests, "": nests}
    )
    tried = {outcome.codelet for outcome in known.outcomes if not outcome.is_baseline}
    nearest = set([name for name in everyone.distances("") if name in tried][:MOST_PRECEDENTS])
    return replace(known, outcomes=[o for o in known.outcomes if o.codelet in nearest]), names


def distance(viewer: User | None, one: models.Codelet, other: models.Codelet) -> float | None:
    everyone, names = population(viewer)
    if names[one.id] not in everyone.members:
        return None
    return 0.0 if one == other else everyone.distances(names[one.id]).get(names[other.id])


def profile_the_rest(viewer: User, progress: Progress, *, only_tried: bool = False) -> None:
    """Importing does not profile, and a codelet without features is near nothing."""
    profiled = models.Profile.objects.filter(revision=OuterRef("current"))
    working = discovery.profilers.working.items()
    lacks = [~Exists(profiled.filter(profiler=name, version=p.version)) for name, p in working]
    rows = codelets.with_source(viewer).filter(Q(*lacks, _connector=Q.OR))
    if only_tried:
        rows = rows.filter(current__trials__compared__isnull=False).distinct()
    profiling.ensure_all_profiled(rows, progress)


def similar(row: models.Codelet, viewer: User | None, count: int) -> list[Neighbour]:
    everyone, names = population(viewer)
    return everyone.neighbours(names[row.id], count) if names[row.id] in everyone.members else []


def nearest_ids(row: models.Codelet, viewer: User, count: int) -> list[int]:
    ids = {name: key for key, name in codelets.addresses(viewer).items()}
    return [ids[neighbour.name] for neighbour in similar(row, viewer, count)]


def similar_nests(row: models.Codelet, viewer: User, count: int) -> dict[str, list[Neighbour]]:
    """For each of its hot nests, by place, the nearest hot nests of other codelets."""
    everyone, names = population(viewer)
    nests, name = everyone.of_nests(), names[row.id]
    own = {nest_name(name, nest): nest.place for nest in everyone.nests.get(name, ())}
    return {
        place: [n for n in nests.neighbours(one, count + len(own)) if n.name not in own][:count]
        for one, place in own.items()
    }


def _profiled(viewer: User | None) -> tuple[History, dict[int, str]]:
    names = codelets.addresses(viewer)
    features, nests = profiles.visible_features(viewer), profiles.visible_nests(viewer)
    known = {key: name for key, name in names.items() if key in features}
    return History(
        profiling.catalogue(),
        {name: features[key] for key, name in known.items()},
        {name: nests.get(key, []) for key, name in known.items()},
        outcomes=(),
    ), names
