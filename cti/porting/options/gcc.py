"""gcc's options as attributes: on the entry, and on the functions that cannot be inlined into it."""

import re

from cti.porting.options import functions, library, simd
from cti.porting.options.marks import Marks, above, with_blocks
from cti.porting.options.wanted import FAST_MATH, FINITE_MATH, INEXACT, REORDERING, SIMD, Wanted

PER_FUNCTION = re.compile(
    r"-O[123s]|-ffp-contract=.*|-f(no-)?(\w+-math|math-errno|finite-math-only|signed-zeros"
    r"|unsafe-math-optimizations|cx-limited-range|(unroll|peel|split|unswitch|prefetch)-[\w-]+"
    r"|tree-[\w-]*vectorize|loop-[\w-]+|vect-cost-model=.*)"
)
FORGOTTEN = re.compile(r"-f(no-strict-aliasing|wrapv|no-omit-frame-pointer|fp-contract=off)")
"""Before gcc 12, the attribute sets these back to their defaults."""


def marks(wanted: Wanted) -> Marks:
    codelet, instructions = wanted.after, wanted.instructions
    reached = functions.reached(codelet)
    roots = [function for function in reached if function.is_root]
    if not roots:
        return Marks()
    taken = list(filter(PER_FUNCTION.fullmatch, wanted.flags))
    options, notes = _options(wanted, taken)
    if wanted.is_unoptimized and wanted.has_build_file:
        taken = [flag for flag in taken if not flag.startswith("-O")]
    optimize = [f'CTI_OPTIMIZE("{",".join(options)}")'] if options else []
    macros = [*optimize, "CTI_INLINE_CALLS"]
    if instructions:
        taken += wanted.machine_flags
        macros.append(f"CTI_{'ALSO' if wanted.is_portable else 'ONLY'}_FOR_{instructions.name}")
    edits = [above(codelet, root, macros) for root in roots if len(macros) > 1]
    if optimize and not all(root.has_floats for root in roots) and _is_free(options):
        # A function with no arithmetic of its own adopts the rules of the first that it inlines.
        inner = (one for one in reached if one.has_loops and not one.is_root)
        edits += [above(codelet, function, optimize) for function in inner]
    declarations = library.declarations(wanted)
    edits = with_blocks(
        codelet,
        edits + simd.in_c(wanted),
        "gcc.h",
        major=min(wanted.compiler.major, 12),
        instructions=instructions,
        has_levels=wanted.compiler.major >= 12 and "__k8__" in wanted.compiler.macros,
        declarations=declarations,
        is_cxx=codelet.language == "c++",
    )
    return Marks(edits, [*taken, SIMD], notes)


def _options(wanted: Wanted, taken: list[str]) -> tuple[list[str], list[str]]:
    """The words for the attribute, and notes."""
    flags, notes = list(taken), []
    if {FAST_MATH, FINITE_MATH} & set(flags) and wanted.meets_infinities:
        flags = [*(flag for flag in flags if flag != FINITE_MATH), "-fno-finite-math-only"]
        notes.append("Left out -ffinite-math-only, since the code deals in NaN or infinity.")
    if simd.sums_in_c(wanted) and FAST_MATH not in flags and not wanted.is_exact:
        flags += REORDERING
    if flags and wanted.compiler.major < 12:
        flags = [*filter(FORGOTTEN.fullmatch, wanted.after.flags), *flags]
    return [flag.removeprefix("-f").lstrip("-") for flag in dict.fromkeys(flags)], notes


def _is_free(options: list[str]) -> bool:
    return any(INEXACT.fullmatch(f"-f{option}") or "errno" in option for option in options)
