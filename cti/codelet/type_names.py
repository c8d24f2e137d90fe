"""An argument's type, as NumPy, C, OpenCL or Fortran spell it."""

import re

from cti.errors import did_you_mean

TYPES = (
    *("bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"),
    *("float16", "float32", "float64", "complex64", "complex128"),
)
# C's names mean what they do in C on 64-bit Linux; NumPy would take "float" and "int" for 64 bits.
SPELLINGS = {
    "bool": ("_Bool",),
    "int8": ("char", "signed char", "integer*1"),
    "int16": ("short", "short int", "signed short", "signed short int", "integer*2"),
    "int32": ("int", "signed", "signed int", "integer", "integer*4"),
    "int64": (
        *("long", "long int", "signed long", "signed long int", "long long", "long long int"),
        *("signed long long", "signed long long int", "ptrdiff_t", "ssize_t", "intptr_t"),
        "integer*8",
    ),
    "uint8": ("unsigned char", "uchar"),
    "uint16": ("unsigned short", "unsigned short int", "ushort"),
    "uint32": ("unsigned", "unsigned int", "uint"),
    "uint64": (
        *("unsigned long", "unsigned long int", "unsigned long long", "unsigned long long int"),
        *("ulong", "size_t", "uintptr_t"),
    ),
    "float16": ("half", "__half", "_Float16"),
    "float32": ("float", "single", "real", "real*4"),
    "float64": ("double", "double precision", "real*8"),
    "complex64": ("float complex", "float _Complex", "complex*8"),
    "complex128": ("double complex", "double _Complex", "complex*16"),
}
NOISE = re.compile(r"\b(const|volatile|restrict)\b|\b(std::|numpy\.|np\.|cl_)")
KIND = re.compile(r"\b(real|integer) *\( *(?:kind *= *)?(\d) *\)")


def canonical(written: str) -> str:
    """One of TYPES. Raises ValueError, with a sentence."""
    words = _words(written)
    if words not in _MEANINGS:
        advice = did_you_mean(written, (*TYPES, "float", "double", "int"))
        advice = advice or f" Use one of {', '.join(TYPES)}, or its name in C."
        if words == _words("long double"):
            advice = " The widest float is float64."
        raise ValueError(f'"{written}" is not a type that CTI can pass.{advice}')
    return _MEANINGS[words]


def _words(written: str) -> tuple[str, ...]:
    """Sorted, since C takes them in any order. A pointer's star and a template's brackets go."""
    bare = KIND.sub(r"\1*\2", NOISE.sub(" ", written.lower()))
    return tuple(sorted(re.findall(r"[^\s*<>]+", bare)))


_MEANINGS = {
    _words(spelling): name for name in TYPES for spelling in (name, f"{name}_t", *SPELLINGS[name])
}
