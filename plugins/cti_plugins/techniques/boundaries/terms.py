"""Polynomials over a loop's integers: their usual values, what they imply, and their text in C."""

from collections.abc import Iterable
from dataclasses import dataclass

from cti.source import model as m
from cti.source.loops import linear
from cti.source.loops.indexing import WIDE
from cti.source.loops.written import TYPES
from cti.source.polynomial import Polynomial
from cti_plugins.techniques.boundaries.samples import Sample
from cti_plugins.techniques.editing import spelling


@dataclass(frozen=True)
class Atom:
    """An unsigned one stands for its bits read as signed, so that `0u - 1` is -1."""

    text: str
    type: str
    sample: Sample | None
    is_natural: bool = False
    """Whether it is never negative."""
    is_constant: bool = False


class Atoms(dict[str, Atom]):
    def sample(self, value: Polynomial) -> Sample | None:
        total = Sample(0, 0)
        for names, factor in value.terms:
            term = Sample(factor, factor)
            for name in names:
                if (known := self[name].sample) is None:
                    return None
                term = term.combined("*", known)
            total = total.combined("+", term)
        return total

    def is_usual(self, claim: Polynomial) -> bool:
        """Whether it is not negative at the codelet's sizes, away from all borders."""
        return (sample := self.sample(claim)) is not None and sample.low >= 0

    def implies(self, facts: Iterable[Polynomial], claim: Polynomial) -> bool:
        """For every size. Facts and claims say that a polynomial is not negative."""
        if claim.constant is not None:
            return claim.constant >= 0
        natural = (Polynomial.of(name) for name, atom in self.items() if atom.is_natural)
        every = (*facts, *natural, -claim - 1)
        return not linear.has_solution(
            tuple(f"{linear.expression(one, (), '')} >= 0" for one in every)
        )

    def type_of(self, value: Polynomial) -> str:
        """That of its text."""
        types = {self[name].type for name in value.atoms}
        if len(types) == 1 and all(self[name].is_natural for name in value.atoms):
            return types.pop() if types <= set(WIDE) else "int32"
        return "int64" if types & {"int64", "uint64"} else "int32"

    def spelled(self, value: Polynomial, whole: Polynomial | None = None) -> str:
        """Unsigned atoms are cast, unless all of `whole` is unsigned alike."""
        is_signed = not self.type_of(whole or value).startswith("u")
        written = ""
        for names, factor in sorted(value.terms, key=self._place):
            factors = [str(abs(factor))] * (abs(factor) != 1 or not names)
            for atom in (self[name] for name in names):
                is_cast = is_signed and atom.type in ("uint32", "uint64")
                is_alone = len(names) == abs(factor) == 1 and not is_cast
                text = spelling.bound(atom.text, spelling.PRODUCT if is_alone else spelling.PRIMARY)
                factors.append(f"({TYPES[atom.type[1:]]}){text}" if is_cast else text)
            written += f" {'-' if factor < 0 else '+'} {' * '.join(factors)}"
        return ("-" * written.startswith(" -") + written[3:]) or "0"

    def _place(self, term: tuple[tuple[str, ...], int]) -> tuple[bool, ...]:
        """What is added comes first; of that, counters first and constants last."""
        atoms = [self[name] for name in term[0]]
        moves = any(atom.sample and atom.sample.moves for atom in atoms)
        return term[1] < 0, not moves, all(atom.is_constant for atom in atoms), not atoms

    def spelled_test(self, claim: Polynomial) -> str:
        """Nothing is subtracted, so that it is right for unsigned sizes too."""
        is_strict = claim.offset < 0 and any(k < 0 and names for names, k in claim.terms)
        terms = (claim + is_strict).terms
        more = Polynomial(tuple((names, k) for names, k in terms if k > 0))
        less = Polynomial(tuple((names, -k) for names, k in terms if k < 0))
        a, b, equal = self.spelled(more, claim), self.spelled(less, claim), "=" * (not is_strict)
        leads = not less.atoms or ((sample := self.sample(more)) is not None and sample.moves)
        return f"{a} >{equal} {b}" if leads else f"{b} <{equal} {a}"

    def quotient(self, value: Polynomial, divisor: int) -> Polynomial:
        """As C rounds it."""
        if value.constant is not None:
            return Polynomial.of(int(value.constant / divisor))
        text = f"{spelling.bound(self.spelled(value), spelling.PRODUCT)} / {divisor}"
        key, sample, of = f"({value}) / {divisor}", self.sample(value), self.type_of(value)
        sample = sample and sample.combined("/", Sample(divisor, divisor))
        is_constant = all(self[name].is_constant for name in value.atoms)
        is_natural = of.startswith("u") or self.implies([], value)
        self[key] = Atom(text, of, sample, is_natural, is_constant)
        return Polynomial.of(key)


def type_name(of: m.Type) -> str:
    return of.name if isinstance(of, m.Number) and of.lanes == 1 else ""


def is_unsigned(of: m.Type) -> bool:
    return type_name(of) in ("uint32", "uint64")
