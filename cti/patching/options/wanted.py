"""The options that a recipe adds to the program's, less those that would break a promise."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from cti.codelet.codelet import Codelet
from cti.patching.options import compiling, instructions, text
from cti.patching.options.compiling import Assembly, Compiler
from cti.patching.options.instructions import Instructions
from cti.program.units import WITH_VALUE

FAST_MATH, FINITE_MATH, NO_ERRNO = "-ffast-math", "-ffinite-math-only", "-fno-math-errno"
CONTRACTION, NO_CONTRACTION = "-ffp-contract=fast", "-ffp-contract=off"
SIMD = "-fopenmp-simd"
REORDERING = ("-fassociative-math", "-fno-signed-zeros", "-fno-trapping-math")
INEXACT = re.compile(
    r"-f((fast|associative|reciprocal)-math|unsafe-math-optimizations|finite-math-only"
    r"|no-signed-zeros|cx-limited-range|fp-contract=(fast|on)|veclib=.*)"
)
KEPT_INFINITIES = f"Left out {FINITE_MATH}, since the code deals in NaN or infinity."
WITHOUT_FMA = ("-mno-fma", "-mno-fma4", "-mno-avx512f")
NOT_FINITE = re.compile(
    r"(?i)is_?(nan|inf|finite|normal|unordered)|fpclassify|_nan\b|__builtin_(inf|nan|huge)"
    r"|\b(nan[fl]?|finite|infinity|huge_val[fl]?)\b"
    r"|(?<![\w.>\]])(?P<value>[*a-z_][\w.\[\]()+>-]*) *[!=]= *(?P=value) *[)&|;?,]"
)


@dataclass(frozen=True)
class Wanted:
    before: Codelet
    after: Codelet
    compiler: Compiler
    """Under the program's flags."""
    flags: tuple[str, ...]
    """An option and its separate value are one item."""
    instructions: Instructions | None
    is_portable: bool
    is_exact: bool
    has_build_file: bool
    notes: tuple[str, ...]
    marks_source: bool = True
    marks_math: bool = True
    clones: bool = True
    """Whether gcc may write the dispatch itself."""

    @classmethod
    def of(
        cls,
        before: Codelet,
        after: Codelet,
        is_portable: bool,
        is_exact: bool,
        has_build_file: bool,
    ) -> Self:
        compiler, old = compiling.compiler(before), _options(before.flags)
        flags = [flag for flag in _options(after.flags) if flag not in old]
        notes = []
        if is_exact:
            if inexact := list(filter(INEXACT.fullmatch, flags)):
                notes.append(f"Left out {' '.join(inexact)}, to keep results bit for bit.")
            flags = [flag for flag in flags if flag not in (*inexact, NO_CONTRACTION)]
            if compiling.machine_flags(flags) and not compiler.has_fma:
                flags.append(NO_CONTRACTION)
        elif FAST_MATH in flags and not {CONTRACTION, NO_CONTRACTION} & set(after.flags):
            flags.append(CONTRACTION)  # As an attribute, fast-math does not undo -std=c99's ban.
        gained = instructions.gained(before, after) if compiling.machine_flags(flags) else None
        promises = (is_portable, is_exact, has_build_file)
        return cls(before, after, compiler, tuple(flags), gained, *promises, tuple(notes))

    @property
    def machine_flags(self) -> list[str]:
        return compiling.machine_flags(self.flags)

    @property
    def is_unoptimized(self) -> bool:
        """Whether the program is built without optimization."""
        return not any(
            flag.startswith("-O") and flag != "-O0" for flag in _options(self.before.flags)
        )

    @property
    def meets_infinities(self) -> bool:
        """Whether the code tests for NaN or infinity, or makes one."""
        return text.mentions(self.after, NOT_FINITE)

    def avoiding(self, built: Assembly, roots: Sequence[str]) -> Self | None:
        """Less than this, if the compiler made something of it that will not do."""
        if built.error and self.instructions:
            return replace(self, instructions=None)
        if built.error:
            return replace(self, marks_source=False) if self.marks_source else None
        must_not_fuse = self.is_exact and NO_CONTRACTION in self.flags
        if built.fuses and must_not_fuse and WITHOUT_FMA[0] not in self.flags:
            # gcc's vectorizer fuses some patterns even under -ffp-contract=off.
            unfused = self.instructions and instructions.AVX2_WITHOUT_FMA
            return replace(self, flags=(*self.flags, *WITHOUT_FMA), instructions=unfused)
        is_root = re.compile(rf"(^|[ :*&])({'|'.join(roots)})(_body)?([(<.]|$)").search
        if self.marks_math and not all(map(is_root, built.not_inlined)):
            return replace(self, marks_math=False)
        if built.throws and self.clones and self.compiler.major < 13:
            return replace(self, clones=False)  # Its callers would take a clone for noexcept.
        return None


def _options(flags: Sequence[str]) -> list[str]:
    """With only the level that counts, and -Ofast in its parts."""
    words = iter(flags)
    options = [f"{word} {next(words, '')}" if word in WITH_VALUE else word for word in words]
    level = [option for option in options if option.startswith("-O")][-1:]
    others = (option for option in options if not option.startswith("-O"))
    return list(dict.fromkeys([*(["-O3", FAST_MATH] if level == ["-Ofast"] else level), *others]))
