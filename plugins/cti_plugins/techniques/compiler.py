"""Building with another compiler."""

import re
from collections.abc import Sequence
from typing import cast

from cti.errors import UnavailableError
from cti.plugin.api import Advice, Choice, Codelet, Device, Finding, Traits
from cti_plugins import toolchain
from cti_plugins.techniques import builds

FAMILIES: tuple[toolchain.Family, ...] = ("gcc", "clang")
PLAIN_COMPILER = re.compile(r"(.*/)?(cc|c\+\+|gcc|g\+\+|clang|clang\+\+)(-\d+)?")


class Compiler:
    """gcc for clang, or clang for gcc."""

    version = 1
    stage = 10

    def diagnose(self) -> Sequence[Finding]:
        return [toolchain.diagnose("Hints that use clang", "clang", "c")]

    def choices(self, codelet: Codelet, device: Device) -> Sequence[Choice]:
        # A site's wrapper brings include folders and libraries that another compiler would lack.
        if not (codelet.manifest.is_native and PLAIN_COMPILER.fullmatch(str(codelet.compiler))):
            return []
        others = (family for family in FAMILIES if family != builds.family(codelet))
        found = filter(None, (toolchain.find(family, codelet.language) for family in others))
        needs_openmp = "-fopenmp" in codelet.flags
        return [{"family": c.family} for c in found if not needs_openmp or toolchain.has_openmp(c)]

    def apply(self, codelet: Codelet, choice: Choice) -> Codelet:
        family = cast(toolchain.Family, choice["family"])
        if (compiler := toolchain.find(family, codelet.language)) is None:
            package = "g++" if (family, codelet.language) == ("gcc", "c++") else family
            raise UnavailableError(
                f"The recipe needs {family}. Install it (on Debian: apt install {package})."
            )
        return codelet.with_keys(compiler=compiler.command)

    def explain(self, codelet: Codelet, choice: Choice) -> Advice:
        return Advice(
            f"build with {choice['family']}",
            "gcc and clang vectorize and unroll different loops.",
            exact=builds.math_mode(codelet) is None or not builds.uses_floats(codelet),
            promise=1.05,
        )

    def traits(self, codelet: Codelet, choice: Choice | None) -> Traits:
        return {"compiler": builds.family(codelet)} if codelet.manifest.is_native else {}
