"""What a reference function or kernel says the outputs must be."""

import contextlib
import inspect
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from cti.codelet.codelet import Codelet
from cti.errors import CtiError, InputError, did_you_mean
from cti.execution import runner
from cti.execution.bench import Settings
from cti.plugin import devices
from cti.tuner.arguments import on_host
from cti.tuner.definition import Bound, Definition, with_data
from cti.tuner.habits import OUTPUTS_THAT_DIFFER

Reference = Callable[..., Any] | Definition


def loaded(bound: Bound, given: Sequence[Any], folder: Path) -> Codelet:
    """The codelet with the call's data. `given` are on the host."""
    folder.mkdir()
    data = {
        argument.name: value if argument.memory is None else converted
        for argument, value, converted in zip(
            bound.codelet.manifest.passed, given, bound.values, strict=True
        )
        if argument.is_array
        and argument.role != "out"
        and isinstance(converted if argument.memory else value, np.ndarray)
    }
    return with_data(bound.codelet, data, folder=folder)


def checked(
    codelet: Codelet, reference: Reference, given: Sequence[Any], settings: Settings, folder: Path
) -> Codelet:
    """An output that the reference does not give is not compared."""
    by_name = dict(zip((a.name for a in codelet.manifest.passed), given, strict=True))
    outputs = {a.name: by_name[a.name] for a in codelet.arrays if a.is_output}
    if isinstance(reference, Definition):
        expected = _from_kernel(reference, by_name, outputs, settings, folder / "reference")
    else:
        expected = _from_function(reference, by_name, outputs)
    arguments = tuple(
        a.model_copy(update={"role": "scratch"})
        if a.name in outputs.keys() - expected.keys()
        else a
        for a in codelet.manifest.arguments
    )
    return with_data(codelet.with_keys(arguments=arguments), expected, "expected", folder)


def _from_function(
    function: Callable[..., Any], given: Mapping[str, Any], outputs: Mapping[str, Any]
) -> dict[str, Any]:
    copies = {n: v.copy(order="K") if isinstance(v, np.ndarray) else v for n, v in given.items()}
    _require_signature(function, list(given))
    answer = function(*copies.values())
    if answer is None:
        if all(copies[name].tobytes() == given[name].tobytes() for name in outputs):
            raise InputError("The reference changes no output and returns nothing. Add a `return`.")
        answer = {name: copies[name] for name in outputs}
    elif _has_a_place_for_each(answer, len(given)):
        answer = {name: one for name, one in zip(given, answer, strict=True) if one is not None}
        if not answer:
            raise InputError("The reference gives None for every argument. Give an output.")
    elif not isinstance(answer, Mapping):
        parts = answer if isinstance(answer, tuple) else (answer,)
        if len(parts) != len(outputs):
            raise InputError(
                f"The reference gives {len(parts)} of the arrays that the kernel may write: "
                f"{', '.join(outputs)}. Return a dictionary by name."
            )
        answer = dict(zip(outputs, parts, strict=True))
    return {name: _like(name, value, outputs) for name, value in answer.items()}


def _require_signature(function: Callable[..., Any], names: Sequence[str]) -> None:
    try:
        with contextlib.suppress(ValueError):  # A built-in one may have none.
            inspect.signature(function).bind(*names)
    except TypeError as error:
        raise InputError(
            f"The reference is called once, with {', '.join(names)} and no tuning parameter: "
            f"{error}. {OUTPUTS_THAT_DIFFER}"
        ) from None


def _has_a_place_for_each(answer: Any, count: int) -> bool:
    """As Kernel Tuner's `answer`, with None for the arguments that are not compared."""
    is_whole = isinstance(answer, list | tuple) and len(answer) == count
    return is_whole and any(one is None for one in answer)


def _like(name: str, value: Any, outputs: Mapping[str, Any]) -> Any:
    if name not in outputs:
        advice = did_you_mean(name, outputs) or f" Those are {', '.join(outputs)}."
        raise InputError(f'The reference gives "{name}", which is none of the outputs.{advice}')
    value, like = np.asarray(on_host(value)), outputs[name].copy("K")
    if value.size != like.size:
        raise InputError(f"The reference gives {name} {value.size:,} values; it has {like.size:,}.")
    like[...] = value.reshape(like.shape)
    return like


def _from_kernel(
    reference: Definition,
    given: Mapping[str, Any],
    outputs: Mapping[str, Any],
    settings: Settings,
    folder: Path,
) -> dict[str, Any]:
    """It may take only some of the arguments, under the same names."""
    own = list(reference.parameters)
    names = own if own and set(own) <= given.keys() else list(given)
    values = [given[name] for name in names]
    codelet = loaded(reference.bind(values), values, folder)
    device = devices.choose(codelet)
    with runner.start(codelet, devices.backend_for(codelet), device, settings) as started:
        if not started.baseline.ok or started.oracle is None:
            raise CtiError(f"The reference {reference.label} fails: {started.baseline.message}")
        found = {
            names[r.buffer.index]: r
            for r in started.oracle.references
            if r.buffer.index < len(names)
        }
        return {
            n: np.fromfile(r.values, r.buffer.argument.dtype)
            for n, r in found.items()
            if n in outputs
        }
