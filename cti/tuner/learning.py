"""The dynamic tuner's work for one problem: a trial now and then, and afterwards a watch."""

import contextlib
import dataclasses
import statistics
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from threading import Lock, Thread
from typing import Any

import numpy as np

from cti.codelet.expressions import ExpressionError
from cti.codelet.space import Point
from cti.errors import CtiError
from cti.execution.in_place import Call
from cti.execution.measurement import Status, TrialError
from cti.tuner import recall
from cti.tuner.allowance import Allowance
from cti.tuner.notebook import Kind, Note, Notebook
from cti.tuner.problem import Guidance, Problem, Rehearsal, Settings
from cti.tuner.watch import Watch
from cti.tuning.goals import Goal
from cti.tuning.results import Result, spelled
from cti.tuning.search import Experience, Search, Searcher, Task

TIMINGS, PAIRS = 2, 5
MIN_GAIN = 1.03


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
        self._page = shared.notebook.page(problem.place.name, problem.shape)
        own = problem.space.configuration(problem.space.first)
        past = recall.recalled(shared.notebook.notes(self._page), own)
        self._failed = past.failed
        self._first = self.best = own if own not in past.failed else self._stand_in(own, past)
        self._baseline = self.call = self._compiled_now(self._first)
        self.results = [r for r in past.results if r.seconds is not None or shared.recalls_failures]
        winner = past.winner
        if winner and winner not in (self._first, *past.failed) and self._point(winner):
            with contextlib.suppress(CtiError):  # The compiler may be another by now.
                self.call, self.best = self._compiled_now(winner), winner
        self.unwatched = 0
        """The calls to come that need no attention."""
        self.is_settled = False
        self._begin(problem.guidance(shared.notebook))

    def attend(self, values: Sequence[Any], queue: Any) -> Any:
        """Does the work, and perhaps a trial before it or a timing of it."""
        if not self._place.may_wait(queue):
            return self.call(values, queue)
        if self.is_settled:
            return self._watched_call(values, queue)
        allowance = self._shared.allowance
        is_ready = allowance.is_endless or not self._waiting or self._waiting[0][1].done()
        if allowance.is_left() and is_ready:
            with allowance.charged():
                if rehearsal := self._problem.rehearsal(values, queue):
                    self.try_next(rehearsal)
        return self.call(values, queue)

    def try_next(self, rehearsal: Rehearsal) -> None:
        if not self._waiting:  # Ctrl-C came while the searcher was choosing.
            self._ask_ahead()
            return
        point, compiled = self._waiting[0]
        configuration = self._problem.space.configuration(point)
        compiled.exception()  # An end during this wait is not the configuration's fault.
        message = "The application ended during this trial."
        result = Result(configuration, Status.CRASHED.value, message=message)
        self._note(Kind.BEGAN, result)
        try:
            compiled.result()
            result = self._rehearse(configuration, rehearsal)
        except (TrialError, ExpressionError, MemoryError) as error:
            status = error.status if isinstance(error, TrialError) else Status.INVALID
            result = Result(configuration, status.value, message=str(error))
        except BaseException:
            self._note(Kind.ABANDONED, result)
            raise
        self._note(Kind.REHEARSED, result)
        self.results.append(result)
        self._waiting.popleft()
        self._costs[point] = Goal().cost(result)
        if self._search is not None:
            self._search.tell(point, self._costs[point])
        self._ask_ahead()

    def _stand_in(self, baseline: Settings, past: recall.Recalled) -> Settings:
        if (found := next(filter(self._point, past.worked), None)) is None:
            raise CtiError(
                f"{self._problem.name}: `tune` saw the baseline, {spelled(baseline)}, fail at "
                "this shape, and nothing else work. Mend it, or put other values first."
            )
        return found

    def _begin(self, guidance: Guidance) -> None:
        self._history, self._watch = guidance.history, Watch()
        self._search: Search | None = None
        self._waiting: deque[tuple[Point, Future[None]]] = deque()
        failed = dict.fromkeys(map(self._point, self._failed))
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
                configuration = self._problem.space.configuration(point)
                self._waiting.append((point, self._compiled_later(configuration)))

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

    def _rehearse(self, configuration: Settings, rehearsal: Rehearsal) -> Result:
        is_trusted = configuration == self.best
        call = self.call if is_trusted else self._problem.bind(configuration)
        trusted_seconds = rehearsal.check(call, self.call)
        samples = [rehearsal.seconds(call) for _ in range(TIMINGS)]
        result = Result(configuration, Status.OK.value, min(samples), samples=samples)
        if is_trusted or min(samples) * MIN_GAIN > trusted_seconds:
            return result
        pairs = [[rehearsal.seconds(one) for one in (self.call, call)] for _ in range(PAIRS)]
        samples = [*samples, *(new for _, new in pairs)]
        result = dataclasses.replace(result, seconds=min(samples), samples=samples)
        if statistics.median(old / new for old, new in pairs) < MIN_GAIN:
            return result
        if not rehearsal.vouches_for(call, self._baseline):
            return dataclasses.replace(result, message="The call changed nothing to check it by.")
        self.call, self.best = call, configuration
        return dataclasses.replace(result, is_gain=True)

    def _watched_call(self, values: Sequence[Any], queue: Any) -> Any:
        answers = []
        seconds = self._place.timed(lambda *given: answers.append(self.call(*given)), values, queue)
        self.unwatched = self._watch.add(seconds)
        if self._watch.has_drifted:
            self._start_over()
        return answers[0]

    def _start_over(self) -> None:
        """The winner is checked anew like any other, and the old results put it first in line."""
        guidance = self._problem.guidance(self._shared.notebook)
        self._note(Kind.CHANGED)
        self.call, self.best = self._baseline, self._first
        self.results = recall.failures(self.results)
        self._begin(guidance)

    def _note(self, kind: Kind, result: Result | None = None) -> None:
        self._shared.notebook.add(self._page, Note(kind, result))

    def _point(self, configuration: Settings) -> Point | None:
        point, space = self._problem.space.point(configuration), self._problem.space
        return point if point is not None and len(space.allowed(np.array([point]))) else None

    def _compiled_later(self, configuration: Settings) -> Future[None]:
        compile_, compiling = self._problem.compile, self._shared.compiling
        done: Future[None] = Future()

        def compile_it() -> None:
            try:
                with compiling:
                    compile_(configuration)
                done.set_result(None)
            except Exception as error:
                done.set_exception(error)

        Thread(target=compile_it, daemon=self._problem.compiles_apart).start()
        return done

    def _compiled_now(self, configuration: Settings) -> Call:
        try:
            with self._shared.compiling:
                self._problem.compile(configuration)
            return self._problem.bind(configuration)
        except TrialError as error:
            problem = f"{self._problem.name} with {spelled(configuration)}: {error}\n{error.log}"
            raise CtiError(problem.rstrip()) from None
