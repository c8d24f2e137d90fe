"""Finding the recipes that make one hot spot faster, and that a patch can carry."""

import contextlib
import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from django.contrib.auth.models import User

from cti import units
from cti.codelet.codelet import Codelet
from cti.execution import runner as runners
from cti.execution.comparison import MIN_GAIN
from cti.execution.measurement import Measurement, TrialError
from cti.execution.runner import Runner
from cti.extraction import line_numbers
from cti.extraction.results import HotSpot, Place
from cti.patching import NotPortableError, build_files, guards, merging, options
from cti.plugin import devices
from cti.program import database
from cti.program.commands import Commands
from cti.program.units import language_of
from cti.repository import trials
from cti.source import reading
from cti.tuning.recipe import Candidate, Recipe
from cti.workflows.experiment import Experiment
from cti.workflows.hints import advising, mining
from cti.workflows.profiles import profiling
from cti.workflows.programs import extracting
from cti.workflows.programs.changes import NATIVE, Change, is_rewrite
from cti.workflows.progress import Progress
from cti.workflows.subject import Subject

SLOW_SECONDS = 0.25
"""Longer calls are timed once here, and in pairs only inside the program."""
KEPT_OF_A_KIND = 2
WORTH_PAIRS = 1.0
MAX_REFUSED = 6
PROCEDURE = re.compile(rb"(?im)^[^!\n]*\b(subroutine|function)\b")


@dataclass(frozen=True)
class Wishes:
    tries: int = 3
    """For each hot spot: so many recipes that rewrite it, and so many with flags alone."""
    exact: bool = False
    target: Literal["portable", "native"] = "portable"


@dataclass
class Finder:
    commands: Commands
    wishes: Wishes
    owner: User
    progress: Progress
    _takes_flags: dict[str, bool] = field(default_factory=dict)
    _refused: dict[tuple[Place, str], str] = field(default_factory=dict)

    @property
    def left_out(self) -> list[str]:
        """A sentence for each reason that kept a recipe from a hot spot."""
        return [
            f'"{title}" was left out for {place}. {why}'
            for (place, why), title in self._refused.items()
        ]

    def changes(self, spot: HotSpot, subject: Subject) -> list[Change]:
        """Those that are right and faster on the codelet, the best first."""
        self.progress.working(f"Profiling {subject.name}")
        profiling.ensure_profiled(subject, None)
        mining.profile_the_rest(self.owner, self.progress, only_tried=True)
        adviser = advising.Adviser(
            subject, self.owner, advising.Options(exact=self.wishes.exact, ports=False)
        )
        offered = [c for c in adviser.ranking() if c.codelet.compiler == subject.codelet.compiler]
        gains = trials.gains(trials.of(subject.revision, adviser.device), exact=self.wishes.exact)
        by_key = {candidate.recipe.key: candidate for candidate in offered}
        proven = [by_key[trial.recipe] for trial in gains if trial.recipe in by_key]
        settings = extracting.settings_for(spot.seconds)
        with contextlib.ExitStack() as stack:
            experiment = stack.enter_context(Experiment.start(subject, adviser.device, settings))
            runner = experiment.runner
            self.progress.working(f"Running {subject.name}")
            if not runner.baseline.ok:
                return []
            if not self.wishes.exact and (lenient := _without_noise(runner, offered)):
                backend = devices.backend_for(lenient)
                started = stack.enter_context(
                    runners.start(lenient, backend, runner.device, settings)
                )
                runner = started if started.baseline.ok else runner
            found = [
                _without_idle_steps(change, subject)
                for rewrites in (True, False)
                for change in self._best(
                    spot,
                    [c for c in offered if is_rewrite(c) == rewrites],
                    [c for c in proven if is_rewrite(c) == rewrites][:1],
                    runner,
                )
            ]
            found.sort(key=lambda change: -change.merit)
            if found and spot.seconds < SLOW_SECONDS and runner is experiment.runner:
                # Later runs and other codelets learn from this trial.
                experiment.attempt(by_key[found[0].candidate.recipe.key])
        return found

    def _best(
        self,
        spot: HotSpot,
        ranked: Sequence[Candidate],
        proven: Sequence[Candidate],
        runner: Runner,
    ) -> list[Change]:
        """The fastest and, to fall back on, the fastest exact one or else its edits alone.

        `proven` is tried wherever it ranks.
        """
        timed = list(self._timed(spot, _varied(ranked), runner))
        tried = [change.candidate.recipe for change, _ in timed]
        timed += self._timed(spot, [c for c in proven if c.recipe not in tried], runner)
        timed.sort(key=lambda pair: -pair[0].merit)
        kept: list[Change] = []
        for change, measurement in timed:
            is_wanted = not kept or (change.is_identical and not kept[-1].is_identical)
            least = WORTH_PAIRS if spot.seconds < SLOW_SECONDS else MIN_GAIN
            if is_wanted and change.speedup >= least and len(kept) < KEPT_OF_A_KIND:
                kept += filter(None, [self._confirmed(change, measurement, runner)])
        # A build file's flags bear on more than the codelet shows.
        if kept and kept[-1].rewrites and (kept[-1].build_flags or not kept[-1].is_identical):
            bare = self._timed(spot, [_edits_alone(kept[-1].candidate, runner.codelet)], runner)
            kept += filter(None, (self._confirmed(*pair, runner) for pair in bare))
        return kept

    def _timed(
        self, spot: HotSpot, ranked: Sequence[Candidate], runner: Runner
    ) -> Iterator[tuple[Change, Measurement]]:
        seen = {runner.codelet.digest}
        for candidate in ranked[: self.wishes.tries + MAX_REFUSED]:
            if len(seen) > self.wishes.tries:
                break
            title = line_numbers.in_program(candidate.title, spot.codelet)
            label = f"{runner.codelet.name}: {title}"
            self.progress.working(label)
            try:
                change = self._ported(spot, runner.codelet, candidate)
            except NotPortableError as error:
                why = line_numbers.in_program(str(error), spot.codelet)
                self.progress.say(f"{label}: left out. {why}")
                self._refused.setdefault((spot.place, why), title)
                continue
            if change.codelet.digest not in seen:
                seen.add(change.codelet.digest)
                measured = runner.measure(change.codelet)
                speedup = min(runner.baseline.samples) / min(measured.samples) if measured.ok else 0
                outcome = f"about {units.ratio(speedup)}" if measured.ok else measured.status
                self.progress.say(f"{label}: {outcome}")
                if measured.ok and (measured.identical or not self.wishes.exact):
                    yield (
                        replace(change, speedup=speedup, is_identical=bool(measured.identical)),
                        measured,
                    )

    def _confirmed(self, change: Change, measurement: Measurement, runner: Runner) -> Change | None:
        if change.spot.seconds < SLOW_SECONDS:
            measurement, pairs = runner.confirm(change.codelet, measurement)
            if pairs is None or not pairs.is_gain:
                return None
            change = replace(change, speedup=pairs.speedup)
        elif change.rewrites:
            measurement = runner.recheck(change.codelet, measurement)
        is_right = measurement.ok and (measurement.identical or not self.wishes.exact)
        return replace(change, is_identical=bool(measurement.identical)) if is_right else None

    def _can_take_flags(self, source: str) -> bool:
        if source not in self._takes_flags:
            self._takes_flags[source] = build_files.can_take_flags(self.commands.folder, source)
        return self._takes_flags[source]

    def _ported(self, spot: HotSpot, before: Codelet, candidate: Candidate) -> Change:
        folder = self.commands.folder
        edited = replace(candidate.codelet, files={**before.files, **candidate.codelet.code})
        candidate = replace(
            candidate, codelet=edited.with_keys(arguments=before.manifest.arguments)
        )
        guarded = guards.guarded(before, candidate)
        sources = [spot.files[name] for name in _hot_units(before) if name in spot.files]
        carried = options.carried(
            before,
            guarded.codelet,
            target=self.wishes.target,
            exact=self.wishes.exact or candidate.exact,
            has_build_file=_uses_build_file(self.commands)
            and all(map(self._can_take_flags, sources)),
        )
        files = dict(spot.outlined)
        for name, file in before.code.items():
            if (new := carried.codelet.files[name]) != file:
                if not (path := spot.files.get(name)) or not (folder / path).is_file():
                    raise NotPortableError(
                        f"It edits {name}, which is not in the program's folder."
                    )
                whole = files.get(path) or (folder / path).read_bytes()
                files[path] = merging.carried_over(file.read(), new.read(), whole)
        flags = dict.fromkeys(sources, carried.build_flags) if carried.build_flags else {}
        notes = [line_numbers.in_program(n, spot.codelet) for n in (*guarded.notes, *carried.notes)]
        if spot.outlined:
            notes.append("The loop becomes a function of its own.")
        if flags:
            notes.append(
                f"The build file adds {' '.join(carried.build_flags)} for all the code in "
                f"{' and '.join(flags)}."
            )
        instructions = NATIVE if self.wishes.target == "native" else " and newer instructions"
        if carried.lacks_instructions:
            instructions = ""
        return Change(
            spot, candidate, carried.codelet, files, flags, notes, instructions, carried.left_out
        )


def _hot_units(codelet: Codelet) -> Sequence[str]:
    """Those with the entry or code that it calls, and not those that only lend it data."""
    program = reading.read(codelet)
    if program.entry and program.functions[program.entry].span.file in codelet.units:
        files = {function.span.file for function in program.functions.values()}
        return [name for name in codelet.units if name in files]
    if codelet.language != "fortran":
        return codelet.units
    with_code = [name for name in codelet.units if PROCEDURE.search(codelet.files[name].read())]
    return with_code or codelet.units


def _without_idle_steps(change: Change, subject: Subject) -> Change:
    """Without the advice of each step whose flags were all left out."""
    if not change.left_out:
        return change
    steps, idle = change.candidate.recipe.steps, []
    recipes = (Recipe(steps[:count]) for count in range(len(steps) + 1))
    stages = [subject.cookbook.cook(subject.codelet, recipe) for recipe in recipes]
    for old, new in itertools.pairwise(stages):
        added = set(new.codelet.flags).intersection(stages[-1].codelet.flags) - {*old.codelet.flags}
        if added and added <= change.left_out:
            idle += [a for a in new.advice if a not in old.advice and not a.edits_source]
    advice = tuple(a for a in change.candidate.advice if a not in idle)
    return replace(change, candidate=replace(change.candidate, advice=advice))


def _varied(ranked: Sequence[Candidate]) -> list[Candidate]:
    """An exact one comes early, for a program whose output shows every rounding."""
    exact = [candidate for candidate in ranked[1:] if candidate.exact][:1]
    return [*ranked[:1], *exact, *(c for c in ranked[1:] if c not in exact)]


def _edits_alone(candidate: Candidate, before: Codelet) -> Candidate:
    """A swap may reorder only one sum, where the options that allowed it change every array."""
    needed = (f for f in candidate.codelet.flags if "openmp" in f and f not in before.flags)
    return replace(
        candidate,
        codelet=candidate.codelet.with_keys(flags=(*before.flags, *needed)),
        advice=tuple(advice for advice in candidate.advice if advice.edits_source),
    )


def _without_noise(runner: Runner, offered: Sequence[Candidate]) -> Codelet | None:
    """Without the outputs that other rounding alone changes, as it does a converged residual.

    The program's own results then decide whether that matters.
    """
    flags = next((c for c in offered if not (c.exact or is_rewrite(c))), None)
    try:
        noisy = runner.differing_outputs(flags.codelet) if flags else []
    except TrialError:
        return None
    return unchecked(runner.codelet, noisy) if noisy else None


def unchecked(codelet: Codelet, names: Sequence[str]) -> Codelet:
    arguments = tuple(
        a.model_copy(update={"role": "scratch", "expected": None}) if a.name in names else a
        for a in codelet.manifest.arguments
    )
    unused = {a.expected for a in codelet.arrays if a.name in names}
    files = {path: file for path, file in codelet.files.items() if path not in unused}
    return replace(codelet, files=files).with_keys(arguments=arguments)


def _uses_build_file(commands: Commands) -> bool:
    """A command that names the sources itself reads no Makefile that lies beside them."""
    words = re.split(r"""[\s;&|"']+""", commands.build)
    return not any(language_of(word) or database.is_named(word) for word in words)
