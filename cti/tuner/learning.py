"""The dynamic tuner's work for one problem: a trial now and then, and afterwards a watch."""

import contextlib
import dataclasses
import math
import statistics
import time
from collections import deque
from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from threading import Lock, Thread
from typing import Any

import numpy as np

from cti.codelet.expressions import ExpressionError, Value
from cti.codelet.space import Point
from cti.errors import CtiError
from cti.execution.in_place import Call
from cti.execution.measurement import Status, TrialError
from cti.tuner.notebook import Notebook, Page
from cti.tuner.problem import Guidance, Problem, Rehearsal
from cti.tuning.goals import Goal
from cti.tuning.results import Result, spelled
from cti.tuning.search import Experience, Search, Searcher, Task

TIMINGS, PAIRS = 2, 5
LEAST_GAIN = 1.03
FREE_SECONDS = 0.1
WATCH_SECONDS, MOST_UNWATCHED, WATCHED, DRIFT = 0.05, 500, 5, 2.0
"""A settled kernel is timed this often. Its data have changed if so many times are so far off."""


@dataclass
class Allowance:
    """Tuning may take a share of the time that the application has spent on anything else."""

    share: float | None
    _started: float | None = None
    spent_seconds: float = 0.0

    def is_left(self) -> bool:
        self._started = self._started or time.perf_counter()
        others = time.perf_counter() - self._started - self.spent_seconds
        return self.share is None or self.spent_seconds < FREE_SECONDS + self.share * others

    def charge(self, seconds: float) -> None:
        self.spent_seconds += seconds


@dataclass(frozen=True)
class Shared:
    """By all shapes of a kernel."""

    notebook: Notebook
    searcher: Searcher
    budget: int
    allowance: Allowance
    ahead: int = 2
    """How many candidates are compiled, or wait for that. With 1, no compiler runs in a trial."""
    recalls_failures: bool = True
    """Not of code that is known to be sound: they came from that run, as a lack of memory does."""
    compiling: Lock = field(default_factory=Lock)


class Learning:
    def __init__(self, shared: Shared, problem: Problem) -> None:
        self._shared, self._problem, self._place = shared, problem, problem.place
        self._page = Page(shared.notebook.code, problem.place.name, problem.shape)
        self._own = problem.space.configuration(problem.space.first)
        self.unwatched = 0
        """The calls to come that need no attention."""
        self._first = self.best = self._first_that_worked()
        self.results: list[Result] = []
        self._baseline = self._compiled_now(self.best)
        self.call = self._baseline
        self._watched: deque[float] = deque(maxlen=WATCHED)
        self._usual_seconds: float | None = None
        self._search: Search | None = None
        self.is_settled = False
        self._recall()
        self._begin(problem.guidance(shared.notebook))

    def attend(self, values: Sequence[Any], queue: Any) -> Any:
        """Does the work, and perhaps a trial before it or a timing of it."""
        if not self._place.may_wait(queue):
            return self.call(values, queue)
        if self.is_settled:
            return self._watch(values, queue)
        allowance = self._shared.allowance
        is_ready = allowance.share is None or not self._waiting or self._waiting[0][1].done()
        if allowance.is_left() and is_ready:
            started = time.perf_counter()
            try:
                if rehearsal := self._problem.rehearsal(values, queue):
                    self.try_next(rehearsal)
            finally:
                allowance.charge(time.perf_counter() - started)
        return self.call(values, queue)

    def _notes(self) -> list[tuple[str, Result | None]]:
        """Since `tune` last saw the baseline fail. What came before was judged by its outputs."""
        notes: list[tuple[str, Result | None]] = []
        for kind, result, _ in self._shared.notebook.entries(self._page):
            is_failure = kind == "tried" and result and result.seconds is None
            if is_failure and result and result.parameters == self._own:
                notes.clear()
            notes.append((kind, result))
        return notes

    def _tried(self, *, worked: bool) -> list[Mapping[str, Value]]:
        """By what `tune` last found of each configuration."""
        latest = {repr(r.parameters): r for kind, r in self._notes() if r and kind == "tried"}
        return [r.parameters for r in latest.values() if (r.seconds is not None) == worked]

    def _first_that_worked(self) -> Mapping[str, Value]:
        if (own := self._own) not in self._tried(worked=False):
            return own
        if (found := next(filter(self._point, self._tried(worked=True)), None)) is None:
            raise CtiError(
                f"{self._problem.name}: `tune` saw the baseline, {spelled(own)}, fail at "
                "this shape, and nothing else work. Mend it, or put other values first."
            )
        return found

    def _recall(self) -> None:
        """A trial that began and has no end took the application down."""
        in_flight, best = dict[str, Result](), self.best
        for kind, result in self._notes():
            if kind == "changed":
                self.results, best = self._failures(), self._first
            elif result and kind == "began":
                in_flight[repr(result.parameters)] = result
            elif result and kind in ("rehearsed", "abandoned"):
                in_flight.pop(repr(result.parameters), None)
                self.results += [result] * (kind == "rehearsed")
                best = result.parameters if result.is_gain else best
        self.results += in_flight.values()
        if not self._shared.recalls_failures:
            self.results = [result for result in self.results if result.seconds is not None]
        if self._point(best) is not None and best not in (self.best, *self._tried(worked=False)):
            with contextlib.suppress(CtiError):  # The compiler may be another by now.
                self.call, self.best = self._compiled_now(best), best

    def _begin(self, guidance: Guidance) -> None:
        self._history, self._search = guidance.history, None
        self._waiting: deque[tuple[Point, Future[None]]] = deque()
        failed = dict.fromkeys(map(self._point, self._tried(worked=False)))
        told = failed | {self._point(r.parameters): Goal().cost(r) for r in self.results}
        self._costs = {point: cost for point, cost in told.items() if point is not None}
        leads = map(self._point, [self._first, *guidance.leads])
        self._leads = iter([point for point in leads if point is not None])
        self._ask_ahead()

    def _ask_ahead(self) -> None:
        if self._problem.is_solved(self.results, self._shared.budget):
            self._waiting.clear()
        else:
            self._fill_queue()
        self.is_settled = not self._waiting

    def _fill_queue(self) -> None:
        while len(self._waiting) < min(self._shared.ahead, self._shared.budget - len(self.results)):
            if (point := next(self._leads, None)) is None and (point := self._ask()) is None:
                return
            if point not in self._costs and point not in dict(self._waiting):
                self._queue(point)

    def _ask(self) -> Point | None:
        """The searcher starts when the leads run out, since that may take as long as a trial."""
        if self._search is None:
            space, cost = self._problem.space, Goal().cost
            pairs = ([(r.parameters, cost(r)) for r in own] for own in self._history)
            known = filter(None, (Experience.of(space, own) for own in pairs))
            self._search = self._shared.searcher.start(Task(space, 0, list(known)))
            for point, told in self._costs.items():
                self._search.tell(point, told)
        return self._search.ask()

    def _queue(self, point: Point) -> None:
        configuration, compile_ = self._problem.space.configuration(point), self._problem.compile
        compiling = self._shared.compiling
        done: Future[None] = Future()

        def compile_it() -> None:
            try:
                with compiling:
                    compile_(configuration)
                done.set_result(None)
            except Exception as error:
                done.set_exception(error)

        Thread(target=compile_it, daemon=self._problem.compiles_apart).start()
        self._waiting.append((point, done))

    def try_next(self, rehearsal: Rehearsal) -> None:
        if not self._waiting:  # Ctrl-C came while the searcher was choosing.
            self._ask_ahead()
            return
        point, compiled = self._waiting[0]
        configuration, notebook = self._problem.space.configuration(point), self._shared.notebook
        compiled.exception()
        message = "The application ended during this trial."
        result = Result(configuration, Status.CRASHED, message=message)
        notebook.add(self._page, "began", result)
        try:
            compiled.result()
            result = self._rehearse(configuration, rehearsal)
        except (TrialError, ExpressionError, MemoryError) as error:
            status = getattr(error, "status", Status.INVALID)
            result = Result(configuration, status.value, message=str(error))
        except BaseException:
            notebook.add(self._page, "abandoned", result)
            raise
        notebook.add(self._page, "rehearsed", result)
        self.results.append(result)
        self._waiting.popleft()
        self._costs[point] = Goal().cost(result)
        if self._search is not None:
            self._search.tell(point, self._costs[point])
        self._ask_ahead()

    def _rehearse(self, configuration: Mapping[str, Value], rehearsal: Rehearsal) -> Result:
        is_trusted = configuration == self.best
        call = self.call if is_trusted else self._problem.bind(configuration)
        trusted_seconds = rehearsal.check(call, self.call)
        samples = [rehearsal.seconds(call) for _ in range(TIMINGS)]
        result = Result(configuration, Status.OK.value, min(samples), samples=samples)
        if is_trusted or min(samples) * LEAST_GAIN > trusted_seconds:
            return result
        pairs = [[rehearsal.seconds(one) for one in (self.call, call)] for _ in range(PAIRS)]
        samples = [*samples, *(new for _, new in pairs)]
        result = dataclasses.replace(result, seconds=min(samples), samples=samples)
        if statistics.median(old / new for old, new in pairs) < LEAST_GAIN:
            return result
        if not rehearsal.vouches_for(call, self._baseline):
            return dataclasses.replace(result, message="The call changed nothing to check it by.")
        self.call, self.best = call, configuration
        return dataclasses.replace(result, is_gain=True)

    def _watch(self, values: Sequence[Any], queue: Any) -> Any:
        answers = []
        seconds = self._place.timed(lambda *given: answers.append(self.call(*given)), values, queue)
        self._watched.append(seconds)
        if self._usual_seconds is None:
            if len(self._watched) == WATCHED:
                self._usual_seconds = statistics.median(self._watched)
        elif 1 / DRIFT < seconds / self._usual_seconds < DRIFT:
            self._watched.clear()
            self.unwatched = min(math.ceil(WATCH_SECONDS / self._usual_seconds), MOST_UNWATCHED)
        elif len(self._watched) == WATCHED:
            self._start_over()
        return answers[0]

    def _start_over(self) -> None:
        """The winner is checked anew like any other, and the old results put it first in line."""
        guidance = self._problem.guidance(self._shared.notebook)
        self._shared.notebook.add(self._page, "changed")
        self.call, self.best = self._baseline, self._first
        self.results, self._usual_seconds = self._failures(), None
        self._watched.clear()
        self._begin(guidance)

    def _failures(self) -> list[Result]:
        return [result for result in self.results if result.seconds is None]

    def _point(self, configuration: Mapping[str, Value]) -> Point | None:
        point, space = self._problem.space.point(configuration), self._problem.space
        return point if point is not None and len(space.allowed(np.array([point]))) else None

    def _compiled_now(self, configuration: Mapping[str, Value]) -> Call:
        try:
            with self._shared.compiling:
                self._problem.compile(configuration)
            return self._problem.bind(configuration)
        except TrialError as error:
            problem = f"{self._problem.name} with {spelled(configuration)}: {error}\n{error.log}"
            raise CtiError(problem.rstrip()) from None
