"""Calls of the math and C++ libraries, whose headers heed only the command line's options."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from cti.porting.options import text
from cti.porting.options.wanted import FAST_MATH, NO_ERRNO, Wanted
from cti.source import builtins, reading, tree
from cti.source import model as m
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
IN_C = {*builtins.MATH, "fabs", "fmin", "fmax", "floor", "ceil", "trunc", "round", "copysign"}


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
    return ["The file's other calls of the same math functions need not set errno."] * bool(
        declared
    )


def renamed(wanted: Wanted) -> list[Edit]:
    """Calls that gcc would not inline, or would merge, under names that it treats as wanted."""
    codes = {path: text.code(wanted.after, path) for path in text.paths(wanted.after)}
    names: dict[tuple[str, int, int], set[str | None]] = {}
    for call in _calls(wanted):
        if callee := CALLEE.match(codes.get(call.span.file, ""), call.span.start):
            place = (call.span.file, *callee.span())
            names.setdefault(place, set()).add(_new_name(wanted, call, callee[1]))
    # A template's instances may need different names.
    return [
        Edit(*place, name) for place, own in names.items() if len(own) == 1 and (name := own.pop())
    ]


def _new_name(wanted: Wanted, call: m.Builtin, written: str) -> str | None:
    suffix = "f" * (TYPES[call.type] == "float")
    if written in ("cos", "cosf") and COSINES_APART[0] in wanted.flags:
        return f"CTI_COS{suffix.upper()}"
    if wanted.after.language != "c++":
        return None
    if written in ("min", "max"):
        is_plain = all(tree.uncast(argument).type == call.type for argument in call.arguments)
        return f"cti_{written}" if is_plain and len(call.arguments) == 2 else None
    if written == "abs":
        return f"fabs{suffix}"
    return written + suffix if suffix and written in IN_C else None


def _calls(wanted: Wanted) -> Iterator[m.Builtin]:
    """Those on real numbers."""
    for call in tree.find(tuple(reading.read(wanted.after).functions.values()), m.Builtin):
        if call.type in TYPES and not any("complex" in str(a.type) for a in call.arguments):
            yield call
