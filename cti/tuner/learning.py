"""The dynamic tuner's work for one problem shape: a trial now and then, and afterwards a watch."""

import contextlib
import dataclasses
import math
import operator
import statistics
import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from threading import Lock, Thread
from typing import Any

import numpy as np

from cti.codelet.expressions import ExpressionError, Value
from cti.codelet.space import Point
from cti.errors import CtiError
from cti.execution.bench import DEFAULT_TIMEOUT_SECONDS
from cti.execution.in_place import Call, Place
from cti.execution.measurement import Status, TrialError
from cti.tuner.definition import Bound
from cti.tuner.notebook import Notebook, Page
from cti.tuner.rehearsal import Rehearsal
from cti.tuning.goals import Goal
from cti.tuning.results import Result, spelled
from cti.tuning.search import Experience, Searcher, Task

AHEAD, TIMINGS, PAIRS = 2, 2, 5
LEAST_GAIN = 1.03
FREE_SECONDS = 0.1
WATCH_SECONDS, MOST_UNWATCHED, WATCHED, DRIFT = 0.05, 500, 5, 2.0
"""A settled kernel is timed this often. Its data have changed if so many times are so far off."""


@dataclass
class Allowance:
    """Tuning may take a share of the time that the application has spent on anything else."""

    share: float | None
    _started: float | None = None
    _spent: float = 0.0

    def is_left(self) -> bool:
        self._started = self._started or time.perf_counter()
        others = time.perf_counter() - self._started - self._spent
        return self.share is None or self._spent < FREE_SECONDS + self.share * others

    def charge(self, seconds: float) -> None:
        self._spent += seconds


@dataclass(frozen=True)
class Shared:
    """By all shapes of a kernel."""

    notebook: Notebook
    searcher: Searcher
    budget: int
    allowance: Allowance
    compiling: Lock = field(default_factory=Lock)


class Learning:
    def __init__(self, shared: Shared, bound: Bound, place: Place, arrays: Sequence[int]) -> None:
        self._shared, self._bound, self._place, self._arrays = shared, bound, place, arrays
        self._page = Page(shared.notebook.code, place.name, bound.shape)
        self.conversions = [
            (n, _converter(value))
            for n, value in enumerate(bound.values)
            if n not in arrays and hasattr(value, "dtype")
        ]
        self.unwatched = 0
        """The calls to come that need no attention."""
        self._first = self.best = self._first_that_worked()
        self.results: list[Result] = []
        self._baseline = self._compiled_now(self.best)
        self.call = self._baseline
        self._watched: deque[float] = deque(maxlen=WATCHED)
        self._usual_seconds: float | None = None
        self._recall()
        self._begin(shared.notebook.history())

    @property
    def is_settled(self) -> bool:
        return not self._waiting

    def attend(self, values: Sequence[Any], queue: Any) -> Any:
        """Does the work, and perhaps a trial before it or a timing of it."""
        if not self._place.may_wait(queue):
            return self.call(values, queue)
        if self.is_settled:
            return self._watch(values, queue)
        allowance = self._shared.allowance
        if allowance.is_left() and (self._waiting[0][1].done() or allowance.share is None):
            started, arguments = time.perf_counter(), self._bound.codelet.manifest.passed
            rehearsal = Rehearsal(self._place, arguments, self._arrays, values, queue)
            try:
                if rehearsal.is_possible:
                    self._try_next(rehearsal)
            finally:
                allowance.charge(time.perf_counter() - started)
        return self.call(values, queue)

    def _notes(self) -> list[tuple[str, Result | None]]:
        """Since `tune` last saw the baseline fail. What came before was judged by its outputs."""
        notes: list[tuple[str, Result | None]] = []
        for kind, result, _ in self._shared.notebook.entries(self._page):
            is_failure = kind == "tried" and result and result.seconds is None
            if is_failure and result and result.parameters == self._bound.codelet.parameters:
                notes.clear()
            notes.append((kind, result))
        return notes

    def _tried(self, *, worked: bool) -> list[Mapping[str, Value]]:
        """By what `tune` last found of each configuration."""
        latest = {repr(r.parameters): r for kind, r in self._notes() if r and kind == "tried"}
        return [r.parameters for r in latest.values() if (r.seconds is not None) == worked]

    def _first_that_worked(self) -> Mapping[str, Value]:
        if (own := self._bound.codelet.parameters) not in self._tried(worked=False):
            return own
        if (found := next(filter(self._point, self._tried(worked=True)), None)) is None:
            raise CtiError(
                f"{self._bound.codelet.name}: `tune` saw the baseline, {spelled(own)}, fail at "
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
        if self._point(best) is not None and best not in (self.best, *self._tried(worked=False)):
            with contextlib.suppress(CtiError):  # The compiler may be another by now.
                self.call, self.best = self._compiled_now(best), best

    def _begin(self, history: Sequence[Sequence[Result]]) -> None:
        space, goal = self._bound.space, Goal()
        known = (
            Experience.of(space, [(r.parameters, goal.cost(r)) for r in own]) for own in history
        )
        self._search = self._shared.searcher.start(Task(space, 0, list(filter(None, known))))
        self._waiting: deque[tuple[Point, Future[None]]] = deque()
        failed = dict.fromkeys(map(self._point, self._tried(worked=False)))
        told = failed | {self._point(r.parameters): goal.cost(r) for r in self.results}
        for point, cost in told.items():
            if point is not None:
                self._search.tell(point, cost)
        if (first := space.point(self._first)) is not None and first not in told:
            self._search.tell(first, None)
            self._queue(first)
        self._ask_ahead()

    def _ask_ahead(self) -> None:
        while len(self._waiting) < min(AHEAD, self._shared.budget - len(self.results)):
            if (point := self._search.ask()) is None:
                return
            self._queue(point)

    def _queue(self, point: Point) -> None:
        codelet = self._bound.codelet.with_parameters(self._bound.space.configuration(point))
        done: Future[None] = Future()

        def compile_it() -> None:
            try:
                with self._shared.compiling:
                    self._place.compile(codelet, DEFAULT_TIMEOUT_SECONDS)
                done.set_result(None)
            except Exception as error:
                done.set_exception(error)

        Thread(target=compile_it, daemon=self._place.compiles_apart).start()
        self._waiting.append((point, done))

    def _try_next(self, rehearsal: Rehearsal) -> None:
        point, compiled = self._waiting[0]
        configuration, notebook = self._bound.space.configuration(point), self._shared.notebook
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
        self._search.tell(point, Goal().cost(result))
        self._ask_ahead()

    def _rehearse(self, configuration: Mapping[str, Value], rehearsal: Rehearsal) -> Result:
        is_trusted = configuration == self.best
        call = (
            self.call
            if is_trusted
            else self._place.bind(self._bound.codelet.with_parameters(configuration))
        )
        trusted_seconds, want = rehearsal.run(self.call)
        if not is_trusted:
            rehearsal.check(rehearsal.run(call)[1], want)
        samples = [rehearsal.run(call)[0] for _ in range(TIMINGS)]
        result = Result(configuration, Status.OK.value, min(samples), samples=samples)
        if is_trusted or min(samples) * LEAST_GAIN > trusted_seconds:
            return result
        pairs = [[rehearsal.run(one)[0] for one in (self.call, call)] for _ in range(PAIRS)]
        if statistics.median(old / new for old, new in pairs) < LEAST_GAIN:
            return result
        other = rehearsal.on_other_data()
        other.check(other.run(call)[1], after := other.run(self._baseline)[1], inputs_too=True)
        if not other.changes_anything(after):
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
        history = self._shared.notebook.history()
        self._shared.notebook.add(self._page, "changed")
        self.call, self.best = self._baseline, self._first
        self.results, self._usual_seconds = self._failures(), None
        self._watched.clear()
        self._begin(history)

    def _failures(self) -> list[Result]:
        return [result for result in self.results if result.seconds is None]

    def _point(self, configuration: Mapping[str, Value]) -> Point | None:
        point, space = self._bound.space.point(configuration), self._bound.space
        return point if point is not None and len(space.allowed(np.array([point]))) else None

    def _compiled_now(self, configuration: Mapping[str, Value]) -> Call:
        codelet = self._bound.codelet.with_parameters(configuration)
        try:
            with self._shared.compiling:
                self._place.compile(codelet, DEFAULT_TIMEOUT_SECONDS)
            return self._place.bind(codelet)
        except TrialError as error:
            problem = f"{codelet.name} with {spelled(configuration)}: {error}\n{error.log}"
            raise CtiError(problem.rstrip()) from None


def _converter(value: Any) -> Callable[[Any], Any]:
    """From what a caller gives to what the first call had."""
    kind, record = value.dtype.type, value.dtype
    if value.shape:
        return lambda given: np.frombuffer(given.tobytes(), record, 1)
    return (lambda given: kind(operator.index(given))) if record.kind in "iu" else kind
