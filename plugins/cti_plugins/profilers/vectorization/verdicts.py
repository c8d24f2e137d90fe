"""Matches the compiler's remarks to the loops that the entry runs, and weighs them."""

import functools
import itertools
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

from cti.codelet.codelet import Codelet
from cti.errors import CtiError
from cti.execution import process
from cti.mining import exhibits
from cti.mining.features import Nest, Profile
from cti.plugin.api import carried
from cti.source import model as m
from cti.source import reading
from cti.source.analysis import estimate, patterns
from cti.source.analysis.trace import Region
from cti_plugins import toolchain
from cti_plugins.profilers import sources
from cti_plugins.profilers.vectorization import builds
from cti_plugins.profilers.vectorization.remarks import NO_REASON, Remark

BASELINE = "vectorized_share"
FLAGS = {
    BASELINE: (),
    "vectorized_native_share": ("-O3", "-march=native"),
    "vectorized_fast_math_share": ("-O3", "-march=native", "-ffast-math"),
}
NOTED_SHARE = 0.1

Verdicts = Mapping[m.Span, Remark]
"""By loop, for one build."""
Owners = Mapping[tuple[str, int], m.Span]
"""By file and line, the innermost loop there."""


def profile(codelet: Codelet) -> Profile:
    compiler = toolchain.identify(codelet.compiler or "")
    if compiler.family not in builds.REPORTING:
        return _unknown(f"{compiler.command} is neither gcc nor clang")
    program = reading.read(codelet)
    if reason := sources.unreadable(codelet, program):
        return _unknown(reason)
    trace = estimate.trace(codelet, program)
    loops = trace.call.walk()[1:]
    if not any(loop.cost for loop in loops):
        return _unknown(f"no loop was found that {codelet.manifest.entry} runs")
    if builds.is_too_large(codelet, program):
        return _unknown(f"its sources hold over {builds.MAX_LOOPS:,} loops")
    report = carried(functools.partial(builds.report, codelet, program, compiler))
    try:
        with ThreadPoolExecutor(len(FLAGS)) as pool:
            reports = dict(zip(FLAGS, pool.map(report, FLAGS.values()), strict=True))
    except process.ChildTimeoutError:
        return _unknown(f"{compiler.command} takes over {builds.SECONDS} s")
    if reports[BASELINE].remarks is None:
        raise CtiError(f"{codelet.name} does not compile:\n{reports[BASELINE].text}")
    text = "\n".join(one.text for one in reports.values())
    ends = sources.last_lines(codelet, [loop.span for loop in loops])
    owners = _owners(ends)
    verdicts = {
        n: _verdicts(owners, r.remarks) for n, r in reports.items() if r.remarks is not None
    }
    if not any(verdicts.values()):
        return _unknown(f"{compiler.command} says nothing about the entry's loops", text)
    nests = [
        Nest(span.file, span.line, ends[span], _measure(regions, verdicts))
        for span, regions in trace.nests.items()
    ]
    notes = [
        f"{_name(feature)}, it does not compile." for feature in FLAGS if feature not in verdicts
    ]
    notes += _notes(loops, verdicts)
    return Profile(_measure(loops, verdicts), nests, notes, text, [_remarks(loops, verdicts)])


def _unknown(reason: str, report: str = "") -> Profile:
    return Profile({}, notes=[f"Vectorization is unknown: {reason}."], report=report)


def _owners(ends: Mapping[m.Span, int]) -> Owners:
    smallest_last = sorted(ends, key=lambda span: span.end - span.start)[::-1]
    return {(s.file, line): s for s in smallest_last for line in range(s.line, ends[s] + 1)}


def _verdicts(owners: Owners, remarks: Sequence[Remark]) -> Verdicts:
    """A compiler may make several copies of a loop; the vectorized one is meant to run."""
    verdicts: dict[m.Span, Remark] = {}
    # Loops on one line cannot be told apart, and the inner one's reason says more.
    for remark in sorted(remarks, key=lambda r: (r.reason is not None, "nested" in str(r.reason))):
        if span := owners.get((remark.file, remark.line)):
            verdicts.setdefault(span, remark)
    return verdicts


def _verdict(loop: Region, verdicts: Verdicts) -> Remark:
    """Vectorizing an outer loop takes in those inside it."""
    own = verdicts.get(loop.span, Remark(loop.span.file, loop.span.line, NO_REASON))
    if own.is_guarded and patterns.has_recurrence(loop):
        own = Remark(own.file, own.line, "each iteration needs an earlier one's result")
    around = (verdicts.get(outer.span) for outer in loop.enclosing[:-1])
    return next((remark for remark in around if remark and remark.reason is None), own)


def _measure(loops: Sequence[Region], verdicts: Mapping[str, Verdicts]) -> dict[str, float]:
    if not (total := sum(loop.cost for loop in loops)):
        return {}
    features = {
        feature: round(sum(r.cost for r in loops if _verdict(r, build).reason is None) / total, 3)
        for feature, build in verdicts.items()
    }
    busiest = [_verdict(max(loops, key=lambda r: r.cost), build) for build in verdicts.values()]
    lanes = [1 if remark.reason else remark.lanes for remark in busiest]
    return features if None in lanes else features | {"vector_lanes": max(filter(None, lanes))}


def _notes(loops: Sequence[Region], verdicts: Mapping[str, Verdicts]) -> Iterator[str]:
    """For each busy loop, its fate in the baseline and with the flags that change it."""
    least = NOTED_SHARE * sum(loop.cost for loop in loops)
    for span, loop in {loop.span: loop for loop in loops if loop.cost >= least}.items():
        yield f"{sources.place(span)}: {' '.join(_fates(loop, verdicts))}"


def _remarks(loops: Sequence[Region], verdicts: Mapping[str, Verdicts]) -> exhibits.Remarks:
    """For every innermost loop, busy or not."""
    outer = {around.span for loop in loops for around in loop.enclosing[:-1]}
    inner = {loop.span: loop for loop in loops if loop.span not in outer}
    found = (
        exhibits.Remark(span.file, span.line, fate)
        for span, loop in inner.items()
        for fate in _fates(loop, verdicts)
    )
    return exhibits.Remarks(sorted(found, key=lambda remark: (remark.file, remark.line)))


def _fates(loop: Region, verdicts: Mapping[str, Verdicts]) -> Iterator[str]:
    reasons = {feature: _verdict(loop, build).reason for feature, build in verdicts.items()}
    for reason, features in itertools.groupby(reasons, reasons.get):
        fate = f"not vectorized: {reason}" if reason else "vectorized"
        yield f"{_name(next(features))}, {fate}."


def _name(feature: str) -> str:
    return f"With {' '.join(FLAGS[feature])}" if FLAGS[feature] else "In the baseline"
