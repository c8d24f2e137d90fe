"""Ranking a codelet's recipes, and giving each its evidence."""

import contextlib
import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

from django.contrib.auth.models import User
from django.db.models import QuerySet

from cti.confinement import cell
from cti.errors import UnavailableError
from cti.execution.backend import Device
from cti.execution.bench import Settings
from cti.extraction import line_numbers
from cti.extraction.gpu import changes
from cti.mining.evidence import Evidence, Witnesses
from cti.mining.history import History
from cti.mining.ranking import Question
from cti.plugin import devices, discovery
from cti.repository import models, trials
from cti.tuning.recipe import Candidate, Cookbook, Recipe
from cti.tuning.technique import PORT
from cti.workflows.experiment import USUAL, threaded_note
from cti.workflows.hints import borrowing, mining, recall
from cti.workflows.hints.borrowing import Borrowed
from cti.workflows.hints.hint import Hint, Hints
from cti.workflows.subject import Subject

DEFAULT_RANKER = "neighbours"
EVIDENCE_SHOWN = 8
UNTRIED_SHOWN = 20


@dataclass(frozen=True)
class Options:
    device: str | Device | None = None
    exact: bool = False
    ranker: str = DEFAULT_RANKER
    settings: Settings = USUAL
    threads: bool = False
    memory: Callable[[History, str], History] | None = None
    """Adds what another repository knows that bears on the codelet of that name."""
    ports: bool = True
    """Whether the build may take another compiler, such as ISPC."""


class Adviser:
    """Gathers the evidence once, and ranks anew as the codelet's own trials come in."""

    def __init__(self, subject: Subject, viewer: User | None, options: Options) -> None:
        self._subject, self._viewer, self._options = subject, viewer, options
        self.device = devices.choose(subject.codelet, options.device)
        cookbook = subject.cookbook
        with ThreadPoolExecutor(1) as pool:  # It may wait long for a parser.
            look = cell.carried(cookbook.candidates)
            listing = pool.submit(look, subject.codelet, self.device, options.threads)
            self._known = recall.known_to(viewer)
            self._name = self._known.names.get(subject.row.id, "")
            self._history = mining.history_around(self._known, self._name)
        if options.memory:
            self._history = options.memory(self._history, self._name)
        targets = {outcome.traits.get(PORT) for outcome in self._history.outcomes if options.ports}
        found = [*listing.result(), *cookbook.ports(subject.codelet, self.device, targets)]
        candidates = [
            one
            for one in _with_tried(found, self._verdicts().values(), cookbook, subject)
            if (one.exact or not options.exact) and (options.ports or PORT not in one.traits)
        ]
        baseline = cookbook.cook(subject.codelet, Recipe())
        population = self._history.population
        self._distances = functools.cache(lambda sites: population.distances(self._name, sites))
        self._question = Question.about(
            self._name, self._history, self.device, baseline, candidates
        )

    def ranking(self) -> list[Candidate]:
        return [hint.candidate for hint in self._ranked()]

    def next_to_try(self) -> Candidate | None:
        return next((hint.candidate for hint in self._ranked() if hint.trial is None), None)

    def advise(self, notes: Sequence[str]) -> Hints:
        ranked, notes = self._ranked(), list(notes)
        if self._options.exact:
            inexact = [hint for hint in ranked if hint.trial and hint.trial.ok and not hint.exact]
            notes += [
                f"{h.candidate.title}: left out, as its output's bits differ." for h in inexact
            ]
            ranked = [hint for hint in ranked if hint.exact]
        if not self._options.threads:
            threaded = self._own_trials().filter(trials.THREADED)
            gains = trials.gains(threaded, exact=self._options.exact, threads=True)
            notes += map(threaded_note, gains[:1])
        tried = sorted(
            ((h.trial, h) for h in ranked if h.trial), key=lambda t: -(t[0].speedup or 0)
        )
        ordered = [
            *(hint for trial, hint in tried if trial.is_gain),
            *[hint for hint in ranked if hint.trial is None][:UNTRIED_SHOWN],
            *(hint for trial, hint in tried if not trial.is_gain),
        ]
        witnesses = Witnesses(self._question)
        ordered = [self._with_evidence(hint, witnesses) for hint in ordered]
        if not self._question.candidates:
            notes.append("No recipe applies to this codelet on this machine.")
        elif not any(hint.evidence for hint in ordered):
            why = (
                "no other codelet has trials of these recipes"
                if self._question.features
                else "a codelet without features has no neighbours"
            )
            notes.append(
                f"There is no evidence yet: {why}. The hints are ordered by rules of thumb."
            )
        renumber = functools.partial(line_numbers.in_program, codelet=self._subject.codelet)
        return Hints(ordered, self.device, notes, self._borrowed(), renumber)

    def _ranked(self) -> list[Hint]:
        """Without their evidence, which only those that are shown need."""
        tried = self._verdicts()
        quick = self._own_trials().filter(cold=self._options.settings.cold, seconds__isnull=False)
        timed = dict(quick.values_list("recipe", "seconds"))
        question = self._question.after({key: trials.verdict(t) for key, t in tried.items()})
        ranked = [
            Hint(one.candidate, (), one.predicted, tried.get(key), timed.get(key))
            for one in discovery.rankers.named(self._options.ranker).rank(question)
            if (key := one.candidate.recipe.key)
        ]
        # Among those that a search has timed, the clock knows better than the neighbours.
        by_time = iter(
            sorted((h for h in ranked if h.timed_seconds), key=lambda h: h.timed_seconds or 0)
        )
        ranked = [next(by_time) if hint.timed_seconds else hint for hint in ranked]
        return [*self._restorations(ranked, tried), *ranked] if self._options.exact else ranked

    def _restorations(
        self, ranked: Sequence[Hint], tried: Mapping[str, models.Trial]
    ) -> list[Hint]:
        """Another chance for the fastest recipe that was meant to keep every bit, and did not."""
        gains = (hint for hint in ranked if hint.trial and hint.trial.is_gain)
        best = max(gains, key=lambda hint: (hint.trial and hint.trial.speedup) or 0, default=None)
        if best is None or best.exact:
            return []
        found = self._subject.cookbook.restorations(self._subject.codelet, best.candidate)
        return [
            Hint(one, (), None, tried.get(one.recipe.key), None)
            for one in found
            if all(one.recipe.key != hint.candidate.recipe.key for hint in ranked)
        ]

    def _with_evidence(self, hint: Hint, witnesses: Witnesses) -> Hint:
        """A rewrite's comes from codelets with nests like those that it edits."""
        evidence: Sequence[Evidence] = ()
        if self._question.precedents:
            sites = tuple(site for advice in hint.candidate.advice for site in advice.sites)
            evidence = witnesses.on(hint.candidate, self._distances(sites), EVIDENCE_SHOWN)
        lines = changes.sentences(self._subject.codelet, hint.candidate.codelet)
        predicted = hint.predicted if evidence else None
        return replace(hint, evidence=evidence, predicted=predicted, in_program=lines)

    def _borrowed(self) -> list[Borrowed]:
        if self._options.exact:
            return []
        return borrowing.borrowed(
            self._subject, self._viewer, self._known, threads=self._options.threads
        )

    def _own_trials(self) -> QuerySet[models.Trial]:
        return trials.of(self._subject.revision, self.device)

    def _verdicts(self) -> dict[str, models.Trial]:
        settings = self._options.settings
        found = trials.verdicts(self._own_trials(), settings.cold)
        if not self._options.threads:
            found = found.exclude(trials.THREADED)
        return {t.recipe: t for t in found if not t.timed_out_before(settings.timeout_seconds)}


def _with_tried(
    offered: Sequence[Candidate],
    tried: Iterable[models.Trial],
    cookbook: Cookbook,
    subject: Subject,
) -> list[Candidate]:
    """A search or a person's variant may have won with a recipe that is not among the offered."""
    keys = {candidate.recipe.key for candidate in offered}
    extra = []
    for trial in tried:
        if trial.is_gain and trial.recipe not in keys:
            with contextlib.suppress(UnavailableError):
                extra.append(cookbook.recall(subject.codelet, trial.recipe))
    return [*offered, *extra]
