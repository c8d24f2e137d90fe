"""What earlier matrices say of a new one. Their sizes and trials are kept in a notebook."""

import itertools
from collections.abc import Iterator, Sequence

from cti.mining import matrices
from cti.mining.similarity import Population
from cti.sparse import sources
from cti.sparse.choices import Choices
from cti.tuner.notebook import Kind, Note, Notebook, Page
from cti.tuner.problem import Guidance, Settings
from cti.tuning.results import Result

NEIGHBOURS = 3
MAX_BYTES = 1 << 20
"""Of notes, which are those of the last fifty matrices or so. Every new operator reads them."""
OF_THE_MATRIX = ("INDEX_BITS", "RUN")
"""The pattern decides these, so a winner's values do not carry over."""


def notebook(language: str, *, is_kept: bool) -> Notebook:
    return Notebook(f"sparse-{language}", sources.digests(), is_kept=is_kept, max_bytes=MAX_BYTES)


def guidance(notes: Notebook, own: Page, choices: Choices) -> Guidance:
    """The nearest matrices' winners take turns with the usual guesses. It notes this matrix too."""
    if not any(note.kind == Kind.MATRIX for note in notes.notes(own)):
        notes.add(own, Note(Kind.MATRIX, sizes=choices.survey.sizes))
    history = [*itertools.islice(_nearest(notes, own), NEIGHBOURS)]
    winners = [_adapted(_winner(results), choices) for results in history]
    turns = itertools.zip_longest(winners, choices.leads)
    return Guidance(history, [one for turn in turns for one in turn if one])


def _nearest(notes: Notebook, own: Page) -> Iterator[Sequence[Result]]:
    """Their results. Those on other devices count only if there are none on this one."""
    known = [page for page in notes.pages if page != own and len(notes.results(page)) > 1]
    pages = [own, *([page for page in known if page.device == own.device] or known)]
    features = {
        str(place): matrices.features(note.sizes)
        for place, page in enumerate(pages)
        for note in notes.notes(page)
        if note.kind == Kind.MATRIX
    }
    for place in Population.of(features, matrices.FEATURES).distances("0"):
        yield notes.results(pages[int(place)])


def _winner(results: Sequence[Result]) -> Settings:
    """The last gain, or else the baseline."""
    return next((result for result in reversed(results) if result.is_gain), results[0]).parameters


def _adapted(winner: Settings, choices: Choices) -> Settings | None:
    """This matrix's configuration in the same format that differs least."""
    if winner["FORMAT"] not in choices.contenders:
        return None
    usual = next(lead for lead in choices.leads if lead["FORMAT"] == winner["FORMAT"])

    def difference(one: Settings) -> tuple[int, int]:
        own = sum(one[name] != winner.get(name) for name in one if name not in OF_THE_MATRIX)
        return own, sum(one[name] != usual[name] for name in one)

    return min(choices.variations(str(winner["FORMAT"])), key=difference, default=None)
