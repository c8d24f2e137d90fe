"""A memory image: named arrays, and the text that says where each lies (harness/image.c)."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from cti.extraction.front import Linked
from cti.extraction.memory import descriptors
from cti.extraction.memory.arguments import Argument, Data, Writer
from cti.extraction.memory.debug import Symbol
from cti.extraction.memory.dump import Runs, Stretches, extents, words
from cti.extraction.memory.objects import Kind
from cti.extraction.memory.pieces import Claim
from cti.extraction.memory.types import Leaf, Number, Pointer
from cti.extraction.memory.walk import Walk
from cti.program.units import Unit

MAX_NAMED = 160
MARGIN_BYTES, REGION_GAP_BYTES = 64, 1 << 20
WORD, BYTE = np.dtype("u8"), np.dtype("u1")
HEADING = (
    "# Where the arguments of codelet.toml lay in the program. See docs/reference/extracting.md.\n"
)


@dataclass(frozen=True)
class Label:
    name: str
    dtype: np.dtype[Any]
    role: str
    has_pointers: bool = False
    is_exact: bool = False
    """Whether it must not be perturbed, since it may hold other things than its type says."""


@dataclass
class Pool:
    """The leaves that become one argument."""

    leaves: list[Leaf] = field(default_factory=list)

    @property
    def runs(self) -> Runs:
        return np.vstack([leaf.runs for leaf in self.leaves])

    def shape(self, dtype: np.dtype[Any]) -> tuple[int, ...]:
        runs, inner = self.runs, self.leaves[0].shape
        lengths = runs[:, 1] * runs[:, 3] // dtype.itemsize
        total = int(lengths.sum())
        if not inner and len(runs) > 1 and lengths.min() == lengths.max() > 1:
            return len(runs), int(lengths[0])
        if total == math.prod(inner):
            return inner
        rows = (inner[skipped:] for skipped in range(len(inner) + 1))
        row = next(row for row in rows if not (lengths % math.prod(row)).any())
        return total // math.prod(row), *row


def data(walk: Walk, folder: Path, unit: Unit) -> Data:
    writer = Writer(walk.dump, folder, unit.language)
    arguments, lines = [], [HEADING, *_places(walk, unit)]
    for label, pool in _pools(walk, writer).items():
        arguments.append(argument := _argument(label, pool, writer))
        lines.append(f"array {argument['name']}{' pointers' * label.has_pointers}\n")
        runs = pool.runs.tolist() if label.role == "out" else _joined(pool.runs)  # New blocks move.
        lines += [f"  run {a:#x} {b} {c} {d}\n" for a, b, c, d in runs]
    return Data(arguments, "".join(lines), symbols=list(dict.fromkeys(_linked(walk))))


def _linked(walk: Walk) -> Iterator[Linked]:
    for wanted, variable in walk.globals:
        symbol = walk.objects.symbol(walk.objects.around(np.array([variable.address]))[0])
        yield Linked(symbol.name, False, symbol.size * wanted.name.startswith("/"))
    for name in sorted(symbol.name for symbol in walk.functions):
        yield Linked(name, descriptors.TABLE not in name)


def _pools(walk: Walk, writer: Writer) -> dict[Label, Pool]:
    pools: dict[Label, Pool] = defaultdict(Pool)
    for claim, leaf in walk.leaves:
        pools[_label(walk, claim, leaf, writer)].leaves.append(leaf)
    sizes = {label: int((p.runs[:, 1] * p.runs[:, 3]).sum()) for label, p in pools.items()}
    for label in sorted(sizes, key=lambda label: -sizes[label])[MAX_NAMED:]:
        other = Label(f"more_{label.dtype}", label.dtype, label.role, label.has_pointers, True)
        pools[other].leaves += pools.pop(label).leaves
    return pools


def _label(walk: Walk, claim: Claim, leaf: Leaf, writer: Writer) -> Label:
    result = walk.objects.result
    is_result = result is not None and claim.starts[0] == result.address
    role = "out" if claim.is_new or is_result else writer.role(leaf.runs)
    if role == "in" and walk.holders.meets(*extents(leaf.runs)).any():
        role = "inout"
    name = "_".join([claim.name, *leaf.path])
    if isinstance(leaf.type, Pointer):
        if role != "in" and _dangles(walk, leaf, has_before=role == "inout"):
            role = "scratch"
        return Label("pointers" if role == "in" else f"{name}_pointer", WORD, role, True)
    if not isinstance(leaf.type, Number):
        is_words = not (leaf.runs[:, 1] % 8).any()
        return Label(f"{name}_bytes", WORD if is_words else BYTE, role, is_words)
    if role == "in" and not walk.is_used(leaf):
        return Label(f"unused_{leaf.type.dtype}", leaf.type.dtype, role, is_exact=True)
    return Label(name, leaf.type.dtype, role, is_exact=claim.is_guess)


def _dangles(walk: Walk, leaf: Leaf, *, has_before: bool) -> bool:
    """Whether the call set it to a block that it freed again, which no replay can match."""
    for holders in words(leaf.runs):
        values = walk.dump.words_at(holders, after=True)
        values = values[values != (walk.dump.words_at(holders) if has_before else 0)]
        values = values[values != 0]
        if ((walk.objects.around(values) < 0) & (walk.objects.around(values - 1) < 0)).any():
            return True
    return False


def _argument(label: Label, pool: Pool, writer: Writer) -> Argument:
    runs, shape = pool.runs, pool.shape(label.dtype)
    is_scalar = label.role == "in" and math.prod(shape) == 1 and not label.has_pointers
    if is_scalar and (scalar := writer.scalar(label.name, label.dtype, int(runs[0, 0]))):
        return scalar
    argument = writer.array(label.name, label.dtype, shape, runs, label.role)
    return (
        argument | {"perturb": False} if label.is_exact and label.dtype.kind in "fc" else argument
    )


def _places(walk: Walk, unit: Unit) -> Iterator[str]:
    objects = walk.objects
    passed = [*objects.parameters, *filter(None, [objects.result])]
    held = [objects.around(np.array([v.address for v in passed], np.int64))]
    used = np.concatenate([*held, *(claim.objects for claim in walk.claims)])
    used = used[(used >= 0) & (objects.kinds[used] != Kind.NEW)]
    starts, ends = objects.starts[used] - MARGIN_BYTES, objects.ends[used] + MARGIN_BYTES
    regions = Stretches.merged(starts, ends, REGION_GAP_BYTES)
    for start, end in zip(regions.starts.tolist(), regions.ends.tolist(), strict=True):
        yield f"region {start:#x} {end - start}\n"
    symbols = {}
    for wanted, variable in walk.globals:
        (index,) = objects.around(np.array([variable.address]))
        symbols[objects.symbol(index)] = wanted.function
    for symbol, function in (symbols | dict.fromkeys(walk.functions)).items():
        yield _symbol(symbol, objects.address_of(symbol), function, unit)
    for index, holder, pointer in walk.new_blocks:
        start, end = int(objects.starts[index]), int(objects.ends[index])
        yield f"new {start:#x} {end - start} {holder:#x} {pointer - start}\n"
    yield from (f"parameter {variable.address:#x} # {variable.name}\n" for variable in passed)


def _symbol(symbol: Symbol, address: int, function: str | None, unit: Unit) -> str:
    """gcc calls a function's static `name.3`, and clang calls it `function.name`."""
    name = re.sub(r"\.(?!\w+_MOD_).*", "", symbol.name.removeprefix(f"{function}."))
    file = symbol.file or "-"
    if file == unit.source.name and unit.language != "fortran":  # The wrapper includes that.
        file = "wrapper.c" if unit.language == "c" else "wrapper.cpp"
    elif " " in file:
        file = "-"
    size = 0 if symbol.is_function else symbol.size
    owner = function if function and name != symbol.name else "-"
    return f"symbol {address:#x} {size} {size} {name} {file} {owner}\n"


def _joined(runs: Runs) -> Sequence[Sequence[int]]:
    """Equal pieces at equal distances become one run."""
    joined: list[list[int]] = []
    for address, size, stride, count in runs.tolist():
        last = joined[-1] if joined else [0, 0, 0, 0]
        step = last[2] if last[3] > 1 else address - last[0]
        if count == 1 and size == last[1] and step > 0 and address == last[0] + step * last[3]:
            last[2:] = step, last[3] + 1
        else:
            joined.append([address, size, stride, count])
    return joined
