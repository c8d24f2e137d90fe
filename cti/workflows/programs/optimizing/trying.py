"""Trying changes in the program itself: building a patched copy, checking it and timing it."""

import contextlib
import dataclasses
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from cti.codelet.codelet import Codelet
from cti.errors import CtiError
from cti.execution import comparison
from cti.execution.comparison import Comparison
from cti.extraction import pipeline
from cti.extraction.results import HotSpot
from cti.extraction.stopwatch import Stopwatch
from cti.patching import NotPortableError
from cti.program import building, running
from cti.program.commands import Commands
from cti.program.judging import Judge
from cti.program.workspace import Workspace, copied
from cti.workflows.programs import extracting
from cti.workflows.programs.changes import Change, files_with
from cti.workflows.programs.optimizing.finding import unchecked

PATIENCE = 3
STOPWATCH_PAIRS = 3


class RejectedError(CtiError):
    """A clause on what is wrong with the patched program."""


class DiffersError(RejectedError):
    """It ran to its end, but its outputs are not the original's."""


@dataclass(frozen=True)
class Patched:
    changes: Sequence[Change]
    files: Mapping[str, bytes]
    workspace: Workspace

    @property
    def in_functions(self) -> list[Change]:
        return [change for change in self.changes if not change.is_of_program]


class Trials(contextlib.ExitStack):
    """The copies last until it is closed."""

    def __init__(
        self, commands: Commands, tolerance: float, check: str | None, capture: pipeline.Options
    ) -> None:
        super().__init__()
        self._commands, self._capture = commands, capture
        self._tolerance, self._check = tolerance, check

    def __enter__(self) -> "Trials":
        with contextlib.ExitStack() as opening:
            self.original = opening.enter_context(self._copy({}))
            building.build(self.original)
            self.push(opening.pop_all())
        return self

    @cached_property
    def judge(self) -> Judge:
        return Judge(self.original, self._tolerance, self._check)

    def checked(self, changes: Sequence[Change]) -> Patched:
        """Raises RejectedError unless it builds, and does what the original does."""
        try:
            files = files_with(changes, self._commands.folder)
            with contextlib.ExitStack() as opening:
                patched = Patched(changes, files, opening.enter_context(self._copy(files)))
                building.build(patched.workspace)
                self._time(patched)
                self.push(opening.pop_all())
        except NotPortableError as error:
            raise RejectedError(str(error)[0].lower() + str(error)[1:].rstrip(".")) from None
        except building.BuildError as error:
            raise RejectedError(f"it does not build: {error.first_error}") from None
        if patched.in_functions and not self.judge.sees_results:
            self._check_inside(patched)
        return patched

    def compared(self, *programs: Patched) -> list[Comparison]:
        """Each with the original, in the same rounds. Every run's output is checked."""
        others: list[list[list[float]]] = [[] for _ in programs[1:]]

        def time_all() -> list[float]:
            for samples, other in zip(others, programs[1:], strict=True):
                samples.append([self._time(other)])
            return [self._time(programs[0])]

        first = comparison.compare(lambda: [self.judge.time_original()], time_all)
        return [first, *(Comparison(first.baseline, samples) for samples in others)]

    def speedups_inside(self, patched: Patched) -> list[float | None]:
        """Of each changed function. A small one's gain would drown in the whole run's noise."""
        functions = [(c.spot.place.file, _plain_name(c.spot)) for c in patched.in_functions]
        outlined = [
            c if c.is_of_program else dataclasses.replace(c, files=c.spot.outlined, build_flags={})
            for c in patched.changes
        ]
        with (
            self._copy(files_with(outlined, self._commands.folder)) as old,
            self._copy(patched.files) as new,
        ):
            watches = [Stopwatch(one, functions, self._capture.rank) for one in (old, new)]
            rounds = [[watch.run() for watch in watches] for _ in range(STOPWATCH_PAIRS)]
        before, after = ([*map(min, zip(*side, strict=True))] for side in zip(*rounds, strict=True))
        return [a / b if a and b else None for a, b in zip(before, after, strict=True)]

    def _time(self, patched: Patched) -> float:
        seconds = PATIENCE * self.judge.seconds + 10
        run = running.run(patched.workspace, seconds=seconds, check=self._check)
        objection = self.judge.objection(run, patched.workspace)
        if objection and not self._check and run.code is not None:  # That token may vary, too.
            self.judge.time_original()
            objection = self.judge.objection(run, patched.workspace)
        run.discard()
        if objection:
            was_compared = not (self._check or run.was_killed or run.code is None)
            raise (DiffersError if was_compared else RejectedError)(objection)
        return run.seconds

    def _check_inside(self, patched: Patched) -> None:
        """Captures each function in the patched program, and replays it with the original code."""
        spots = [change.spot for change in patched.in_functions]
        options = dataclasses.replace(self._capture, functions=[*map(_plain_name, spots)])
        with self._copy(patched.files) as workspace:
            try:
                found = pipeline.extract(workspace, options, extracting.replay, lambda _: None)
            except CtiError as error:
                raise RejectedError(f"its functions cannot be captured: {error}") from None
            captured = {spot.codelet.manifest.entry: spot for spot in found.hot_spots}
            for change, spot in zip(patched.in_functions, spots, strict=True):
                if not (again := captured.get(spot.codelet.manifest.entry)):
                    raise RejectedError(
                        f"it prints no result, and {spot.place} cannot be captured in it"
                    )
                replayed = extracting.replay(self._with_original_code(again, change), spot.seconds)
                if not replayed.ok:
                    raise RejectedError(
                        f"{spot.place} gives other outputs in it: {replayed.message}"
                    )

    def _with_original_code(self, captured: HotSpot, change: Change) -> Codelet:
        old, new = change.spot.codelet, captured.codelet
        code = {name: file for name, file in old.code.items() if name != old.manifest.wrapper}
        strict = {} if self._tolerance else {"rtol": 0.0, "atol": 0.0}
        noisy = [array.name for array in change.codelet.arrays if array.role == "scratch"]
        new = unchecked(new, noisy)
        return dataclasses.replace(new, files={**new.files, **code}).with_keys(
            sources=old.manifest.sources,
            flags=old.flags,
            arguments=tuple(a.model_copy(update=strict) for a in new.manifest.arguments),
        )

    def _copy(self, files: Mapping[str, bytes]) -> contextlib.AbstractContextManager[Workspace]:
        return copied(self._commands, files)


def _plain_name(spot: HotSpot) -> str:
    return re.sub(r"<.*>", "", spot.codelet.manifest.entry)
