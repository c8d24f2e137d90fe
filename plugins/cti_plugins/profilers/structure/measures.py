"""From a codelet's trace to its features, and to those of each of its loop nests."""

from collections.abc import Callable, Iterator, Sequence
from typing import get_args

from cti.codelet.codelet import Codelet
from cti.mining.features import WORK_SHARE, Nest, Profile
from cti.source import reading
from cti.source.analysis import estimate, patterns
from cti.source.analysis.affine import Symbol
from cti.source.analysis.trace import Region, Trace
from cti.source.fortran import elsewhere
from cti_plugins.profilers import sources

FLOAT_KINDS = ("add", "multiply", "divide", "math")
BUSY_SHARE = 0.05
"""A loop with less of the work has no say in the largest stride."""
MAX_NOTES = 5


def profile(codelet: Codelet) -> Profile:
    program = reading.read(codelet)
    if reason := sources.unreadable(codelet, program):
        return Profile({}, notes=[f"The structure is unknown: {reason}."])
    trace = estimate.trace(codelet, program)
    features = {"nest_count": len(trace.nests), **_measure(trace, trace.call.walk())}
    if trace.work_items:
        passes = (o.runs for r in trace.call.walk() for o in r.operations if o.kind == "barrier")
        features["launch_dimensions"] = len(trace.work_items)
        features["local_memory_bytes"] = trace.shared_bytes
        features["barriers"] = round(sum(passes) / trace.call.runs)
    ends = sources.last_lines(codelet, trace.nests)
    nests = [
        Nest(span.file, span.line, ends[span], _of_nest(trace, regions))
        for span, regions in trace.nests.items()
    ]
    return Profile(features, nests, list(dict.fromkeys(_notes(trace)))[:MAX_NOTES])


def _notes(trace: Trace) -> Iterator[str]:
    busiest = max(trace.call.walk(), key=lambda region: region.cost)
    if busiest.parent and busiest.trips is None:
        yield f"{sources.place(busiest.span)}: the loop's trip count is not known before it runs."
    for node in trace.unknown:
        opening = f"{sources.place(node.span)}: the" if node.span.line else "The"
        yield f"{opening} structure leaves out {elsewhere.as_written(node.reason)}."


def _of_nest(trace: Trace, regions: Sequence[Region]) -> dict[str, float]:
    share = sum(region.cost for region in regions) / trace.cost if trace.cost else 0
    return {WORK_SHARE: round(share, 3), **_measure(trace, regions)}


def _measure(trace: Trace, regions: Sequence[Region]) -> dict[str, float]:
    regions = [region for region in regions if region.cost]
    if not regions:
        return {}
    features = _loops(trace, regions) | _strides(trace, regions) | _operations(regions)
    return {name: round(float(value), 3) for name, value in features.items()}


def _loops(trace: Trace, regions: Sequence[Region]) -> dict[str, float]:
    def mean(measure: Callable[[Region], float]) -> float:
        return sum(r.cost * measure(r) for r in regions) / sum(r.cost for r in regions)

    def axes(region: Region) -> set[Symbol]:
        ids = {symbol for pair in trace.work_items for symbol in pair}
        return ids | {loop.counter for loop in region.enclosing}

    def stencil_points(region: Region) -> int:
        accesses = [a for a in region.accesses if a.storage != "private" or not trace.work_items]
        return patterns.stencil_points(accesses, axes(region))

    features = {
        "nest_depth": mean(lambda r: len(r.enclosing)),
        "triangular_share": mean(lambda r: any(loop.is_triangular for loop in r.enclosing)),
        "imperfect_share": mean(lambda r: any(map(_is_imperfect, r.enclosing))),
        "stencil_points": mean(stencil_points),
        "matrix_product_share": mean(lambda r: patterns.is_matrix_product(r, axes(r))),
        "reduction_share": mean(lambda r: bool(r.parent) and patterns.has_float_reduction(r)),
        "recurrence_share": mean(lambda r: bool(r.parent) and patterns.has_recurrence(r)),
    }
    if (trips := max(regions, key=lambda region: region.cost).trips) is not None:
        features["inner_trip_count"] = trips
    return features


def _is_imperfect(loop: Region) -> bool:
    return len(loop.loops) > 1 or bool(loop.loops and loop.cost)


def _strides(trace: Trace, regions: Sequence[Region]) -> dict[str, float]:
    """Along each access's nearest loop or, in a kernel, across work-items in global memory."""
    runs, strides = dict.fromkeys(get_args(patterns.Stride), 0.0), []
    busy = BUSY_SHARE * sum(region.cost for region in regions)
    for region in regions:
        along, accesses = region.counter if region.parent else None, region.accesses
        if trace.work_items:
            along, accesses = trace.lane, [a for a in accesses if a.storage == "global"]
        for step in patterns.steps(accesses, along) if along else ():
            if step.access.storage == "private" and step.kind == "invariant":
                continue  # It lives in a register.
            runs[step.kind] += step.access.runs
            if step.bytes is not None and (region.cost >= busy or trace.work_items):
                strides.append(step.bytes)
    if not (total := sum(runs.values())):
        return {}
    features = {"invariant_share": runs.pop("invariant") / total}
    # Whether a total is kept in memory or in a variable should not dilute the others.
    if moving := sum(runs.values()):
        features |= {f"{kind}_share": count / moving for kind, count in runs.items()}
    is_known = strides and not (trace.assumes_extents and runs["strided"])
    return features | ({"stride_bytes": max(strides)} if is_known else {})


def _operations(regions: Sequence[Region]) -> dict[str, float]:
    operations = [o for region in regions for o in region.operations if o.kind != "barrier"]
    total = sum(o.runs for o in operations)
    floats = sum(o.runs for o in operations if o.kind in FLOAT_KINDS)
    features = {
        f"{kind}_share": sum(o.runs for o in operations if o.kind == kind) / total
        for kind in (*FLOAT_KINDS, "integer", "branch")
        if total
    }
    if floats:
        features["float64_share"] = sum(o.runs for o in operations if o.is_float64) / floats
    return features
