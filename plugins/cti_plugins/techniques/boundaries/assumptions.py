"""Deciding comparisons as they go in the interior, and keeping what that takes for granted."""

from dataclasses import dataclass, field

from cti.source import model as m
from cti.source.polynomial import Polynomial
from cti_plugins.techniques.boundaries.terms import Atoms


@dataclass(frozen=True)
class Window:
    """A loop inside the one that is split. Both ends of its range are inclusive."""

    loop: m.For
    low: Polynomial | None
    high: Polynomial | None


@dataclass(frozen=True)
class Assumed:
    claim: Polynomial
    """Never negative in the interior. It names no window's counter."""
    test: m.Span | None
    """The boundary condition that it settles, if it follows a counter."""
    within: m.For | None
    """The innermost window around that, if there is any."""
    varies: bool
    """Whether that changes while the loop runs."""


@dataclass
class Assumptions:
    atoms: Atoms
    counter: str
    on_diagonal: bool | None = None
    """Whether the counter equals what it is compared with. None looks for borders instead."""
    diagonal: Polynomial | None = None
    windows: list[Window] = field(default_factory=list)
    made: list[Assumed] = field(default_factory=list)

    @property
    def counters(self) -> set[str]:
        return {self.counter, *(window.loop.variable.name for window in self.windows)}

    def moves(self, value: Polynomial) -> bool:
        samples = (self.atoms[name].sample for name in value.atoms)
        return bool(value.atoms & self.counters) or any(s and s.moves for s in samples)

    def assume(self, *claims: Polynomial, test: m.Span | None = None) -> bool:
        """All or none. Each must usually hold in every pass of the windows."""
        made = []
        for claim in claims:
            least = self._least(claim)
            if least is None or least.coefficient(self.counter).constant is None:
                return False
            if not self.atoms.is_usual(least):
                return False
            made.append(self._assumed(least, test if self.moves(claim) else None, claim))
        self.made += made
        return True

    def compare(self, symbol: str, gap: Polynomial, test: m.Span) -> bool | None:
        """`gap` against 0. None if it goes both ways in the interior."""
        if self.on_diagonal is not None:
            is_diagonal = symbol in ("==", "!=") and self._is_diagonal(gap, test)
            return self.on_diagonal == (symbol == "==") if is_diagonal else None
        if symbol in ("==", "!="):
            if self.assume(gap - 1, test=test) or self.assume(-gap - 1, test=test):
                return symbol == "!="
            return symbol == "==" if self.assume(gap, -gap, test=test) else None
        claim = {">=": gap, ">": gap - 1, "<=": -gap, "<": -gap - 1}[symbol]
        if self.assume(claim, test=test):
            return True
        return False if self.assume(-claim - 1, test=test) else None

    def _is_diagonal(self, gap: Polynomial, test: m.Span) -> bool:
        sign = gap.coefficient(self.counter).constant
        if sign not in (1, -1):
            return False
        other = Polynomial.of(self.counter) - gap * sign
        if not other or other.atoms & self.counters or self.diagonal not in (None, other):
            return False
        self.diagonal = other
        self.made.append(self._assumed(Polynomial(), test, gap))
        return True

    def _assumed(self, least: Polynomial, test: m.Span | None, claim: Polynomial) -> Assumed:
        within = self.windows[-1].loop if self.windows else None
        return Assumed(least, test, within, bool(claim.atoms & self.counters))

    def _least(self, claim: Polynomial) -> Polynomial | None:
        for window in reversed(self.windows):
            name = window.loop.variable.name
            if not (factor := claim.coefficient(name)):
                continue
            # A factor may be a size, as in `x + k * dilation`.
            if factor.atoms & self.counters:
                return None
            if self.assume(factor):
                end = window.low
            else:
                end = window.high if self.assume(-factor) else None
            if end is None:
                return None
            claim = claim.substituted({name: end})
        return claim
