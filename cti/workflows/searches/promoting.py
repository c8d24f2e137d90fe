"""Giving a codelet the parameters and sizes that a person names on the command line."""

import contextlib
import re
from collections.abc import Iterator, Mapping, Sequence

from django.contrib.auth.models import User

from cti.codelet import expressions, manifest_text, space, validation
from cti.codelet.codelet import Codelet
from cti.codelet.expressions import ExpressionError
from cti.codelet.launch import Launch
from cti.confinement import cell
from cti.errors import InputError, did_you_mean
from cti.execution import runner
from cti.execution.runner import Runner
from cti.plugin import devices
from cti.source import draft
from cti.tuner.options import Options
from cti.tuning import definitions, following, parameters, promoting
from cti.tuning.promoting import Additions
from cti.workflows.progress import Progress
from cti.workflows.subject import Subject

WHOLE_TILES = re.compile(r"(.+) % (.+) == 0")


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
    tiling = draft.tiling(codelet) if new else None
    if new:
        codelet = _with_whole_tiles(codelet, new, tiling, progress)
    if not (added.local or added.total):
        inferred = tiling.launch if tiling else None
        codelet = _with_fitting_launch(codelet, new, inferred, options, progress)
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


def _with_whole_tiles(
    codelet: Codelet, new: Sequence[str], tiling: draft.Tiling | None, progress: Progress
) -> Codelet:
    """`n % TILE == 0` in place of `n % 16 == 0`. A header trusts these at sizes that never ran."""
    tuning = codelet.manifest.tuning
    held = tuning.constraints
    wanted = [c for c in (tiling.conditions if tiling else ()) if c not in held]
    wanted = [c for c in wanted if not expressions.parse(c).names.isdisjoint(codelet.parameters)]
    as_now = {
        f"{found[1]} % {codelet.evaluate(found[2])} == 0"
        for found in map(WHOLE_TILES.fullmatch, wanted)
        if found
    }
    kept = [constraint for constraint in held if constraint not in as_now]
    if wanted:
        progress.say(f"Nothing guards a last tile, so it needs {' and '.join(wanted)}.")
    fixed = [c for c in kept if (found := WHOLE_TILES.fullmatch(c)) and found[2].isdigit()]
    if fixed and tiling is None:
        progress.say(
            f"{' and '.join(fixed)} stays as it is. If a tile follows {' or '.join(new)}, say so "
            "with --constraint, or a header may choose it for sizes that it does not divide."
        )
    return codelet.with_keys(tuning=tuning.model_copy(update={"constraints": (*kept, *wanted)}))


def _with_fitting_launch(
    codelet: Codelet,
    new: Sequence[str],
    inferred: Launch | None,
    options: Options,
    progress: Progress,
) -> Codelet:
    """With the launch that the source suggests if other values bear it out, or else a found one."""
    open_ = [n for n in new if _probed(codelet, n) and len([*following.launches(codelet, n)]) > 1]
    if not open_:
        return codelet
    progress.working(f"Finding out how the launch follows {' and '.join(open_)}")
    device = devices.choose(codelet, options.device)
    backend, best = devices.backend_for(codelet, device.runtime), codelet
    with runner.start(codelet, backend, device, options.settings) as started:
        if not started.baseline.ok:
            return codelet
        named = [name for name in open_ if definitions.mentions(name, repr(inferred))]
        suggested = following.launched(codelet, inferred, named) if inferred else codelet
        if named and all(_is_borne_out(started, suggested, name) for name in named):
            best, open_ = suggested, [name for name in open_ if name not in named]
        for name in open_:
            if (found := _fittest(started, best, name)) is None:
                progress.say(
                    f"Other values of {name} gave wrong outputs under every launch that was "
                    "tried. If another would do, give it with --local and --global."
                )
            best = found or best
    if (launch := best.manifest.launch) and launch != codelet.manifest.launch:
        names = " and ".join(name for name in new if definitions.mentions(name, repr(launch)))
        progress.say(f"The launch follows {names}: {parameters.launch_formula(launch)}.")
    return best


def _probed(codelet: Codelet, name: str) -> list[int]:
    """A launch that is too large may still be right, so one value on each side is tried."""
    own, *others = codelet.manifest.tuning.parameters[name]
    numbers = sorted(
        value for value in others if type(value) is int and _fits(codelet, name, value)
    )
    if type(own) is not int:
        return []
    return [*[v for v in numbers if v < own][-1:], *[v for v in numbers if v > own][:1]]


def _fits(codelet: Codelet, name: str, value: int) -> bool:
    with contextlib.suppress(ExpressionError):
        scope = {**codelet.manifest.sizes, **codelet.parameters, name: value}
        return not space.broken_constraint(codelet.manifest.tuning, scope)
    return False


def _statuses(started: Runner, way: Codelet, name: str) -> Iterator[str]:
    for value in _probed(way, name):
        with contextlib.suppress(ExpressionError):
            yield started.measure(way.with_parameters({name: value})).status


def _is_borne_out(started: Runner, way: Codelet, name: str) -> bool:
    """A group may be too large for the device, which says nothing against the formula."""
    return set(_statuses(started, way, name)) - {"invalid"} == {"ok"}


def _fittest(started: Runner, codelet: Codelet, name: str) -> Codelet | None:
    """With the launch under which most of a few other values give the right outputs."""
    best, most = None, 0
    for way in following.launches(codelet, name):
        if (right := [*_statuses(started, way, name)].count("ok")) > most:
            best, most = way, right
        if right == len(_probed(codelet, name)):
            break
    return best
