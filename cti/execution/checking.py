"""The one output check. It works a chunk at a time, so that memory does not grow with the data."""

import functools
import itertools
import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from cti.codelet import arrays
from cti.codelet.argument import Argument
from cti.execution import poison
from cti.execution.inputs import Buffer

DEFAULT_RTOL = {"float16": 1e-2, "float32": 1e-4, "float64": 1e-9}
ROUNDINGS, FEWEST_VALUES = 16, 16


@dataclass(frozen=True)
class Reference:
    """What one output should hold."""

    buffer: Buffer
    values: Path
    order: Literal["C", "F"]

    @cached_property
    def tolerances(self) -> tuple[float, float]:
        argument = self.buffer.argument
        return _tolerances(argument, arrays.chunks(self.values, argument.dtype), argument.dtype)

    def mismatch(self, actual: Path) -> str | None:
        """A sentence on how `actual` differs, or None if it is within the tolerances."""
        buffer = self.buffer
        if (record := buffer.argument.record) is not None:
            paths = (actual, self.values, buffer.initial)
            return mismatch(buffer.argument, *(np.fromfile(path, record) for path in paths))
        before = _chunks(buffer, buffer.initial) if _must_move(buffer.argument) else ()
        found = _difference(_pairs(buffer, actual, self.values), before, lambda: self.tolerances)
        if found is None:
            return None
        parts = 2 if buffer.argument.dtype.kind == "c" else 1
        place = np.unravel_index(found[0] // parts, buffer.shape, order=self.order)
        if self.order == "F":
            return f"{buffer.name}({', '.join(str(index + 1) for index in place)}) {found[1]}"
        return f"{buffer.name}[{', '.join(map(str, place))}] {found[1]}"


def mismatch(
    argument: Argument, got: NDArray[Any], want: NDArray[Any], before: NDArray[Any]
) -> str | None:
    """The same for flat arrays in memory. Structs are compared by field, without their padding."""
    if (record := argument.record) is None:
        found = _first_wrong(argument, got, want, before)
        return f"{argument.name}[{found[0]}] {found[1]}" if found else None
    for field in argument.fields or ():
        sides = (side.view(record)[field] for side in (got, want, before))
        if not field.startswith("_") and (found := _first_wrong(argument, *sides)):
            return f"{argument.name}[{found[0]}].{field} {found[1]}"
    return None


def _first_wrong(
    argument: Argument, got: NDArray[Any], want: NDArray[Any], before: NDArray[Any]
) -> tuple[int, str] | None:
    """As `_difference`, but by element: one may hold several numbers."""

    def chunks(values: NDArray[Any], dtype: np.dtype[Any]) -> Iterator[NDArray[Any]]:
        starts = range(0, len(values), arrays.CHUNK_ELEMENTS)
        parts = (np.ascontiguousarray(values[n : n + arrays.CHUNK_ELEMENTS]) for n in starts)
        return (part.ravel().view(dtype) for part in parts)

    real = _compared_as(got.dtype)
    found = _difference(
        zip(chunks(got, real), chunks(want, real), strict=True),
        chunks(before, real) if _must_move(argument) else (),
        functools.cache(lambda: _tolerances(argument, chunks(want, got.dtype), got.dtype)),
    )
    return (found[0] * real.itemsize * len(got) // got.nbytes, found[1]) if found else None


def _compared_as(dtype: np.dtype[Any]) -> np.dtype[Any]:
    return np.dtype("uint8") if dtype.kind == "b" else arrays.real_type(dtype)


def _difference(
    pairs: Iterable[tuple[NDArray[Any], NDArray[Any]]],
    before: Iterable[NDArray[Any]],
    tolerances: Callable[[], tuple[float, float]],
) -> tuple[int, str] | None:
    """The place of the first wrong value, and the rest of a sentence on it."""
    wrong = seen = 0
    first = 0, ""
    for (got, want), old in itertools.zip_longest(pairs, before):
        if not np.array_equal(poison.bits(got), poison.bits(want)):
            is_wrong = ~_agrees(got, want, *tolerances())
            if old is not None and got.dtype.kind == "f" and seen + got.size >= FEWEST_VALUES:
                is_wrong |= _is_left_behind(got, want, old, *tolerances())
            (places,) = np.nonzero(is_wrong)
            if places.size and not wrong:
                is_, should = (_shown(side[places[:1]]) for side in (got, want))
                first = seen + int(places[0]), f"is {is_} and should be {should}"
            wrong += places.size
        seen += got.size
    return (first[0], f"{first[1]}; {wrong:,} of {seen:,} values differ.") if wrong else None


def _shown(one: NDArray[Any]) -> str:
    return "unwritten" if poison.is_intact(one)[0] else str(one[0])


def _agrees(got: NDArray[Any], want: NDArray[Any], rtol: float, atol: float) -> NDArray[np.bool_]:
    same = poison.bits(got) == poison.bits(want)
    if got.dtype.kind != "f":
        return np.asarray(same)
    with np.errstate(all="ignore"):
        wide = want.astype(np.float64)
        close = np.isfinite(wide) & (np.abs(got - wide) <= atol + rtol * np.abs(wide))
    written = ~poison.is_intact(got) & ~poison.is_intact(want)
    return np.asarray(same | close | (written & np.isnan(got) & np.isnan(want)))


def _must_move(argument: Argument) -> bool:
    """A person's own tolerances may be meant to let small updates go."""
    return argument.role == "inout" and argument.rtol is None and argument.atol is None


def _is_left_behind(
    got: NDArray[Any], want: NDArray[Any], before: NDArray[Any], rtol: float, atol: float
) -> NDArray[np.bool_]:
    """A small time step moves values by less than their tolerance, and must not be left out.

    The errors of the values that did move tell how much of a change may be mere rounding. A few
    sums cannot tell that.
    """
    stayed = poison.bits(got) == poison.bits(before)
    with np.errstate(all="ignore"):
        wide = want.astype(np.float64)
        error = np.abs(got - wide)
        noise = error[~stayed & np.isfinite(error)].max(initial=0)
        rounding = np.finfo(got.dtype).eps * (atol / rtol + np.abs(wide))
        return np.asarray(stayed & (error > ROUNDINGS * (noise + rounding)))


def _tolerances(
    argument: Argument, chunks: Iterable[NDArray[Any]], dtype: np.dtype[Any]
) -> tuple[float, float]:
    """rtol and atol. Each array has its own: a residual near zero fails any relative test."""
    real = arrays.real_type(dtype)
    if real.kind != "f":
        return 0.0, 0.0
    rtol = DEFAULT_RTOL[real.name] if argument.rtol is None else argument.rtol
    return rtol, rtol * _mean_magnitude(chunks) if argument.atol is None else argument.atol


def _mean_magnitude(chunks: Iterable[NDArray[Any]]) -> float:
    count, mean = 0, 0.0
    for chunk in chunks:
        finite = np.abs(chunk[np.isfinite(chunk)]).astype(np.float64)
        if finite.size:  # A running mean, since a sum of huge values would overflow.
            count += finite.size
            mean += float(np.sum(finite / count)) - mean * (finite.size / count)
    return mean


@dataclass(frozen=True)
class Census:
    """What a call did to its outputs. It tells whether comparing them could prove anything."""

    changed: int = 0
    finite: int = 0
    nans: int = 0
    """Like `finite`, among the changed values."""
    read_poison: tuple[str, ...] = ()

    @classmethod
    def of(cls, outputs: list[Buffer], saved: Path) -> "Census":
        changed = finite = nans = 0
        read_poison = {}
        for buffer in outputs:
            for after, before in _pairs(buffer, saved / buffer.file_name, buffer.initial):
                new = after[poison.bits(after) != poison.bits(before)]
                finite_here = int(np.count_nonzero(np.isfinite(new)))
                changed, finite = changed + new.size, finite + finite_here
                if finite_here < new.size:
                    nans += int(np.count_nonzero(np.isnan(new)))
                    if poison.has_spread(new):
                        read_poison[buffer.name] = True
        return cls(changed, finite, nans, tuple(read_poison))

    @property
    def objection(self) -> str | None:
        if self.read_poison:
            return (
                f"{self.read_poison[0]} was computed from an array that has no data before the "
                'call. Give an array that the kernel reads or adds to role = "inout" and a fill.'
            )
        if not self.changed:
            return (
                "The call changes no output, so a check would prove nothing. "
                "Look at the roles, the sizes and the data."
            )
        if not self.finite or 2 * self.nans > self.changed:
            return (
                f"{self.changed - self.finite:,} of the {self.changed:,} values written are NaN or "
                "infinite, so a check would prove nothing. Give the kernel data that it can "
                'handle: a "file" or a "range" in codelet.toml, or `cti import --data`.'
            )
        return None


def are_identical(first: Path, second: Path) -> bool:
    octets = np.dtype("uint8")
    both = zip(arrays.chunks(first, octets), arrays.chunks(second, octets), strict=False)
    return all(np.array_equal(a, b) for a, b in both)


def keep_unwritten(buffer: Buffer, expected: Path, baseline: Path, merged: Path) -> None:
    """Writes `expected`, but with poison where it is blank and the baseline wrote nothing.

    A stencil leaves its border alone, and the person's file has zeros or NaN there.
    """
    with merged.open("wb") as stream:
        for want, got in _pairs(buffer, expected, baseline):
            with np.errstate(invalid="ignore"):
                blank = poison.is_intact(got) & ((want == 0) | np.isnan(want))
            stream.write(np.where(blank, poison.bits(got), poison.bits(want)).tobytes())


def _pairs(
    buffer: Buffer, first: Path, second: Path
) -> Iterator[tuple[NDArray[Any], NDArray[Any]]]:
    return zip(_chunks(buffer, first), _chunks(buffer, second), strict=True)


def _chunks(buffer: Buffer, path: Path) -> Iterator[NDArray[Any]]:
    dtype = buffer.argument.dtype
    assert path.stat().st_size == math.prod(buffer.shape) * dtype.itemsize
    return arrays.chunks(path, _compared_as(dtype))
