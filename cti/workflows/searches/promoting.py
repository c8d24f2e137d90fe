"""Giving a codelet the parameters and sizes that a person names on the command line."""

from collections.abc import Mapping, Sequence

from django.contrib.auth.models import User

from cti.codelet import manifest_text, validation
from cti.codelet.codelet import Codelet
from cti.confinement import cell
from cti.errors import InputError, did_you_mean
from cti.plugin import devices
from cti.tuner.options import Options
from cti.tuning import promoting
from cti.tuning.promoting import Additions
from cti.workflows.progress import Progress
from cti.workflows.searches import fitting
from cti.workflows.subject import Subject


def extend(
    subject: Subject, added: Additions, owner: User, options: Options, progress: Progress
) -> None:
    """This makes the codelet's next revision, which is stored with its first trial."""
    if not added:
        return
    if cell.current():
        raise InputError(
            f"{subject.name} holds submitted or pulled code. To trust it, `cti export` it, read it "
            "and `cti import` it."
        )
    devices.choose(subject.codelet, options.device)  # It may not run here at all.
    codelet = _resized(subject.codelet.with_keys(name=subject.name), added.sizes)
    new: list[str] = []
    for name, listed in added.lists.items():
        done = promoting.promoted(codelet, name, listed, added)
        codelet = done.codelet
        if done.place:
            new.append(name)
            progress.say(f"{name} is now a parameter. It was {done.place}.")
    codelet = _checked(_launched(_constrained(codelet, added.constraints), added))
    if new:
        codelet = fitting.fitted(codelet, new, added, options, progress)
    if (codelet := _checked(codelet)).digest != subject.codelet.digest:
        subject.revise(codelet, owner)


def _resized(codelet: Codelet, sizes: Mapping[str, int]) -> Codelet:
    own = codelet.manifest.sizes
    for name in sizes.keys() - own.keys():
        advice = did_you_mean(name, own) or f" It has {', '.join(own) or 'none'}."
        raise InputError(f'--size: {codelet.name} has no size "{name}".{advice}')
    return codelet.with_keys(sizes={**own, **sizes}) if sizes else codelet


def _constrained(codelet: Codelet, constraints: Sequence[str]) -> Codelet:
    tuning = codelet.manifest.tuning
    joined = {"constraints": tuple(dict.fromkeys([*tuning.constraints, *constraints]))}
    return codelet.with_keys(tuning=tuning.model_copy(update=joined)) if constraints else codelet


def _launched(codelet: Codelet, added: Additions) -> Codelet:
    given = {"local": tuple(added.local), "global_": tuple(added.total)}
    if not (changes := {key: extents for key, extents in given.items() if extents}):
        return codelet
    if (launch := codelet.manifest.launch) is None:
        raise InputError(f"--local and --global are for one launch, and {codelet.name} is not one.")
    return codelet.with_keys(launch=launch.model_copy(update=changes))


def _checked(codelet: Codelet) -> Codelet:
    """As if it had been typed, which is how it is read from the repository."""
    where = f"{codelet.name}, with these options"
    written = manifest_text.render(codelet.manifest, codelet.written)
    codelet = Codelet(manifest_text.parse(written, where), codelet.files, written)
    validation.check(codelet, where)
    return codelet
