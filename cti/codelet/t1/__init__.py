"""T1, the tuners' common format for a problem, as a codelet."""

import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import tomlkit

from cti import documents
from cti.codelet import file_names, includes
from cti.codelet import folder as codelet_folder
from cti.codelet.codelet import Codelet
from cti.codelet.expressions import ExpressionError, Value
from cti.codelet.manifest import FILE_NAME, Tuning, name_like
from cti.codelet.sourceless import Sourceless
from cti.codelet.space import NONE_ALLOWED, Space
from cti.codelet.t1 import values
from cti.codelet.t1.arguments import Arguments, inside
from cti.codelet.t1.schema import Extents, Kernel, Parameter, Problem, ProblemError, at
from cti.codelet.t1.values import Lists
from cti.errors import InputError

OPTIONS = {
    "ConfigurationCount": "--budget",
    "ConfigurationFraction": "--fraction",
    "TuningDuration": "--seconds",
}


def read(path: Path, folder: Path) -> tuple[Codelet | Sourceless, list[str]]:
    """Also gives notes for the person. The codelet's files are written to `folder`."""
    document, _ = documents.read(path)
    if "ConfigurationSpace" not in document:
        raise InputError(
            f"{path} is no T1 problem. For results: cti results import {path} --codelet NAME"
        )
    try:
        return _converted(document, path, folder)
    except ProblemError as error:
        raise InputError(f"{path}: {error}") from None
    except OSError as error:
        raise InputError(f"{path}: cannot read {error.filename}: {error.strerror}.") from None


def _converted(
    document: Mapping[str, Any], path: Path, folder: Path
) -> tuple[Codelet | Sourceless, list[str]]:
    with at(""):
        problem = Problem.model_validate(document)
    with at("ConfigurationSpace"):
        bare, size = _space(problem, name_like(documents.stem(path)))
    notes = [f"Its space has {size} configurations."]
    source = problem.kernel_specification.kernel_file.replace("\\", "/")
    if file_names.find(path.parent, source) is None:
        missing = f"Its kernel file {source} is not beside it, so it is a space alone."
        return bare, [missing, *notes]
    with at("KernelSpecification"):
        kernel = Kernel.model_validate(document["KernelSpecification"])
        with at("KernelFile"):
            source = _copy_code(path.parent, source, folder)
        manifest = _manifest(kernel, bare, source, path.parent, folder)
        (folder / FILE_NAME).write_bytes(tomlkit.dumps(manifest).encode())
    return codelet_folder.read(folder, str(path)), [*notes, *_budget(problem)]


def _space(problem: Problem, name: str) -> tuple[Sourceless, str]:
    """With its size, in words."""
    parameters, constraints = {}, []
    for place, parameter in enumerate(problem.configuration_space.tuning_parameters):
        with at(f"TuningParameters[{place}].Values, of {parameter.name}"):
            parameters[parameter.name] = _values(parameter)
    lists = {**parameters, "ProblemSize": problem.kernel_specification.problem_size}
    for place, condition in enumerate(problem.configuration_space.conditions):
        with at(f"Conditions[{place}].Expression"):
            constraints.append(str(values.scalar(condition.expression, lists)))
    sizes = {
        key: value
        for key, value in problem.benchmark_config.items()
        if type(value) is int and key.isidentifier() and key not in parameters
    }
    with at("TuningParameters"):
        tuning = Tuning.model_validate({"constraints": constraints, "parameters": parameters})
    with at("Conditions"):
        if not (space := Space.of(tuning, sizes)).size:
            raise ExpressionError(NONE_ALLOWED)
    size = f"{space.size:,}" if space.is_counted else f"about {space.size:,}"
    return Sourceless(name, space.values, constraints, sizes), size


def _values(parameter: Parameter) -> list[Value]:
    """The default comes first, as the baseline."""
    written, default = parameter.values, parameter.default
    found = values.listed(written) if isinstance(written, str) else written
    if not (isinstance(found, list) and found and all(isinstance(one, Value) for one in found)):
        raise ValueError('give a list of numbers or strings, such as "[16, 32, 64]".')
    default = default[0] if isinstance(default, list) and default else default
    if parameter.type in ("float", "double"):
        found = [float(value) for value in found]
    return sorted(found, key=lambda value: value != default and str(value) != default)


def _copy_code(origin: Path, source: str, folder: Path) -> str:
    """Gives the source's path inside `folder`."""
    source = inside(origin, source).relative_to(origin.resolve()).as_posix()
    for path in includes.closure(origin, [source], ["."]):
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(inside(origin, path), folder / path)
    return source


def _manifest(
    kernel: Kernel, bare: Sourceless, source: str, origin: Path, folder: Path
) -> dict[str, Any]:
    lists = {**bare.values, "ProblemSize": kernel.problem_size}
    # Kernel Tuner's problems name a C++ standard for OpenCL too, where drivers refuse it.
    flags = [
        flag
        for flag in kernel.compiler_options
        if kernel.language == "cuda" or not flag.startswith("-std=c++")
    ]
    if b"kernel_tuner" in (folder / source).read_bytes():
        flags.append("-Dkernel_tuner=1")
    return {
        "format": 1,
        "name": bare.name,
        "language": kernel.language,
        "sources": [source],
        "entry": kernel.kernel_name,
        "flags": flags,
        "sizes": bare.sizes,
        "arguments": list(Arguments(kernel, lists, bare.sizes, origin, folder)),
        "launch": _launch(kernel, lists),
        "tuning": {"constraints": bare.constraints, "parameters": bare.values},
    }


def _launch(kernel: Kernel, lists: Lists) -> dict[str, Any]:
    total, group = [], []
    for axis in "xyz":
        with at(f"LocalSize.{axis.upper()}"):
            group.append(values.scalar(getattr(kernel.local_size, axis), lists))
        with at(f"GlobalSize.{axis.upper()}"):
            total.append(_work_items(kernel, axis, group[-1], lists))
    while len(total) > 1 and total[-1] == group[-1] == 1:
        del total[-1], group[-1]
    launch: dict[str, Any] = {"global": total, "local": group}
    if kernel.shared_memory:
        with at("SharedMemory"):
            launch["shared_bytes"] = values.scalar(kernel.shared_memory, lists)
    return launch


def _work_items(kernel: Kernel, axis: str, local: Value, lists: Lists) -> Value:
    """Kernel Tuner divides the problem's size by GridDiv, and passes over GlobalSize."""
    size = dict(zip("xyz", kernel.problem_size, strict=False)).get(axis)
    if size and (divisors := getattr(kernel, f"grid_div_{axis}")):
        return f"ceil({size} / ({' * '.join(f'({one})' for one in divisors)})) * ({local})"
    if kernel.global_size is None and (axis == "x" or size not in (None, 1)):
        raise ValueError(f"the key is missing. Add it, or ProblemSize and GridDiv{axis.upper()}.")
    extent = values.scalar(getattr(kernel.global_size or Extents(), axis), lists)
    counts_groups = (kernel.global_size_type or kernel.language) != "opencl"
    return values.scalar(f"({extent}) * ({local})", {}) if counts_groups else extent


def _budget(problem: Problem) -> Iterator[str]:
    for limit in problem.budget:
        if option := OPTIONS.get(limit.type):
            yield f"To keep to its budget, give `cti tune` {option} {limit.budget_value:g}."
