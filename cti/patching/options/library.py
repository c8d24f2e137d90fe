"""Calls of the math and C++ libraries, whose headers heed only the command line's options."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from cti.patching.options import text
from cti.patching.options.wanted import FAST_MATH, NO_ERRNO, Wanted
from cti.source import model as m
from cti.source import reading, tree
from cti.source.edits import Edit

COSINES_APART = ("-fno-builtin-cos", "-fno-builtin-cosf")
READS_ERRNO = re.compile(r"\b(errno(?!\.h)|fetestexcept)\b")
CALLEE = re.compile(r"(?:std::|::)?(\w+)(?=\s*\()")
VECTORS_SINCE = {
    **dict.fromkeys(("exp", "log", "sin", "cos", "pow"), 22),
    **dict.fromkeys(("tan", "asin", "acos", "atan", "atan2", "sinh", "cosh", "tanh", "cbrt"), 35),
    **dict.fromkeys(("exp2", "expm1", "log2", "log10", "log1p", "hypot", "erf", "erfc"), 35),
}
"""The release of glibc 2 that brought each to libmvec."""
TYPES: dict[m.Type, str] = {m.Number("float64"): "double", m.Number("float32"): "float"}
WITH_TWO = ("min", "max", "fmin", "fmax", "pow", "atan2", "hypot", "copysign")
OVERLOADED = {*VECTORS_SINCE, "sqrt", "abs", "fabs", "fmin", "fmax", "floor", "ceil", "copysign"}


@dataclass(frozen=True, order=True)
class Declaration:
    glibc: int
    """The release that has it for vectors, or 0 if those are not wanted."""
    text: str


def declarations(wanted: Wanted) -> list[Declaration]:
    """The functions to declare anew, as free of errno."""
    if not {FAST_MATH, NO_ERRNO} & set(wanted.flags) or text.mentions(wanted.after, READS_ERRNO):
        return []
    wants_vectors = FAST_MATH in wanted.flags and wanted.compiler.family == "gcc"
    found = set()
    for call in _calls(wanted):
        if call.name in ("sqrt", *VECTORS_SINCE):
            of = TYPES[call.type]
            name, parameters = call.name + "f" * (of == "float"), [of] * len(call.arguments)
            since = VECTORS_SINCE.get(call.name, 0) * wants_vectors
            found.add(Declaration(since, f"{of} ({name})({', '.join(parameters)})"))
    return sorted(found)


def notes(declared: list[Declaration]) -> list[str]:
    if any(declaration.glibc for declaration in declared):
        return ["Other loops in the file may use vector math functions too, which set no errno."]
    if declared:
        return ["The file's other calls of the same math functions need not set errno."]
    return []


def renamed(wanted: Wanted) -> list[Edit]:
    """Calls that gcc would not inline, or would merge, under names that it treats as wanted."""
    codes = {path: text.code(wanted.after, path) for path in text.paths(wanted.after)}
    edits = {}
    for call in _calls(wanted):
        callee = CALLEE.match(codes.get(call.span.file, ""), call.span.start)
        if callee and (name := _new_name(wanted, call, callee[1])):
            edits[call.span] = Edit(call.span.file, *callee.span(), name)
    return list(edits.values())


def overloads(edits: list[Edit]) -> list[tuple[str, int]]:
    """The stand-ins for math functions that the edits call, with their counts of parameters."""
    names = {edit.text.removeprefix("cti_") for edit in edits} & OVERLOADED
    return [(name, 1 + (name in WITH_TWO)) for name in sorted(names)]


def _new_name(wanted: Wanted, call: m.Builtin, written: str) -> str | None:
    """A stand-in takes the same types as the original, for a template may have other instances."""
    is_single = TYPES[call.type] == "float"
    if written == "cos" + "f" * is_single and COSINES_APART[0] in wanted.flags:
        return f"CTI_{written.upper()}"
    is_inline = written in ("min", "max", "abs") or (is_single and written in OVERLOADED)
    is_plain = len(call.arguments) == 1 + (written in WITH_TWO)
    return f"cti_{written}" if wanted.after.language == "c++" and is_inline and is_plain else None


def _calls(wanted: Wanted) -> Iterator[m.Builtin]:
    """Those on real numbers."""
    for call in tree.find(tuple(reading.read(wanted.after).functions.values()), m.Builtin):
        if call.type in TYPES and not any("complex" in str(a.type) for a in call.arguments):
            yield call
