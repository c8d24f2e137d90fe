"""Values for the integer parameters that the options leave open."""

import functools
import operator
from collections.abc import Callable, Iterator

from cti.source import model as m
from cti.source import tree
from cti.source.draft import given, guesses, shapes, tracing
from cti.source.draft.bounds import Bounds
from cti.source.draft.inference import Inference, Shape
from cti.source.draft.values import Given
from cti.source.polynomial import Polynomial
from cti.source.signature import Parameter


def solve(found: Inference) -> None:
    _solve_sizes(found)
    _guess_scalars(found)
    _use_spare_size(found)


def _solve_sizes(found: Inference) -> None:
    def of_table(array: Parameter) -> Shape | None:
        return found.table_shape(array, len(found.needed_shape(array, use_declared=False) or ()))

    for origin, offer in (
        ("from the shapes that you gave", functools.partial(_fitting, found, found.stated_shape)),
        ("from the data's rows and columns", functools.partial(_fitting, found, of_table)),
        ("as in the file's own call", functools.partial(_called_with, found)),
        ("to fill the declared extents", functools.partial(_fitting, found, found.needed_shape)),
    ):
        solved: dict[str, int] = {}
        while found.unknown_sizes and (offered := sorted(offer(), key=lambda pair: -pair[1])):
            solved |= dict(offered)  # The least value of each comes last.
            found.sizes |= solved
            found.retrace()
        if solved:
            listed = ", ".join(f"{name} = {value}" for name, value in sorted(solved.items()))
            found.notes.append(f"{listed}, {origin} (--size sets another).")


def _guess_scalars(found: Inference) -> None:
    """Strides and switches, which unlike sizes have a usual value."""
    limiting, indexing = guesses.limiting(found.trace), guesses.indexing(found.trace)
    read = {name.name for name in tree.find(found.source.function.body, m.Name)}
    is_followed = all(r.is_complete for array in found.arrays for r in found.reaches(array))
    guessed = {}
    for name, size in found.size_of.items():
        if size in found.unknown_sizes and size not in limiting:
            rows = [
                shapes.extent(reach, found.bounds)
                for array in found.arrays
                for extent, reach in zip(found.declared(array), found.reaches(array), strict=True)
                if extent == Polynomial.of(size)
            ]
            if rows and all(rows):
                guessed[name] = str(found.bounds.largest(filter(None, rows)))
            elif stride := guesses.packed_stride(size, found.trace, found.bounds):
                guessed[name] = str(stride)
            elif not rows and name in read and size not in indexing and is_followed:
                guessed[name] = "1"
    _settle(found, guessed)


def _use_spare_size(found: Inference) -> None:
    """`--size n=1000` stands for the one size that is open, whatever its name."""
    written = [*found.values.values(), *(e for shape in found.shapes.values() for e in shape)]
    spare = [size for size in found.spare_sizes if size not in set(given.names_in(*written))]
    unknown = [name for name, size in found.size_of.items() if size in found.unknown_sizes]
    if spare == ["n"] and len(unknown) == 1:
        _settle(found, {unknown[0]: "n"})
    elif len(spare) == 1 and any(array.passing == "assumed-shape" for array in found.arrays):
        found.open_extent = Polynomial.of(spare[0])
        found.retrace()


def _settle(found: Inference, guessed: dict[str, str]) -> None:
    if guessed:
        found.values |= guessed
        found.guessed |= guessed
        found.size_of = {n: size for n, size in found.size_of.items() if n not in guessed}
        listed = ", ".join(f"{name} = {value}" for name, value in guessed.items())
        found.notes.append(f"{listed} (--value sets another).")
        found.retrace()


def _fitting(
    found: Inference, room_of: Callable[[Parameter], Shape | None]
) -> Iterator[tuple[str, int]]:
    """The largest sizes that fit into extents that are known."""
    unknown = set(found.unknown_sizes)
    for array in found.arrays:
        room = room_of(array)
        needed = found.needed_shape(array, use_declared=False)
        if room is None or needed is None:
            continue
        if len(room) != len(needed):
            room, needed = ([functools.reduce(operator.mul, shape)] for shape in (room, needed))
        for have, need in zip(room, needed, strict=True):
            names = unknown & set(given.names_in(str(need)))
            if len(names) == 1 and not unknown & set(given.names_in(str(have))):
                weight = need.coefficient(name := names.pop())
                rest = need - weight * Polynomial.of(name)
                is_linear = not unknown & set(given.names_in(str(weight), str(rest)))
                if is_linear and found.bounds.value(weight) > 0:
                    yield name, found.bounds.value(have - rest) // found.bounds.value(weight)


def _called_with(found: Inference) -> Iterator[tuple[str, int]]:
    program, entry = found.source.program, found.source.function
    for caller in program.functions.values():
        if (
            any(call.function == entry.name for call in tree.find(caller, m.Call))
            and caller is not entry
        ):
            plain = Given({}, {}, lambda constant: Polynomial.of(int(constant.value)))
            passed = tracing.trace(program, caller, {}, Bounds({}), plain).calls.get(entry.name, [])
            for parameter, value in zip(found.source.signature.parameters, passed, strict=False):
                if value is not None and found.size_of.get(parameter.name) in found.unknown_sizes:
                    yield found.size_of[parameter.name], value
