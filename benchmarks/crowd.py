"""Fills the repository in CTI_HOME with copies of the starters, to make it large.

Each copy has its own source text, owner and audience, features within a tenth of its starter's,
and that starter's recorded trials, repeated or cut to the wanted number. Nothing is run, so the
repository is good for nothing but timing its queries.
"""

import argparse
import dataclasses
import itertools
import random
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from cti.workflows.opening import open_repository

if TYPE_CHECKING:
    from cti.repository import models

MEMBERS, GROUPS = 20, 4
SPREAD = 0.1


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("codelets", type=int, help="How many there are to be in all")
    parser.add_argument("--trials-each", type=int, default=100)
    options = parser.parse_args()
    open_repository()
    grow_to(options.codelets, options.trials_each)


def grow_to(count: int, trials_each: int) -> None:
    from django.db import connection, transaction

    from cti.codelet.files import File
    from cti.repository import accounts, codelets, models, sharing, trials

    starters = [
        (row, codelets.load(row.revision), _trials(row.revision))
        for row in codelets.visible(None).filter(owner__username=accounts.STARTERS).order_by("id")
        if row.revision.trials.exists()
    ]
    members = [
        accounts.members().filter(username=f"member{n}").first()
        or accounts.add(f"member{n}", [f"group{n % GROUPS}"])
        for n in range(MEMBERS)
    ]
    for number in range(models.Codelet.objects.count(), count):
        chance = random.Random(number)
        (starter, codelet, recorded), owner = chance.choice(starters), chance.choice(members)
        path = codelet.manifest.sources[0]
        files = {
            **codelet.files,
            path: File.of(
                codelet.files[path].read() + b"\n" * number.bit_length() + b" " * (number % 997)
            ),
        }
        copy = dataclasses.replace(codelet, files=files).with_keys(name=f"{codelet.name}-{number}")
        group = sharing.Audience.chosen(owner, group=str(owner.groups.get()))
        audience = chance.choice([sharing.PUBLIC, sharing.PUBLIC, group, sharing.PRIVATE])
        with transaction.atomic():
            [(row, _)] = codelets.store([copy], owner, audience, foreign=True)
            _copy_profiles(starter.revision, row.revision, chance)
            _copy_trials(recorded, row.revision, trials_each)
            trials.note_best(row.revision)
    with connection.cursor() as cursor:  # As PostgreSQL's daemon would have by then.
        cursor.execute("ANALYZE" if connection.vendor == "postgresql" else "SELECT 1")


Row = dict[str, Any]


def _trials(revision: "models.Revision") -> list[tuple[Row, Row | None]]:
    """As the database holds them, with their comparisons. The baselines come first."""
    from django.db import connection

    def rows(query: str) -> list[Row]:
        with connection.cursor() as cursor:
            cursor.execute(query, [revision.id])
            names = [column[0] for column in cursor.description]
            return [dict(zip(names, row, strict=True)) for row in cursor.fetchall()]

    own = "FROM repository_trial WHERE revision_id = %s"
    compared = rows(f"SELECT * FROM repository_comparison WHERE trial_id IN (SELECT id {own})")
    by_trial = {row["trial_id"]: row for row in compared}
    found = rows(f"SELECT * {own} ORDER BY recipe <> '[]', id")
    return [(row, by_trial.get(row["id"])) for row in found]


def _copy_profiles(old: "models.Revision", new: "models.Revision", chance: random.Random) -> None:
    def near(features: Mapping[str, float]) -> dict[str, float]:
        return {name: v * chance.uniform(1 - SPREAD, 1 + SPREAD) for name, v in features.items()}

    for profile in old.profiles.filter(device=None, attachment=""):
        nests = [{**nest, "features": near(nest["features"])} for nest in profile.nests]
        same = {"profiler": profile.profiler, "version": profile.version}
        new.profiles.create(**same, features=near(profile.features), nests=nests)


def _copy_trials(
    trials: Sequence[tuple[Row, Row | None]], revision: "models.Revision", count: int
) -> None:
    chosen = list(itertools.islice(itertools.cycle(trials), count))
    _insert("trial", [{**trial, "revision_id": revision.id} for trial, _ in chosen])
    keys = revision.trials.order_by("id").values_list("id", flat=True)
    compared = zip(keys, chosen, strict=True)
    _insert("comparison", [{**row, "trial_id": key} for key, (_, row) in compared if row])


def _insert(table: str, rows: Sequence[Row]) -> None:
    """Model instances would take ten times as long."""
    from django.db import connection

    if rows:
        names = [name for name in rows[0] if name != "id"]
        columns, blanks = (
            ", ".join(map(connection.ops.quote_name, names)),
            ", ".join(["%s"] * len(names)),
        )
        with connection.cursor() as cursor:
            values = [[row[name] for name in names] for row in rows]
            cursor.executemany(
                f"INSERT INTO repository_{table} ({columns}) VALUES ({blanks})", values
            )


if __name__ == "__main__":
    main()
