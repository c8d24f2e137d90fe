"""What tuning a matrix has gained, from timings in pairs."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import median

from cti import units
from cti.execution import comparison
from cti.execution.comparison import Comparison
from cti.execution.in_place import Call
from cti.sparse.exam import Exam
from cti.sparse.layout import VENDOR, Layout
from cti.sparse.problem import MatrixProblem
from cti.sparse.tuning import Tuning
from cti.tuner.problem import Settings
from cti.tuning.results import Result, spelled

TIMINGS = 3


@dataclass(frozen=True, kw_only=True)
class FormatRow:
    format: str
    size_bytes: int
    trials: int
    seconds: float | None
    """Of its best trial."""
    fixed_seconds: float | None
    note: str


@dataclass(frozen=True, repr=False, kw_only=True)
class Report:
    """Its fields are those of `cti spmv --json`. A gain is None if there is nothing to compare."""

    format: str
    rows: int
    columns: int
    nonzeros: int
    dtype: str
    device: str
    vendor: str
    parameters: Settings
    seconds: float
    over_vendor: float
    over_fixed: float | None
    bytes_per_second: float
    bandwidth_share: float | None
    """Of a copy's. None for a matrix that fits in the cache."""
    tuning_seconds: float
    pays_after_calls: int | None
    recalled_trials: int
    formats: Sequence[FormatRow]
    trials: Sequence[Result]

    def __repr__(self) -> str:
        return "\n".join(_sentences(self))


def of(tuning: Tuning, set_up_seconds: float) -> Report:
    survey, machine, best = tuning.problem.survey, tuning.problem.machine, tuning.best
    # A problem of its own, so that all which is converted here goes with it.
    problem = MatrixProblem(
        tuning.problem.matrix, survey, machine, [*tuning.problem.choices.openings]
    )
    choices, exam, format = problem.choices, Exam(problem.matrix, machine), str(best["FORMAT"])

    def timed(call: Call) -> list[float]:
        return [exam.seconds(call) for _ in range(TIMINGS)]

    def against(other: Call) -> Comparison:
        return comparison.compare(lambda: timed(other), lambda: timed(tuning.product))

    rows, over_fixed = [], None
    for name, layout in {VENDOR: Layout(survey, "csr"), **choices.openings}.items():
        own = [result for result in tuning.results if result.parameters["FORMAT"] == name]
        fixed, fixed_seconds = choices.fixed(name), None
        if name not in (VENDOR, "merge") and not choices.objection(fixed):
            problem.compile(fixed)
            exam.check(call := problem.bind(fixed), tuning.product)
            fixed_seconds = min(timed(call))
            over_fixed = against(call).speedup if name == format else over_fixed
            del call
        if name == format != VENDOR:
            layout = choices.layout(best)
        seconds = min((result.seconds for result in own if result.seconds), default=None)
        objection = None if name == VENDOR else choices.objection(choices.first(name))
        note = "won" if name == format else _note(own, objection)
        rows.append(
            FormatRow(
                format=name,
                size_bytes=layout.size_bytes,
                trials=len(own),
                seconds=seconds,
                fixed_seconds=fixed_seconds,
                note=note,
            )
        )

    pairs = against(problem.bind(choices.fixed(VENDOR)))
    seconds, spent = median(map(min, pairs.recipe)), set_up_seconds + tuning.spent_seconds
    moved = (Layout(survey, "csr") if format == VENDOR else choices.layout(best)).moved_bytes
    is_gain, is_cached = format != VENDOR and pairs.is_gain, moved <= machine.cache_bytes
    return Report(
        format=format,
        rows=survey.rows,
        columns=survey.columns,
        nonzeros=survey.nonzeros,
        dtype=survey.dtype.name,
        device=machine.place.name,
        vendor=machine.vendor_name,
        parameters=dict(best),
        seconds=seconds,
        over_vendor=1.0 if format == VENDOR else pairs.speedup,
        over_fixed=over_fixed,
        bytes_per_second=moved / seconds,
        bandwidth_share=None if is_cached else moved / seconds / machine.bytes_per_second,
        tuning_seconds=spent,
        pays_after_calls=math.ceil(spent / (seconds * (pairs.speedup - 1))) if is_gain else None,
        recalled_trials=tuning.recalled,
        formats=rows,
        trials=list(tuning.results),
    )


def _sentences(report: Report) -> Iterator[str]:
    pace = f"at {units.duration(report.seconds)} a product"
    if report.format == VENDOR:
        yield f"{report.vendor}'s own kernel won, {pace}."
    else:
        own = {name: value for name, value in report.parameters.items() if name != "FORMAT"}
        yield f"{report.format} won, {pace}: {spelled(own)}"
        gains = f"{units.ratio(report.over_vendor)} {report.vendor}'s speed"
        if report.over_fixed:
            gains += f", and {units.ratio(report.over_fixed)} the fixed {report.format} kernel's"
        yield f"That is {gains}."
    if failures := [trial for trial in report.trials if trial.seconds is None]:
        count = f"{len(failures)} of {len(report.trials)}"
        yield f"{count} trials failed. The last: {failures[-1].message}"
    rate = units.quantity(report.bytes_per_second, "B/s")
    if report.bandwidth_share:
        yield f"It moves {rate}, {report.bandwidth_share:.0%} of what a copy does here."
    else:
        yield f"It moves {rate}; the matrix fits in the cache."
    calls, recalled = report.pays_after_calls, report.recalled_trials
    repaid = f"which {calls:,} products repay" if calls else "and brought no clear gain"
    earlier = f" An earlier run made {recalled} of the trials." if recalled else ""
    yield f"Converting and tuning took {units.duration(report.tuning_seconds)}, {repaid}.{earlier}"


def _note(trials: Sequence[Result], objection: str | None) -> str:
    if trials:
        return "" if any(trial.seconds for trial in trials) else trials[-1].message
    return f"ruled out: {objection}" if objection else "the search ended before it"
