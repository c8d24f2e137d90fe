"""Makes a recipe's edits right for every call: what they assume is proved, or tested at run time.

`changes` finds the statements that differ, `walking` all that they touch, and `plans` what must be
tested. `clauses` and `writing` put the test into words.
"""

import dataclasses
from dataclasses import dataclass

from cti.codelet.codelet import Codelet
from cti.patching import NotPortableError
from cti.patching.guards import files, fortran, functions, subject
from cti.patching.guards.functions import Outcome
from cti.patching.guards.subject import Subject
from cti.patching.guards.symbols import UnknownError
from cti.source import edits, reading, typed
from cti.source.edits import Edit
from cti.source.loops.written import Text
from cti.source.premises import Premise
from cti.tuning.recipe import Candidate

__all__ = ["Guarded", "guarded"]


@dataclass(frozen=True)
class Guarded:
    codelet: Codelet
    notes: tuple[str, ...] = ()
    """Sentences for a report."""


def guarded(before: Codelet, after: Candidate) -> Guarded:
    """An edit that cannot be guarded is left out, with a note. If none can, this raises."""
    premises = _premises(after)
    changed = [p for p, file in before.code.items() if after.codelet.files[p].digest != file.digest]
    if not (premises and changed):
        return Guarded(after.codelet)
    done = []
    for one in subject.edited(before, after.codelet):
        own = [p for p in premises if p.function in ("", one.new.function.name)]
        done.append((one, (fortran if before.language == "fortran" else functions).guard(one, own)))
    refusals = [why for _, outcome in done for why in outcome.refusals]
    if not any(outcome.edits for _, outcome in done):
        why = refusals[0] if refusals else "its edits, which are outside the functions"
        raise NotPortableError(f"No test at run time can guard {why}.")
    made = [edit for path in changed for edit in _in_file(path, before, after.codelet, done)]
    result = dataclasses.replace(after.codelet, files=edits.apply(before, made).files)
    if problems := reading.read(result).problems:
        raise NotPortableError(f"The test for overlap does not compile: {problems[0].message}.")
    notes = [note for _, outcome in done for note in outcome.notes]
    notes += [f"The original code stays in {why}." for why in refusals]
    return Guarded(result, tuple(dict.fromkeys(notes)))


def _premises(after: Candidate) -> list[Premise]:
    for advice in after.advice:
        if advice.assumes and advice.premises is None:
            raise NotPortableError(f'CTI can neither prove nor test this: "{advice.assumes[0]}"')
    return list(dict.fromkeys(p for advice in after.advice for p in advice.premises or ()))


def _in_file(
    path: str, before: Codelet, after: Codelet, done: list[tuple[Subject, Outcome]]
) -> list[Edit]:
    old, new = (Text(path, codelet.files[path].read()) for codelet in (before, after))
    own = [(one, outcome) for one, outcome in done if one.old.source.file == path]
    made = [edit for _, outcome in own for edit in outcome.edits]
    if made and before.language != "fortran":
        try:
            made = [
                *files.additions(old, new, [one for one, _ in own]),
                *files.helpers(old, own),
                *made,
            ]
        except UnknownError as error:
            raise NotPortableError(f"CTI cannot add to {path}: {error}.") from None
    return [
        dataclasses.replace(edit, text=typed.with_line_ends_of(old.text, edit.text))
        for edit in made
    ]
