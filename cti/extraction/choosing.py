"""Choosing hot spots: the smallest sites that hold the samples, and whose calls can be replayed."""

import functools
import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from cti import units
from cti.extraction.front import Site
from cti.extraction.results import LeftOut, Place
from cti.extraction.sampling import Profile
from cti.extraction.sources import Sources
from cti.extraction.timing import Calls

MIN_SHARE, MIN_SHARE_TOLD = 0.01, 0.02
HELD, HELD_IF_LONG, HELD_IF_IMPURE = 0.94, 0.9, 0.8
"""Smaller sites take a site's place if they hold this much of its time."""
SHORTEST_SECONDS, LONG_SECONDS = 2e-5, 0.25
SHORT_SECONDS = (1e-4, 1e-3)
"""For a function and for a loop. Replays of such calls teach the processor their branches."""
LONG_FUNCTION_LINES = 100
RUNTIMES = re.compile(r"lib(c|stdc\+\+|gfortran|mpi\w*)\.so")


@dataclass(frozen=True)
class Stack:
    sites: tuple[Site, ...]
    """From the outermost."""
    share: float
    library: str | None = None
    """Where it ends, if that has no source."""


@dataclass
class Chooser:
    stacks: Sequence[Stack]
    calls: dict[Site, Calls] = field(default_factory=dict)
    failures: dict[Site, str] = field(default_factory=dict)

    @classmethod
    def of(cls, profile: Profile, sources: Sources) -> "Chooser":
        sites_at = functools.cache(lambda *place: _worth_outlining(sources.sites_at(*place)))
        shares: dict[tuple[tuple[Site, ...], str | None], float] = defaultdict(float)
        for frames, seconds in profile.stacks.items():
            sites: dict[Site, None] = {}
            library: str | None = None
            for frame in frames:
                found = sites_at(frame.file, frame.line) if frame.file else []
                sites |= dict.fromkeys(found)
                library = None if found else library or frame.module.name
            shares[tuple(sites), library] += seconds / profile.seconds
        return cls([Stack(sites, share, library) for (sites, library), share in shares.items()])

    @functools.cached_property
    def inclusive(self) -> Mapping[Site, float]:
        shares: dict[Site, float] = defaultdict(float)
        for stack in self.stacks:
            for site in stack.sites:
                shares[site] += stack.share
        return shares

    def candidates(self) -> list[Site]:
        """Those to time. A probe in a small, straight function would only slow its caller."""
        calling_out = {s.sites[-1] for s in self.stacks if s.library and s.sites}
        calling = {site for stack in self.stacks for site in _above_a_loop(stack.sites)}
        return [
            site
            for site, share in self.inclusive.items()
            if share >= MIN_SHARE and not site.obstacle
            if _loops(site) or site in calling or site in calling_out
        ]

    def choose(self) -> list[Site]:
        shares = self.shares(self._best(self.stacks, 0))
        return [site for site, share in shares.items() if share >= MIN_SHARE]

    def shares(self, chosen: Collection[Site]) -> dict[Site, float]:
        """Each moment counts once, for the innermost site. The largest comes first."""
        shares = dict.fromkeys(chosen, 0.0)
        for stack in self.stacks:
            if innermost := next((site for site in stack.sites[::-1] if site in shares), None):
                shares[innermost] += stack.share
        return dict(sorted(shares.items(), key=lambda pair: -pair[1]))

    def objection(self, site: Site) -> str | None:
        """Why no call of it can be captured."""
        if reason := site.obstacle or self.failures.get(site):
            return reason
        if (calls := self.calls.get(site)) and calls.is_in_parallel:
            return (
                "Several threads run it at once. Put the whole parallel region into a function "
                "that does no I/O."
            )
        if calls and not calls.count:
            return "No call of it returned during the run. Give the run more time, or other input."
        return None

    def left_out(self, kept: Collection[Site]) -> list[LeftOut]:
        shares: dict[tuple[Place, str], float] = defaultdict(float)
        for stack in self.stacks:
            if not any(site in kept for site in stack.sites):
                shares[self._blame(stack)] += stack.share
        waiting = "It slept, or waited for input, a disk or another process. No codelet can help."
        shares[Place("waiting", "", 0, 0), waiting] = 1 - sum(s.share for s in self.stacks)
        found = [LeftOut(place, share, reason) for (place, reason), share in shares.items()]
        return sorted((f for f in found if f.share >= MIN_SHARE_TOLD), key=lambda f: -f.share)

    def _blame(self, stack: Stack) -> tuple[Place, str]:
        if failed := next((s for s in reversed(stack.sites) if s in self.failures), None):
            return failed.place, self.failures[failed]
        is_explained = any(map(_is_explained, stack.sites[-1:]))
        if stack.library and not (is_explained and RUNTIMES.match(stack.library)):
            return Place(stack.library, "", 0, 0), (
                "The time goes to code without source. To extract that, compile its sources in "
                "the build command."
            )
        barred = next((s for s in reversed(stack.sites) if self.objection(s)), None)
        inner = stack.sites[-1] if stack.sites else None
        calls = self.calls.get(inner) if inner else None
        if inner and calls and calls.count and not self._is_viable(inner):
            short = f"A call takes {units.duration(calls.typical_seconds)}, too little to replay."
            why = barred and f" Around it is {barred.place}. {self.objection(barred)}"
            return inner.place, self.objection(inner) or short + (why or "")
        if barred and _is_explained(barred):
            alike = (s for s in stack.sites if s.obstacle == barred.obstacle)
            return next(alike).place, str(barred.obstacle)
        if barred and not barred.obstacle:
            return barred.place, str(self.objection(barred))
        spread = "No one function or loop holds enough of it. --function names one to extract."
        return Place("the rest", "", 0, 0), spread

    def _best(self, stacks: Sequence[Stack], depth: int) -> set[Site]:
        groups = defaultdict(list)
        for stack in stacks:
            if depth < len(stack.sites):
                groups[stack.sites[depth]].append(stack)
        chosen: set[Site] = set()
        for site, group in groups.items():
            if sum(stack.share for stack in group) >= MIN_SHARE / 2:
                below = self._best(group, depth + 1)
                is_better = self._is_viable(site) and not self._can_replace(below, site, group)
                chosen |= {site} if is_better else below
        return chosen

    def _can_replace(self, below: set[Site], site: Site, stacks: Sequence[Stack]) -> bool:
        own_loops = {s for s in below if s.place.function == site.place.function}
        if site.place.is_loop:
            below = below if site.repeats else below - own_loops  # A nest stays whole.
        else:
            below = below - {loop for loop in own_loops if not _is_much_more(site, loop)}
        is_long = self._typical_seconds(site) > LONG_SECONDS
        if not is_long:
            below = {s for s in below if self._typical_seconds(s) >= SHORT_SECONDS[s.place.is_loop]}
        held = sum(stack.share for stack in stacks if not below.isdisjoint(stack.sites))
        enough = HELD_IF_IMPURE if site.is_impure else HELD_IF_LONG if is_long else HELD
        return held >= enough * sum(stack.share for stack in stacks)

    def _is_viable(self, site: Site) -> bool:
        return not self.objection(site) and self._typical_seconds(site) >= SHORTEST_SECONDS

    def _typical_seconds(self, site: Site) -> float:
        return self.calls[site].typical_seconds if site in self.calls else 0.0


def _worth_outlining(sites: Sequence[Site]) -> Sequence[Site]:
    """Without the loops of a function that is hardly more than they are, and will do itself."""
    if len(sites) < 2 or sites[0].obstacle or sites[0].is_impure:
        return sites
    return sites if _is_much_more(*sites[:2]) else sites[:1]


def _is_much_more(function: Site, loop: Site) -> bool:
    around, inside = (s.place.last_line - s.place.first_line for s in (function, loop))
    return around - inside >= LONG_FUNCTION_LINES


def _loops(site: Site) -> bool:
    return site.repeats or site.place.is_loop


def _above_a_loop(sites: Sequence[Site]) -> Sequence[Site]:
    return sites[: max((depth for depth, site in enumerate(sites) if _loops(site)), default=0)]


def _is_explained(site: Site) -> bool:
    """`main` is no reason, since it is never a codelet."""
    return bool(site.obstacle) and (site.place.is_loop or site.place.function != "main")
