"""What a search from Python found."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from pydantic import TypeAdapter

from cti import cache, units
from cti.codelet import folder
from cti.codelet.codelet import Codelet
from cti.codelet.expressions import Value
from cti.errors import CtiError
from cti.execution import process
from cti.execution.backend import Device
from cti.execution.comparison import Comparison
from cti.execution.measurement import Measurement
from cti.plugin import discovery
from cti.tuning.goals import Goal
from cti.tuning.results import Result, Results, spelled

if TYPE_CHECKING:
    import pandas as pd

COMMAND_SECONDS = 3600


@dataclass(frozen=True)
class Record:
    parameters: Mapping[str, Value]
    measurement: Measurement
    comparison: Comparison | None = None


@dataclass(frozen=True)
class Measured:
    """All that the repository keeps of a search."""

    device: Device
    records: Sequence[Record]


@dataclass(frozen=True, repr=False, eq=False, match_args=False)
class Tuned:
    """Only `Kernel.tune` makes one."""

    best: Result
    """For time, the baseline unless a gain was confirmed in pairs."""
    trials: Sequence[Result]
    space_size: int
    device: str
    resumed: int
    """How many of the trials an interrupted call had made."""
    _goal: Goal
    _codelet: Codelet
    _data: cache.Folder
    _measured: Measured

    @property
    def table(self) -> "pd.DataFrame":
        """A row for each trial, in the order tried."""
        return table(self.trials, self._goal)

    @property
    def pareto(self) -> "pd.DataFrame":
        return table(self._goal.front(self.trials), self._goal)

    def save(self, name: str | None = None) -> str:
        """Stores the kernel, its data and its trials in the repository, and gives their name."""
        name = store(_with_all_sizes(self._codelet), name or self._codelet.name)
        with cache.scratch() as work:
            (work / "measured.json").write_bytes(TypeAdapter(Measured).dump_json(self._measured))
            _run("cti.workflows.searches.saving", name, work / "measured.json")
        return name

    def __repr__(self) -> str:
        speedup = self.best.speedup
        gain = f", {units.ratio(speedup)} the baseline's speed" if speedup else ""
        return (
            f"Best of {len(self.trials):,} trials on {self.device}: "
            f"{spelled(self.best.parameters)}, with {self._goal.shown(self.best)}{gain}"
        )


def table(results: Sequence[Result], goal: Goal) -> "pd.DataFrame":
    import pandas as pd

    if not results:
        return pd.DataFrame(columns=["status", "seconds", "message"])
    return pd.DataFrame(
        {
            **r.parameters,
            "status": r.status,
            "seconds": r.seconds,
            **r.metrics,
            **goal.values(r),
            "message": r.message,
        }
        for r in results
    )


def store(codelet: Codelet, name: str) -> str:
    """Gives the name as the repository spells it."""
    with cache.scratch() as work:
        folder.write(codelet, work)
        return str(json.loads(_cti("import", work, "--name", name))["codelets"][0]["name"])


def store_trials(trials: Sequence[Result], name: str, device: str) -> None:
    with cache.scratch() as work:
        discovery.formats.named("t4").write(Results(trials), work / "trials.json")
        _cti("results", "import", work / "trials.json", "--codelet", name, "--device", device)


def _with_all_sizes(codelet: Codelet) -> Codelet:
    """Each integer argument is one, in the order of the call, though no expression names it."""
    sizes, arguments = {}, []
    for one in codelet.manifest.arguments:
        is_integer = not one.is_array and one.dtype.kind in "iu"
        value = int(codelet.value(one)) if is_integer else None
        if value is not None and value < 2**63 and one.name not in codelet.parameters:
            sizes[one.name], one = value, one.model_copy(update={"value": one.name})
        arguments.append(one)
    return codelet.with_keys(sizes=sizes | dict(codelet.manifest.sizes), arguments=tuple(arguments))


def _cti(*words: object) -> str:
    return _run("cti", *words, "--json")


def _run(module: str, *words: object) -> str:
    """In another process, which keeps Django out of the application's."""
    command = process.python_module(module, *map(str, words))
    done = process.run(command, seconds=COMMAND_SECONDS)
    if done.code:
        raise CtiError(done.log.strip().rpartition("\n")[2])
    return done.output
