"""The work in one call, counted by running the source's model on the codelet's own data."""

from cti.codelet.codelet import Codelet
from cti.mining.features import Feature, Profile, Trait

FEATURES = (
    Feature("flops", "Floating-point operations in one call", 0.1, logarithmic=True),
    Feature(
        "bytes", "Distinct bytes read from inputs and written to outputs", 0.3, logarithmic=True
    ),
    Feature(
        "arithmetic_intensity",
        "Flops for each of those bytes",
        1.0,
        logarithmic=True,
        traits=(
            Trait("memory-bound", "adjective", low=0.001, high=1),
            Trait("compute-bound", "adjective", low=8),
        ),
    ),
    Feature("reuse", "Times that each of those bytes is accessed", 0.5, logarithmic=True),
)


class WorkProfiler:
    """Counts flops and bytes."""

    version = 1
    features = FEATURES

    def profile(self, codelet: Codelet) -> Profile:
        from cti_plugins.profilers.work import counting

        try:
            work = counting.count(codelet)
        except counting.UncountedError as error:
            return Profile({}, notes=[f"Flops and bytes are unknown: {error}."])
        features: dict[str, float] = {"flops": work.flops, "bytes": work.distinct_bytes}
        if work.distinct_bytes:
            features["arithmetic_intensity"] = work.flops / work.distinct_bytes
            features["reuse"] = work.accessed_bytes / work.distinct_bytes
        return Profile(features)
