"""Tuning ahead of time from Python: the common runner and search, with a notebook for memory."""

import dataclasses
import json
import secrets
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from cti import cache
from cti.codelet.space import Configuration
from cti.errors import CtiError
from cti.execution import runner as runners
from cti.execution.bench import Settings
from cti.execution.measurement import Measurement
from cti.execution.runner import Runner
from cti.plugin import devices, discovery
from cti.tuner import arguments, constraints, references
from cti.tuner.constraints import Formula
from cti.tuner.definition import Bound, Definition, as_input_error
from cti.tuner.notebook import Notebook, Page
from cti.tuner.outcome import Tuned
from cti.tuner.references import Reference
from cti.tuning.goals import ENERGY, TIME, Goal, Objective, Stop
from cti.tuning.results import Result, spelled
from cti.tuning.searching import DEFAULT_BUDGET, Searching, usual_strategy

REPORT_SECONDS = 5


@dataclass(frozen=True)
class Options:
    strategy: str | None
    seed: int | None
    stop: Stop
    minimize: Formula | Sequence[Formula]
    maximize: Formula | Sequence[Formula]
    device: str | None
    timeout_seconds: float
    uses_history: bool
    is_quiet: bool


def tune(
    definition: Definition, given: Sequence[Any], reference: Reference | None, options: Options
) -> Tuned:
    bound, given = definition.bind(given), [*map(arguments.on_host, given)]
    device = devices.choose(bound.codelet, options.device)
    goal = _goal(definition, bound, devices.metrics(bound.codelet, device), options)
    settings = Settings(options.timeout_seconds, energy=ENERGY in goal.names)
    notebook = Notebook.of(definition)
    page = Page(notebook.code, device.name, bound.shape)
    history = notebook.history(None if options.seed is None else page) * options.uses_history
    with as_input_error(definition.label):
        size = bound.space.size
    budget = options.stop.most_trials(
        size, size if options.strategy == "exhaustive" else DEFAULT_BUDGET
    )
    strategy = options.strategy or usual_strategy(options.stop, budget >= size, bool(history))
    searcher = discovery.searchers.named(strategy)

    folder = cache.Folder()
    codelet = references.loaded(bound, given, folder.path / "call")
    if reference is not None:
        codelet = references.checked(codelet, reference, given, settings, folder.path / "call")
    aims = [(o.expression.text, o.is_maximized) for o in goal.objectives]
    limits = dataclasses.astuple(options.stop), options.timeout_seconds
    course = json.dumps([codelet.digest, options.strategy, options.seed, limits, aims])
    with runners.start(codelet, devices.backend_for(codelet), device, settings) as runner:
        trying = _Trying(runner, notebook, page, course, options.is_quiet)
        if (resumed := len(trying.found)) and not options.is_quiet:
            print(f"Resuming after {resumed:,} trials.", file=sys.stderr)
        seed = secrets.randbelow(10**6) if options.seed is None else options.seed
        searching = trying.searching = Searching(
            searcher, seed, goal, options.stop, budget, trying.evaluate, trying.prepare, history
        )
        baseline = trying.evaluate(codelet.parameters)
        for result in [baseline, *trying.found.values()]:
            searching.add(result)
        if runner.oracle is not None:
            searching.run(bound.space, definition.tuning.groups)
        best = searching.winner(baseline, trying.confirm)
    notebook.add(page, "finished", course=course)
    if best is None:
        raise CtiError(
            f"{definition.label}: no configuration ran correctly. The first, "
            f"{spelled(baseline.parameters)}, has the status {baseline.status}: {baseline.message}"
            f"\n{runner.baseline.log}".rstrip()
        )
    best = dataclasses.replace(best, speedup=1.0) if best is baseline else best
    return Tuned(best, searching.trials, size, device.name, resumed, goal, codelet, folder)


def _goal(definition: Definition, bound: Bound, metrics: Sequence[str], options: Options) -> Goal:
    scalars = {table["name"]: table["value"] for table in bound.tables if "value" in table}
    sizes = {**definition.numbers, **constraints.numbers_in_sight(), **scalars}
    known = {"seconds", *bound.space.names, *metrics}
    objectives = [
        Objective.parse(one, is_maximized=is_maximized)
        if isinstance(one, str)
        else Objective(constraints.parsed(one, {*known, *scalars}), is_maximized)
        for given, is_maximized in ((options.maximize, True), (options.minimize, False))
        for one in ([given] if isinstance(given, str) or callable(given) else given)
    ]
    goal = Goal(objectives or [TIME], {n: v for n, v in sizes.items() if n not in known | {ENERGY}})
    goal.require_names(known)
    return goal


class _Trying:
    searching: Searching[Result]

    def __init__(
        self, runner: Runner, notebook: Notebook, page: Page, course: str, is_quiet: bool
    ) -> None:
        self._runner, self._notebook, self._page, self._course = runner, notebook, page, course
        self._next_report = float("inf") if is_quiet else time.monotonic() + REPORT_SECONDS
        self.found: dict[str, Result] = {}
        """With what the same call had tried when it was interrupted."""
        for _, result, line in notebook.entries(page):
            if line.get("course") == course:
                self.found = {**self.found, repr(result.parameters): result} if result else {}

    def prepare(self, configurations: Sequence[Configuration]) -> None:
        self._runner.prepare([*map(self._runner.codelet.with_parameters, configurations)])

    def evaluate(self, configuration: Configuration) -> Result:
        if (key := repr(configuration)) not in self.found:
            self.found[key] = result = _result(configuration, self._measure(configuration))
            self._notebook.add(self._page, "tried", result, course=self._course)
            self._report()
        return self.found[key]

    def confirm(self, timed: Result) -> Result:
        changed = self._runner.codelet.with_parameters(timed.parameters)
        measurement, pairs = self._runner.confirm(changed, self._runner.measure(changed))
        result = _result(timed.parameters, measurement)
        return (
            dataclasses.replace(result, speedup=pairs.speedup, is_gain=pairs.is_gain)
            if pairs
            else result
        )

    def _measure(self, configuration: Configuration) -> Measurement:
        if repr(configuration) == repr(self._runner.codelet.parameters):
            return self._runner.baseline
        return self._runner.measure(self._runner.codelet.with_parameters(configuration))

    def _report(self) -> None:
        searching = self.searching
        if searching.best and time.monotonic() > self._next_report:
            self._next_report = time.monotonic() + REPORT_SECONDS
            best = (
                f"{searching.goal.shown(searching.best)} with {spelled(searching.best.parameters)}"
            )
            print(f"[{len(self.found)}/{searching.budget}] best {best}", file=sys.stderr)


def _result(parameters: Any, measured: Measurement) -> Result:
    own = (measured.seconds, measured.metrics, measured.samples, measured.message)
    return Result(parameters, measured.status.value, *own)
