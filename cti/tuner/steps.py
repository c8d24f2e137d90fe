"""The launches of a Kernel, as a manifest has them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field

import numpy as np

from cti.codelet.expressions import Value
from cti.tuner.arguments import Table, plain, words

Extents = int | str | Sequence[int | str]


@dataclass(frozen=True)
class Step:
    """A launch of `entry` or, with `steps`, a block of others. Most fields take expressions."""

    entry: str | None = None
    arguments: str | Sequence[str] = ()
    _: KW_ONLY
    global_size: Extents | None = None
    local_size: Extents | None = None
    shared_bytes: int | str = 0
    values: Mapping[str, Value] = field(default_factory=dict)
    when: bool | str = True
    repeat: int | str = 1
    counter: str | None = None
    while_: str | None = None
    steps: Sequence["Step"] = ()


def launch_table(
    global_size: Extents | None, local_size: Extents | None, shared_bytes: int | str
) -> Table | None:
    given = {"global": global_size, "local": local_size}
    table = {key: np.ravel(np.array(v, object)) for key, v in given.items() if v is not None}
    return plain(table | {"shared_bytes": shared_bytes}) if table else None


def table(step: Step) -> Table:
    own = {
        "entry": step.entry,
        "arguments": words(step.arguments),
        "launch": launch_table(step.global_size, step.local_size, step.shared_bytes),
        "values": step.values,
        "when": step.when,
        "repeat": step.repeat,
        "counter": step.counter,
        "while": step.while_,
        "steps": [*map(table, step.steps)],
    }
    return {key: value for key, value in plain(own).items() if value not in (None, [], {})}


def entries(steps: Sequence[Step]) -> Iterator[str]:
    for step in steps:
        yield from [step.entry] if step.entry else entries(step.steps)
