"""The typed pieces of objects, cut down to what the call touched."""

import dataclasses
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from cti.extraction.memory import types
from cti.extraction.memory.dump import Dump, Integers, Runs, extents
from cti.extraction.memory.objects import Kind, Objects
from cti.extraction.memory.types import UNKNOWN, Leaf, Number, Raw, Record, Type

LARGE_BYTES = 1 << 18
MAX_LITERAL_BYTES = 1 << 12
UNWRITTEN = 0xA5  # As in runtime/heap.c.
BYTE = Number(np.dtype("u1"))


@dataclass(frozen=True)
class Claim:
    """Stretches of several objects, each an array of one type."""

    name: str
    type: Type
    objects: Integers
    starts: Integers
    ends: Integers
    is_new: bool
    is_guess: bool
    """Whether it may go on into other variables."""

    @classmethod
    def of(cls, name: str, of: Type, found: Integers, at: Integers, objects: Objects) -> "Claim":
        starts, ends, kinds = objects.starts[found], objects.ends[found], objects.kinds[found]
        is_literal = kinds == Kind.LITERALS
        ends = np.where(is_literal, np.minimum(ends, at + MAX_LITERAL_BYTES), ends)
        is_whole = (of is UNKNOWN) & ~is_literal
        starts = np.where(is_whole, starts, np.maximum(at, starts))
        is_guess = bool((kinds == Kind.FRAME).any())
        return cls(name, of, found, starts, ends, kinds[0] == Kind.NEW, is_guess)

    def leaves(self, dump: Dump) -> Iterator[Leaf]:
        of, ends = self.type, self._written_ends(dump) if self.is_new else self.ends
        counts = (ends - self.starts) // max(of.size, 1)
        if isinstance(of, Record) and of.is_open:
            counts = np.minimum(counts, 1)
        rest = self.starts + counts * of.size
        words = (ends - rest) // 8
        tail = rest + 8 * words
        parts = ((of, self.starts, counts), (UNKNOWN, rest, words), (BYTE, tail, ends - tail))
        for kind, starts, lengths in parts:
            some = lengths > 0
            for leaf in (
                types.leaves(kind, starts[some], lengths[some], kind.size) if some.any() else ()
            ):
                if len(runs := _touched(leaf, dump)):
                    path = leaf.path if kind is of else ()
                    yield dataclasses.replace(leaf, runs=runs, path=path)

    def _written_ends(self, dump: Dump) -> Integers:
        """A new block's spare capacity holds nothing that a replay could match."""
        if isinstance(self.type, Record) and (self.ends - self.starts == self.type.size).all():
            return self.ends
        ends = []
        for start, end in zip(self.starts.tolist(), self.ends.tolist(), strict=True):
            at = last = start
            for batch in dump.read(np.array([[start, end - start, 0, 1]]), after=True):
                if (is_written := batch != UNWRITTEN).any():
                    last = at + len(batch) - int(is_written[::-1].argmax())
                at += len(batch)
            ends.append(min(end, last + (start - last) % self.type.size))
        return np.array(ends)


def apart(claims: Sequence[Claim], objects: Objects) -> list[Claim]:
    """Where one block holds several arrays, each ends at the next. The first takes its start."""
    if not claims:
        return []
    owners = np.concatenate([np.full(len(c.objects), n) for n, c in enumerate(claims)])
    found, starts, ends = (
        np.concatenate([getattr(c, part) for c in claims]) for part in ("objects", "starts", "ends")
    )
    sizes = np.array([max(c.type.size, 1) for c in claims])[owners]
    is_raw = np.array([isinstance(c.type, Raw) for c in claims])[owners]
    order = np.lexsort((-owners, ~is_raw, starts))  # Of equal starts, the last one wins.
    same = found[order[1:]] == found[order[:-1]]
    ends[order[:-1][same]] = np.minimum(ends[order[:-1]], starts[order[1:]])[same]
    firsts = order[np.append(True, ~same)]
    firsts = firsts[objects.kinds[found[firsts]] != Kind.LITERALS]
    starts[firsts] -= (starts - objects.starts[found])[firsts] // sizes[firsts] * sizes[firsts]
    kept = []
    for number, claim in enumerate(claims):
        own = np.arange(*np.searchsorted(owners, [number, number + 1]))
        if len(own := own[ends[own] > starts[own]]):
            kept.append(
                dataclasses.replace(claim, objects=found[own], starts=starts[own], ends=ends[own])
            )
    return kept


def _touched(leaf: Leaf, dump: Dump) -> Runs:
    runs = leaf.runs[dump.touched.meets(*extents(leaf.runs))]
    starts, ends = extents(runs)
    large = np.flatnonzero(ends - starts > LARGE_BYTES)
    parts = np.split(runs, np.column_stack([large, large + 1]).ravel())
    parts[1::2] = [_trimmed(run[0].tolist(), leaf, dump) for run in parts[1::2]]
    return np.vstack(parts)


def _trimmed(run: Sequence[int], leaf: Leaf, dump: Dump) -> Runs:
    """To whole rows from the first to the last that was touched, without wide gaps between."""
    address, size, stride, count = run
    step = stride
    if count == 1:
        whole = size == math.prod(leaf.shape) * leaf.type.size
        step = math.prod(leaf.shape[whole:]) * leaf.type.size
    rows = size // step if count == 1 else count
    (first,), (last,) = dump.touched.within(*extents(np.array([run])))
    lows = np.maximum((dump.touched.starts[first:last] - address) // step, 0)
    highs = np.minimum(-((address - dump.touched.ends[first:last]) // step), rows)
    is_dense = 2 * (highs - lows).sum() > highs[-1] - lows[0]
    kept = dump.touched.merged(lows, highs, rows if is_dense else 0)
    starts, lengths = address + kept.starts * step, kept.ends - kept.starts
    columns = (lengths * step, 0, 1) if count == 1 else (size, stride, lengths)
    return np.column_stack(np.broadcast_arrays(starts, *columns))
