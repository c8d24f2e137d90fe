"""What an executable or a library says of itself: its sources, symbols and variables."""

import io
import os
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from elftools.dwarf.dwarf_expr import DWARFExprParser
from elftools.elf.elffile import ELFFile

from cti.extraction.front import Global
from cti.extraction.memory import commons, descriptors, dwarf_types
from cti.extraction.memory.dwarf_types import Die, Types, attribute, name_of
from cti.extraction.memory.types import Type

WRITABLE = 1
DEFINED = ("STT_OBJECT", "STT_FUNC")
GROUPS = ("DW_TAG_namespace", "DW_TAG_module")
SCOPES = ("DW_TAG_subprogram", "DW_TAG_inlined_subroutine", "DW_TAG_lexical_block")
STACK_POINTERS, FRAME_POINTERS = ("7", "31"), ("6", "29")  # On x86-64 and on AArch64.


@dataclass(frozen=True)
class Symbol:
    name: str
    file: str | None
    """The source that it is private to."""
    module: Path
    address: int
    size: int
    is_function: bool
    is_writable: bool

    @property
    def in_file(self) -> tuple[Path, int]:
        return self.module, self.address


@dataclass(frozen=True)
class Variable:
    name: str
    type: Type
    address: int = 0


class DebugInfo:
    def __init__(self, path: Path) -> None:
        self.path, self._elf = path, ELFFile(io.BytesIO(path.read_bytes()))
        self._dwarf = self._elf.get_dwarf_info() if self._elf.has_section(".debug_info") else None
        self._units = list(self._dwarf.iter_CUs()) if self._dwarf else []
        self._types = Types(lambda name: self._records.get(name))
        self._tops: dict[int, list[Die]] = {}
        self._variables: dict[tuple[int, str | None], dict[str, list[Die]]] = {}

    @cached_property
    def sources(self) -> list[Path]:
        return [_source(unit) for unit in self._units]

    @cached_property
    def symbols(self) -> list[Symbol]:
        sections, found, file = list(self._elf.iter_sections()), [], None
        table = self._elf.get_section_by_name(".symtab")
        for symbol in table.iter_symbols() if table else ():
            kind, index = symbol["st_info"]["type"], symbol["st_shndx"]
            if kind == "STT_FILE":
                file = symbol.name
            elif kind in DEFINED and isinstance(index, int) and symbol["st_size"]:
                section = sections[index]
                is_writable = section["sh_flags"] & WRITABLE and ".rel.ro" not in section.name
                own = file if symbol["st_info"]["bind"] == "STB_LOCAL" else None
                place = self.path, symbol["st_value"], symbol["st_size"]
                # A Fortran type's table is known by its address, and so is never copied either.
                is_function = kind == "STT_FUNC" or descriptors.TABLE in symbol.name
                found.append(Symbol(symbol.name, own, *place, is_function, bool(is_writable)))
        return found

    def find(self, wanted: Global) -> Iterator[Variable]:
        for unit, source in zip(self._units, self.sources, strict=True):
            if wanted.unit == source and wanted.name.startswith("/"):
                yield from self._common(unit, wanted)
            elif wanted.unit in (None, source):
                for die in self._candidates(unit, wanted.function).get(wanted.name, ()):
                    is_meant = wanted.unit or wanted.function or attribute(die, "external")
                    if is_meant and (address := _address(die)):
                        yield Variable(wanted.name, self._types.of(die), address)

    def variable_at(self, address: int) -> Variable | None:
        die = self._by_address.get(address)
        return Variable(name_of(die), self._types.of(die), address) if die else None

    def parameters(self, counter: int) -> tuple[list[Variable], Type | None]:
        """Of the function at this instruction, and its result. A reference gives its referent."""
        functions = [die for die in self._scopes(counter) if die.tag != "DW_TAG_lexical_block"]
        if not functions:
            return [], None
        function, found = dwarf_types.origin(functions[-1]), []
        for die in function.iter_children():
            if die.tag == "DW_TAG_formal_parameter":
                of = dwarf_types.type_of(die)
                is_reference = of and (of.tag in dwarf_types.REFERENCES or name_of(die) == "this")
                found.append(Variable(name_of(die), self._types.of(of if is_reference else die)))
        return found, self._types.of(function)

    def locals(self, counter: int, stack: int, frame: int, top: int) -> Iterator[Variable]:
        """Those of one frame that lie at a fixed place in it."""
        registers = dict.fromkeys(STACK_POINTERS, stack) | dict.fromkeys(FRAME_POINTERS, frame)
        bases = {f"DW_OP_breg{number}": value for number, value in registers.items()}
        for scope in self._scopes(counter):
            for step in _steps(scope, "frame_base"):
                bases["DW_OP_fbreg"] = registers.get(step.op_name.removeprefix("DW_OP_reg"), top)
            for die in scope.iter_children():
                steps = _steps(die, "location")
                if len(steps) == 1 and steps[0].op_name in bases and _has_fixed_size(die):
                    address = bases[steps[0].op_name] + steps[0].args[0]
                    yield Variable(name_of(die), self._types.of(die), address)

    def _common(self, unit: Any, wanted: Global) -> Iterator[Variable]:
        name = wanted.name.strip("/")
        tops = sorted(self._top_level(unit), key=lambda die: name_of(die) != wanted.function)
        blocks = (die for top in tops for die in commons.inside(top) if name_of(die) == name)
        block = next(blocks, None)
        linked = block and os.fsdecode(attribute(block, "linkage_name") or name)
        for symbol in (symbol for symbol in self.symbols if symbol.name == linked):
            members = [
                (
                    at - symbol.address if (at := _address(die)) else None,
                    name_of(die),
                    self._types.of(die),
                )
                for die in (block.iter_children() if block else ())
            ]
            record = commons.record(name, symbol.size, members)
            yield Variable(name.strip("_").lower(), record, symbol.address)

    @cached_property
    def _by_address(self) -> dict[int, Die]:
        named = (dies for unit in self._units for dies in self._candidates(unit, None).values())
        return {address: die for dies in named for die in dies if (address := _address(die))}

    @cached_property
    def _records(self) -> dict[str, Die]:
        dies = (die for unit in self._units for die in _declared(unit.get_top_DIE(), ()))
        records = (die for die in dies if die.tag in dwarf_types.RECORDS)
        return {name_of(die): die for die in records if "DW_AT_byte_size" in die.attributes}

    def _candidates(self, unit: Any, function: str | None) -> dict[str, list[Die]]:
        """The variables of that function, or those outside all functions, by their names."""
        if (unit.cu_offset, function) not in self._variables:
            self._variables[unit.cu_offset, function] = found = defaultdict(list)
            for die in self._top_level(unit):
                if function is None and die.tag == "DW_TAG_variable":
                    found[name_of(die)].append(die)
                elif die.tag == "DW_TAG_subprogram" and name_of(die).partition("<")[0] == function:
                    for inner in _variables_in(die):
                        found[name_of(inner)].append(inner)
        return self._variables[unit.cu_offset, function]

    def _top_level(self, unit: Any) -> list[Die]:
        if unit.cu_offset not in self._tops:
            self._tops[unit.cu_offset] = list(_declared(unit.get_top_DIE(), dwarf_types.LIBRARIES))
        return self._tops[unit.cu_offset]

    def _scopes(self, counter: int) -> list[Die]:
        """From the outermost."""
        found: list[Die] = []
        for unit in self._units:
            dies = self._top_level(unit) if self._holds(unit.get_top_DIE(), counter) else []
            while inner := next(
                (d for d in dies if d.tag in SCOPES and self._holds(d, counter)), None
            ):
                found.append(inner)
                dies = list(inner.iter_children())
        return found

    def _holds(self, die: Die, counter: int) -> bool:
        found = die.attributes
        if "DW_AT_ranges" in found and self._dwarf:
            base = attribute(die.cu.get_top_DIE(), "low_pc") or 0
            lists = self._dwarf.range_lists()
            for entry in lists.get_range_list_at_offset(found["DW_AT_ranges"].value, die.cu):
                if hasattr(entry, "base_address"):
                    base = entry.base_address
                    continue
                offset = counter if entry.is_absolute else counter - base
                if entry.begin_offset <= offset < entry.end_offset:
                    return True
        if "DW_AT_high_pc" not in found:
            return False
        return bool(0 <= counter - found["DW_AT_low_pc"].value < found["DW_AT_high_pc"].value)


def _source(unit: Any) -> Path:
    top = unit.get_top_DIE()
    parts = (os.fsdecode(attribute(top, part) or b"") for part in ("comp_dir", "name"))
    return Path(os.path.realpath(Path(*parts)))


def _declared(parent: Die, skipped: tuple[str, ...]) -> Iterator[Die]:
    for die in parent.iter_children():
        if die.tag not in GROUPS:
            yield die
        elif name_of(die) not in skipped:
            yield from _declared(die, skipped)


def _variables_in(scope: Die) -> Iterator[Die]:
    for die in scope.iter_children():
        if die.tag in ("DW_TAG_lexical_block", "DW_TAG_subprogram"):
            yield from _variables_in(die)
        elif die.tag == "DW_TAG_variable":
            yield die


def _steps(die: Die, name: str) -> list[Any]:
    found = die.attributes.get(f"DW_AT_{name}")
    if found is None or not isinstance(found.value, list):
        return []
    try:
        return list(DWARFExprParser(die.cu.structs).parse_expr(found.value))
    except KeyError:  # An operation that pyelftools does not know.
        return []


def _address(die: Die) -> int | None:
    steps = _steps(die, "location")
    return steps[0].args[0] if len(steps) == 1 and steps[0].op_name == "DW_OP_addr" else None


def _has_fixed_size(die: Die) -> bool:
    of = dwarf_types.type_of(die)
    if of is None or of.tag != "DW_TAG_array_type":
        return of is not None and (
            of.tag != "DW_TAG_string_type" or bool(attribute(of, "byte_size"))
        )
    return dwarf_types.has_descriptor(of) or bool(dwarf_types.shape_of(of))
