"""Giving a codelet the parameters and sizes that a person names on the command line."""

import contextlib
from collections.abc import Mapping, Sequence

from django.contrib.auth.models import User

from cti.codelet import manifest_text, validation
from cti.codelet.codelet import Codelet
from cti.codelet.expressions import ExpressionError
from cti.confinement import cell
from cti.errors import InputError, did_you_mean
from cti.execution import runner
from cti.plugin import devices
from cti.tuner.options import Options
from cti.tuning import following, parameters, promoting
from cti.tuning.promoting import Additions
from cti.workflows.progress import Progress
from cti.workflows.subject import Subject


def extend(
    subject: Subject, added: Additions, owner: User, options: Options, progress: Progress
) -> None:
    """This makes the codelet's next revision, which is stored with its first trial."""
    if not added:
        return
    if cell.current():
        raise InputError(
            f"{subject.name} holds submitted or pulled code. `cti export` it, and tune that folder."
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
    for name in () if added.local or added.total else new:
        codelet = _with_fitting_launch(codelet, name, options, progress)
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


def _with_fitting_launch(
    codelet: Codelet, name: str, options: Options, progress: Progress
) -> Codelet:
    """With the launch under which most of a few other values give the right outputs."""
    ways = list(following.launches(codelet, name))
    own, *others = codelet.manifest.tuning.parameters[name]
    numbers = sorted(value for value in others if type(value) is int)
    if len(ways) == 1 or not numbers or type(own) is not int:
        return codelet
    # A launch that is too large may still be right, so one value on each side is tried.
    probed = [*[v for v in numbers if v < own][-1:], *[v for v in numbers if v > own][:1]]
    progress.working(f"Finding out how the launch follows {name}")
    device = devices.choose(codelet, options.device)
    backend = devices.backend_for(codelet, device.runtime)
    best, most = codelet, 0
    with runner.start(codelet, backend, device, options.settings) as started:
        for way in ways if started.baseline.ok else ():
            right = 0
            for value in probed:
                with contextlib.suppress(ExpressionError):
                    right += started.measure(way.with_parameters({name: value})).ok
            if right > most:
                best, most = way, right
            if right == len(probed):
                break
    if (launch := best.manifest.launch) and launch != codelet.manifest.launch:
        progress.say(f"The launch follows {name}: {parameters.launch_formula(launch)}.")
    elif not most and started.baseline.ok:
        progress.say(f"No launch that was tried suits {name}. Give it with --local and --global.")
    return best
