"""gcc's options as attributes, on the entry and on each function that is not inlined into it."""

import re

from cti.patching.options import dispatch, functions, leftovers, library, simd
from cti.patching.options.functions import Function
from cti.patching.options.marks import Marks, above, with_blocks
from cti.patching.options.wanted import (
    FAST_MATH,
    FINITE_MATH,
    KEPT_INFINITIES,
    REORDERING,
    SIMD,
    Wanted,
)
from cti.source.edits import Edit

FOR_LOOPS = re.compile(
    r"-O[123s]|-ffp-contract=.*|-f(no-)?((unroll|peel|split|unswitch|prefetch|loop)-[\w-]+"
    r"|tree-[\w-]*vectorize|vect-cost-model=.*)"
)
FOR_MATH = re.compile(
    r"-f(no-)?(\w+-math|math-errno|finite-math-only|signed-zeros|unsafe-math-optimizations"
    r"|cx-limited-range)"
)
"""Where two functions differ in these, gcc inlines arithmetic only if it must."""
FORGOTTEN = re.compile(
    rf"-f(no-strict-aliasing|wrapv|no-omit-frame-pointer|fp-contract=off)|{FOR_MATH.pattern}"
)
"""Before gcc 12, the attribute sets these back to their defaults."""
NEWEST_NEEDED = 13
"""Later versions change nothing that the attributes rely on."""


def marks(wanted: Wanted) -> Marks:
    codelet = wanted.after
    inlines = wanted.has_build_file or not wanted.is_unoptimized
    reached = functions.reached(codelet, inlines)
    if not (roots := [function for function in reached if function.is_root]):
        return Marks()
    taken = list(filter(FOR_LOOPS.fullmatch, wanted.flags))
    math, notes = _math(wanted) if wanted.marks_math else ([], [])
    optimize = _optimize(wanted, [*taken, *math])
    taken += [flag for flag in wanted.flags if wanted.marks_math and FOR_MATH.fullmatch(flag)]
    if not inlines:
        notes.append("The program is built without -O, under which gcc inlines no calls.")
    elif wanted.is_unoptimized:
        taken = [flag for flag in taken if not flag.startswith("-O")]

    edits, is_targeted = _on_roots(wanted, roots, optimize)
    taken += wanted.machine_flags * is_targeted
    helpers = [f for f in reached if math and f.leads_to_floats and not (f.is_root or f.is_opaque)]
    # A function with no arithmetic of its own adopts the rules of the first that it inlines.
    on_helpers = optimize * (not all(root.has_floats for root in roots))
    edits += [above(codelet, helper, [*on_helpers, "CTI_ALWAYS_INLINE"]) for helper in helpers]
    if math:
        edits += library.renamed(wanted)
        taken += library.COSINES_APART
    declarations = library.declarations(wanted)
    is_linked_late = any(flag.startswith("-flto") for flag in codelet.flags)
    edits = with_blocks(
        codelet,
        edits + simd.in_c(wanted),
        roots,
        "gcc.h",
        declarations,
        major=min(wanted.compiler.major, NEWEST_NEEDED),
        overloads=library.overloads(edits),
        instructions=wanted.instructions,
        has_levels=wanted.compiler.major >= 12 and not is_linked_late,
    )
    notes += library.notes(declarations)
    return Marks(edits, [*taken, SIMD], notes, [root.name for root in roots])


def _math(wanted: Wanted) -> tuple[list[str], list[str]]:
    """The flags, and notes."""
    flags = list(filter(FOR_MATH.fullmatch, wanted.flags))
    if simd.sums_floats(wanted) and FAST_MATH not in flags and not wanted.is_exact:
        flags += REORDERING
    if {FAST_MATH, FINITE_MATH} & set(flags) and wanted.meets_infinities:
        return [*flags, "-fno-finite-math-only"], [KEPT_INFINITIES]
    return flags, []


def _optimize(wanted: Wanted, flags: list[str]) -> list[str]:
    if flags and wanted.compiler.major < 12:
        is_in_build_file = wanted.has_build_file and not wanted.marks_math
        given = [*wanted.before.flags, *leftovers.safe_parts(wanted.flags * is_in_build_file)]
        flags = [*filter(FORGOTTEN.fullmatch, given), *flags]
    options = ",".join(flag.removeprefix("-f").lstrip("-") for flag in dict.fromkeys(flags))
    return [f'CTI_OPTIMIZE("{options}")'] if options else []


def _on_roots(
    wanted: Wanted, roots: list[Function], optimize: list[str]
) -> tuple[list[Edit], bool]:
    """The edits, and whether they bring the instructions."""
    codelet, instructions = wanted.after, wanted.instructions
    macros = [*optimize, "CTI_INLINE_CALLS"]
    if instructions and (wanted.clones or not wanted.is_portable):
        # First, since a target that follows fast-math no longer matches what is to be inlined.
        macros.insert(0, f"CTI_{'ALSO' if wanted.is_portable else 'ONLY'}_FOR_{instructions.name}")
        return [above(codelet, root, macros) for root in roots], True
    if instructions and not any(root.has_threads for root in roots):
        edits = [dispatch.written_out(codelet, root, instructions, macros) for root in roots]
        if all(edits):
            return list(filter(None, edits)), True
    return [above(codelet, root, macros) for root in roots if optimize], False
