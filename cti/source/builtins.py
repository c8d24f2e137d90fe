"""The library functions that the model knows, each under one name for every language and type.

A name means what it does in C's `<math.h>` or, where C lacks it, in OpenCL C.
"""


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


# `pow` may have an integer exponent, and in Fortran an integer base too.
MATH = _names(
    "sqrt rsqrt cbrt exp exp2 exp10 expm1 log log2 log10 log1p pow hypot "
    "sin cos tan asin acos atan atan2 sinh cosh tanh asinh acosh atanh sinpi cospi "
    "erf erfc tgamma lgamma j0 j1 y0 y1 fmod remainder ldexp"
)
# These take integers too, where that has a meaning. `abs` of a complex number is its modulus;
# `min` and `max` have two arguments; `modulo` has the sign of its second.
SIMPLE = _names(
    "abs min max clamp floor ceil trunc round rint copysign fdim modulo sign step "
    "isnan isinf isfinite signbit popcount clz ctz"
)
FUSED = _names("fma mix")
GEOMETRIC = _names("dot cross length distance normalize")
# `complex(re, im)` makes one, and `norm` is the square of the modulus.
COMPLEX = _names("complex real imag conj arg norm polar")
MEMORY = _names("malloc calloc free memcpy memmove memset")
OUTPUT = _names("print")

ALL = MATH | SIMPLE | FUSED | GEOMETRIC | COMPLEX | MEMORY | OUTPUT
