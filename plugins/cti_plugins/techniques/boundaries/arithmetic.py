"""C's operations on integers, as operations on polynomials."""

from collections.abc import Sequence

from cti.source import model as m
from cti.source.loops.indexing import WIDE, product
from cti.source.polynomial import Polynomial
from cti_plugins.techniques.boundaries import printing
from cti_plugins.techniques.boundaries.assumptions import Assumptions
from cti_plugins.techniques.boundaries.site import Site
from cti_plugins.techniques.boundaries.terms import is_unsigned, type_name

LARGEST = 1 << 30


class Arithmetic:
    """`numbers` are the values of a node's operands."""

    def __init__(self, site: Site, assumptions: Assumptions) -> None:
        self._site, self._assumptions, self._atoms = site, assumptions, assumptions.atoms

    def plain(self, node: m.Expression, numbers: Sequence[Polynomial]) -> Polynomial | None:
        """The value of an operation that has no boundary in it."""
        if type_name(node.type) not in WIDE:
            return None
        match node, numbers:
            case m.Constant(int(value)), _ if abs(value) < LARGEST:
                return Polynomial.of(value)
            case m.Cast(operand, to), [a]:
                widens = type_name(operand.type) == "uint32" and type_name(to).endswith("64")
                return None if widens and not self._assumptions.assume(a) else a
            case m.Unary("-"), [a]:
                return -a
            case m.Binary("+"), [a, b]:
                return a + b
            case m.Binary("-"), [a, b]:
                return a - b
            case m.Binary("*"), [a, b]:
                return product(a, b)
            case m.Binary("/" | ">>" as symbol), [a, b] if 0 < (by := b.constant or 0) < 30:
                needs_sign = symbol == ">>" or is_unsigned(node.type)
                if a.atoms & self._assumptions.counters:
                    return None
                if not needs_sign or self._assumptions.assume(a):
                    return self._atoms.quotient(a, by if symbol == "/" else 1 << by)
        return None

    def compare(self, node: m.Binary, numbers: Sequence[Polynomial], of_sizes: bool) -> bool | None:
        """Tests of sizes alone are no boundary conditions, but may stand in the way of one."""
        left, right = numbers
        if not (of_sizes or self._assumptions.moves(left) or self._assumptions.moves(right)):
            return None
        mark = len(self._assumptions.made)
        if not is_unsigned(node.left.type) or self._assumptions.assume(left, right):
            holds = self._assumptions.compare(node.operator, left - right, node.span)
            if holds is not None:
                return holds
        del self._assumptions.made[mark:]
        return None

    def folded(self, node: m.Expression, numbers: Sequence[Polynomial]) -> Polynomial | None:
        """What an operation that keeps an index in range gives in the interior."""
        assumptions = self._assumptions
        if assumptions.on_diagonal is not None or not any(map(assumptions.moves, numbers)):
            return None
        signs = numbers if is_unsigned(node.type) else []
        for result, claims in self._cases(node, numbers):
            if type_name(node.type) in WIDE and assumptions.assume(*claims, *signs, test=node.span):
                return result
        return None

    def spelled(self, number: Polynomial, of: m.Type) -> str | None:
        if any(self._site.is_hidden(name) for name in number.atoms if name.isidentifier()):
            return None
        own = m.Number(self._atoms.type_of(number))
        return printing.converted(self._site, self._atoms.spelled(number), own, of)

    def _cases(
        self, node: m.Expression, numbers: Sequence[Polynomial]
    ) -> list[tuple[Polynomial, list[Polynomial]]]:
        """Each result, with what must not be negative for it."""
        match node, numbers:
            case m.Builtin("min"), [a, b]:
                return [(a, [b - a]), (b, [a - b])]
            case m.Builtin("max"), [a, b]:
                return [(a, [a - b]), (b, [b - a])]
            case m.Builtin("clamp"), [a, low, high]:
                return [(a, [a - low, high - a])]
            case m.Builtin("abs"), [a]:
                return [(a, [a]), (-a, [-a])]
            case m.Binary("%"), [a, n]:
                return [(a - n * k, [a - n * k, n * (k + 1) - 1 - a]) for k in range(3)]
            case m.Binary("&"), [a, mask] if self._is_mask(mask):
                return [
                    (a - (mask + 1) * k, [a - (mask + 1) * k, (mask + 1) * k + mask - a])
                    for k in range(2)
                ]
        return []

    def _is_mask(self, mask: Polynomial) -> bool:
        sample = self._atoms.sample(mask)
        is_constant = all(self._atoms[name].is_constant for name in mask.atoms)
        return is_constant and sample is not None and sample.low & (sample.low + 1) == 0
