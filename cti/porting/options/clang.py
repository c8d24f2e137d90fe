"""clang's options as pragmas and attributes. Its `target_clones` would rename a public function."""

import re

from cti.porting.options import functions, instructions, library, simd, text
from cti.porting.options.functions import Function
from cti.porting.options.instructions import Instructions
from cti.porting.options.marks import Marks, above, with_blocks
from cti.porting.options.wanted import (
    CONTRACTION,
    FAST_MATH,
    NO_CONTRACTION,
    NO_ERRNO,
    REORDERING,
    SIMD,
    Wanted,
)
from cti.source.edits import Edit

IN_PRAGMAS = (FAST_MATH, CONTRACTION, NO_ERRNO, *REORDERING, SIMD)
SPECIFIERS = re.compile(r"\b(static|extern|(__)?inline(__)?)\b\s*")


def marks(wanted: Wanted) -> Marks:
    codelet = wanted.after
    reached = [f for f in functions.reached(codelet) if f.is_root or f.has_loops]
    if not reached or (wanted.is_unoptimized and not wanted.has_build_file):
        return Marks()
    taken = [flag for flag in wanted.flags if flag in IN_PRAGMAS]
    edits: list[Edit] = []
    chosen = _instructions(wanted, reached)
    if chosen:
        taken += wanted.machine_flags
        edits += [edit for function in reached for edit in _targeted(wanted, function, chosen)]
    pragma, notes = _pragma(wanted)
    edits += [_first_in_body(wanted, f, pragma) for f in reached if pragma and f.has_floats]
    edits = with_blocks(
        codelet,
        edits + simd.in_c(wanted),
        "clang.h",
        instructions=chosen,
        declarations=library.declarations(wanted),
        is_cxx=codelet.language == "c++",
    )
    return Marks(edits, taken, notes)


def _instructions(wanted: Wanted, reached: list[Function]) -> Instructions | None:
    """A parallel region does not get its function's attributes."""
    if any(function.has_threads for function in reached):
        return None
    if wanted.is_portable and not all(_head(wanted, f) for f in reached if f.is_root):
        return None
    if NO_CONTRACTION in wanted.flags and any(function.has_floats for function in reached):
        # No pragma reaches the multiply-adds of the functions that are inlined.
        lacks_avx2 = "__AVX2__" not in wanted.compiler.macros
        return wanted.instructions and (instructions.AVX2_WITHOUT_FMA if lacks_avx2 else None)
    return wanted.instructions


def _pragma(wanted: Wanted) -> tuple[str | None, list[str]]:
    if FAST_MATH in wanted.flags and wanted.meets_infinities:
        note = "Left out -ffinite-math-only, since the code deals in NaN or infinity."
        return "CTI_REORDERED_MATH", [note]
    if FAST_MATH in wanted.flags:
        return "CTI_FAST_MATH", []
    if "-fassociative-math" in wanted.flags:
        return "CTI_REORDERED_MATH", []
    return "CTI_FUSED_MATH" if CONTRACTION in wanted.flags else None, []


def _first_in_body(wanted: Wanted, function: Function, macro: str) -> Edit:
    place = function.body + 1
    margin = re.match(
        r"[ \t\r]*\n(?:\s*\n)?([ \t]*)", text.code(wanted.after, function.file)[place:]
    )
    new = f"\n{margin[1]}{macro}" if margin else f" {macro}"
    return text.edit(wanted.after, function.file, place, place, new)


def _targeted(wanted: Wanted, function: Function, chosen: Instructions) -> list[Edit]:
    """clang's `flatten` goes one call deep, so each function on the way to a loop has it."""
    codelet = wanted.after
    if not function.is_root:
        return [above(codelet, function, ["CTI_INLINE_CALLS"])]
    if not wanted.is_portable:
        return [above(codelet, function, ["CTI_INLINE_CALLS", f"CTI_ONLY_FOR_{chosen.name}"])]
    head = _head(wanted, function)
    assert head is not None
    returns, parameters = head
    new = text.rendered(
        "dispatch.c",
        name=function.name,
        specifiers=returns,
        returns=SPECIFIERS.sub("", returns),
        parameters=parameters,
        arguments=", ".join(function.parameters or ()),
        set=chosen.name,
    )
    written = text.written(codelet, function.file)[function.start : function.body]
    end = function.start + len(written.rstrip())
    return [text.edit(codelet, function.file, function.start, end, new.rstrip())]


def _head(wanted: Wanted, function: Function) -> tuple[str, str] | None:
    """What stands before and after the name of a plain function: no method, template or K&R."""
    code = text.code(wanted.after, function.file)
    head = code[function.start : function.body].rstrip()
    found = re.fullmatch(rf"(?s)([^#()]*[\s*&]){function.name}\s*\([^#;=]*\)", head)
    names = function.parameters
    if not found or names is None or "this__object" in names or "..." in head:
        return None
    if code[: function.start].rstrip().endswith(">") and not re.search(
        r"#[^\n]*>\s*$", code[: function.start]
    ):
        return None
    written = text.written(wanted.after, function.file)[function.start :][: len(head)]
    return found[1], written[head.index("(") :]
