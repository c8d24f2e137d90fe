"""Where a codelet's build stands: its compiler, its level and its freedom in arithmetic."""

import re
from collections.abc import Sequence

from cti.plugin.api import Codelet
from cti_plugins import toolchain
from cti_plugins.techniques import results

NO_CONTRACTION = "-ffp-contract=off"
NO_ERRNO = "-fno-math-errno"
FLOAT_TYPES = re.compile(r"\b(float|double|real|complex)\d*\b", re.IGNORECASE)
SETS_ERRNO = re.compile(r"\b(sqrt|hypot|exp|log|log10|pow|a?sin|a?cos|a?tan2?|fmod)f?\s*\(")


def family(codelet: Codelet) -> toolchain.Family:
    return toolchain.identify(str(codelet.compiler)).family


def uses_floats(codelet: Codelet) -> bool:
    passed = any(argument.dtype.kind in "fc" for argument in codelet.manifest.arguments)
    return passed or results.mentions(codelet, FLOAT_TYPES)


def math_mode(codelet: Codelet) -> str | None:
    """The freedom that the flags give. None if results are as the source has them."""
    flags = set(codelet.flags)
    if flags & {"-ffast-math", "-Ofast"}:
        return "fast"
    if flags & {"-fassociative-math", "-funsafe-math-optimizations"}:
        return "reassociate"
    has_fma = any(flag.startswith(("-march=", "-mcpu=", "-mfma")) for flag in flags)
    return "fma" if has_fma and NO_CONTRACTION not in flags else None


def suits_rewrites(codelet: Codelet) -> bool:
    """Rewrites are tried under few sets of flags: gcc's two ends, and clang's fast one."""
    is_plain = not {"-funroll-loops", "-polly"} & set(codelet.flags)
    is_free = math_mode(codelet) == "fast" or not uses_floats(codelet)
    is_fast_clang = is_free and is_worth_more_flags(codelet, "clang")
    return is_plain and (is_fast_clang or is_worth_more_flags(codelet, "gcc"))


def level_of(codelet: Codelet) -> str:
    level = next((flag[1:] for flag in reversed(codelet.flags) if flag.startswith("-O")), "O0")
    if level in ("O3", "Ofast"):
        return "native" if "-march=native" in codelet.flags else "O3"
    return level


def is_optimized(codelet: Codelet) -> bool:
    return (
        codelet.manifest.is_native and family(codelet) != "other" and level_of(codelet) == "native"
    )


def is_worth_more_flags(codelet: Codelet, wanted: toolchain.Family) -> bool:
    """Only at the two ends, exact and fast: what lies between adds builds and no insight."""
    if not (is_optimized(codelet) and family(codelet) == wanted):
        return False
    is_between = "-ffp-contract=fast" in codelet.flags or waits_for_errno(codelet)
    return math_mode(codelet) == "fast" or not is_between


def waits_for_errno(codelet: Codelet) -> bool:
    is_free = NO_ERRNO in codelet.flags or math_mode(codelet) == "fast"
    return not is_free and codelet.language != "fortran" and results.mentions(codelet, SETS_ERRNO)


def with_flags(codelet: Codelet, added: Sequence[str], dropped: Sequence[str] = ()) -> Codelet:
    kept = [flag for flag in codelet.flags if flag not in dropped]
    flags = (*kept, *(flag for flag in added if flag not in kept))
    return codelet if flags == codelet.flags else codelet.with_keys(flags=flags)
