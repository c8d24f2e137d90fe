"""The checks that need a whole codelet: expressions have values, and data fit the manifest."""

import contextlib
from collections.abc import Iterator, Mapping

from cti import host
from cti.codelet import arrays, data_files, expressions, schedule
from cti.codelet.argument import Argument
from cti.codelet.codelet import Codelet
from cti.codelet.expressions import ExpressionError
from cti.errors import InputError

POINTER_BYTES = 8


def check(codelet: Codelet, where: str, origins: Mapping[str, str] | None = None) -> None:
    """`origins` has the paths by which the person knows data files that were renamed."""
    with _at(f"{where}: [tuning]"):
        _check_constraints(codelet)
    for argument in codelet.manifest.arguments:
        with _at(f'{where}: argument "{argument.name}"'):
            if argument.is_array:
                _check_array(codelet, argument, origins or {})
            else:
                codelet.value(argument)
    with _at(f"{where}: {'steps' if codelet.manifest.steps else '[launch]'}"):
        schedule.of(codelet)
    if (total := sum(map(codelet.size_bytes, codelet.arrays))) > host.memory_bytes():
        raise InputError(f"{where}: the arrays together {_too_large(total)}")


def _check_constraints(codelet: Codelet) -> None:
    tuning = codelet.manifest.tuning
    scope = {**codelet.manifest.sizes, **{n: values[0] for n, values in tuning.parameters.items()}}
    for constraint in map(expressions.parse, tuning.constraints):
        constraint.require_names(scope)
    _ = codelet.parameters


def _check_array(codelet: Codelet, array: Argument, origins: Mapping[str, str]) -> None:
    shape = codelet.shape(array)
    if (size := codelet.size_bytes(array)) > host.memory_bytes():
        raise ExpressionError(f"{array.type}{list(shape)} would {_too_large(size)}")
    written = [expressions.parse(e) for e in array.shape or () if isinstance(e, str)]
    varying = sorted({n for e in written for n in e.names} & codelet.parameters.keys())
    if varying and (array.is_output or array.file):
        raise ExpressionError(
            f"its shape depends on the parameter {varying[0]}, so configurations could not be "
            'compared. Give it the largest shape, or role = "scratch" if it is no result.'
        )
    if any(at + POINTER_BYTES > size for at, _, _ in array.pointers):
        raise ExpressionError(f"a pointer lies past its {size} bytes. Correct `pointers`.")
    if array.fill is not None:
        arrays.fill_bounds(codelet, array)
    for name in filter(None, (array.file, array.expected)):
        data_files.check(origins.get(name, name), codelet.files[name], array.dtype, shape)


def _too_large(size_bytes: int) -> str:
    return (
        f"take {size_bytes / 1e9:,.1f} GB, and this machine has {host.memory_bytes() / 1e9:,.1f} "
        "GB of memory. Use smaller sizes."
    )


@contextlib.contextmanager
def _at(place: str) -> Iterator[None]:
    try:
        yield
    except (ExpressionError, data_files.DataError) as error:
        raise InputError(f"{place}: {error}") from None
