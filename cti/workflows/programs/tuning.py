"""Tuning a whole program through its own build: its macros, constants and variables."""

import contextlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import PurePath

import numpy as np
from django.contrib.auth.models import User

from cti import units
from cti.codelet import expressions, manifest
from cti.codelet.expressions import ExpressionError, Value
from cti.codelet.sourceless import Sourceless
from cti.codelet.space import Space
from cti.errors import InputError, UnavailableError
from cti.execution.backend import Device
from cti.execution.measurement import Status, TrialError
from cti.plugin import discovery
from cti.program.commands import Commands
from cti.program.varying.bench import Bench, Rules
from cti.program.varying.knobs import Knobs, Values
from cti.program.varying.printed import Metric, Reader
from cti.program.workspace import copied
from cti.repository import codelets, models, results
from cti.tuning.goals import Goal
from cti.tuning.results import spelled
from cti.workflows.programs.trying import Trying
from cti.workflows.progress import SILENT, Progress
from cti.workflows.searches import tuning

WRONG_ADVICE = (
    "Where an output differs harmlessly, --ignore leaves lines out, --tolerance allows other "
    "rounding, and --check runs your own test."
)


@dataclass(frozen=True)
class Request:
    commands: Commands
    lists: Mapping[str, Sequence[Value]]
    variables: Sequence[str] = ()
    """The parameters that only the environment carries."""
    constraints: Sequence[str] = ()
    sizes: Mapping[str, int] = field(default_factory=dict)
    metrics: Sequence[Metric] = ()
    ignored: Sequence[re.Pattern[str]] = ()
    rules: Rules = field(default_factory=Rules)
    name: str | None = None


@dataclass(frozen=True)
class Outcome:
    tuned: tuning.Tuned
    baseline: models.Trial
    name: str
    changes: Sequence[str]
    """What the person changes, to keep the winner."""
    notes: Sequence[str]


def tune(
    request: Request, options: tuning.Options, owner: User, progress: Progress = SILENT
) -> Outcome:
    name, goal = _name(request, owner), Goal(options.objectives, request.sizes)
    reader = Reader(_metrics(request, goal), request.ignored)
    goal.require_names({"seconds", *request.lists, *(metric.name for metric in reader.metrics)})
    progress.working("Building and running the program as it stands")
    with copied(request.commands) as first:
        knobs = Knobs(first, request.lists, request.variables, request.sizes)
        space, device = _space(request, knobs), _device(options.device, knobs)
        with Bench(first, knobs, reader, goal, request.rules, device.slot) as bench:
            bench.start()
            for metric, line in reader.lines.items():
                progress.say(f'Reading {metric} from the line "{line}".')
            stored = Sourceless(name, request.lists, request.constraints, request.sizes)
            revision = codelets.store([stored], owner)[0][0].revision
            rules = request.rules
            course = [knobs.digest, knobs.baseline, repr(rules)]
            course += [bench.check_digest, repr(request.variables)]
            with tuning.open_search(revision, device, options, course) as row:
                trying = Trying(bench, knobs, goal, row, device, progress)
                tuned, baseline = _search(trying, space, options, owner)
            is_new = tuned.best is not None and tuned.best is not baseline
            changes = [*knobs.advice(tuned.best.parameters)] if tuned.best and is_new else []
            return Outcome(tuned, baseline, name, changes, _notes(bench, knobs, tuned))


def _search(
    trying: Trying, space: Space, options: tuning.Options, owner: User
) -> tuple[tuning.Tuned, models.Trial]:
    row, progress = trying.row, trying.progress
    hidden = [] if options.seed is None else [row.device_id]
    history = results.history(owner, row.revision, hidden_own=hidden, hidden_search=row)
    history = [own for own in history if options.uses_history and trying.goal.ranked(own)]

    def evaluate(values: Values) -> models.Trial:
        progress.working(*tuning.counting(searching, spelled(values)))
        return trying.evaluate(values)

    searching, strategy = options.searching(
        space.size, trying.goal, evaluate, seed=row.seed, history=history
    )
    if resumed := len(trying.found):
        progress.say(f"Resuming an interrupted search after {resumed} trials.")
    baseline = trying.baseline()
    for trial in list(trying.found.values()):
        if (point := space.point(trial.parameters)) and len(space.allowed(np.array([point]))):
            searching.add(trial)
    searching.run(space)
    best = searching.winner(baseline, trying.confirm, paired=True)
    more = {"resumed": resumed, "is_counted": space.is_counted}
    return tuning.Tuned.of(searching, best, space.size, strategy, **more), baseline


def _name(request: Request, owner: User) -> str:
    """By the program's own file, if the command names one, and otherwise by its folder."""
    commands = request.commands
    own = (word for word in commands.run if word.startswith("./") or "/" in word[1:])
    stem = PurePath(next(own, "a.out")).name
    stem = commands.folder.resolve().name if stem in ("a.out", "main", "app") else stem
    usual = re.sub(r"[^\w.+-]+", "-", f"{stem[:80]}-program").lstrip(".+-")
    try:
        name = manifest.checked_name(usual if request.name is None else request.name)
    except ValueError as error:
        raise InputError(f"--name: {error}") from None
    if codelets.with_source(owner).filter(owner=owner, name=name).exists():
        raise InputError(f"{name} is a codelet's name. Give the program another with --name.")
    return name


def _metrics(request: Request, goal: Goal) -> list[Metric]:
    """A word in an objective that is nothing else is the label of a printed number."""
    metrics = {metric.name: metric for metric in request.metrics}
    if clash := sorted(metrics.keys() & {"seconds", *request.lists, *request.sizes}):
        raise InputError(f'--metric: "{clash[0]}" has a meaning already. Write OTHER={clash[0]}.')
    known = {"seconds", *request.lists, *request.sizes, *metrics}
    for expression in (objective.expression for objective in goal.objectives):
        if expression.text not in known:
            labels = expression.names - known if expression.names & known else [expression.text]
            metrics |= {label: Metric.labelled(label, label) for label in sorted(labels)}
    return list(metrics.values())


def _space(request: Request, knobs: Knobs) -> Space:
    """Parameters that take no build vary fastest, so that neighbours share one."""
    if clash := sorted(request.lists.keys() & request.sizes.keys()):
        raise InputError(f'"{clash[0]}" is both a size and a parameter. Rename one.')
    order = sorted(request.lists, key=lambda name: not knobs.all[name].is_built)
    try:
        constraints = [*map(expressions.parse, request.constraints)]
        for constraint in constraints:
            constraint.require_names({**knobs.baseline, **request.sizes})
        space = Space({name: request.lists[name] for name in order}, constraints, request.sizes)
        first = space.configuration(space.first)
        if not all(constraint({**knobs.baseline, **request.sizes}) for constraint in constraints):
            unread = [name for name, knob in knobs.all.items() if knob.present is None]
            knobs.baseline |= {name: first[name] for name in unread}
        _ = space.size
    except ExpressionError as error:
        advice = str(error).replace("Add it under [sizes].", "Give it with --size.")
        raise InputError(f"--constraint: {advice}") from None
    return space


def _device(wanted: str | Device | None, knobs: Knobs) -> Device:
    """The program chooses where it runs. This only names the device, for its trials."""
    if isinstance(wanted, Device):
        return wanted
    (cpu,) = discovery.backends.named("native").devices()
    word = (wanted or knobs.runtime or cpu.id).strip()
    runtime = word.lower().partition(":")[0]
    if runtime in discovery.backends.working:
        try:
            found = discovery.backends.named(runtime).devices()
        except UnavailableError:
            if wanted is not None:
                raise
        else:
            if device := next((one for one in found if one.answers_to(word)), None):
                return device
            raise InputError(f'--device: "{word}" is not here. See `cti devices`.')
    if wanted is None or cpu.answers_to(word):
        return cpu
    if not (0 < len(word) <= 200 and word.isprintable()):
        raise InputError("--device: a name has up to 200 printable characters. Give another.")
    return Device(word, "native", " ".join(word.split()), "gpu", slot=cpu.slot)


def _notes(bench: Bench, knobs: Knobs, tuned: tuning.Tuned) -> list[str]:
    notes = [
        f"Every value of {name} gave the same machine code. Is it used in this build?"
        for name in bench.idle()
    ]
    routed = [name for name, knob in knobs.all.items() if knob.is_routed]
    if unread := [n for n in bench.baseline if knobs.all[n].present is None and n not in routed]:
        values = spelled({name: bench.baseline[name] for name in unread})
        notes.append(f"No value of the program's own was found, so the baseline has {values}.")
        notes[-1] += _against_original(bench, tuned)
    if any(trial.status == Status.WRONG_OUTPUT for trial in tuned.trials) and not bench.judge.check:
        notes.append(WRONG_ADVICE)
    elif not bench.judge.sees_results:
        notes.append(
            "The output holds no fraction of five digits, so a wrong result may go unseen. "
            "Print a checksum, or give --check your own test."
        )
    return notes


def _against_original(bench: Bench, tuned: tuning.Tuned) -> str:
    """A gain over the lists' first values may be none over what the program does by itself."""
    if tuned.best and tuned.best.is_gain and bench.reference != bench.baseline:
        with contextlib.suppress(TrialError):
            if pairs := bench.compare(bench.reference, tuned.best.parameters):
                verdict = (
                    f"{units.ratio(pairs.speedup)}, {'a' if pairs.is_gain else 'no'} confirmed gain"
                )
                return f" Against the program as it stands, the winner measured {verdict}."
    return ""
