"""Hints from a server's history. Only features go there; no source, name or data does."""

import contextlib
from dataclasses import replace
from typing import Annotated

from django.contrib.auth.models import User
from pydantic import BaseModel, Field

from cti.mining.features import Nest
from cti.mining.history import History, Outcome
from cti.repository import codelets
from cti.repository.records import Name, Number, Record
from cti.workflows import mining
from cti.workflows.exchange.client import Client
from cti.workflows.exchange.remotes import Remote

Features = Annotated[dict[Name, Number], Field(max_length=1000)]
MOST_NESTS = 100


class Likeness(Record):
    """What the distance between two codelets is computed from."""

    features: Features
    nests: Annotated[list[Features], Field(max_length=MOST_NESTS)]


class Precedent(BaseModel):
    name: str
    digest: str
    likeness: Likeness
    outcomes: list[Outcome]


class Memory(BaseModel):
    precedents: list[Precedent]


def recall(viewer: User | None, asked: Likeness) -> Memory:
    """The server's side: the nearest codelets that the viewer may see, with their verdicts."""
    history, names = mining.history_around(viewer, asked.features, _nests(asked))
    outcomes: dict[str, list[Outcome]] = {}
    for outcome in history.outcomes:
        outcomes.setdefault(outcome.codelet, []).append(outcome)
    keys = [key for key, name in names.items() if name in outcomes]
    digests = codelets.visible(viewer).filter(id__in=keys).values_list("id", "current__digest")
    return Memory(
        precedents=[
            Precedent(
                name=names[key],
                digest=digest,
                likeness=_likeness(history, names[key]),
                outcomes=outcomes[names[key]],
            )
            for key, digest in digests
        ]
    )


def extended(history: History, name: str, remote: Remote, viewer: User) -> History:
    """With the server's precedents, named REMOTE:NAME. One that is here too adds its verdicts."""
    if name not in history.features:
        return history
    with contextlib.closing(Client(remote)) as client:
        found = client.ask(
            Memory, "POST", "/precedents", json=_likeness(history, name).model_dump()
        )
    names = codelets.addresses(viewer)
    here = {
        d: names[key] for key, d in codelets.visible(viewer).values_list("id", "current__digest")
    }
    features, nests, outcomes = dict(history.features), dict(history.nests), list(history.outcomes)
    known = {(outcome.codelet, outcome.device, outcome.title) for outcome in outcomes}
    for one in found.precedents:
        if (called := here.get(one.digest)) not in features:
            called = f"{client.name}:{one.name}"
            features[called], nests[called] = one.likeness.features, _nests(one.likeness)
        news = (o for o in one.outcomes if (called, o.device, o.title) not in known)
        outcomes += [replace(outcome, codelet=called) for outcome in news]
    return History(history.catalogue, features, nests, outcomes)


def _likeness(history: History, name: str) -> Likeness:
    nests = [dict(nest.features) for nest in history.nests.get(name, ())]
    return Likeness(features=dict(history.features[name]), nests=nests[:MOST_NESTS])


def _nests(likeness: Likeness) -> list[Nest]:
    return [Nest("", 0, 0, features) for features in likeness.nests]
