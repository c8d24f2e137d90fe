"""A bound, and the words for it."""

from dataclasses import dataclass

from cti.mining.features import Bound, Features

LEVELS = {0: "memory", 1: "the L1 cache", 2: "the L2 cache", 3: "the L3 cache"}
TITLES: dict[Bound | None, str] = {
    "bandwidth": "Bound by bandwidth",
    "arithmetic": "Bound by arithmetic",
    "dependence": "Bound by a dependence chain",
    "latency": "Bound by memory latency",
    None: "No single bound stands out",
}


@dataclass(frozen=True)
class Finding:
    bound: Bound | None
    cause: str
    """A clause that follows the bound's name."""
    evidence: str
    """A sentence."""
    remedy: str = ""
    """What the measured variants promise, as a clause."""


def level(features: Features) -> str:
    number = features.get("cache_level")
    return "memory" if number is None else LEVELS.get(int(number), "the last cache")


def sentence(*clauses: str) -> str:
    text = "; ".join(filter(None, clauses))
    return f"{text[0].upper()}{text[1:]}." if text else ""


def percent(share: float) -> str:
    return f"{share:.0%}" if share >= 0.01 else "under 1%"
