"""A plan says which moves may be made, and with what sizes. It is the technique's choice."""

import dataclasses
import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

from cti.plugin.api import Choice, Codelet
from cti_plugins.techniques import outcomes
from cti_plugins.techniques.outcomes import Outcome
from cti_plugins.techniques.results import Subject


@dataclass(frozen=True)
class Plan:
    swap: bool = False
    pack: bool = False
    block: bool = False
    """Whether to fuse, tile and skew for the caches."""
    jam: int = 1
    """How many passes of an outer loop share the loops inside it."""
    inner_jam: int = 1
    """The same, for a loop within one that is jammed."""
    sums: bool = False
    """Whether floating-point sums may be reordered."""
    threads: bool = False
    tile_kib: int = 256
    """The data of a tile. One for the first-level cache holds a sixteenth."""
    strip: int = 512
    """Iterations for which a scalar becomes an array: enough for vectors, few for the stack."""

    @classmethod
    def of(cls, choice: Choice) -> Self:
        given: dict[str, Any] = {key: choice[key] for key in vars(cls()) if key in choice}
        return cls(**given)

    def as_choice(self) -> Choice:
        return {key: v for key, v in vars(self).items() if v != getattr(Plan, key)}

    def leaves_out(self) -> set[str]:
        """The kinds of move that it does not make."""
        allowed = {"swap": self.swap, "pack": self.pack}
        allowed |= dict.fromkeys(("jam", "stagger"), self.jam > 1)
        allowed |= dict.fromkeys(("fuse", "tile", "skew"), self.block)
        return {kind for kind, is_allowed in allowed.items() if not is_allowed}

    def numbers(self) -> Choice:
        return {key: value for key, value in vars(self).items() if not isinstance(value, bool)}


FULL = Plan(swap=True, block=True, jam=4, inner_jam=4)


def offered(*, sums: bool, threads: bool) -> list[Plan]:
    """Each allows less than those before it, or leaves out another kind of move."""
    plans = [
        dataclasses.replace(FULL, pack=True),
        FULL,
        dataclasses.replace(FULL, block=False),
        dataclasses.replace(FULL, swap=False, block=False),
        Plan(swap=True),
    ]
    return [dataclasses.replace(plan, sums=sums, threads=threads) for plan in plans]


def outcome(codelet: Codelet, plan: Plan) -> Outcome:
    subject = Subject.of(codelet, *(f for f in codelet.flags if f.startswith("-fdefault-")))

    def rewrite(_: Codelet) -> Outcome:
        from cti_plugins.techniques.loops import rewriting

        return rewriting.rewrite(rewriting.nests_of(subject), plan)

    return outcomes.of(subject, "analyse the loops", rewrite, vars(plan))


def variations(plan: Plan) -> Iterator[Plan]:
    for jam, inner_jam in itertools.product((1, 2, 3, 4, 6, 8), (1, 2, 4, 8)):
        if jam * inner_jam <= 32:
            yield dataclasses.replace(plan, jam=jam, inner_jam=inner_jam)
    for tile_kib in (32, 64, 128, 256, 512, 1024, 2048):
        yield dataclasses.replace(plan, block=True, tile_kib=tile_kib)
    for strip in (64, 128, 256, 1024, 2048):
        yield dataclasses.replace(plan, strip=strip)
