"""A characterization as a person reads it in a terminal."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from cti import units
from cti.cli import console, views
from cti.cli.console import say, text
from cti.mining.exhibits import Assembly, Roofline, Series

if TYPE_CHECKING:
    from cti.repository.models import Trial
    from cti.workflows.profiles.profiling import Characterization


def profile(name: str, found: "Characterization", best: "Trial | None", *, assembly: bool) -> None:
    """The verdict comes last, where a terminal leaves it in view."""
    features(found.features)
    say()
    for note in (note for one in found.profiles for note in one.notes):
        say(note, "dim")
    for exhibit in found.exhibits:
        match exhibit:
            case Assembly():
                _assembly(exhibit, in_full=assembly)
            case Series():
                _series(exhibit)
    say()
    views.rates(name, found)
    for roofline in (one for one in found.exhibits if isinstance(one, Roofline)):
        _roofline(roofline, best)
    if found.verdict:
        say()
        say(found.verdict.verdict, "bold")
    for problem in found.problems:
        say(problem, "yellow")


def features(values: Mapping[str, float | None]) -> None:
    from cti.workflows.profiles import profiling

    meanings = {feature.name: feature.description for feature in profiling.catalogue()}
    if known := {name: value for name, value in values.items() if value is not None}:
        console.table(
            ["Feature", ">Value", "Meaning"],
            ([n, _number(value), text(meanings.get(n, ""), "dim")] for n, value in known.items()),
        )


def _roofline(roofline: Roofline, best: "Trial | None") -> None:
    is_flat = roofline.ceiling == roofline.peak.rate
    roof = f"{roofline.peak.name if is_flat else roofline.level}"
    share = roofline.flops_per_second / roofline.ceiling
    line = f"{share:.0%} of its roof, {units.quantity(roofline.ceiling, 'flop/s')} ({roof})"
    if best and best.speedup and roofline.holds(best.speedup):
        line += f"; {share * best.speedup:.0%} with the best recipe"
    say(line)


def _assembly(loop: Assembly, *, in_full: bool) -> None:
    say()
    say(f"The hot loop at {loop.place}. {loop.recipe}", "bold")
    say(loop.summary, indent=2)
    for one in loop.instructions if in_full else ():
        say(f"  {one.line or '':>5}  {one.text.expandtabs()}")


def _series(series: Series) -> None:
    say()
    say(series.title, "bold")
    console.table(
        [f">{series.x_label}", f">{series.y_label}"],
        ([_number(x), units.amount(y, series.y_unit)] for x, y in series.points),
    )


def _number(value: float) -> str:
    return units.quantity(value) if abs(value) >= 1e4 else f"{value:.4g}"
