"""Moving trials between the repository and other tools' files."""

import dataclasses
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from django.contrib.auth.models import User
from django.db import transaction

from cti import documents
from cti.codelet import manifest
from cti.codelet.expressions import Value
from cti.codelet.sourceless import Sourceless
from cti.errors import InputError, did_you_mean
from cti.plugin import discovery
from cti.plugin.protocols import Reading
from cti.repository import codelets, models, results, trials
from cti.tuning import parameters
from cti.tuning.results import Result, Results

MOST_PARAMETERS = 200


@dataclass(frozen=True)
class Imported:
    row: models.Codelet
    device: str
    count: int
    known: int
    """Those that were stored already."""
    notes: Sequence[str]


def import_results(path: Path, name: str, device: str | None, owner: User) -> Imported:
    """Stores all or nothing."""
    found, was_open = _read(path)
    notes = ["The search that wrote it was interrupted. Its whole results were read."] * was_open
    if not (device := " ".join((device or found.device).split())):
        device = path.name.partition(".json")[0]
        notes.append(f'The file names no device, so it is "{device}". --device gives another name.')
    if failures := sum(result.seconds is None for result in found.results):
        notes.append(f"Of its {len(found.results):,} results, {failures:,} failed.")
    if len(device) > 200 or not device.isprintable():
        raise InputError("--device: a name has up to 200 printable characters. Give another.")
    try:
        name = manifest.checked_name(name)
    except ValueError as error:
        raise InputError(f"--codelet: {error}") from None
    provenance = {"file": path.name, "kernel": found.kernel, "size": json.dumps(found.problem_size)}
    with transaction.atomic():
        row = codelets.visible(owner).filter(owner=owner, name=name).first()
        if row is None and (public := codelets.visible(owner).filter(name=name).first()):
            row = _own_copy(public, owner)
        if row is None:
            ((row, _),) = codelets.store([Sourceless(name, found.all_values())], owner)
        recipes = {} if row.revision.parameters else results.recipes_by_parameters(row)
        are_tried = all(parameters.recipe(r.parameters).key in recipes for r in found.results)
        fitted = found.results if are_tried else _fitted(found, row, path)
        notes += _strays(fitted, row) if row.revision.has_source else []
        count = results.store(row.revision, device, fitted, provenance, recipes)
    return Imported(row, device, count, len(fitted) - count, notes)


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


def _read(path: Path) -> tuple[Results, bool]:
    document, was_open = documents.read(path)
    readers = [f for f in discovery.formats.working.values() if isinstance(f, Reading)]
    try:
        found = next(filter(None, (reader.read(document) for reader in readers)), None)
    except KeyError as error:
        raise InputError(f"{path}: the key {error} is missing. Add it.") from None
    except (ValueError, OverflowError) as error:
        raise InputError(f"{path}: {error}") from None
    except (TypeError, AttributeError) as error:
        raise InputError(f"{path}: a value is not what its format has there ({error}).") from None
    if found is None:
        advice = (
            f"It is a T1 problem: cti import {path}"
            if "ConfigurationSpace" in document
            else "CTI reads Kernel Tuner's caches, KTT's JSON results and T4."
        )
        raise InputError(f"{path} holds no results in a known format. {advice}")
    if not found.results:
        raise InputError(f"{path} holds no result yet. Import it once the tuner has tried some.")
    if not 0 < len(names := found.results[0].parameters) <= MOST_PARAMETERS:
        raise InputError(f"{path}: it has {len(names)} parameters. Use 1 to {MOST_PARAMETERS}.")
    return found, was_open


def _own_copy(public: models.Codelet, owner: User) -> models.Codelet | None:
    """Results are private, so they are not added to someone else's codelet."""
    if not public.revision.has_source:
        return None
    return codelets.store(
        [codelets.load(public.revision)], owner, foreign=public.revision.is_foreign
    )[0][0]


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
    """Empty unless it came from a file that states one."""
    return ",".join(map(str, json.loads(trial.provenance.get("size", "[]"))))


def _at_one_size(
    found: Sequence[models.Trial], wanted: str | None, *, may_mix: bool
) -> Sequence[models.Trial]:
    stated = sorted({*map(_size_of, found)} - {""})
    choices = f"Choose with --size among: {'; '.join(stated)}." if stated else "Leave it out."
    if wanted is None:
        if len(stated) > 1 and not may_mix:
            raise InputError(
                f"Its trials have several problem sizes, and a file has one. {choices}"
            )
        return found
    if (wanted := wanted.replace(" ", "")) not in stated:
        raise InputError(f'--size: no imported trial has the size "{wanted}". {choices}')
    return [trial for trial in found if _size_of(trial) == wanted]


def _kernel_and_size(
    revision: models.Revision, found: Sequence[models.Trial]
) -> tuple[str, Sequence[int]]:
    """Kernel Tuner compares both with its own."""
    first = next(filter(_size_of, found), found[0] if found else None)
    provenance = first.provenance if first else {}
    entry = codelets.load(revision).manifest.entry if revision.has_source else revision.codelet.name
    return provenance.get("kernel") or entry, json.loads(provenance.get("size", "[]"))
