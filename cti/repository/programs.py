"""Storing and finding programs."""

import shlex
from collections.abc import Mapping, Sequence

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import QuerySet

from cti.errors import NotFoundError
from cti.extraction.results import Extraction
from cti.program.commands import Commands
from cti.repository import models


def visible(viewer: User | None) -> QuerySet[models.Program]:
    found = models.Program.objects.prefetch_related("hot_spots__revision__codelet")
    return found.filter(owner=viewer).order_by("-updated") if viewer else found.none()


def find(viewer: User | None, key: int) -> models.Program:
    if program := visible(viewer).filter(id=key).first():
        return program
    raise NotFoundError(f"There is no program {key}.")


def store(
    commands: Commands, found: Extraction, rows: Sequence[models.Codelet], owner: User
) -> models.Program:
    """It takes the place of an earlier one with the same folder and commands."""
    left_out = [
        {"place": str(o.place), "share": o.share, "reason": o.reason} for o in found.left_out
    ]
    facts = {"name": found.program, "seconds": found.seconds, "left_out": left_out}
    with transaction.atomic():
        program, _ = models.Program.objects.update_or_create(
            owner=owner,
            folder=str(commands.folder),
            build=commands.build,
            run=shlex.join(commands.run),
            defaults={**facts, "outcome": None, "patch": b""},
        )
        program.hot_spots.all().delete()
        for spot, row in zip(found.hot_spots, rows, strict=True):
            program.hot_spots.create(
                revision=row.revision,
                place=str(spot.place),
                share=spot.share,
                calls=spot.calls,
                seconds=spot.seconds,
                replay_ratio=spot.replay_ratio,
            )
    return program


def namesakes(program: models.Program) -> list[tuple[str, str]]:
    """Those of its codelets that programs in other folders gave before, with the last folder."""
    own = program.hot_spots.values("revision__codelet")
    others = models.HotSpot.objects.filter(revision__codelet__in=own)
    others = others.exclude(program__folder=program.folder)
    found = others.order_by("id").values_list("revision__codelet__name", "program__folder")
    return list(dict(found).items())


def record_outcome(program: models.Program, outcome: Mapping[str, object], patch: bytes) -> None:
    program.outcome, program.patch = outcome, patch
    program.save()
