"""Compiler flags. Each technique here builds on the one before, so few combinations are idle."""

import re
from collections.abc import Sequence

from cti import host
from cti.execution import process
from cti.plugin.api import Advice, Choice, Codelet, Device, Finding, Traits
from cti_plugins import toolchain
from cti_plugins.techniques import builds, results
from cti_plugins.techniques.builds import NO_CONTRACTION, NO_ERRNO

WIDE = "-mprefer-vector-width=512"
POLLY = ("-mllvm", "-polly")
REORDERING = "Rounding may change, since sums and products are reordered."
FINITE = "No value is NaN or infinite, and subnormal numbers may be taken for zero."
IS_COSTLY = re.compile(r"\b(exp|log|log10|a?sin|a?cos|a?tanh?2?|erfc?)f?\s*\(", re.IGNORECASE)
NOT_FINITE = re.compile(r"\b(is_?(nan|inf|finite)|NAN|INFINITY|HUGE_VAL|infinity|ieee_)")


class Optimize:
    """-O3, and the instructions of this CPU."""

    version = 1
    stage = 20

    def choices(self, codelet: Codelet, device: Device) -> Sequence[Choice]:
        if not codelet.manifest.is_native:
            return []
        wanted = ["O3"] if builds.family(codelet) == "other" else ["O3", "native"]
        return [
            {"level": level}
            for level in wanted
            if builds.level_of(codelet) not in (level, "native")
        ]

    def apply(self, codelet: Codelet, choice: Choice) -> Codelet:
        level = "-Ofast" if "-Ofast" in codelet.flags else "-O3"
        flags = [level, *(flag for flag in codelet.flags if not flag.startswith("-O"))]
        if choice["level"] == "native":
            # Fusing multiplies and adds changes bits, and is another technique's business.
            keep_bits = [NO_CONTRACTION] if not builds.math_mode(codelet) else []
            flags = [f for f in flags if not f.startswith(("-march=", "-mtune=", *keep_bits))]
            flags += ["-march=native", *keep_bits]
        return codelet.with_keys(flags=tuple(flags))

    def explain(self, codelet: Codelet, choice: Choice) -> Advice:
        if choice["level"] == "O3":
            reason = "-O3 lets the compiler vectorize, unroll and swap more loops."
            return Advice("use -O3", reason, exact=True, promise=1.2)
        return Advice(
            "use -O3 -march=native",
            "The compiler may then vectorize with this CPU's widest instructions.",
            exact=not (builds.uses_floats(codelet) and builds.math_mode(codelet)),
            assumes=("The program runs on CPUs with this one's instructions.",),
            premises=(),
            promise=1.5,
        )

    def traits(self, codelet: Codelet, choice: Choice | None) -> Traits:
        return {"level": builds.level_of(codelet)} if codelet.manifest.is_native else {}


class Math:
    """Freedom in floating-point arithmetic, from fused multiply-adds to -ffast-math."""

    version = 1
    stage = 30

    FLAGS = {  # noqa: RUF012
        "no-errno": (NO_ERRNO, "-fno-trapping-math"),
        "fma": ("-ffp-contract=fast",),
        "reassociate": (
            *("-ffp-contract=fast", "-fassociative-math", "-fno-signed-zeros"),
            *("-fno-trapping-math", NO_ERRNO),
        ),
        "fast": ("-ffast-math",),
    }
    ADVICE = {  # noqa: RUF012
        "no-errno": Advice(
            f"add {NO_ERRNO}",
            "A math function that need not set errno can become one vector instruction.",
            exact=True,
            assumes=("Nothing reads errno or the floating-point exception flags.",),
            premises=(),
            promise=1.1,
        ),
        "unfused": Advice(
            f"add {NO_CONTRACTION}",
            "The compiler did not fuse the baseline's multiplies and adds, but would fuse these.",
            exact=True,
        ),
        "fma": Advice(
            "fuse multiply-adds",
            "A multiply and an add become one instruction, which rounds once.",
            exact=False,
            promise=1.05,
        ),
        "reassociate": Advice(
            "allow reordered sums",
            "A sum can be vectorized only if its terms may be added in another order.",
            exact=False,
            assumes=(REORDERING,),
            premises=(),
            promise=1.25,
        ),
        "fast": Advice(
            "add -ffast-math",
            "-ffast-math lets sums, minima, maxima and calls to math functions be vectorized.",
            exact=False,
            assumes=(REORDERING, FINITE),
            premises=(),
            promise=1.4,
        ),
    }

    def choices(self, codelet: Codelet, device: Device) -> Sequence[Choice]:
        if not (builds.is_optimized(codelet) and builds.uses_floats(codelet)):
            return []
        modes = list(self.FLAGS)
        freer = modes[modes.index(builds.math_mode(codelet) or "no-errno") + 1 :]
        if "reassociate" in freer and not results.mentions(codelet, NOT_FINITE):
            freer.remove("reassociate")  # It is for code that -ffast-math would break.
        return [
            {"mode": mode} for mode in (*freer, *["no-errno"] * builds.waits_for_errno(codelet))
        ]

    def restoring_choices(self, codelet: Codelet) -> Sequence[Choice]:
        return [{"mode": "unfused"}] if builds.math_mode(codelet) == "fma" else []

    def apply(self, codelet: Codelet, choice: Choice) -> Codelet:
        if choice["mode"] == "unfused":
            return builds.with_flags(codelet, [NO_CONTRACTION])
        dropped = () if choice["mode"] == "no-errno" else (NO_CONTRACTION,)
        return builds.with_flags(codelet, self.FLAGS[str(choice["mode"])], dropped)

    def explain(self, codelet: Codelet, choice: Choice) -> Advice:
        return self.ADVICE[str(choice["mode"])]

    def traits(self, codelet: Codelet, choice: Choice | None) -> Traits:
        if not (codelet.manifest.is_native and builds.uses_floats(codelet)):
            return {}
        mode = builds.math_mode(codelet)
        if NO_ERRNO in codelet.flags and mode in (None, "fma"):
            mode = "no-errno"
        return {"math": mode} if mode else {}


class Wide:
    """512-bit vectors. They lose where loads straddle cache lines, as in most double loops."""

    version = 1
    stage = 40  # Not with Polly, which may then take minutes to build.
    is_groundwork = True

    def choices(self, codelet: Codelet, device: Device) -> Sequence[Choice]:
        if not (builds.is_optimized(codelet) and builds.math_mode(codelet) == "fast"):
            return []
        is_narrow = all(argument.dtype.itemsize <= 4 for argument in codelet.arrays)
        is_open = not any(flag.startswith("-mprefer-vector-width") for flag in codelet.flags)
        pays = is_open and (is_narrow or results.mentions(codelet, IS_COSTLY))
        return [{}] if pays and "avx512f" in host.cpu_flags() else []

    def apply(self, codelet: Codelet, choice: Choice) -> Codelet:
        return builds.with_flags(codelet, [WIDE])

    def explain(self, codelet: Codelet, choice: Choice) -> Advice:
        reason = "Compilers use only half of this CPU's vector width unless they are asked."
        return Advice("use 512-bit vectors", reason, exact=False, promise=1.1)

    def traits(self, codelet: Codelet, choice: Choice | None) -> Traits:
        return {"vector width": "512"} if WIDE in codelet.flags else {}


class Unroll:
    """gcc's -funroll-loops. clang unrolls unasked."""

    version = 1
    stage = 40

    def choices(self, codelet: Codelet, device: Device) -> Sequence[Choice]:
        return [{}] if builds.is_worth_more_flags(codelet, "gcc") else []

    def apply(self, codelet: Codelet, choice: Choice) -> Codelet:
        return builds.with_flags(codelet, ["-funroll-loops"])

    def explain(self, codelet: Codelet, choice: Choice) -> Advice:
        reason = "Unrolling spends fewer instructions on counting and branching in short loops."
        return Advice("unroll loops", reason, exact=True, promise=1.02)

    def traits(self, codelet: Codelet, choice: Choice | None) -> Traits:
        return {"unroll": "yes"} if "-funroll-loops" in codelet.flags else {}


class Polly:
    """clang's polyhedral loop optimizer."""

    version = 1
    stage = 40

    def diagnose(self) -> Sequence[Finding]:
        clang = toolchain.find("clang", "c")
        works = clang is not None and _has_polly(clang)
        advice = "Install a clang that has Polly built in (on Debian: apt install clang)."
        return [Finding("Hints that use Polly", works, "Built into clang" if works else advice)]

    def choices(self, codelet: Codelet, device: Device) -> Sequence[Choice]:
        applies = builds.is_worth_more_flags(codelet, "clang") and "-polly" not in codelet.flags
        applies = applies and (
            builds.math_mode(codelet) == "fast" or not builds.uses_floats(codelet)
        )
        return [{}] if applies and _has_polly(toolchain.identify(str(codelet.compiler))) else []

    def apply(self, codelet: Codelet, choice: Choice) -> Codelet:
        return codelet.with_keys(flags=(*codelet.flags, *POLLY))

    def explain(self, codelet: Codelet, choice: Choice) -> Advice:
        reason = "Polly swaps and tiles loop nests so that they walk memory in order."
        return Advice("turn on Polly", reason, exact=True, promise=1.15)

    def traits(self, codelet: Codelet, choice: Choice | None) -> Traits:
        return {"polly": "yes"} if "-polly" in codelet.flags else {}


class DeviceMath:
    """Fast math for OpenCL and CUDA kernels."""

    version = 1
    stage = 30

    FLAGS = {"opencl": "-cl-fast-relaxed-math", "cuda": "--use_fast_math"}  # noqa: RUF012

    def choices(self, codelet: Codelet, device: Device) -> Sequence[Choice]:
        return [{}] if codelet.language in self.FLAGS and builds.uses_floats(codelet) else []

    def apply(self, codelet: Codelet, choice: Choice) -> Codelet:
        return builds.with_flags(codelet, [self.FLAGS[codelet.language]])

    def explain(self, codelet: Codelet, choice: Choice) -> Advice:
        return Advice(
            f"add {self.FLAGS[codelet.language]}",
            "Division and math functions may then use the device's quick approximations.",
            exact=False,
            assumes=(REORDERING, FINITE),
            promise=1.1,
        )

    def traits(self, codelet: Codelet, choice: Choice | None) -> Traits:
        return {"device math": "fast"} if self.FLAGS.get(codelet.language) in codelet.flags else {}


def _has_polly(compiler: toolchain.Compiler) -> bool:
    command = [*compiler.words, "-O3", *POLLY, "-x", "c", "-c", "/dev/null", "-o", "/dev/null"]
    folder = toolchain.probed(
        compiler,
        "polly",
        command,
        lambda folder: (folder / "code").write_text(str(process.run(command, seconds=60).code)),
    )
    return (folder / "code").read_text() == "0"
