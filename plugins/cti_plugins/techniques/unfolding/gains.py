"""Unfolding round by round, and keeping the edits that let the loop rewriter make a new move."""

import contextlib

from cti.codelet.codelet import Codelet
from cti.plugin.api import Site
from cti.source import reading
from cti_plugins.techniques import results
from cti_plugins.techniques.editing.draft import Draft
from cti_plugins.techniques.loops import plan
from cti_plugins.techniques.outcomes import Outcome, RefusedError
from cti_plugins.techniques.unfolding import (
    accessors,
    counting,
    expanding,
    fills,
    inlining,
    nests,
    temporaries,
    tidying,
    walks,
)
from cti_plugins.techniques.unfolding.progress import Progress, meet

PASSES = (
    inlining.rewrite,
    expanding.rewrite,
    counting.rewrite,
    walks.rewrite,
    temporaries.rewrite,
    fills.rewrite,
    accessors.rewrite,
    expanding.rewrite_elements,
)
ROUNDS = 10
PLAN = plan.offered(sums=False, threads=False)[0]
SLIGHT = ("vectorize",)
"""The compiler does as much once it has inlined and expanded the code by itself."""


def worthwhile(codelet: Codelet) -> Outcome:
    everything = _unfolded(codelet, None)
    if not (gained := _gains(codelet, everything)):
        return Outcome()
    loops = [site for _, site in gained]
    if all(any(meet(note.site, site) for site in loops) for note in everything.notes):
        return _outcome(codelet, everything)
    around = [nest for nest in everything.nests if any(meet(nest, site) for site in loops)]
    for wanted in (loops, around):
        with contextlib.suppress(RefusedError, results.FailedError):
            if len(_gains(codelet, fewer := _unfolded(codelet, wanted))) >= len(gained):
                return _outcome(codelet, fewer)
    return _outcome(codelet, everything)


def _unfolded(codelet: Codelet, wanted: list[Site] | None) -> Progress:
    """In a round, a nest takes one kind of edit, so that each is made on text that was parsed."""
    progress = Progress(codelet, wanted)
    for _ in range(ROUNDS):
        draft = Draft(progress.codelet)
        for nest in nests.hot(draft, progress):
            before = len(progress.notes)
            for rewrite in PASSES:
                rewrite(nest)
                if len(progress.notes) > before:
                    break
        if not draft.edits:
            break
        progress.apply(draft.edits)
        tidying.tidy(progress)
        if problems := reading.read(progress.codelet).problems:
            raise results.FailedError(f"after the edits, {problems[0].message}")
    return progress


def _gains(codelet: Codelet, progress: Progress) -> set[tuple[str, Site]]:
    """The kinds of moves that are new, and the loops that they are made on."""
    if not progress.notes:
        return set()
    now = {
        (move.kind, progress.origin_of_lines(move.site))
        for move in plan.outcome(progress.codelet, PLAN).notes
        if move.kind not in SLIGHT
    }
    # A jam sees through an accessor, but holds only a written-out element in a register.
    elements = [note for note in progress.notes if note.kind == accessors.TITLE]
    jams = {(k, s) for k, s in now if k == "jam" and any(meet(note.site, s) for note in elements)}
    for move in plan.outcome(codelet, PLAN).notes if now else ():
        places = [move.site]
        for call, helper in (*progress.inlined, *progress.inlined):  # Helpers within helpers.
            places += [call] * any(meet(helper, place) for place in places)
        now -= {(k, s) for k, s in now if k == move.kind and any(meet(s, p) for p in places)}
    return now | jams


def _outcome(codelet: Codelet, progress: Progress) -> Outcome:
    return Outcome(results.whole_files(codelet, progress.codelet), tuple(progress.notes))
