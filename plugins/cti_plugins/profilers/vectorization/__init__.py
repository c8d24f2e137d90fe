"""Which loops the compiler vectorizes now, and which it would with other flags."""

from cti.codelet.codelet import Codelet
from cti.mining.features import Feature, Profile, Trait

FEATURES = (
    Feature(
        "vectorized_share",
        "Work in loops that the baseline build vectorizes",
        1.0,
        traits=(Trait("vectorized", "adjective", low=0.5),),
    ),
    Feature(
        "vectorized_native_share",
        "Work in loops that -O3 -march=native would vectorize",
        1.5,
        traits=(Trait("vectorizable", "adjective", low=0.5),),
    ),
    Feature(
        "vectorized_fast_math_share",
        "Work in loops that would be vectorized with -ffast-math as well",
        1.5,
        traits=(Trait("unvectorizable", "adjective", high=0.2),),
    ),
    Feature(
        "vector_lanes",
        "Iterations of the busiest loop that run at once, with the best of those flags",
        0.4,
        logarithmic=True,
    ),
)


class VectorizationProfiler:
    """Asks the compiler which loops it vectorizes, and why not the others."""

    version = 1
    features = FEATURES

    def profile(self, codelet: Codelet) -> Profile:
        if not codelet.manifest.is_native:
            return Profile({})
        from cti_plugins.profilers.vectorization import verdicts

        return verdicts.profile(codelet)
