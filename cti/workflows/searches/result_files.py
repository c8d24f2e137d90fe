"""Moving trials between the repository and other tools' files."""

import dataclasses
import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from django.contrib.auth.models import User
from django.db import transaction

from cti.codelet import manifest
from cti.codelet.expressions import Value
from cti.codelet.sourceless import Sourceless
from cti.errors import InputError, did_you_mean
from cti.plugin import discovery
from cti.repository import codelets, models, results, trials
from cti.repository.models.trials import IMPORTED
from cti.tuning import parameters
from cti.tuning.results import Result, Results, spelled
from cti.workflows.searches import result_reading, sizes

SETS_PARAMETERS = re.compile(r"|Baseline|Set \w+=(?:(?!, ).|, \w+=)*")
"""The title of a trial that changed nothing else. Other tools' results have none."""


@dataclass(frozen=True)
class Imported:
    path: Path
    row: models.Codelet
    device: str
    count: int
    known: int
    """Those that were stored already."""
    notes: Sequence[str]


def import_all(paths: Sequence[Path], name: str, device: str | None, owner: User) -> list[Imported]:
    """One for each file and device. Stores all or nothing."""
    try:
        name = manifest.checked_name(name)
    except ValueError as error:
        raise InputError(f"--codelet: {error}") from None
    read = [(path, *one) for path in paths for one in result_reading.by_device(path, device)]
    with transaction.atomic():  # It keeps other writers waiting, so the files are read before.
        return [_store(found, notes, path, name, owner) for path, found, notes in read]


def export_results(
    row: models.Codelet, target: Path, format_name: str, device: str | None, size: str | None = None
) -> int:
    """`size` is one that imported files state, as in "4096,4096"."""
    file_format = discovery.formats.named(format_name)
    found = trials.of(row.revision)
    if format_name != "csv":  # Another tuner would take a hint's trial for a configuration's.
        found = found.filter(results.CONFIGURATIONS)
    if device is not None:
        found = found.filter(device=results.device_named(row.revision, device, "--device"))
    chosen = _at_one_size([*found], size, may_mix=format_name == "csv")
    written = [
        Result(
            *(t.parameters, t.status, t.seconds, t.metrics, t.samples, t.message, t.speedup),
            title=t.title,
            device=str(t.device),
        )
        for t in chosen
    ]
    kernel, problem_size = _kernel_and_size(row.revision, chosen)
    try:
        return file_format.write(
            Results(written, "", kernel, problem_size, row.revision.parameters), target
        )
    except ValueError as error:
        raise InputError(f"--format {format_name}: {error}") from None


def _store(found: Results, notes: list[str], path: Path, name: str, owner: User) -> Imported:
    row = codelets.visible(owner).filter(owner=owner, name=name).first()
    strange = _not_run_here(found, row.revision) if row else found.results
    known = len(found.results) - len(strange)
    if row and not strange:
        return Imported(path, row, found.device, 0, known, [])
    found = dataclasses.replace(found, results=[*filter(_is_configuration, strange)])
    if left_out := len(strange) - len(found.results):
        notes.append(f"{left_out:,} results are left out: they are not of parameters alone.")
    names = set[str]().union(*(result.parameters for result in found.results))
    if not 0 < len(names) <= manifest.MAX_PARAMETERS:
        raise InputError(
            f"{path}: it has {len(names)} parameters. Use 1 to {manifest.MAX_PARAMETERS}."
        )
    if odd := [name for name in names if not name.isprintable()]:
        raise InputError(
            f"{path}: the parameter {odd[0]!r:.40} has a control character. Remove it."
        )
    if row is None:
        row = _new_codelet(name, found, owner)
        notes.append(f"Its parameters are {', '.join(found.results[0].parameters)}.")
    elif row.revision.parameters:
        found = _in_its_names(found, row, notes)
    recipes = {} if row.revision.parameters else results.recipes_by_parameters(row)
    are_tried = all(parameters.recipe(r.parameters).key in recipes for r in found.results)
    fitted = found.results if are_tried else _fitted(found, row, path)
    notes += _strays(fitted, row) if row.revision.has_source else []
    provenance = {"file": path.name, "kernel": found.kernel, "size": json.dumps(found.problem_size)}
    count = results.store(row.revision, found.device, fitted, provenance, recipes)
    return Imported(path, row, found.device, count, known + len(fitted) - count, notes)


def _not_run_here(found: Results, revision: models.Revision) -> Sequence[Result]:
    """Without the codelet's own trials, which its export brings back."""

    def identity(values: Mapping[str, Value], status: str, seconds: float | None) -> str:
        return f"{sorted((n, str(v)) for n, v in values.items())} {status} {seconds or 0:.9g}"

    devices = [d for d in results.devices(revision) if str(d) == found.device]
    run = revision.trials.filter(device__in=devices).exclude(device__runtime=IMPORTED)
    own = {identity(*row) for row in run.values_list("parameters", "status", "seconds")}
    if not own:
        return found.results
    return [r for r in found.results if identity(r.parameters, r.status, r.seconds) not in own]


def _is_configuration(result: Result) -> bool:
    """A CSV file also has the trials of hints, which changed flags or the source."""
    return bool(result.parameters and SETS_PARAMETERS.fullmatch(result.title))


def _new_codelet(name: str, found: Results, owner: User) -> models.Codelet:
    """Results are private, so for someone else's codelet they go to a copy of it."""
    public = codelets.visible(owner).filter(name=name).first()
    if public and public.revision.has_source:
        copy = codelets.load(public.revision)
        [(row, _)] = codelets.store([copy], owner, foreign=public.revision.is_foreign)
    else:
        [(row, _)] = codelets.store([Sourceless(name, found.all_values())], owner)
    return row


def _in_its_names(found: Results, row: models.Codelet, notes: list[str]) -> Results:
    """Tuners differ in the case of a name, and in whether a constant is a parameter."""
    lists, values = row.revision.parameters, found.all_values()
    if values.keys() <= lists.keys():
        return found
    free = {name.lower(): name for name in lists if name not in values}
    names = {n: n if n in lists else free.pop(n.lower(), n) for n in values}
    constants = {n: own[0] for n, own in values.items() if names[n] not in lists and len(own) == 1}
    if renamed := [f"{old} as {new}" for old, new in names.items() if old != new]:
        notes.append(f"It is read with {', '.join(renamed)}.")
    if constants:
        notes.append(f"Left out, as constant and no parameter of {row.name}: {spelled(constants)}.")

    def spelt(result: Result) -> Result:
        own = {names[n]: value for n, value in result.parameters.items() if n not in constants}
        return dataclasses.replace(result, parameters=own)

    return dataclasses.replace(found, results=[*map(spelt, found.results)])


def _fitted(found: Results, row: models.Codelet, path: Path) -> list[Result]:
    """With the codelet's parameters, in its order and its types. A file may omit constant ones."""
    lists: Mapping[str, Sequence[Value]] = row.revision.parameters
    constants = {name: own[0] for name, own in lists.items() if len(own) == 1}
    spellings = {n: {v: v for v in own} | {str(v): v for v in own} for n, own in lists.items()}
    listed = {(name, type(value), value) for name, own in lists.items() for value in own}
    fitted, names = [], list(lists)
    for result in found.results:
        values = result.parameters.values()
        typed = zip(names, map(type, values), values, strict=False)
        if list(result.parameters) == names and listed.issuperset(typed):
            fitted.append(result)
            continue
        given = {**constants, **result.parameters}
        if given.keys() != lists.keys():
            raise InputError(f"{path}: {_difference(given, lists, row.name)}")
        own = {
            name: known.get(str(value := given[name]), known.get(value, value))
            for name, known in spellings.items()
        }
        fitted.append(dataclasses.replace(result, parameters=own))
    return fitted


def _strays(fitted: Sequence[Result], row: models.Codelet) -> list[str]:
    return [
        f"Some results have {name}={min(odd, key=str)}, which {row.name} does not list."
        for name, values in row.revision.parameters.items()
        if (odd := {result.parameters[name] for result in fitted} - set(values))
    ]


def _difference(given: Mapping[str, Value], lists: Mapping[str, object], codelet: str) -> str:
    known = f"its parameters are {', '.join(lists)}" if lists else "it has no parameters"
    if extra := sorted(given.keys() - lists.keys()):
        problem = f'it has the parameter "{extra[0]}", which {codelet} lacks: {known}.'
        problem += did_you_mean(extra[0], lists)
    else:
        problem = f'it lacks the parameter "{min(lists.keys() - given.keys())}" of {codelet}.'
    return f"{problem} Give --codelet another name."


def _size_of(trial: models.Trial) -> str:
    return str(trial.provenance.get("size", results.NO_SIZE))


def _at_one_size(
    found: Sequence[models.Trial], wanted: str | None, *, may_mix: bool
) -> Sequence[models.Trial]:
    stated = sorted({*map(_size_of, found)} - {results.NO_SIZE})
    if wanted is not None:
        size = sizes.named(wanted, stated)
        return [trial for trial in found if _size_of(trial) == size]
    if len(stated) > 1 and not may_mix:
        choices = sizes.choices(stated)
        raise InputError(f"Its trials have several problem sizes, and a file has one. {choices}")
    return found


def _kernel_and_size(
    revision: models.Revision, found: Sequence[models.Trial]
) -> tuple[str, Sequence[int]]:
    """Kernel Tuner compares both with its own."""
    sized = (trial for trial in found if _size_of(trial) != results.NO_SIZE)
    first = next(sized, found[0] if found else None)
    provenance = first.provenance if first else {}
    entry = codelets.load(revision).manifest.entry if revision.has_source else revision.codelet.name
    return provenance.get("kernel") or entry, json.loads(provenance.get("size", "[]"))
