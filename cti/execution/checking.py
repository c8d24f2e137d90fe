"""The one output check. It works a chunk at a time, so that memory does not grow with the data."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from cti.codelet import arrays
from cti.execution import poison
from cti.execution.inputs import Buffer

DEFAULT_RTOL = {"float16": 1e-2, "float32": 1e-4, "float64": 1e-9}


@dataclass(frozen=True)
class Reference:
    """What one output should hold."""

    buffer: Buffer
    values: Path
    order: Literal["C", "F"]

    @cached_property
    def tolerances(self) -> tuple[float, float]:
        """rtol and atol. Each array has its own: a residual near zero fails any relative test."""
        argument = self.buffer.argument
        real = arrays.real_type(argument.dtype)
        if real.kind != "f":
            return 0.0, 0.0
        rtol = DEFAULT_RTOL[real.name] if argument.rtol is None else argument.rtol
        return rtol, rtol * self._mean_magnitude() if argument.atol is None else argument.atol

    def mismatch(self, actual: Path) -> str | None:
        """A sentence on how `actual` differs, or None if it is within the tolerances."""
        wrong = seen = 0
        example = ""
        for got, want in _pairs(self.buffer, actual, self.values):
            if not np.array_equal(poison.bits(got), poison.bits(want)):
                (places,) = np.nonzero(~self._agrees(got, want))
                if places.size and not wrong:
                    first = int(places[0])
                    example = self._describe(seen + first, got[first:][:1], want[first:][:1])
                wrong += places.size
            seen += got.size
        return f"{example}; {wrong:,} of {seen:,} values differ." if wrong else None

    def _agrees(self, got: NDArray[Any], want: NDArray[Any]) -> NDArray[np.bool_]:
        same = poison.bits(got) == poison.bits(want)
        if got.dtype.kind != "f":
            return np.asarray(same)
        rtol, atol = self.tolerances
        with np.errstate(all="ignore"):
            wide = want.astype(np.float64)
            close = np.isfinite(wide) & (np.abs(got - wide) <= atol + rtol * np.abs(wide))
        written = ~poison.is_intact(got) & ~poison.is_intact(want)
        return np.asarray(same | close | (written & np.isnan(got) & np.isnan(want)))

    def _mean_magnitude(self) -> float:
        count, mean = 0, 0.0
        for chunk in arrays.chunks(self.values, self.buffer.argument.dtype):
            finite = np.abs(chunk[np.isfinite(chunk)]).astype(np.float64)
            if finite.size:  # A running mean, since a sum of huge values would overflow.
                count += finite.size
                mean += float(np.sum(finite / count)) - mean * (finite.size / count)
        return mean

    def _describe(self, position: int, got: NDArray[Any], want: NDArray[Any]) -> str:
        parts = self.buffer.argument.dtype.itemsize // got.itemsize
        place = np.unravel_index(position // parts, self.buffer.shape, order=self.order)
        fortran = self.order == "F"
        indices = ", ".join(str(index + fortran) for index in place)
        element = self.buffer.name + (f"({indices})" if fortran else f"[{indices}]")
        is_, should = (
            "unwritten" if poison.is_intact(value)[0] else str(value[0]) for value in (got, want)
        )
        return f"{element} is {is_} and should be {should}"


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
    dtype = buffer.argument.dtype
    real = np.dtype("uint8") if dtype.kind == "b" else arrays.real_type(dtype)
    assert first.stat().st_size == math.prod(buffer.shape) * dtype.itemsize
    return zip(arrays.chunks(first, real), arrays.chunks(second, real), strict=True)
