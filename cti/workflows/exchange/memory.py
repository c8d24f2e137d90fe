"""Hints from a server's history. Only features go there; no source, name or data does."""

import contextlib
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated

from django.contrib.auth.models import User
from pydantic import BaseModel, Field, TypeAdapter, field_validator

from cti.mining.features import Feature, Nest
from cti.mining.history import History, Outcome
from cti.mining.similarity import Member, Population
from cti.repository import codelets, naming
from cti.repository.records import Name, Number, Record, Traits
from cti.workflows.exchange.client import Client
from cti.workflows.exchange.remotes import Remote
from cti.workflows.hints import mining, recall

Features = Annotated[dict[Name, Number], Field(max_length=1000)]
MAX_NESTS = 100
TRAITS = TypeAdapter(list[Traits])


class Likeness(Record):
    """What the distance between two codelets is computed from."""

    features: Features
    nests: Annotated[list[Features], Field(max_length=MAX_NESTS)]


class Precedent(BaseModel):
    name: str
    digest: str
    likeness: Likeness
    outcomes: list[Outcome]

    @field_validator("outcomes")
    @classmethod
    def _are_modest(cls, outcomes: list[Outcome]) -> list[Outcome]:
        TRAITS.validate_python([outcome.traits for outcome in outcomes])
        return outcomes


class Memory(BaseModel):
    precedents: list[Precedent]


def consult(viewer: User | None, asked: Likeness) -> Memory:
    """The server's side: the nearest codelets that the viewer may see, with their verdicts."""
    known = recall.known_to(viewer)
    members, catalogue = known.population.members, known.population.catalogue
    among = Population({**members, "": _member(asked, catalogue)}, catalogue)
    history, names = mining.history_around(known, "", among), known.names
    outcomes: dict[str, list[Outcome]] = {}
    for outcome in history.outcomes:
        outcomes.setdefault(outcome.codelet, []).append(outcome)
    keys = [key for key, name in names.items() if name in outcomes]
    rows = codelets.visible(viewer).filter(id__in=keys)
    facts = rows.values_list("id", "owner__username", "name", "current__digest")
    return Memory(
        precedents=[
            Precedent(
                name=f"{owner}/{name}",
                digest=digest,
                likeness=_likeness(members[names[key]]),
                outcomes=outcomes[names[key]],
            )
            for key, owner, name, digest in facts
        ]
    )


def extended(history: History, name: str, remote: Remote, viewer: User) -> History:
    """With the server's precedents, named REMOTE:NAME. One that is here too adds its verdicts."""
    members, catalogue = dict(history.population.members), history.population.catalogue
    if name not in members:
        return history
    with contextlib.closing(Client(remote)) as client:
        asked = _likeness(members[name]).model_dump()
        found = client.ask(Memory, "POST", "/precedents", json=asked)
    names, digests = (
        naming.addresses(viewer),
        codelets.visible(viewer).values_list("id", "current__digest"),
    )
    here = {digest: names[key] for key, digest in digests if names[key] in members}
    here |= {digest: name for key, digest in digests if names[key] == name}  # Not a copy of it.
    outcomes = list(history.outcomes)
    known = {(outcome.codelet, outcome.device, outcome.title) for outcome in outcomes}
    for one in found.precedents:
        called = here.get(one.digest, f"{remote.name}:{one.name}")
        members.setdefault(called, _member(one.likeness, catalogue))
        news = (o for o in one.outcomes if (called, o.device, o.title) not in known)
        outcomes += [replace(outcome, codelet=called) for outcome in news]
    return History(Population(members, catalogue), outcomes)


def _likeness(member: Member) -> Likeness:
    return Likeness(features=dict(member.features), nests=[dict(n.features) for n in member.nests])


def _member(likeness: Likeness, catalogue: Sequence[Feature]) -> Member:
    return Member.of(likeness.features, [Nest("", 0, 0, own) for own in likeness.nests], catalogue)
