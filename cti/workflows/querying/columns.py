"""The columns of the tables that can be queried."""

import functools
import keyword
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from cti.workflows.profiles import profiling


@dataclass(frozen=True)
class Column:
    name: str
    description: str
    kind: Literal["fact", "feature", "parameter", "metric"] = "fact"


def facts(**descriptions: str) -> dict[str, Column]:
    return {name: Column(name, description) for name, description in descriptions.items()}


def features(stored: Iterable[str]) -> dict[str, Column]:
    """The installed profilers', then any others that are stored."""
    known = {feature.name: feature.description for feature in profiling.catalogue()}
    known |= dict.fromkeys(sorted(set(stored) - known.keys()), "From a stored profile")
    return {word(n): Column(word(n), description, "feature") for n, description in known.items()}


@functools.lru_cache(4096)
def word(name: str) -> str:
    """A name that a filter can hold."""
    if name.isidentifier() and not keyword.iskeyword(name):
        return name
    plain = re.sub(r"\W", "_", name)
    return plain if plain.isidentifier() and not keyword.iskeyword(plain) else f"_{plain}"


OF_A_CODELET = facts(
    owner="Who owns the codelet",
    language="c, c++, fortran, opencl or cuda; unknown without source",
    tags='Its tags, as in: "stencil" in tags',
    description="What the codelet does",
    device="The device on which the row's times, bound and measured features were found",
    bound="What limits it: bandwidth, arithmetic, dependence or latency",
)
OF_THE_BEST = facts(
    best_speedup="The best confirmed speedup, with warm caches and no added threads",
    best_recipe="The recipe that gave it",
    best_device="The device that it was measured on",
)
OF_A_NEST = facts(
    codelet="The codelet's name",
    file="The source file",
    first_line="Where the nest starts",
    last_line="Where it ends",
)
OF_A_TRIAL = facts(
    id="The trial's number",
    codelet="The codelet's name",
    device="The device that it ran on",
    recipe="What was tried",
    baseline="Whether that is the baseline",
    status="ok, wrong-output, compile-error, crashed, timeout or invalid",
    seconds="Time of one call",
    speedup="Over the baseline, from a paired comparison; unknown without one",
    speedup_low="The lower end of its interval",
    speedup_high="The upper end of its interval",
    confirmed="Whether the comparison found a gain",
    exact="Whether the output equals the baseline's bit for bit",
    threads="How many threads it ran on",
    cold="Whether caches were flushed before each call",
    created="When, in UTC and as ISO 8601 text",
)
