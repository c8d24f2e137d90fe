"""Tuning ahead of time from Python: the common runner and search, with a notebook for memory."""

import dataclasses
import sys
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from cti import cache
from cti.codelet.space import Configuration
from cti.errors import CtiError
from cti.execution import runner as runners
from cti.execution.measurement import Measurement, Status
from cti.execution.runner import Runner
from cti.plugin import devices
from cti.tuner import arguments, formulas, notebook, references
from cti.tuner.definition import Bound, Definition, as_input_error
from cti.tuner.formulas import Formula
from cti.tuner.notebook import Kind, Note, Notebook, Page
from cti.tuner.options import Options
from cti.tuner.outcome import Measured, Record, Tuned
from cti.tuner.problem import Settings
from cti.tuner.references import Reference
from cti.tuning.goals import ENERGY, TIME, Goal, Objective
from cti.tuning.results import Result, spelled
from cti.tuning.searching import Searching

REPORT_SECONDS = 5

Aims = Sequence[tuple[Formula, bool]]
"""Each objective, and whether it is maximized."""


def tune(
    definition: Definition,
    given: Sequence[Any],
    reference: Reference | None,
    aims: Aims,
    options: Options,
    *,
    is_quiet: bool,
) -> Tuned:
    with ThreadPoolExecutor(1) as pool:  # Finding devices and parsing each wait for a child.
        pool.submit(devices.able_to_run, definition.bare)
        bound, given = definition.bind(given), [*map(arguments.on_host, given)]
    device = devices.choose(bound.codelet, options.device)
    goal = _goal(definition, bound, devices.metrics(bound.codelet, device), aims)
    options = dataclasses.replace(options, objectives=goal.objectives)
    with as_input_error(definition.label):
        size = bound.space.size

    folder, settings = cache.Folder(), options.settings_for(goal)
    codelet = references.loaded(bound, given, folder.path / "call")
    if reference is not None:
        codelet = references.checked(codelet, reference, given, settings, folder.path / "call")

    notes = definition.notebook()
    page = notes.page(device.name, bound.shape)
    # A seed is given to repeat a search, which must then not learn from its earlier self.
    history = notes.history(None if options.seed is None else page) if options.uses_history else []
    course = notebook.digest([codelet.digest, *options.course])
    with runners.start(codelet, devices.backend_for(codelet), device, settings) as runner:
        trying = _Trying(runner, notes, page, course)
        if (resumed := len(trying.found)) and not is_quiet:
            print(f"Resuming after {resumed:,} trials.", file=sys.stderr)
        searching, _ = options.searching(
            size, goal, trying.evaluate, history=history, prepare=trying.prepare
        )
        trying.reported = None if is_quiet else searching
        baseline = trying.evaluate(codelet.parameters)
        for warning in () if is_quiet else runner.baseline.warnings:
            print(f"{definition.label}: {warning}", file=sys.stderr)
        for result in [baseline, *trying.found.values()]:
            searching.add(result)
        if runner.oracle is not None:
            searching.run(bound.space, definition.tuning.groups)
        best = searching.winner(baseline, trying.confirm)
    notes.add(page, Note(Kind.FINISHED, course=course))
    if best is None:
        raise CtiError(
            f"{definition.label}: no configuration ran correctly. The first, "
            f"{spelled(baseline.parameters)}, has the status {baseline.status}: {baseline.message}"
            f"\n{runner.baseline.log}".rstrip()
        )
    best = dataclasses.replace(best, speedup=1.0) if best is baseline else best
    kept = goal, codelet, folder, Measured(device, trying.records)
    return Tuned(best, searching.trials, size, device.name, resumed, *kept)


def _goal(definition: Definition, bound: Bound, metrics: Sequence[str], aims: Aims) -> Goal:
    scalars = {table["name"]: table["value"] for table in bound.tables if "value" in table}
    sizes = {**definition.numbers, **formulas.numbers_in_sight(), **scalars}
    known = {"seconds", *bound.space.names, *metrics}
    objectives = [
        Objective.parse(formula, is_maximized=is_maximized)
        if isinstance(formula, str)
        else Objective(formulas.parsed(formula, {*known, *scalars}), is_maximized)
        for formula, is_maximized in aims
    ]
    goal = Goal(objectives or [TIME], {n: v for n, v in sizes.items() if n not in known | {ENERGY}})
    goal.require_names(known)
    return goal


class _Trying:
    def __init__(self, runner: Runner, notes: Notebook, page: Page, course: str) -> None:
        self._runner, self._notes, self._page, self._course = runner, notes, page, course
        self.reported: Searching[Result] | None = None
        """The search whose progress is printed."""
        self._next_report = time.monotonic() + REPORT_SECONDS
        self.found: dict[str, Result] = {}
        """With what the same call had tried when it was interrupted."""
        for note in (one for one in notes.notes(page) if one.course == course):
            if note.kind == Kind.FINISHED:
                self.found.clear()
            elif note.result:
                self.found[repr(note.result.parameters)] = note.result
        self.records = [*map(_record, self.found.values())]

    def prepare(self, configurations: Sequence[Configuration]) -> None:
        self._runner.prepare([*map(self._runner.codelet.with_parameters, configurations)])

    def evaluate(self, configuration: Configuration) -> Result:
        if (key := repr(configuration)) not in self.found:
            measurement = self._measure(configuration)
            self.records.append(Record(configuration, measurement))
            self.found[key] = self._noted(_result(configuration, measurement))
            self._report()
        return self.found[key]

    def confirm(self, timed: Result) -> Result:
        changed = self._runner.codelet.with_parameters(timed.parameters)
        measurement, pairs = self._runner.confirm(changed, self._runner.measure(changed))
        self.records.append(Record(timed.parameters, measurement, pairs))
        result = _result(timed.parameters, measurement)
        if pairs:
            return dataclasses.replace(result, speedup=pairs.speedup, is_gain=pairs.is_gain)
        return result if measurement.ok else self._noted(result)  # So that `dynamic` skips it.

    def _noted(self, result: Result) -> Result:
        self._notes.add(self._page, Note(Kind.TRIED, result, self._course))
        return result

    def _measure(self, configuration: Configuration) -> Measurement:
        if repr(configuration) == repr(self._runner.codelet.parameters):
            return self._runner.baseline
        return self._runner.measure(self._runner.codelet.with_parameters(configuration))

    def _report(self) -> None:
        searching = self.reported
        if searching and (best := searching.best) and time.monotonic() > self._next_report:
            self._next_report = time.monotonic() + REPORT_SECONDS
            so_far = f"{searching.goal.shown(best)} with {spelled(best.parameters)}"
            print(f"[{len(self.found)}/{searching.budget}] best {so_far}", file=sys.stderr)


def _record(noted: Result) -> Record:
    status, samples = Status(noted.status), tuple(noted.samples)
    measurement = Measurement(status, samples, noted.message, metrics=noted.metrics)
    return Record(noted.parameters, measurement)


def _result(parameters: Settings, measured: Measurement) -> Result:
    return Result(
        parameters,
        measured.status.value,
        measured.seconds,
        measured.metrics,
        measured.samples,
        measured.message,
    )
