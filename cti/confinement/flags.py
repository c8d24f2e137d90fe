"""The compiler flags that may pass from one person to another.

A flag can load a plugin, name a program or write a file, and one in a hint ends in a Makefile.
So only those pass that choose how code is generated.
"""

import re
from collections.abc import Iterable

from cti.errors import InputError

WORD = r"[A-Za-z0-9_.+-]+"
CODE_GENERATION = """
fast-math finite-math-only unsafe-math-optimizations associative-math reciprocal-math signed-zeros
trapping-math math-errno rounding-math approx-func cx-limited-range cx-fortran-rules fp-contract
fp-model excess-precision single-precision-constant denormal-fp-math veclib protect-parens
unroll-loops unroll-all-loops peel-loops split-loops unswitch-loops loop-interchange loop-block
loop-unroll-and-jam loop-nest-optimize loop-parallelize-all graphite-identity prefetch-loop-arrays
predictive-commoning variable-expansion-in-unroller vect-cost-model simd-cost-model vectorize
slp-vectorize tree-[a-z-]+ ipa-[a-z-]+ align-[a-z]+ gcse[a-z-]* schedule-insns2? sched-pressure
modulo-sched rename-registers if-conversion2? tracer inline inline-functions inline-limit lto
omit-frame-pointer strict-aliasing wrapv builtin plt PIC pic semantic-interposition stack-protector
exceptions rtti openmp openmp-simd stack-arrays frontend-optimize frontend-loop-interchange
inline-matmul-limit realloc-lhs
""".split()  # noqa: SIM905
ALLOWED = re.compile(
    "|".join(
        [
            r"-O([0-3sgz]|fast)?|-g[0-3]?|-w|-pthread",
            rf"-f(no-)?({'|'.join(CODE_GENERATION)})(={WORD})?",
            rf"-m(?!llvm|odule)[a-z0-9][a-z0-9.-]*(={WORD})?",
            r"-mllvm[ =]-polly(-tiling|-parallel|-vectorizer=\w+)?",
            r"-mllvm[ =]-(force-vector|unroll)-\w+=\d+",
            r"--param[ =][a-z0-9-]+=\d+",
            rf"-[DU][A-Za-z_]\w*(={WORD})?|--?std={WORD}",
            rf"-cl-[a-z-]+(={WORD})?",
            r"--?(use_fast_math|restrict|extra-device-vectorization)",
            r"--?(ftz|prec-div|prec-sqrt|fmad)=(true|false)|--?maxrregcount[ =]\d+",
        ]
    ),
    re.ASCII,
)
WITH_A_VALUE = ("-mllvm", "--param", "-maxrregcount", "--maxrregcount")


def check(flags: Iterable[str], where: str) -> None:
    words = iter(flags)
    for word in words:
        flag = f"{word} {next(words, '')}" if word in WITH_A_VALUE else word
        if not ALLOWED.fullmatch(flag):
            raise InputError(
                f'{where}: "{flag}" is not among the flags that may be passed on to others. '
                "Those choose how code is generated, as -O3, -march=native and -funroll-loops do."
            )
