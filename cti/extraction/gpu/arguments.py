"""A launch's values and memory as a manifest's arguments, with their `.npy` files.

An allocation is cut wherever a pointer leads into it, so that each pointer has an array with its
own type and role. The pieces keep their places in a common block.
"""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cti.codelet import structs
from cti.codelet.validation import POINTER_BYTES
from cti.extraction.cutting import ReplayError, UnchangedError
from cti.extraction.gpu import elements
from cti.extraction.gpu.elements import BYTE
from cti.extraction.gpu.records import Buffer, Given, Local, Memory, Record
from cti.extraction.memory.arguments import Names
from cti.source import model as m
from cti.source import tree
from cti.source.loops.scope import written_name
from cti.source.program import Program
from cti.source.signature import Parameter

CHUNK_BYTES = 16 << 20
NO_DATA = re.compile(r"\b(image[123]d\w*_t|sampler_t|pipe|queue_t)\b")
UNKNOWN = np.dtype([("bytes", BYTE)])
"""As a struct, bytes may be passed for a pointer to any type."""

UNCHANGED = (
    "The launches that were captured change no data, so a replay could not be checked. If the "
    "input is a steady state already, give one that is not."
)

Table = dict[str, Any]


@dataclass(frozen=True)
class _Piece:
    table: Table
    """It has its name, and is filled in once all pointers are known."""
    memory: Memory
    address: int
    dtype: np.dtype[Any]
    parameter: Parameter | None = None


def tables(record: Record, program: Program, language: str, folder: Path) -> list[Table]:
    """Those that are passed come first. What `program` has no type for stays bytes."""
    writer = _Writer(record, language, folder)
    parameters = _parameters(program, len(record.arguments))
    wanted = (p.name if p else f"argument_{n}" for n, (p, _) in enumerate(parameters))
    names = list(map(writer.names, wanted))
    passed = [
        writer.passed(name, given, *parameter)
        for name, given, parameter in zip(names, record.arguments, parameters, strict=True)
    ]
    declared = {written_name(one.variable.name): one.variable.type for one in program.globals}
    constants = [
        writer.constant(
            symbol, memory, next((t for n, t in declared.items() if is_named(symbol, n)), None)
        )
        for symbol, memory in record.variables.items()
    ]
    found = [*passed, *constants, *writer.cut()]
    _add_rewritten(found, _assigned(program))
    for table in (table for table in found if "file" in table and "pointers" not in table):
        if not np.load(folder / table["file"], mmap_mode="r").view(BYTE).any():
            if (file := table.pop("file")) != table.get("expected"):
                (folder / file).unlink()
            table["fill"] = 0
    return found


def _parameters(program: Program, count: int) -> Sequence[tuple[Parameter | None, m.Type | None]]:
    """The kernel's, each with its type, if the source tells of as many as were passed."""
    if program.signature and program.entry and len(program.signature.parameters) == count:
        types = (variable.type for variable in program.functions[program.entry].parameters)
        return list(zip(program.signature.parameters, types, strict=True))
    return [(None, None)] * count


def _add_rewritten(found: Sequence[Table], assigned: set[str]) -> None:
    """Makes outputs of arrays that got what they held, as when a program repeats a computation."""
    unchanged = (table for table in found if table.get("role") == "in" and "memory" not in table)
    rewritten = [table for table in unchanged if table["name"] in assigned]
    if any(table.get("role") == "inout" for table in found):
        for table in rewritten:
            table |= {"role": "inout", "expected": table["file"]}
    elif poisoned := [table for table in rewritten if "fields" not in table]:
        for table in poisoned:
            table |= {"role": "out", "expected": table.pop("file")}
    else:
        raise UnchangedError(UNCHANGED)


def _assigned(program: Program) -> set[str]:
    """The pointers that the kernel itself stores through."""
    assignments = tree.find(program.functions[program.entry], m.Assign) if program.entry else ()
    roots = (tree.root_name(one.target) for one in assignments if tree.find(one.target, m.Element))
    return {root.name for root in roots if root and isinstance(root.type, m.Pointer)}


def is_named(symbol: str, name: str) -> bool:
    """Whether it is the symbol of a variable, which may lie in a namespace."""
    return symbol == name or (symbol.startswith("_Z") and f"{len(name)}{name}" in symbol)


class _Writer:
    def __init__(self, record: Record, language: str, folder: Path) -> None:
        self._memories, self._folder = record.memories, folder
        self._has_addresses = language == "cuda"
        self._pieces: list[_Piece] = []
        self.names = Names()

    def passed(
        self, name: str, given: Given, parameter: Parameter | None, of: m.Type | None
    ) -> Table:
        if parameter and NO_DATA.search(parameter.spelling):
            raise ReplayError(
                f'Its parameter "{name}" is a {parameter.spelling}, and a codelet takes only '
                "numbers, structs and buffers."
            )
        dtype = np.dtype(parameter.element) if parameter and parameter.element else None
        if parameter and parameter.passing == "value" and isinstance(given, bytes | int | float):
            return self._value(name, given, dtype if parameter.lanes == 1 else None, of)
        held = dtype if dtype is not None else elements.element(elements.target(of))
        held = UNKNOWN if dtype is None and held.names is None else held
        if isinstance(given, Local):
            if parameter is None or parameter.is_local:
                return {"name": name, **_shaped(held, given.size_bytes), "role": "scratch"}
            given = bytes(POINTER_BYTES)  # So OpenCL passes a null pointer.
        if isinstance(given, bytes) and self._has_addresses and len(given) == POINTER_BYTES:
            address = int.from_bytes(given, "little")
            if (memory := self._around(address)) and address < memory.end:
                given = Buffer(address)
        if not isinstance(given, Buffer):
            return self._value(name, given, None, of)
        if any(elements.pointers(elements.target(of), name)):
            raise ReplayError(
                f'The data behind "{name}" hold further pointers, which CTI follows only in '
                "arguments and constant memory. Pass the struct by value, or use indices."
            )
        return self._piece({"name": name}, given.address, held, parameter)

    def _value(
        self, name: str, given: bytes | float, dtype: np.dtype[Any] | None, of: m.Type | None
    ) -> Table:
        """A scalar, if `dtype` tells its type and a manifest can spell it."""
        if not isinstance(given, bytes):
            if dtype is None:
                raise ReplayError(f'The type of "{name}" is not known. Pass it as a NumPy scalar.')
            given = dtype.type(given).tobytes()
        if dtype is not None and dtype.kind != "c" and len(given) >= dtype.itemsize:
            value = np.frombuffer(given, dtype, 1)[0].item()
            is_address = isinstance(value, int) and self._has_addresses and self._around(value)
            if math.isfinite(value) and not is_address and (dtype.kind != "u" or value < 1 << 63):
                return {"name": name, "type": dtype.name, "value": value}
        return {"name": name, **self._bytes(name, given, "value", of)}

    def constant(self, symbol: str, memory: Memory, of: m.Type | None) -> Table:
        if (content := memory.before.read_bytes()) != memory.after.read_bytes():
            raise ReplayError(
                f"It changes the __device__ variable {symbol}, which a replay could neither "
                "restore nor check. Pass it a pointer to that result."
            )
        return {"name": symbol, **self._bytes(self.names(symbol), content, "constant", of)}

    def cut(self) -> Iterator[Table]:
        """Fills in all pieces, and gives those that are not passed."""
        for memory in self._memories:
            if own := [piece for piece in self._pieces if piece.memory is memory]:
                self._cut(memory, sorted(own, key=lambda piece: piece.address))
        return (piece.table for piece in self._pieces if "memory" in piece.table)

    def _cut(self, memory: Memory, pieces: list[_Piece]) -> None:
        name = pieces[0].table["name"]
        if pieces[0].address > memory.address:
            lead = {"name": self.names(f"{name}_before"), "memory": "indirect"}
            self._piece(lead, memory.address, pieces[0].dtype)
            pieces.insert(0, self._pieces[-1])
        for piece in pieces:
            later = (other.address for other in pieces if other.address > piece.address)
            self._fill(piece, min(later, default=memory.end))
            if len(pieces) > 1:
                piece.table["block"] = [f"{name}_block", piece.address - memory.address]

    def _fill(self, piece: _Piece, end: int) -> None:
        table, start = piece.table, piece.address - piece.memory.address
        dtype, size = piece.dtype, end - piece.address
        if size % dtype.itemsize and (dtype.names or "memory" in table or size < dtype.itemsize):
            dtype = UNKNOWN
        size -= size % dtype.itemsize
        if dtype.names is None and not _fills_rows(size // dtype.itemsize, piece.parameter):
            dtype = np.dtype([("value", dtype)])  # A struct's shape is not held against it.
        before, after = (
            np.memmap(f, BYTE, "r", start, size) for f in (piece.memory.before, piece.memory.after)
        )
        has_changed = any(
            not np.array_equal(before[at : at + CHUNK_BYTES], after[at : at + CHUNK_BYTES])
            for at in range(0, size, CHUNK_BYTES)
        )
        table |= _shaped(dtype, size)
        # What changes behind a pointer to const is checked by way of the pointer that wrote it.
        is_const = piece.parameter and piece.parameter.is_const
        table["role"] = "in" if not has_changed else "scratch" if is_const else "inout"
        table["file"] = self._save(table["name"], before, table)
        if table["role"] == "inout":
            table["expected"] = self._save(f"{table['name']}.expected", after, table)

    def _bytes(self, name: str, content: bytes, memory: str, of: m.Type | None) -> Table:
        """A value or a variable, with the pointers in it."""
        known = {at: (label, held) for at, label, held in elements.pointers(of, name)}
        pointers = []
        words = range(0, len(content) - POINTER_BYTES + 1, POINTER_BYTES)
        for at in words if self._has_addresses else ():
            address = int.from_bytes(content[at : at + POINTER_BYTES], "little")
            if found := self._around(address):
                label, held = known.get(at, (f"{name}_{at}", None))
                pointers.append([at, *self._target(address, found, label, held)])
                content = content[:at] + bytes(POINTER_BYTES) + content[at + POINTER_BYTES :]
            elif at in known and address and isinstance(of, m.Pointer):
                raise ReplayError(
                    f'"{name}" points to memory that CUDA did not allocate. Take it from '
                    "cudaMalloc, to capture the kernel."
                )
        dtype = elements.element(of)
        dtype = BYTE if len(content) % dtype.itemsize or (pointers and dtype.kind == "f") else dtype
        table = {**_shaped(dtype, len(content)), "role": "in", "memory": memory}
        table["file"] = self._save(name, np.frombuffer(content, BYTE), table)
        return table | ({"pointers": pointers} if pointers else {})

    def _target(
        self, address: int, memory: Memory, name: str, of: m.Type | None
    ) -> tuple[str, int]:
        """The array that a pointer leads into, and how far. One just past the end starts none."""
        start = memory.address if address == memory.end else address
        table = next((piece.table for piece in self._pieces if piece.address == start), None)
        if table is None:
            new = {"name": self.names(name), "memory": "indirect"}
            table = self._piece(new, start, elements.element(of))
        return table["name"], address - start

    def _piece(
        self, table: Table, address: int, dtype: np.dtype[Any], parameter: Parameter | None = None
    ) -> Table:
        memory = self._around(address)
        assert memory is not None
        self._pieces.append(_Piece(table, memory, address, dtype, parameter))
        return table

    def _around(self, address: int) -> Memory | None:
        near = (one for one in self._memories if one.address <= address <= one.end)
        return max(near, key=lambda one: one.address, default=None)

    def _save(self, name: str, content: NDArray[Any], table: Table) -> str:
        (self._folder / "data").mkdir(exist_ok=True)
        np.save(
            self._folder / (path := f"data/{name}.npy"),
            content.view(table["type"]).reshape(table["shape"]),
        )
        return path


def _fills_rows(count: int, parameter: Parameter | None) -> bool:
    """An allocation may be larger than a parameter such as `a[][16]` or `a[100]` declares."""
    extents = parameter.extents if parameter else ()
    known = [int(extent) for extent in extents if extent and extent.isdigit()]
    is_closed = known and len(known) == len(extents)
    return count == math.prod(known) if is_closed else count % max(math.prod(known), 1) == 0


def _shaped(dtype: np.dtype[Any], size_bytes: int) -> Table:
    count = max(size_bytes // dtype.itemsize, 1)
    if dtype.names is None:
        return {"type": dtype.name, "shape": [count]}
    return {
        "type": "uint8",
        "shape": [count, dtype.itemsize],
        "fields": structs.fields_of("", dtype),
    }
