"""The recipes that the workers of one search share out among themselves."""

from collections.abc import Iterable

from django.db.models import Q
from django.db.models.functions import Now

from cti.repository import models


def post(search: models.Search, recipes: Iterable[str]) -> None:
    models.Errand.objects.bulk_create(models.Errand(search=search, recipe=key) for key in recipes)


def take(search: models.Search, job: models.Job, count: int) -> list[models.Errand]:
    """The first that nobody has, or whose taker has gone."""
    alive = models.Job.objects.filter(state=models.Job.State.RUNNING, lease_ends__gte=Now())
    free = search.errands.filter(Q(taker=None) | ~Q(taker__in=alive))
    for key, taker in free.order_by("id").values_list("id", "taker")[:count]:
        search.errands.filter(id=key, taker=taker).update(taker=job)
    return list(search.errands.filter(taker=job).order_by("id"))
