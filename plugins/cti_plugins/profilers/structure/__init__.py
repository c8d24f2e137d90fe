"""Static features: loops, accesses and operations, weighed by how often they run."""

from cti.codelet.codelet import Codelet
from cti.mining.features import Feature, Profile, Trait

MOST = 0.5


def _adjective(words: str, low: float) -> tuple[Trait]:
    return (Trait(words, "adjective", low),)


def _noun(words: str, low: float) -> tuple[Trait]:
    return (Trait(words, "noun", low),)


FEATURES = (
    Feature("nest_count", "Loop nests", 0.2, logarithmic=True),
    Feature("nest_depth", "Loops around the typical operation", 0.5),
    Feature("inner_trip_count", "Iterations of the busiest loop", 0.4, logarithmic=True),
    Feature(
        "triangular_share",
        "Work in loops whose length an outer loop sets",
        0.5,
        traits=_adjective("triangular", MOST),
    ),
    Feature("imperfect_share", "Work in nests with statements between their loops", 0.3),
    Feature(
        "unit_stride_share",
        "Moving accesses that step to the next element",
        1.0,
        traits=_adjective("unit-stride", 0.9),
    ),
    Feature("invariant_share", "Accesses that stay on one element", 0.5),
    Feature(
        "strided_share",
        "Moving accesses that skip elements",
        2.0,
        traits=_adjective("strided", 0.3),
    ),
    Feature(
        "indirect_share",
        "Moving accesses whose address comes from data",
        1.2,
        traits=_adjective("indirect", 0.2),
    ),
    Feature("stride_bytes", "The largest stride of a busy loop, in bytes", 1.0, logarithmic=True),
    Feature(
        "stencil_points",
        "Neighbouring cells read from one array",
        1.2,
        logarithmic=True,
        traits=_noun("stencils", 3),
    ),
    Feature(
        "matrix_product_share",
        "Work in loops shaped like a matrix product",
        1.3,
        traits=_noun("matrix products", MOST),
    ),
    Feature(
        "reduction_share",
        "Work in loops that reduce floats to one value",
        1.5,
        traits=_noun("reductions", MOST),
    ),
    Feature(
        "recurrence_share",
        "Work in loops that wait for their last iteration",
        1.2,
        traits=_noun("recurrences", MOST),
    ),
    Feature("add_share", "Operations that add or subtract", 0.2),
    Feature("multiply_share", "Operations that multiply", 0.2),
    Feature(
        "divide_share",
        "Operations that divide or take a square root",
        0.8,
        traits=_adjective("division-heavy", 0.1),
    ),
    Feature(
        "math_share",
        "Operations that are calls such as exp or sin",
        1.5,
        traits=_adjective("math-heavy", 0.08),
    ),
    Feature("integer_share", "Operations on integer data", 0.8, traits=_adjective("integer", 0.6)),
    Feature(
        "branch_share",
        "Operations that are branches which go either way",
        0.8,
        traits=_adjective("branchy", 0.08),
    ),
    Feature(
        "float64_share",
        "Floating-point operations in double precision",
        0.4,
        traits=(Trait("float32", "adjective", high=0.1), Trait("float64", "adjective", low=0.9)),
    ),
    Feature("launch_dimensions", "Dimensions of a kernel's launch", 1.0),
    Feature(
        "local_memory_bytes",
        "Local memory that a work-group shares, in bytes",
        0.7,
        logarithmic=True,
        traits=_adjective("local-memory", 1),
    ),
    Feature("barriers", "Barriers that a work-item passes", 0.5, logarithmic=True),
)


class StructureProfiler:
    """Describes loops, accesses and operations."""

    version = 3
    features = FEATURES

    def profile(self, codelet: Codelet) -> Profile:
        from cti_plugins.profilers.structure import measures

        return measures.profile(codelet)
