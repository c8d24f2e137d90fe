"""T1, the tuners' common format for a problem, as a codelet."""

import re
import shutil
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import tomlkit

from cti import documents
from cti.codelet import folder as codelet_folder
from cti.codelet import includes
from cti.codelet.codelet import Codelet
from cti.codelet.expressions import ExpressionError, Value
from cti.codelet.manifest import FILE_NAME, Tuning
from cti.codelet.sourceless import Sourceless
from cti.codelet.space import NONE_ALLOWED, Space
from cti.codelet.t1 import values
from cti.codelet.t1.arguments import Arguments, inside
from cti.errors import InputError

OPTIONS = {
    "ConfigurationCount": "--budget",
    "ConfigurationFraction": "--fraction",
    "TuningDuration": "--seconds",
}

Json = Mapping[str, Any]


def read(path: Path, folder: Path) -> tuple[Codelet | Sourceless, list[str]]:
    """Also gives notes for the person. The codelet's files are written to `folder`."""
    problem, _ = documents.read(path)
    if "ConfigurationSpace" not in problem:
        raise InputError(
            f"{path} is no T1 problem. For results: cti results import {path} --codelet NAME"
        )
    try:
        return _converted(problem, path, folder)
    except KeyError as error:
        raise InputError(f"{path}: the key {error} is missing. Add it.") from None
    except OSError as error:
        raise InputError(f"{path}: cannot read {error.filename}: {error.strerror}.") from None
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        details = getattr(error, "errors", None)
        raise InputError(f"{path}: {details()[0]['msg'] if details else error}") from None


def _converted(problem: Json, path: Path, folder: Path) -> tuple[Codelet | Sourceless, list[str]]:
    kernel, given = problem.get("KernelSpecification", {}), problem["ConfigurationSpace"]
    parameters = {one["Name"]: _values(one) for one in given["TuningParameters"]}
    problem_size = kernel.get("ProblemSize", [])
    lists = parameters | {
        "ProblemSize": problem_size if type(problem_size) is list else [problem_size]
    }
    constraints = [str(values.scalar(c["Expression"], lists)) for c in given.get("Conditions", ())]
    settings = problem.get("BenchmarkConfig", {}).items()
    sizes = {
        n: v for n, v in settings if type(v) is int and n.isidentifier() and n not in parameters
    }
    tuning = {"constraints": constraints, "parameters": parameters}
    space = Space.of(Tuning.model_validate(tuning), sizes)
    if not space.size:
        raise ExpressionError(NONE_ALLOWED)
    notes = [f"Its space has {'about ' * (not space.is_counted)}{space.size:,} configurations."]
    name = re.sub(r"[^\w.+-]+", "-", path.name.partition(".json")[0]).strip("-.+")[:100]
    source = kernel.get("KernelFile", "")
    if not (path.parent / source).is_file():
        missing = f"Its kernel file {source} is not beside it, so it is a space alone."
        return Sourceless(name, space.values, constraints, sizes), [missing, *notes]

    source = inside(path.parent, source).relative_to(path.parent.resolve()).as_posix()
    for file in includes.closure(path.parent, [source], ["."]):
        (folder / file).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(inside(path.parent, file), folder / file)
    used = (folder / source).read_text(errors="replace")
    manifest = {
        "format": 1,
        "name": name,
        "language": kernel["Language"],
        "sources": [source],
        "entry": kernel["KernelName"],
        "flags": [*_flags(kernel), *["-Dkernel_tuner=1"] * ("kernel_tuner" in used)],
        "sizes": sizes,
        "arguments": list(Arguments(kernel, lists, sizes, path.parent, folder)),
        "launch": _launch(kernel, lists),
        "tuning": tuning,
    }
    (folder / FILE_NAME).write_text(tomlkit.dumps(manifest))
    return codelet_folder.read(folder, str(path)), [*notes, *_budget(problem)]


def _values(parameter: Json) -> list[Value]:
    """The default comes first, as the baseline."""
    written, default = parameter["Values"], parameter.get("Default")
    try:
        found: list[Value] = values.listed(written) if isinstance(written, str) else list(written)
    except ExpressionError as error:
        raise ExpressionError(f"the values of {parameter['Name']}: {error}") from None
    default = default[0] if isinstance(default, list) and default else default
    if parameter.get("Type") in ("float", "double"):
        found = [float(value) for value in found]
    return sorted(found, key=lambda value: value != default)


def _flags(kernel: Json) -> list[str]:
    """Kernel Tuner's problems name a C++ standard for OpenCL too, where drivers refuse it."""
    is_cuda = kernel["Language"].lower() == "cuda"
    return [f for f in kernel.get("CompilerOptions", ()) if is_cuda or not f.startswith("-std=c++")]


def _launch(kernel: Json, lists: Mapping[str, Sequence[Value]]) -> dict[str, Any]:
    is_cuda = kernel["Language"].lower() == "cuda"
    counts_groups = kernel.get("GlobalSizeType", "CUDA" if is_cuda else "OpenCL") != "OpenCL"
    total: list[Value] = []
    group = [values.scalar(kernel["LocalSize"].get(axis, 1), lists) for axis in "XYZ"]
    for place, (axis, local) in enumerate(zip("XYZ", group, strict=True)):
        if divisors := lists["ProblemSize"][place:] and kernel.get(f"GridDiv{axis}"):
            size, each = lists["ProblemSize"][place], " * ".join(f"({d})" for d in divisors)
            total.append(f"ceil({size} / ({each})) * ({local})")
        else:
            extent = values.scalar(kernel["GlobalSize"].get(axis, 1), lists)
            total.append(values.scalar(f"({extent}) * ({local})", {}) if counts_groups else extent)
    while len(total) > 1 and total[-1] == group[-1] == 1:
        del total[-1], group[-1]
    shared = {"shared_bytes": values.scalar(n, lists)} if (n := kernel.get("SharedMemory")) else {}
    return {"global": total, "local": group, **shared}


def _budget(problem: Json) -> Iterator[str]:
    given = problem.get("Budget", [])
    for limit in given if isinstance(given, list) else [given]:
        if option := OPTIONS.get(limit.get("Type")):
            yield f"To keep to its budget, give `cti tune` {option} {limit['BudgetValue']:g}."
