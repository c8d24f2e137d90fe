"""Trials as data that leaves one repository and enters another."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import Annotated, Any, Literal, Self

from django.db import transaction
from pydantic import (
    AwareDatetime,
    BaseModel,
    ConfigDict,
    Field,
    PlainSerializer,
    TypeAdapter,
    ValidationError,
    field_validator,
    model_validator,
)

from cti.errors import CtiError, InputError
from cti.execution.comparison import MAX_PAIRS, Comparison
from cti.execution.measurement import Status
from cti.repository import models, trials
from cti.repository.models.fields import checksum
from cti.repository.models.trials import IMPORTED
from cti.tuning import variant
from cti.tuning.recipe import Recipe

Number = Annotated[float, Field(allow_inf_nan=False, ge=-1e300, le=1e300)]
Seconds = Annotated[float, Field(ge=0, le=1e9)]
Name = Annotated[str, Field(max_length=300)]
Whole = Annotated[int, Field(gt=-(2**256), lt=2**256)]
Value = bool | Whole | Number | Annotated[str, Field(max_length=10_000)]
Samples = Annotated[list[Annotated[float, Field(ge=1e-12, le=1e9)]], Field(min_length=1)]
Side = Annotated[list[Samples], Field(min_length=2, max_length=MAX_PAIRS)]
Traits = Annotated[
    dict[
        Annotated[str, Field(pattern=r'^[^A-Z"\\]{1,100}$')],  # Queries find one by its quotes.
        Annotated[float, Field(ge=-1e6, le=1e6)] | Name,
    ],
    Field(max_length=256),
]
PROVENANCE_READ: dict[str, TypeAdapter[Any]] = {
    "threads": TypeAdapter(Annotated[int, Field(ge=1, le=10**6, strict=True)]),
    "short_timeout": TypeAdapter(Annotated[Seconds, Field(strict=True)]),
    "size": TypeAdapter(list[Any]),
}
"""The entries that CTI reads back, with what their text holds as JSON. The rest is only shown."""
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
    metrics: dict[Name, Whole | Number] = {}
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
        if not 2000 < self.created.year < 3000:
            raise ValueError(f"It cannot have been made at {self.created}. Check the clock")
        return self

    @field_validator("provenance")
    @classmethod
    def _is_readable(cls, provenance: dict[str, str]) -> dict[str, str]:
        for key in PROVENANCE_READ.keys() & provenance.keys():
            try:
                PROVENANCE_READ[key].validate_json(provenance[key])
            except ValidationError as error:
                raise ValueError(f"Its {key}: {error.errors()[0]['msg']}") from None
        return provenance

    @classmethod
    def of(cls, trial: models.Trial) -> Self:
        device, compared = trial.device, trial.comparison
        fields = {
            **{name: getattr(trial, name) for name in SAME},
            "device": {name: getattr(device, name) for name in DeviceRecord.model_fields},
            "recipe": json.loads(trial.recipe),
            "pairs": compared and (compared.baseline_samples, compared.recipe_samples),
        }
        try:
            return cls.model_validate(fields)
        except ValidationError as error:
            fault = error.errors()[0]
            place = "".join(f"{part}: " for part in fault["loc"][:2])
            problem = fault["msg"].removeprefix("Value error, ")
            raise CtiError(f"Trial {trial.id} cannot be sent: {place}{problem}.") from None

    @cached_property
    def key(self) -> str:
        return Recipe.from_json(step.model_dump() for step in self.recipe).key


Rows = tuple[models.Trial, models.Comparison | None]
SAME = [name for name in TrialRecord.model_fields if name not in ("device", "recipe", "pairs")]


def merge(revision: models.Revision, records: Sequence[TrialRecord]) -> int:
    """Adds those that the revision lacks, and counts them."""
    variants = set(revision.variants.values_list("digest", flat=True))
    for record in records:
        _check_recipe(record, revision, variants)
        _check_time(record)
    distinct = {(r.device.name, r.key, r.created, r.status.value, r.seconds): r for r in records}
    made = dict(zip(distinct, _rows((revision, one) for one in distinct.values()), strict=True))
    alike = revision.trials.filter(
        recipe_checksum__in={checksum(one.key) for one in records},
        created__in={one.created for one in records},
    )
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
    judged = (trial for trial, compared in rows if compared or not trial.ok)
    for revision in {trial.revision for trial in judged if trial.device.runtime != IMPORTED}:
        trials.note_best(revision)
    return len(rows)


def _check_time(record: TrialRecord) -> None:
    """A verdict from the future would outlast every real one."""
    if record.created > datetime.now(UTC) + timedelta(days=1):
        raise InputError(
            f'The trial "{record.title[:80]}" is dated {record.created:%F}, which is yet to come. '
            "Correct the clock of the machine that sends it, or of the one that receives it."
        )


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
