"""Making a launch and its constraints follow macros that have become parameters."""

import contextlib
import itertools
import re
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager

from cti.codelet import expressions, space
from cti.codelet.codelet import Codelet
from cti.codelet.expressions import ExpressionError, Value
from cti.codelet.launch import Launch
from cti.execution import runner
from cti.execution.runner import Runner
from cti.plugin import devices
from cti.source import draft
from cti.tuner.options import Options
from cti.tuning import definitions, following, parameters
from cti.tuning.promoting import Additions
from cti.workflows.progress import Progress

WHOLE_TILES = re.compile(r"(.+) % (.+) == 0")


def fitted(
    codelet: Codelet, new: Sequence[str], added: Additions, options: Options, progress: Progress
) -> Codelet:
    """The source suggests, and runs decide."""
    tiling = draft.tiling(codelet)
    conditions = tiling.conditions if tiling else ()
    wanted = [
        condition
        for condition in conditions
        if condition not in codelet.manifest.tuning.constraints
        and not expressions.parse(condition).names.isdisjoint(codelet.parameters)
    ]
    held = codelet.manifest.tuning.constraints
    if not (added.local or added.total):
        narrowed = _constrained(codelet, [*held, *wanted])
        inferred = tiling.launch if tiling else None
        codelet = _constrained(_with_launch(narrowed, new, inferred, options, progress), held)
    # `n % TILE == 0` takes the place of `n % 16 == 0`. A header trusts it at sizes that never ran.
    outdated = {
        f"{found[1]} % {codelet.evaluate(found[2])} == 0"
        for found in map(WHOLE_TILES.fullmatch, wanted)
        if found
    }.difference(conditions, added.constraints)
    kept = [constraint for constraint in held if constraint not in outdated]
    if wanted := _unrefuted(_constrained(codelet, kept), wanted, options):
        progress.say(f"Nothing guards a last tile, so it needs {' and '.join(wanted)}.")
    fixed = [c for c in kept if (found := WHOLE_TILES.fullmatch(c)) and found[2].isdigit()]
    if fixed and tiling is None:
        progress.say(
            f"{' and '.join(fixed)} stays as it is. If a tile follows {' or '.join(new)}, say so "
            "with --constraint, or a header may choose it for sizes that it does not divide."
        )
    return _constrained(codelet, [*kept, *wanted])


def _constrained(codelet: Codelet, constraints: Sequence[str]) -> Codelet:
    tuning = codelet.manifest.tuning.model_copy(update={"constraints": tuple(constraints)})
    return codelet.with_keys(tuning=tuning)


def _started(codelet: Codelet, options: Options) -> AbstractContextManager[Runner]:
    device = devices.choose(codelet, options.device)
    backend = devices.backend_for(codelet, device.runtime)
    return runner.start(codelet, backend, device, options.settings)


def _unrefuted(codelet: Codelet, conditions: Sequence[str], options: Options) -> list[str]:
    """Without those that a listed value breaks, and gives the right outputs all the same."""
    breakers: dict[str, tuple[str, Value]] = {}
    for name, values in codelet.manifest.tuning.parameters.items():
        for value, condition in itertools.product(values, conditions):
            with contextlib.suppress(ExpressionError):
                if _fits(codelet, name, value) and not codelet.evaluate(condition, {name: value}):
                    breakers.setdefault(condition, (name, value))
    right = set()
    if breakers:
        with _started(codelet, options) as started:
            for name, value in set(breakers.values()) if started.baseline.ok else ():
                with contextlib.suppress(ExpressionError):
                    if started.measure(codelet.with_parameters({name: value})).ok:
                        right.add((name, value))
    return [condition for condition in conditions if breakers.get(condition) not in right]


def _with_launch(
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
    best = codelet
    with _started(codelet, options) as started:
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


def _fits(codelet: Codelet, name: str, value: Value) -> bool:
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
