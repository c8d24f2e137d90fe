"""The hot loop's machine code, as it really runs."""

from cti.mining.features import Feature, Profile
from cti.plugin.stage import Stage

FEATURES = (
    Feature("loop_share", "Time of a call that is spent in the hot loop and its callees"),
    Feature("loop_instructions", "Instructions in an iteration of the hot loop", logarithmic=True),
    Feature("vector_ratio", "The hot loop's arithmetic and accesses that work on whole vectors"),
    Feature("vector_bits", "Their usual width; 0 in a scalar loop"),
    Feature("load_mix", "The hot loop's instructions that load"),
    Feature("store_mix", "Those that store"),
    Feature("float_mix", "Those that compute on floats, without dividing"),
    Feature("divide_mix", "Those that divide or take a square root"),
    Feature("integer_mix", "Those that compute on integers, addresses included"),
    Feature("shuffle_mix", "Those that shuffle or convert"),
    Feature("branch_mix", "Those that branch"),
    Feature("call_mix", "Those that call"),
    Feature("model_cycles", "Cycles an iteration by llvm-mca, with all data in the first cache"),
    Feature("port_cycles", "Cycles an iteration that the busiest port, or issuing, needs"),
    Feature("chain_cycles", "Cycles that an iteration waits for the last one's results"),
    Feature("chain_chases", "1 if that chain passes through a load's address"),
    Feature("chain_through_memory", "1 if it passes from a store to a load"),
    Feature("scattered_share", "New cache lines of the hot loop that lie far from the last ones"),
    Feature("erratic_branches", "Branches an iteration that change their way with no pattern"),
)


class MachineCodeProfiler:
    """The hot loop's assembly: vector width, instruction mix, ports and dependences."""

    version = 1
    features = FEATURES
    turn = 20
    shows_the_best = True

    def measure(self, stage: Stage) -> Profile:
        if not stage.codelet.manifest.is_native:
            return Profile({})
        from cti_plugins.profilers.machine_code import description

        return description.profile(stage)
