"""The answers' shapes, for the OpenAPI description. A later version may add fields."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from cti.execution.measurement import Status


class Open(BaseModel):
    model_config = ConfigDict(extra="allow")


class Codelet(Open):
    name: str
    owner: str
    language: str | None
    description: str
    tags: list[str]
    visibility: Literal["private", "group", "public"]
    group: str | None
    digest: str


class Trial(Open):
    id: int
    title: str
    device: str
    status: Status
    seconds: float | None
    parameters: dict[str, Any]
    speedup: float | None
    interval: list[float] | None
    confirmed: bool | None


class CodeletInFull(Codelet):
    features: dict[str, float | None]
    trials: list[Trial]


class Revision(Open):
    digest: str
    created: datetime
    current: bool
    confined: bool


class Changes(Open):
    diff: str
    others: dict[str, Literal["added", "removed", "changed"]]


class Evidence(Open):
    codelet: str
    speedup: float | None


class Hint(Open):
    title: str
    key: str | None
    evidence: list[Evidence]
    exact: bool
    assumes: list[str]
    status: Status | None
    speedup: float | None
    confirmed: bool | None


class Hints(Open):
    hints: list[Hint]
    device: str | None
    notes: list[str]


class Variant(Open):
    replaces: str
    note: str
    author: str
    diff: str
    status: Status | None
    speedup: float | None


class Job(Open):
    id: int
    kind: str
    title: str
    codelet: str | None
    device: str | None
    state: Literal["queued", "running", "done", "failed", "cancelled"]
    attempts: int
    outcome: str


class JobInFull(Job):
    log: str


class Submitted(Open):
    name: str
    job: int
