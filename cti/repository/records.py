"""Trials as data that leaves one repository and enters another."""

import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from typing import Annotated, Literal, Self

from django.db import transaction
from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, PlainSerializer, model_validator

from cti.errors import InputError
from cti.execution.comparison import MOST_PAIRS, Comparison
from cti.execution.measurement import Status
from cti.repository import models, trials
from cti.repository.models.fields import checksum
from cti.tuning import variant
from cti.tuning.recipe import Recipe

Number = Annotated[float, Field(allow_inf_nan=False, ge=-1e300, le=1e300)]
Seconds = Annotated[float, Field(ge=0, le=1e9)]
Name = Annotated[str, Field(max_length=300)]
Value = bool | int | Number | Annotated[str, Field(max_length=10_000)]
Samples = Annotated[list[Annotated[float, Field(ge=1e-12, le=1e9)]], Field(min_length=1)]
Side = Annotated[list[Samples], Field(min_length=2, max_length=MOST_PAIRS)]
Traits = Annotated[
    dict[
        Annotated[str, Field(pattern=r'^[^A-Z"\\]{1,100}$')],  # Queries find one by its quotes.
        Annotated[float, Field(ge=-1e6, le=1e6)] | Name,
    ],
    Field(max_length=256),
]
PLAIN = re.compile(r"(\w[\w.+-]*( \w[\w.+-]*)*)?", re.ASCII)


class Record(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class DeviceRecord(Record):
    runtime: Annotated[str, Field(min_length=1, max_length=50)]
    name: Name
    kind: Literal["cpu", "gpu", ""]


class StepRecord(Record):
    technique: Name
    version: int
    choice: dict[Name, Value]


class TrialRecord(Record):
    device: DeviceRecord
    recipe: Annotated[list[StepRecord], Field(max_length=100)]
    title: Annotated[str, Field(max_length=10_000)]
    parameters: dict[Name, Value]
    traits: Traits
    status: Status
    seconds: Seconds | None
    created: Annotated[AwareDatetime, PlainSerializer(datetime.isoformat, str)]
    """To the microsecond, which tells it from its twins. Django's JSON would round it."""
    cold: bool = False
    samples: list[Seconds] = []
    metrics: dict[Name, int | Number] = {}
    exact: bool = False
    checks: list[str] = []
    message: str = ""
    warnings: list[str] = []
    log: str = ""
    provenance: dict[Name, str] = {}
    pairs: tuple[Side, Side] | None = None
    """The samples of each process, of the baseline and of the recipe. The speedup follows."""

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if (self.status == Status.OK) != (self.seconds is not None):
            raise ValueError("A trial has seconds if and only if it is ok")
        if self.pairs and (self.seconds is None or len(self.pairs[0]) != len(self.pairs[1])):
            raise ValueError("Pairs need an ok trial, and as many processes on each side")
        if not self.created.year > 2000 or self.created > datetime.now(UTC) + timedelta(days=1):
            raise ValueError(f"It cannot have been made at {self.created}. Check the clock")
        int(self.provenance.get("threads", 1)), float(self.provenance.get("short_timeout", 0))
        return self

    @classmethod
    def of(cls, trial: models.Trial) -> Self:
        device, compared = trial.device, trial.comparison
        return cls.model_validate(
            {
                **{name: getattr(trial, name) for name in SAME},
                "device": {name: getattr(device, name) for name in DeviceRecord.model_fields},
                "recipe": Recipe.from_key(trial.recipe).as_json(),
                "pairs": compared and (compared.baseline_samples, compared.recipe_samples),
            }
        )

    @property
    def key(self) -> str:
        return Recipe.from_json(step.model_dump() for step in self.recipe).key


Rows = tuple[models.Trial, models.Comparison | None]
SAME = [name for name in TrialRecord.model_fields if name not in ("device", "recipe", "pairs")]


def merge(revision: models.Revision, records: Sequence[TrialRecord]) -> int:
    """Adds those that the revision lacks, and counts them."""
    variants = set(revision.variants.values_list("digest", flat=True))
    for record in records:
        _check_recipe(record, revision, variants)
    distinct = {(r.device.name, r.key, r.created, r.status.value, r.seconds): r for r in records}
    made = dict(zip(distinct, _rows((revision, one) for one in distinct.values()), strict=True))
    alike = revision.trials.filter(recipe_checksum__in={checksum(one.key) for one in records})
    with transaction.atomic():  # Not the statistics too: on SQLite, all other writers wait.
        models.Revision.objects.select_for_update(no_key=True).get(id=revision.id)
        known = set(alike.values_list("device__name", "recipe", "created", "status", "seconds"))
        return _save([rows for identity, rows in made.items() if identity not in known])


def add(records: Iterable[tuple[models.Revision, TrialRecord]]) -> int:
    return _save(list(_rows(records)))


def _rows(records: Iterable[tuple[models.Revision, TrialRecord]]) -> Iterator[Rows]:
    devices: dict[DeviceRecord, models.Device] = {}
    for revision, record in records:
        if (device := record.device) not in devices:
            devices[device], _ = models.Device.objects.get_or_create(
                runtime=device.runtime, name=device.name, defaults={"kind": device.kind}
            )
        same = {name: getattr(record, name) for name in SAME}
        row = models.Trial(revision=revision, device=devices[device], recipe=record.key, **same)
        yield row, trials.comparison_row(row, Comparison(*record.pairs)) if record.pairs else None


def _save(rows: Sequence[Rows]) -> int:
    models.Trial.objects.bulk_create((trial for trial, _ in rows), batch_size=1000)
    models.Comparison.objects.bulk_create((one for _, one in rows if one), batch_size=1000)
    for revision in {trial.revision for trial, _ in rows}:
        trials.note_best(revision)
    return len(rows)


def _check_recipe(record: TrialRecord, revision: models.Revision, variants: set[str]) -> None:
    """A recipe may be applied again, so it may carry no flag and no code of its own."""
    if variant.NAME in record.traits and record.traits[variant.NAME] not in variants:
        raise InputError(f'The trial "{record.title[:80]}" is of a variant that was not sent.')
    for step in record.recipe if record.pairs or not revision.parameters else ():
        for name, value in step.choice.items():
            is_listed = value in revision.parameters.get(name, ())
            if isinstance(value, str) and not (is_listed or PLAIN.fullmatch(value)):
                raise InputError(
                    f'The trial "{record.title[:80]}" sets {name} to "{value[:80]}", which is '
                    "neither in the manifest nor a plain word. Such a recipe is not passed on."
                )
