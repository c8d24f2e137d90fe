"""The launches of one call of an OpenCL or CUDA codelet, with its loops written out."""

import dataclasses
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from cti.codelet.codelet import Codelet
from cti.codelet.expressions import ExpressionError, Scope, Value
from cti.codelet.launch import Step
from cti.errors import did_you_mean

MAX_ROUNDS = 50_000
COUNT = np.dtype("uint32")


@dataclass(frozen=True)
class Launch:
    entry: str
    total: Sequence[int]
    group: Sequence[int]
    """Empty where the driver chooses."""
    shared_bytes: int
    arguments: Sequence[str]
    values: Mapping[str, int | float]
    """For the scalars that differ here from their declarations."""
    offset: Sequence[int] = ()


@dataclass(frozen=True)
class Exit:
    """Leaves a loop if the first element of an array is zero."""

    array: str
    skipped: int
    """What is left of the loop. 0 marks its last round."""


Schedule = Sequence[Launch | Exit]


def of(codelet: Codelet) -> Schedule:
    manifest = codelet.manifest
    if manifest.launch is not None:
        names = tuple(argument.name for argument in manifest.passed)
        only = Step.model_construct(entry=manifest.entry, launch=manifest.launch)
        return [_launch(codelet, only, names, {})]
    return _Writer(codelet).block(manifest.steps, {})


def entry_of(codelet: Codelet, written: str) -> str:
    """With the values of the parameters among its template arguments."""
    name, bracket, rest = written.partition("<")
    return name + bracket + re.sub(r"\w+", lambda word: codelet.macros.get(word[0], word[0]), rest)


def dumps(schedule: Schedule) -> str:
    return json.dumps([dataclasses.asdict(one) for one in schedule])


def loads(text: str) -> Schedule:
    return [Launch(**one) if "entry" in one else Exit(**one) for one in json.loads(text)]


class _Writer:
    def __init__(self, codelet: Codelet) -> None:
        self._codelet, self._rounds = codelet, 0
        self._declared = {argument.name: argument for argument in codelet.manifest.passed}

    def block(self, steps: Sequence[Step], counters: Scope) -> list[Launch | Exit]:
        due = (step for step in steps if self._codelet.evaluate(step.when, counters))
        return [one for step in due for one in self._loop(step, counters)]

    def _loop(self, step: Step, counters: Scope) -> Iterator[Launch | Exit]:
        count = _count(self._codelet, step.repeat, counters)
        self._rounds += count
        if self._rounds > MAX_ROUNDS:
            raise ExpressionError(f"a call may have {MAX_ROUNDS:,} rounds of steps at most.")
        if step.while_ and not self._declared[self._name(step.while_)].is_array:
            raise ExpressionError(f'while: "{step.while_}" is a scalar. Name an array.')
        scopes = ({**counters, step.counter: n} if step.counter else counters for n in range(count))
        bodies = [self._body(step, scope) for scope in scopes]
        left = sum(len(body) + 1 for body in bodies)
        for body in bodies:
            yield from body
            left -= len(body) + 1
            if step.while_:
                yield Exit(step.while_, left)

    def _body(self, step: Step, counters: Scope) -> list[Launch | Exit]:
        if step.steps:
            return self.block(step.steps, counters)
        # Each argument stands for its name, so that "a if i % 2 else b" chooses one.
        scope = {**{name: name for name in self._declared}, **counters}
        chosen = (
            written if written.isidentifier() else self._codelet.evaluate(written, scope)
            for written in step.arguments
        )
        if step.values.keys() - {n for n, a in self._declared.items() if not a.is_array}:
            raise ExpressionError(f"values: {step.entry} may set only arguments that are scalars.")
        return [_launch(self._codelet, step, [*map(self._name, chosen)], counters)]

    def _name(self, chosen: Value) -> str:
        if chosen not in self._declared:
            advice = did_you_mean(str(chosen), self._declared) or " Declare it, with its type."
            raise ExpressionError(f'"{chosen}" is none of the arguments.{advice}')
        return str(chosen)


def _launch(codelet: Codelet, step: Step, arguments: Sequence[str], counters: Scope) -> Launch:
    assert step.launch is not None
    total, group = codelet.launch(step.launch, counters)
    types = {a.name: a.dtype for a in codelet.manifest.arguments if a.name in step.values}
    values = {
        name: codelet.number(codelet.evaluate(written, counters), types[name])
        for name, written in step.values.items()
    }
    shared_bytes = _count(codelet, step.launch.shared_bytes, counters)
    entry = entry_of(codelet, str(step.entry))
    return Launch(entry, total, group or (), shared_bytes, arguments, values, step.launch.offset)


def _count(codelet: Codelet, written: Value, counters: Scope) -> int:
    return int(codelet.number(codelet.evaluate(written, counters), COUNT))
