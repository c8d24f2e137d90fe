"""Options that the source cannot hold. They go into the build file, or are dropped with a note."""

import re
from collections.abc import Collection, Iterable

from cti.patching import NotPortableError
from cti.patching.options import text
from cti.patching.options.wanted import (
    CONTRACTION,
    FAST_MATH,
    FINITE_MATH,
    NO_CONTRACTION,
    NO_ERRNO,
    REORDERING,
    Wanted,
)

CHANGES_MEANING = re.compile(
    r"-(D|U|I|include|isystem|std=|f(default-|wrapv|no-strict-aliasing|(un)?signed-char|cpp)).*"
)
CALLS_OPENMP = re.compile(r"(?im)^(?!\s*[!c*]\$\s).*\bomp_(get|set|in)_")
ONLY_TUNING = ("-mtune=", "-mprefer-vector-width=")
SAFE_PARTS = {
    FAST_MATH: (*REORDERING, "-freciprocal-math", NO_ERRNO),
    "-funsafe-math-optimizations": (*REORDERING, "-freciprocal-math"),
    FINITE_MATH: (),
}
"""On a command that also links, the first two flush subnormal numbers in the whole process. And
the rest of the file, which the codelet does not show, may test for NaN."""


def placed(wanted: Wanted, taken: Collection[str]) -> tuple[tuple[str, ...], list[str]]:
    """The flags for the build file, and the notes."""
    left = [flag for flag in wanted.flags if flag not in taken]
    notes = []
    if "-fopenmp" in left:
        _refuse_openmp_calls(wanted)
        left.remove("-fopenmp")
        notes.append("Left out -fopenmp, which the link needs too: the loops run on one thread.")
    machine = [flag for flag in wanted.machine_flags if flag in left]
    if wanted.is_portable and not all(flag.startswith(ONLY_TUNING) for flag in machine):
        left = [flag for flag in left if flag not in machine]
        notes.append(_why_not_portable(wanted, machine[0]))
    if not (wanted.compiler.has_fma or set(machine) & set(left)):
        left = [flag for flag in left if flag not in (CONTRACTION, NO_CONTRACTION)]
    if not wanted.has_build_file:
        return (), notes + _dropped(left)
    if unsafe := [flag for flag in left if flag in SAFE_PARTS]:
        notes.append(_why_in_parts(unsafe[0]))
    return tuple(word for flag in safe_parts(left) for word in flag.split(" ", 1)), notes


def safe_parts(flags: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(part for flag in flags for part in SAFE_PARTS.get(flag, (flag,))))


def _why_not_portable(wanted: Wanted, flag: str) -> str:
    is_fortran = wanted.after.language == "fortran"
    who = "Fortran" if is_fortran else "this function"
    why = f"Left out {flag}: {who} cannot choose its instructions when the program starts."
    if is_fortran and not wanted.has_build_file:
        return f"{why} Add it to your build command if the program runs only on CPUs like this one."
    return f"{why} Give --target native if the program runs only on CPUs like this one."


def _why_in_parts(flag: str) -> str:
    if parts := SAFE_PARTS[flag]:
        return (
            f"The build file gets only these parts of {flag}, since the others would bear on "
            f"the rest of the program: {' '.join(parts)}."
        )
    return f"Left out {flag}, since the rest of the file may test for NaN."


def _refuse_openmp_calls(wanted: Wanted) -> None:
    if text.mentions(wanted.after, CALLS_OPENMP) and not text.mentions(wanted.before, CALLS_OPENMP):
        raise NotPortableError(
            "The recipe calls OpenMP's library, which the program does not link."
        )


def _dropped(flags: list[str]) -> list[str]:
    if needed := list(filter(CHANGES_MEANING.fullmatch, flags)):
        raise NotPortableError(
            f"The recipe's source needs {' '.join(needed)}, and there is no build file for it."
        )
    if not flags:
        return []
    return [
        f"Left out {' '.join(flags)}, which only a command line can give: CTI found no "
        "Makefile, CMakeLists.txt or build script that compiles this source."
    ]
