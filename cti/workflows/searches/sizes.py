"""Choosing among the problem sizes of imported results, whose times must not be compared."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from django.db.models import Count, Q

from cti.errors import InputError
from cti.repository import models, results
from cti.repository.models.trials import IMPORTED


@dataclass(frozen=True)
class OneSize:
    trials: Q
    """Those that count: of each device, one size. A trial that states none always does."""
    notes: Sequence[str]
    used: Collection[str]


def choose(
    revision: models.Revision, devices: Collection[models.Device], wanted: str | None
) -> OneSize:
    """`wanted` is as in "4096,4096". By default it is what most devices have, and most trials."""
    stated = stated_by(revision, devices)
    holders = Counter(size for own in stated.values() for size in own)
    trials = sum(stated.values(), Counter[str]())
    ranked = sorted(holders, key=lambda size: (-holders[size], -trials[size], size))
    if wanted is None:
        chosen = {device: min(own, key=ranked.index) for device, own in stated.items()}
    else:
        chosen = dict.fromkeys(stated, named(wanted, ranked))
    counted = Q()
    for device, own in stated.items():
        for size in own.keys() - {chosen[device]}:
            counted &= ~(Q(device=device) & results.of_size(size))
    notes = []
    if wanted is None and len(ranked) > 1:
        used = {size: [str(d) for d in chosen if chosen[d] == size] for size in ranked}
        parts = (f"{shown(size)} on {', '.join(own)}" for size, own in used.items() if own)
        notes.append(
            f"Its imported results have several problem sizes. This takes {'; '.join(parts)}. "
            f"{choices(ranked)}"
        )
    return OneSize(counted, notes, set(chosen.values()))


def stated_by(
    revision: models.Revision, devices: Collection[models.Device]
) -> dict[models.Device, Counter[str]]:
    """How many trials each device has of each size."""
    by_id = {device.id: device for device in devices if device.runtime == IMPORTED}
    files = revision.trials.filter(device__in=by_id).values_list("device", "provenance")
    found: dict[models.Device, Counter[str]] = {}
    for device, provenance, count in files.annotate(Count("id")).order_by("device"):
        if (size := provenance.get("size", results.NO_SIZE)) != results.NO_SIZE:
            found.setdefault(by_id[device], Counter())[size] += count
    return found


def named(wanted: str, stated: Sequence[str]) -> str:
    for size in stated:
        if shown(size) == wanted.replace(" ", ""):
            return size
    advice = choices(stated) if stated else "None states a size, so leave it out."
    raise InputError(f'--size: no result has the size "{wanted}". {advice}')


def choices(stated: Sequence[str]) -> str:
    return f"Choose with --size among: {'; '.join(map(shown, stated))}."


def shown(size: str) -> str:
    return size.strip("[]").replace(" ", "")
