"""Measuring a program's configurations, each checked against the program as it stands."""

import contextlib
import hashlib
import math
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

from cti.errors import CtiError, InputError
from cti.execution import comparison, slots
from cti.execution.comparison import Comparison
from cti.execution.measurement import Measurement, Status, TrialError
from cti.program import building
from cti.program.judging import DEFAULT_TOLERANCE, Judge
from cti.program.running import Run
from cti.program.varying.copies import Copy
from cti.program.varying.knobs import Knobs, Values
from cti.program.varying.printed import Reader
from cti.program.varying.texts import LOADED_SUFFIXES
from cti.program.workspace import Workspace, copied
from cti.tuning.goals import Goal
from cti.tuning.results import Result

MAX_RUNS, ENOUGH_SECONDS = 3, 3.0
PATIENCE, MIN_RUN_SECONDS, MIN_BUILD_SECONDS = 10, 10, 300
MAX_SECOND_LOOKS = 3
CHECKS = ("the program's output",)


@dataclass(frozen=True)
class Rules:
    tolerance: float = DEFAULT_TOLERANCE
    check: str | None = None
    timeout_seconds: float | None = None
    """For one run. Without it, that may take ten times as long as the program's own."""


class Bench(contextlib.ExitStack):
    """Its copies last until it is closed."""

    def __init__(
        self, first: Workspace, knobs: Knobs, reader: Reader, goal: Goal, rules: Rules, slot: str
    ) -> None:
        super().__init__()
        self._knobs, self._reader, self._goal = knobs, reader, goal
        self._rules, self._slot, self._commands = rules, slot, first.commands
        self._original = Copy(first, knobs)
        self._spares: dict[bool, Copy] = {}
        self._products: list[tuple[Values, str]] = []
        self._second_looks, self._build_seconds = 0, 0.0
        self.reference: Values = {n: v for n, v in knobs.baseline.items() if knobs.all[n].is_routed}
        """The values that the program gets in the runs that set the standard."""
        self.baseline: Values = knobs.baseline

    @property
    def check_digest(self) -> str:
        """Of all that decides whether an output is right."""
        masks = (pattern for metric in self._reader.metrics for pattern in metric.patterns)
        patterns = [[one.pattern for one in own] for own in (self._reader.ignored, masks)]
        parts = [self._rules.tolerance, self._rules.check, patterns]
        return hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]

    def start(self) -> None:
        """Builds and runs the program as it stands or, if it needs values, with the baseline's."""
        try:
            self._set_standard()
        except CtiError as error:
            if isinstance(error, building.BuildError):
                error.require_tools()
                self._knobs.give_undefined()
            if self.reference == self.baseline:
                raise
            self.reference = self.baseline
            self._set_standard()
        self._knobs.require_reached()

    def measure(self, values: Values) -> Measurement:
        """A few runs, which steer a search and are never the basis of a speedup."""
        runs: list[Result] = []
        try:
            copy = self._built(values)
            with slots.hold(self._slot):
                while len(runs) < MAX_RUNS and sum(r.seconds or 0 for r in runs) < ENOUGH_SECONDS:
                    runs.append(self._checked(copy, values))
        except TrialError as error:
            return error.measurement({})
        best = next(iter(self._goal.ranked(runs)), runs[0])
        samples = tuple(run.seconds or 0 for run in runs)
        return Measurement(Status.OK, samples, checks=CHECKS, metrics=best.metrics)

    def compare(self, baseline: Values, values: Values) -> Comparison | None:
        """In pairs of runs, by the first objective. None if that has no ratios, as around zero.

        Raises TrialError if any run of the configuration fails.
        """
        old, new = self._built(baseline), self._built(values)
        objective, costs = self._goal.objectives[0], []

        def cost(copy: Copy, own: Values) -> list[float]:
            """Scaled to the run's length, by which the number of pairs is chosen."""
            value = objective.value(self._checked(copy, own), self._goal.sizes or {}) or 0
            if not 1e-9 < value < 1e18:
                raise ArithmeticError
            costs.append(1 / value if objective.is_maximized else value)
            return [costs[-1] / costs[0] * self.judge.seconds]

        def of_baseline() -> list[float]:
            try:
                return cost(old, baseline)
            except TrialError as error:  # It must not be held against the configuration.
                raise CtiError(f"The baseline fails now and then. {error}") from None

        with slots.hold(self._slot), contextlib.suppress(ArithmeticError):
            pairs = comparison.compare(of_baseline, lambda: cost(new, values))
            scale = costs[0] / self.judge.seconds if self._goal.is_time else 1
            sides = (pairs.baseline, pairs.recipe)
            return Comparison(*([[sample * scale for sample in one] for one in s] for s in sides))
        return None

    def idle(self) -> Iterator[str]:
        """The parameters whose values all gave the same machine code, with the others alike."""
        for name, knob in self._knobs.all.items():
            groups: dict[str, dict[str, str]] = {}
            for values, product in (pair for pair in self._products if pair[1]):
                others = self._knobs.built({**values, name: ""})
                groups.setdefault(others, {})[repr(values.get(name, knob.present))] = product
            varied = [set(own.values()) for own in groups.values() if len(own) > 1]
            is_compiled = knob.users and not any(f.endswith(LOADED_SUFFIXES) for f in knob.users)
            if is_compiled and knob.is_built and varied and all(len(own) == 1 for own in varied):
                yield name

    def _set_standard(self) -> None:
        started = time.monotonic()
        self._original.build(self.reference)
        self._build_seconds = time.monotonic() - started
        self._products = [(self.reference, self._original.product)]
        with slots.hold(self._slot):
            rules, workspace = self._rules, self._original.workspace
            self.judge = Judge(workspace, rules.tolerance, rules.check, self._reference_runner())

    def _reference_runner(self) -> Callable[..., Run]:
        is_first = True

        def run(
            workspace: Workspace,
            environment: Mapping[str, str] = {},
            seconds: float | None = None,
            *,
            check: str | None = None,
        ) -> Run:
            nonlocal is_first
            limit = seconds or self._rules.timeout_seconds
            done = self._original.run(self.reference, environment, limit, check)
            if is_first:
                self._require_good(done)
            is_first = False
            own = {n: k.present for n, k in self._knobs.all.items() if k.present is not None}
            self._reader.scrub(
                done, self._knobs.environment(own | dict(self.reference)), is_reference=True
            )
            return done

        return run

    def _require_good(self, run: Run) -> None:
        ending = self._original.workspace.unmoved(run.ending)
        if run.code is None:
            raise CtiError("The program as it stands runs past --timeout. Give it more time.")
        if run.was_killed or (run.code and not self._rules.check):
            advice = "" if run.was_killed else "\nIf it always ends so, give --check your own test."
            raise CtiError(f"The program as it stands {ending}{advice}")
        found = self._reader.read(run)
        if missing := [metric.name for metric in self._reader.metrics if metric.name not in found]:
            raise InputError(
                f'The program prints no number for "{missing[0]}". Name the words beside the '
                f"number, or give --metric 'NAME=PATTERN' with a group around it. It {ending}"
            )

    def _built(self, values: Values) -> Copy:
        wanted = self._knobs.built(values)
        for copy in (self._original, *self._spares.values()):
            if copy.built == wanted:
                return copy
        is_baseline = wanted == self._knobs.built(self.baseline)
        if is_baseline not in self._spares:
            workspace = self.enter_context(copied(self._commands))
            self._spares[is_baseline] = Copy(workspace, self._knobs)
        copy = self._spares[is_baseline]
        try:
            copy.build(values, max(PATIENCE * self._build_seconds, MIN_BUILD_SECONDS))
        except building.BuildTimeoutError as error:
            raise TrialError(Status.TIMEOUT, str(error)) from None
        except building.BuildError as error:
            raise TrialError.from_compiler(error.log or str(error)) from None
        self._products.append((values, copy.product))
        return copy

    def _checked(self, copy: Copy, values: Values) -> Result:
        usual = PATIENCE * self.judge.seconds + MIN_RUN_SECONDS
        limit = self._rules.timeout_seconds or math.ceil(usual)
        try:
            run = copy.run(values, {}, limit, self._rules.check)
        except CtiError as error:
            raise TrialError(Status.CRASHED, str(error)) from None
        try:
            if run.code is None:
                raise TrialError(Status.TIMEOUT, f"It was stopped after {limit:g} s.")
            metrics, ending = self._reader.read(run), copy.workspace.unmoved(run.ending)
            self._reader.scrub(run, self._knobs.environment(values), is_reference=False)
            if objection := self._objection(run, copy.workspace):
                has_crashed = run.was_killed or (run.code and not self._rules.check)
                status = Status.CRASHED if has_crashed else Status.WRONG_OUTPUT
                message = f"{objection[0].upper()}{objection[1:]}."
                raise TrialError(status, message, ending if has_crashed else "")
        finally:
            run.discard()
        if missing := [m.name for m in self._reader.metrics if m.name not in metrics]:
            raise TrialError(Status.WRONG_OUTPUT, f'It prints no number for "{missing[0]}".')
        return Result({**self._knobs.baseline, **values}, Status.OK, run.seconds, metrics)

    def _objection(self, run: Run, workspace: Workspace) -> str | None:
        objection = self.judge.objection(run, workspace)
        is_doubtful = objection and not (self._rules.check or run.code)
        if is_doubtful and self._second_looks < MAX_SECOND_LOOKS:  # That token may vary, too.
            self._second_looks += 1
            self.judge.time_original()
            return self.judge.objection(run, workspace)
        return objection
