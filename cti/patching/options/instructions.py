"""The sets of x86 instructions that a single function can be built for."""

from dataclasses import dataclass

from cti.codelet.codelet import Codelet
from cti.patching.options import compiling


@dataclass(frozen=True)
class Instructions:
    """Features, and not a CPU's name: gcc inlines nothing into a function for another CPU."""

    name: str
    """As it ends a macro's name."""
    title: str
    features: tuple[str, ...]
    levels: tuple[str, ...]
    """For gcc's `target_clones`, which takes one word for each clone."""
    single_features: tuple[str, ...]
    """In place of the levels, before gcc 12 and with -flto, where a level would stop inlining."""


AVX2_WITHOUT_FMA = Instructions("AVX2_WITHOUT_FMA", "AVX2", ("avx2",), ("avx2",), ("avx2",))
AVX2 = Instructions("AVX2", "AVX2", ("avx2", "fma", "bmi", "bmi2"), ("arch=x86-64-v3",), ("avx2",))
AVX512 = Instructions(
    "AVX512",
    "AVX-512",
    (*AVX2.features, "avx512f", "avx512vl", "avx512bw", "avx512dq"),
    ("arch=x86-64-v4", *AVX2.levels),
    ("avx512f", *AVX2.single_features),
)


def gained(before: Codelet, after: Codelet) -> Instructions | None:
    """The set that is nearest to what the recipe was timed with, if the program lacks it."""
    old, new = compiling.compiler(before).macros, compiling.compiler(after).macros
    for one in (AVX512, AVX2, AVX2_WITHOUT_FMA):
        macros = {f"__{feature.upper()}__" for feature in one.features}
        if macros <= new and (one is not AVX512 or compiling.prefers_512_bits(after)):
            return None if macros <= old or "__x86_64__" not in new else one
    return None
