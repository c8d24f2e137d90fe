"""The math functions to declare anew. Their headers ask for -ffast-math on the command line."""

import re
from dataclasses import dataclass

from cti.porting.options import text
from cti.porting.options.wanted import FAST_MATH, NO_ERRNO, Wanted
from cti.source import model as m
from cti.source import reading, tree

READS_ERRNO = re.compile(r"\b(EDOM|math_errhandling|fetestexcept)\b")
WITH_TWO = ("pow", "atan2", "hypot")
VECTORS_SINCE = {
    **dict.fromkeys(("exp", "log", "sin", "cos", "pow"), 22),
    **dict.fromkeys(("tan", "asin", "acos", "atan", "atan2", "sinh", "cosh", "tanh"), 35),
    **dict.fromkeys(
        ("exp2", "expm1", "log2", "log10", "log1p", "cbrt", "hypot", "erf", "erfc"), 35
    ),
}
"""The release of glibc 2 that brought each to libmvec."""
TYPES: dict[m.Type, str] = {m.Number("float64"): "double", m.Number("float32"): "float"}


@dataclass(frozen=True)
class Declaration:
    text: str
    glibc: int
    """The release that has it for vectors, or 0 if those are not wanted."""


def declarations(wanted: Wanted) -> list[Declaration]:
    if not {FAST_MATH, NO_ERRNO} & set(wanted.flags) or text.mentions(wanted.after, READS_ERRNO):
        return []
    wants_vectors = FAST_MATH in wanted.flags and wanted.compiler.family == "gcc"
    calls = tree.find(tuple(reading.read(wanted.after).functions.values()), m.Builtin)
    found = set()
    for call in calls:
        if (of := TYPES.get(call.type)) and call.name in ("sqrt", *VECTORS_SINCE):
            name, parameters = (
                call.name + "f" * (of == "float"),
                [of] * (1 + (call.name in WITH_TWO)),
            )
            since = VECTORS_SINCE.get(call.name, 0) * wants_vectors
            found.add(Declaration(f"{of} ({name})({', '.join(parameters)})", since))
    return sorted(found, key=lambda declaration: (declaration.glibc, declaration.text))
