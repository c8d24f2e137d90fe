"""Times the hot loop with parts of it taken out."""

from cti.mining.features import Feature, Profile
from cti.plugin.stage import Stage

FEATURES = (
    Feature(
        "loop_iterations",
        "Iterations of the hot loop's machine code in a call, on one thread",
        logarithmic=True,
    ),
    Feature("loop_cycles", "Measured cycles an iteration of the hot loop", logarithmic=True),
    Feature("without_memory_share", "The hot loop's time that is left without its memory traffic"),
    Feature("without_arithmetic_share", "Its time that is left without its arithmetic"),
    Feature("without_chain_share", "Its time that is left if no iteration waits for the last"),
)


class DifferentialProfiler:
    """Times the hot loop without its memory traffic, its arithmetic or its dependence chain."""

    version = 1
    features = FEATURES
    turn = 30

    def measure(self, stage: Stage) -> Profile:
        if not stage.codelet.manifest.is_native:
            return Profile({})
        from cti_plugins.profilers.differential import timing

        return timing.profile(stage)
