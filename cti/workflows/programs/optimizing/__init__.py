"""From a slow program to a checked, measured patch."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from django.contrib.auth.models import User

from cti import units
from cti.codelet.files import File
from cti.execution.comparison import Comparison
from cti.extraction import pipeline
from cti.extraction.results import Extraction
from cti.program.commands import Commands
from cti.program.judging import DEFAULT_TOLERANCE
from cti.repository import models, programs
from cti.tuning import diffs
from cti.workflows.programs import extracting, reports
from cti.workflows.programs.changes import Change, side_by_side
from cti.workflows.programs.optimizing import heap
from cti.workflows.programs.optimizing.finding import Finder, Wishes
from cti.workflows.programs.optimizing.trying import DiffersError, Patched, RejectedError, Trials
from cti.workflows.progress import SILENT, Progress

__all__ = ["Options", "Outcome", "Wishes", "optimize"]

MIN_SHARE, MIN_SAVING = 0.03, 0.005
MIN_SPEEDUP_INSIDE = 1.02
OWN_CHECK = "If such a difference does not matter, give your own test with --check."


@dataclass(frozen=True)
class Options:
    extraction: pipeline.Options = field(default_factory=pipeline.Options)
    wishes: Wishes = field(default_factory=Wishes)
    tolerance: float = DEFAULT_TOLERANCE
    check: str | None = None


@dataclass
class Outcome:
    extraction: Extraction
    row: models.Program
    patch: bytes = b""
    changes: Sequence[Change] = ()
    comparison: Comparison | None = None
    """Of the patched program; None without a confirmed gain."""
    flags_speedup: float = 1.0
    """Of a patch without rewrites."""
    predicted: float = 1.0
    """From the codelets' speedups and shares."""
    checked_by: str = ""
    notes: list[str] = field(default_factory=list)

    @property
    def speedup(self) -> float:
        return self.comparison.speedup if self.comparison else 1.0


def optimize(
    commands: Commands, options: Options, owner: User, progress: Progress = SILENT
) -> Outcome:
    on_host = replace(options.extraction, takes_kernels=False)
    outcome = _optimized(commands, replace(options, extraction=on_host), owner, progress)
    programs.record_outcome(outcome.row, reports.gains(outcome), outcome.patch)
    return outcome


def _optimized(commands: Commands, options: Options, owner: User, progress: Progress) -> Outcome:
    with extracting.extracted(commands, options.extraction, owner, progress) as found:
        outcome = Outcome(found.extraction, found.row)
        if not found.extraction.hot_spots:
            outcome.notes.append("No hot spot became a codelet, so there was nothing to try.")
            return outcome
        finder = Finder(commands, options.wishes, owner, progress)
        choices = [
            [change for change in finder.changes(spot, subject) if change.saving >= MIN_SAVING]
            for spot, subject in zip(found.extraction.hot_spots, found.subjects, strict=True)
            if spot.share >= MIN_SHARE or options.extraction.functions
        ]
        outcome.notes += finder.left_out
        if not any(flag.startswith("-O") for s in found.subjects for flag in s.codelet.flags):
            outcome.notes.append("Your build has no -O, so its code was not optimized at all.")
        progress.working("Building and running the unpatched program")
        tolerance = 0 if options.wishes.exact else options.tolerance
        with Trials(commands, tolerance, options.check, options.extraction) as trials:
            spots = found.extraction.hot_spots
            choices.append([*filter(None, [heap.change(spots, trials.original, commands.folder)])])
            if not any(choices):
                outcome.notes.append(
                    "No recipe made a hot spot faster. `cti hints CODELET --explain` tells what "
                    "stands in the way of a rewrite."
                )
                return outcome
            _Chooser(trials, outcome, progress).choose(choices, commands)
            outcome.checked_by = _checked_by(trials, tolerance)
    return outcome


@dataclass
class _Chooser:
    trials: Trials
    outcome: Outcome
    progress: Progress

    def choose(self, choices: Sequence[Sequence[Change]], commands: Commands) -> None:
        """A patch with flags alone is timed beside the whole one, and wins if it is as good."""
        if not (whole := self._helpful(self._right(choices))):
            return
        programs = [whole]
        if any(change.rewrites for change in whole.changes):
            flags = [[change for change in own if not change.rewrites] for own in choices]
            programs += filter(None, [self._right(flags)])
        self.progress.working("Timing the programs in pairs")
        try:
            timed = list(zip(programs, self.trials.compared(*programs), strict=True))
        except RejectedError as error:
            self.outcome.notes.append(f"The patch was dropped, since in one of its runs {error}.")
            self._advise(error)
            return
        gains = [(patched, pairs) for patched, pairs in timed if pairs.is_gain]
        if not gains:
            self.outcome.predicted = _predicted(whole.changes)
            self.outcome.notes.append(f"The best patch measured {_measured(timed[0][1])}.")
            return
        best, self.outcome.comparison = max(gains, key=lambda pair: pair[1].speedup)
        plain = (pairs for patched, pairs in gains if not any(c.rewrites for c in patched.changes))
        self.outcome.flags_speedup = next((pairs.speedup for pairs in plain), 1.0)
        for rival in (patched for patched, _ in gains[1:] if patched is not best):
            titles = "; ".join(f"{change.place}: {change.title}" for change in rival.changes)
            self.outcome.notes.append(f"The patch with flags alone was for {titles}.")
        self.outcome.changes = side_by_side(best.changes)
        self.outcome.predicted = _predicted(best.changes)
        old = {path: File.of((commands.folder / path).read_bytes()) for path in best.files}
        self.outcome.patch = diffs.between(old, {p: File.of(c) for p, c in best.files.items()})

    def _right(self, choices: Sequence[Sequence[Change]]) -> Patched | None:
        """Each hot spot's best change or, where the program objects to that, its next."""
        choices = sorted(filter(None, choices), key=lambda own: -own[0].saving)
        if len(choices) > 1 and (patched := self._checked([c[0] for c in choices], quietly=True)):
            return patched
        kept = None
        for own in choices:
            attempts = (self._checked([*(kept.changes if kept else ()), change]) for change in own)
            kept = next(filter(None, attempts), kept)
        return kept

    def _helpful(self, patched: Patched | None) -> Patched | None:
        if patched is None or len(patched.in_functions) <= 1:
            return patched
        self.progress.working("Timing each change inside the program")
        kept = [change for change in patched.changes if change.is_of_program]
        for change, speedup in zip(
            patched.in_functions, self.trials.speedups_inside(patched), strict=True
        ):
            if speedup is None or speedup >= MIN_SPEEDUP_INSIDE:
                kept.append(change)
            else:
                self._drop(change, f"in the program it measured {units.ratio(speedup)}")
        return patched if len(kept) == len(patched.changes) else self._right([[c] for c in kept])

    def _checked(self, changes: Sequence[Change], *, quietly: bool = False) -> Patched | None:
        self.progress.working("Building and checking a patched copy")
        try:
            return self.trials.checked(changes)
        except RejectedError as error:
            if not quietly:
                self._drop(changes[-1], f"with it {error}")
                self._advise(error)
            return None

    def _advise(self, error: RejectedError) -> None:
        if isinstance(error, DiffersError) and OWN_CHECK not in self.outcome.notes:
            self.outcome.notes.append(OWN_CHECK)

    def _drop(self, change: Change, why: str) -> None:
        note = f'"{change.title}" was dropped for {change.place}: {why.rstrip(".")}.'
        if note not in self.outcome.notes:
            self.outcome.notes.append(note)
            self.progress.say(note)


def _predicted(changes: Sequence[Change]) -> float:
    saved = ((1 if c.is_of_program else c.spot.share) * (1 - 1 / c.speedup) for c in changes)
    return 1 / max(1 - sum(saved), 1e-3)


def _measured(pairs: Comparison) -> str:
    low, high = pairs.interval
    return f"{units.ratio(pairs.speedup)} ({low:.2f}–{high:.2f}), which confirms no gain"


def _checked_by(trials: Trials, tolerance: float) -> str:
    if trials.judge.check:
        return f"Checked by `{trials.judge.check}`."
    numbers = f"numbers within {tolerance:g} of their size" if tolerance else "every digit"
    same = f"The exit code, the output and the written files are the original's, with {numbers}."
    if trials.judge.sees_results:
        return same
    return (
        f"{same} But what varies from run to run cannot be compared, and the rest may hold no "
        "result. So each changed function's outputs were compared too; --check takes your own test."
    )
