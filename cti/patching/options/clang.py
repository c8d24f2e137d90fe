"""clang's options as pragmas and attributes. Its `target_clones` would rename a public function."""

import re

from cti.patching.options import dispatch, functions, instructions, library, simd, text
from cti.patching.options.functions import Function
from cti.patching.options.instructions import Instructions
from cti.patching.options.marks import Marks, above, with_blocks
from cti.patching.options.wanted import (
    CONTRACTION,
    FAST_MATH,
    KEPT_INFINITIES,
    NO_CONTRACTION,
    NO_ERRNO,
    REORDERING,
    SIMD,
    Wanted,
)
from cti.source.edits import Edit

IN_PRAGMAS = (FAST_MATH, CONTRACTION, NO_ERRNO, *REORDERING, SIMD)
NEXT_MARGIN = re.compile(r"[ \t\r]*\n(?:\s*\n)?([ \t]*)")


def marks(wanted: Wanted) -> Marks:
    codelet = wanted.after
    reached = [f for f in functions.reached(codelet) if f.is_root or f.has_loops]
    if not any(f.is_root for f in reached) or (wanted.is_unoptimized and not wanted.has_build_file):
        return Marks()
    taken = [flag for flag in wanted.flags if flag in IN_PRAGMAS]
    edits: list[Edit] = []
    chosen = _instructions(wanted, reached)
    if chosen and all(targeted := [_targeted(wanted, function, chosen) for function in reached]):
        taken += wanted.machine_flags
        edits += filter(None, targeted)
    pragma, notes = _pragma(wanted)
    edits += [_first_in_body(wanted, f, pragma) for f in reached if pragma and f.has_floats]
    declarations = library.declarations(wanted)
    edits += simd.in_c(wanted)
    edits = with_blocks(codelet, edits, reached, "clang.h", declarations, instructions=chosen)
    return Marks(edits, taken, notes + library.notes(declarations))


def _instructions(wanted: Wanted, reached: list[Function]) -> Instructions | None:
    """A parallel region does not get its function's attributes."""
    if any(function.has_threads for function in reached):
        return None
    if NO_CONTRACTION in wanted.flags and any(function.has_floats for function in reached):
        # No pragma reaches the multiply-adds of the functions that are inlined.
        lacks_avx2 = "__AVX2__" not in wanted.compiler.macros
        return wanted.instructions and (instructions.AVX2_WITHOUT_FMA if lacks_avx2 else None)
    return wanted.instructions


def _pragma(wanted: Wanted) -> tuple[str | None, list[str]]:
    if FAST_MATH in wanted.flags and wanted.meets_infinities:
        return "CTI_REORDERED_MATH", [KEPT_INFINITIES]
    if FAST_MATH in wanted.flags:
        return "CTI_FAST_MATH", []
    if "-fassociative-math" in wanted.flags:
        return "CTI_REORDERED_MATH", []
    return "CTI_FUSED_MATH" if CONTRACTION in wanted.flags else None, []


def _first_in_body(wanted: Wanted, function: Function, macro: str) -> Edit:
    place = function.body + 1
    margin = NEXT_MARGIN.match(text.code(wanted.after, function.file), place)
    new = f"\n{margin[1]}{macro}" if margin else f" {macro}"
    return text.edit(wanted.after, function.file, place, place, new)


def _targeted(wanted: Wanted, function: Function, chosen: Instructions) -> Edit | None:
    """clang's `flatten` goes one call deep, so each function on the way to a loop has it."""
    macros = ["CTI_INLINE_CALLS"]
    if function.is_root and wanted.is_portable:
        return dispatch.written_out(wanted.after, function, chosen, macros)
    return above(
        wanted.after, function, macros + [f"CTI_ONLY_FOR_{chosen.name}"] * function.is_root
    )
