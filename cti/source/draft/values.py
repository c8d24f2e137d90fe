"""Expressions as formulas and places, with a note of every array element that they touch."""

import dataclasses
import functools
import operator
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from cti.source import build, tree
from cti.source import model as m
from cti.source.draft.accesses import Access, Context, Counter, Frame, Place, Trace, facts_of
from cti.source.draft.bounds import Bounds, Fact, variables
from cti.source.polynomial import Polynomial

Known = Polynomial | Place | None
"""None for what is neither an integer nor an address in one of the arrays."""

ZERO = Polynomial()
LARGEST_STRIDE = 1 << 20
"""A larger factor in unsigned arithmetic may be a hash's."""
OPPOSITES = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "==": "!=", "!=": "=="}
ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul}


@dataclasses.dataclass(frozen=True)
class Given:
    """What stands for the things that come from outside the entry."""

    work_items: Mapping[tuple[str, int], Polynomial]
    largest: Mapping[str, int]
    """Of the integer arrays whose data is known."""
    constant: Callable[[m.Constant], Polynomial | m.Expression]
    """Its formula, or the expression that the parser folded into it."""


class Values:
    def __init__(self, bounds: Bounds, given: Given, call: Callable[[m.Call], Known]) -> None:
        self.bounds, self.trace = bounds, Trace()
        self.known: dict[str, Known] = {}
        self.context: Context = ()
        self._given, self._call = given, call
        self._loaded: dict[Place, Polynomial] = {}
        self._written: set[str] = set()

    def __call__(self, node: m.Expression) -> Known:
        result = self._evaluate(node)
        if not build.is_integer(node.type):
            return result if isinstance(result, Place) else None
        if isinstance(result, Polynomial):
            return result
        if node.type == m.Number("uint8"):
            return self.bounds.variable(0, 255)
        return self.bounds.variable()

    def integer(self, node: m.Expression | None) -> Polynomial:
        result = self(node) if node else None
        return result if isinstance(result, Polynomial) else self.bounds.variable()

    def test(self, condition: m.Expression, passes: Polynomial = ZERO) -> tuple[Frame, Frame]:
        """The frames in which it holds, and in which it does not. A loop's has its `passes`."""
        yes: list[Fact] = []
        no: list[Fact] = []
        match tree.uncast(condition):
            case m.Unary("!", inner):
                return self.test(inner)[::-1]
            case m.Binary("&&" | "||" as symbol, left, right):
                side = int(symbol == "||")
                first, outer = self.test(left, passes)[side], self.context
                self.context += (first,)
                (yes, no)[side].extend(first.facts + self.test(right, passes)[side].facts)
                self.context = outer
            case m.Binary(symbol, left, right) if symbol in OPPOSITES:
                if (gap := _gap(self(left), self(right))) is not None:
                    yes, no = (self._facts(s, gap, passes) for s in (symbol, OPPOSITES[symbol]))
            case other:
                if isinstance(value := self(other), Polynomial) and passes:
                    yes = self._facts("!=", value, passes)
        return Frame(tuple(yes)), Frame(tuple(no))

    def merged(self, choices: Sequence[tuple[Known, Context]]) -> Known:
        found = [value for value, _ in choices]
        if len(set(found)) <= 1:
            return next(iter(found), None)
        numbers = [(v, facts_of(context)) for v, context in choices if isinstance(v, Polynomial)]
        if len(numbers) == len(choices):
            return self.bounds.one_of(numbers)
        places = [value for value in found if isinstance(value, Place)]
        if not places:
            return None
        either = dataclasses.replace(
            places[0], arrays=frozenset().union(*(p.arrays for p in places))
        )
        return either if len({place.indices for place in places}) == 1 else self.anywhere(either)

    def anywhere(self, place: Place) -> Place:
        return dataclasses.replace(
            place, indices=tuple(self.bounds.variable() for _ in place.indices)
        )

    def touch(self, place: Known, *, writes: bool) -> None:
        if not isinstance(place, Place):
            return
        for array in sorted(place.arrays):
            access = Access(array, place.indices, self.context, writes, len(place.arrays) == 1)
            self.trace.accesses.append(access)
        if writes:
            self._written |= place.arrays

    def escape(self, place: Known) -> None:
        """Code that cannot be followed may read and write it anywhere."""
        if isinstance(place, Place):
            self.touch(self.anywhere(place), writes=False)
            self.touch(self.anywhere(place), writes=True)

    def locate(self, node: m.Expression) -> Place | None:
        match node:
            case m.Element(array, indices):
                base, steps = self(array), [self.integer(index) for index in indices]
                if isinstance(array, m.Field) and isinstance(base, Place):
                    return base  # It lies inside the struct.
                return self._moved(base, array.type, steps) if isinstance(base, Place) else None
            case m.Field(inner) | m.Lanes(inner):
                return self.locate(inner)
        self(node)
        return None

    def store(self, target: m.Expression, value: Known) -> None:
        if isinstance(target, m.Name):
            self.known[target.name] = value
            self.trace.changed.add(target.name)
        else:
            self.touch(self.locate(target), writes=True)
            self.escape(value)

    def _evaluate(self, node: m.Expression) -> Known:
        match node:
            case m.Constant(int()):
                meant = self._given.constant(node)
                return meant if isinstance(meant, Polynomial) else self(meant)
            case m.Name(name, is_global=False):
                if self.known.get(name) is None and build.is_integer(node.type):
                    self.known[name] = self.bounds.variable()
                return self.known.get(name)
            case m.WorkItem(query, dimension):
                return self._given.work_items.get((query, dimension))
            case m.Element() | m.Field() | m.Lanes():
                place = self.locate(node)
                is_row = isinstance(node.type, m.Array | m.Pointer)
                return place if is_row or place is None else self._load(place, node.type)
            case m.Address(m.Name() as variable):
                self.store(variable, None)
            case m.Address(target):
                return self.locate(target)
            case m.Cast(operand):
                return self._wrapped(self(operand), node.type)
            case m.Unary("-", operand):
                return -value if isinstance(value := self(operand), Polynomial) else None
            case m.Binary(symbol) if symbol in (*OPPOSITES, "&&", "||"):
                self.test(node)
                return self.bounds.variable(0, 1)
            case m.Binary(symbol, left, right):
                exact = self.binary(symbol, self(left), self(right), node.type)
                return self._wrapped(exact, node.type)
            case m.Select(condition, then, otherwise):
                outer, arms = self.context, []
                for frame, arm in zip(self.test(condition), (then, otherwise), strict=True):
                    self.context = (*outer, frame)
                    arms.append((self(arm), self.context))
                self.context = outer
                return self._minimum(node, *(value for value, _ in arms)) or self.merged(arms)
            case m.Assign(target, written, _, symbol):
                new = self(written)
                old = self(target) if symbol else None
                if symbol:
                    new = self._wrapped(self.binary(symbol, old, new, node.type), node.type)
                self.store(target, new)
                return old if node.yields_old else new
            case m.Atomic(_, target, operands):
                for operand in (*operands, target):
                    self(operand)
                self.store(target, None)
            case m.Call():
                return self._call(node)
            case m.Builtin(name, arguments):
                return self._builtin(name, arguments, [self(argument) for argument in arguments])
            case m.Unary() | m.Aggregate():
                for part in tree.children(node):
                    self.escape(self(part) if isinstance(part, m.Expression) else None)
            case m.Unknown(parts=parts):
                for handed in parts:
                    if isinstance(handed, m.Expression):
                        self.touch(reached := self(handed), writes=False)
                        self.escape(reached)
                    else:
                        for mention in tree.find(handed, m.Name):
                            self.escape(self.known.get(mention.name))
        return None

    def _wrapped(self, exact: Known, of: m.Type) -> Known:
        """Unsigned arithmetic wraps around, which `i + -1u`, hashes and narrow casts rely on."""
        if not (isinstance(of, m.Number) and of.name.startswith("uint")):
            return exact
        if not (isinstance(exact, Polynomial) and exact.atoms):
            return exact
        count = int(np.iinfo(of.name).max) + 1
        factor = max(factor for atoms, factor in exact.terms if atoms)
        if count <= LARGEST_STRIDE or factor > LARGEST_STRIDE:
            high = self.bounds.upper(exact, facts_of(self.context))
            if high is None or self.bounds.value(high) >= count:
                return self.bounds.variable(0, count - 1)
        return exact - count if exact.offset >= count // 2 > LARGEST_STRIDE else exact

    def _facts(self, symbol: str, gap: Polynomial, passes: Polynomial) -> list[Fact]:
        if symbol == "!=" and passes and (rate := gap.coefficient(*passes.atoms).constant):
            symbol = "<" if rate > 0 else ">"  # As in `while (n--)`, which closes in on zero.
        if symbol == "!=":  # As in `i != n - 1`, at the end of a range.
            facts = facts_of(self.context)
            return [side + 1 for side in (gap, -gap) if self.bounds.upper(side, facts) == ZERO]
        return {"<": [gap + 1], "<=": [gap], ">": [-gap + 1], ">=": [-gap]}.get(symbol, [gap, -gap])

    def _load(self, place: Place, of: m.Type) -> Known:
        self.touch(place, writes=False)
        array = min(place.arrays)
        if not build.is_integer(of) or place.arrays & self._written or len(place.arrays) > 1:
            return None
        if place not in self._loaded:
            largest = self._given.largest.get(
                array, 255 if of == m.Number("uint8") else f"@{array}"
            )
            self._loaded[place] = self.bounds.variable(0, Polynomial.of(largest))
            self.trace.origins[variables(self._loaded[place])[0]] = array
        return self._loaded[place]

    def binary(self, symbol: str, a: Known, b: Known, of: m.Type) -> Known:
        if symbol == ",":
            return b
        if isinstance(b, Place) and symbol == "-":
            return _gap(a, b)
        if isinstance(b, Place) and symbol == "+":
            a, b = b, a
        if isinstance(a, Place) and isinstance(b, Polynomial):
            return self._moved(a, of, [b if symbol == "+" else -b])
        if not isinstance(a, Polynomial) or not isinstance(b, Polynomial):
            return None
        if symbol in ("<<", ">>") and not any(atom[0] in "#@" for atom in b.atoms):
            power = (
                2 ** min(max(b.offset, 0), 64)
                if b.constant is not None
                else f"(2 ** {b.as_factor()})"
            )
            symbol, b = "*" if symbol == "<<" else "/", Polynomial.of(power)
        if symbol in ARITHMETIC:
            return Polynomial.of(ARITHMETIC[symbol](a, b))
        if symbol in ("/", "%") and self.bounds.value(b) > 0:
            if symbol == "%" and variables(a + b * b):
                return self.bounds.variable(0, b - 1)
            return self.bounds.floor(a, b) if symbol == "/" else a - self.bounds.floor(a, b) * b
        if symbol == "&":
            return self.bounds.at_most(*([a, b] if variables(b) else [b]), low=0)
        return None

    def _builtin(self, name: str, written: Sequence[m.Expression], found: list[Known]) -> Known:
        if name in ("memset", "memcpy", "memmove") and isinstance(found[2], Polynomial):
            self._sweep(found[1], tree.uncast(written[1]).type, found[2], writes=False)
            self._sweep(found[0], tree.uncast(written[0]).type, found[2], writes=True)
        numbers = [value for value in found if isinstance(value, Polynomial)]
        if len(numbers) != len(found):
            return None
        match name, numbers:
            case "min", [a, b]:
                return self._least(a, b)
            case "max", [a, b]:
                return -self._least(-a, -b)
            case "clamp", [_, low, high]:
                return self.bounds.variable(low, high)
            case "modulo", [_, period]:
                return self.bounds.variable(0, period - 1)
            case "abs", [a]:
                return self.merged([(a, self.context), (-a, self.context)])
            case "pow", [a, b] if b.constant in (2, 3):
                return functools.reduce(operator.mul, [a] * b.offset)
        return None

    def _minimum(self, choice: m.Select, then: Known, otherwise: Known) -> Known:
        """`a < b ? a : b` is at most each, which the larger of its arms would not tell."""
        test, arms = choice.condition, (choice.then, choice.otherwise)
        if not (isinstance(test, m.Binary) and test.operator in ("<", "<=", ">", ">=")):
            return None
        is_least = arms == ((test.left, test.right)[:: 1 if "<" in test.operator else -1])
        if is_least and isinstance(then, Polynomial) and isinstance(otherwise, Polynomial):
            return self._least(then, otherwise)
        return None

    def _least(self, a: Polynomial, b: Polynomial) -> Polynomial:
        if not variables(a) and not variables(b):
            return self.bounds.smallest([a, b])
        lows = [self.bounds.lower(value, facts_of(self.context)) for value in (a, b)]
        known = [low for low in lows if low is not None]
        return self.bounds.at_most(a, b, low=self.bounds.smallest(known) if known == lows else None)

    def _sweep(self, place: Known, of: m.Type, size_bytes: Polynomial, writes: bool) -> None:
        element = tree.element_type(of)
        if not isinstance(place, Place) or not isinstance(element, m.Number):
            self.escape(place)
            return
        each = Polynomial.of(np.dtype(element.name).itemsize * element.lanes)
        last = self.bounds.floor(size_bytes, each) - 1
        at, outer = self.bounds.variable(), self.context
        self.context += (Frame((-at, at - last), Counter(at, ZERO, last, ZERO + 1)),)
        flat = self._moved(place, m.Pointer(element), [at])
        self.touch(flat if len(place.indices) == 1 else self.anywhere(place), writes=writes)
        self.context = outer

    def _moved(self, base: Place, view: m.Type, steps: list[Polynomial]) -> Place:
        """`base[steps]`, for a pointer or array of the type `view`."""
        dimensions: list[m.Dimension] = []
        is_fortran = isinstance(view, m.Array) and view.order == "F"
        while isinstance(view, m.Pointer | m.Array):
            dimensions += view.dimensions if isinstance(view, m.Array) else [m.Dimension(None)]
            view = view.element if isinstance(view, m.Array) else view.target
        steps = [*steps, *[ZERO] * len(dimensions)][: len(dimensions)]
        steps = [
            s - self.integer(d.lower or build.ZERO) for s, d in zip(steps, dimensions, strict=True)
        ]
        if is_fortran:
            steps, dimensions = steps[::-1], dimensions[::-1]
        lanes = view.lanes if isinstance(view, m.Number) else base.lanes
        if not steps or lanes % base.lanes or len(steps) > len(base.indices) > 1:
            return self.anywhere(base)
        if len(steps) > len(base.indices):
            flat = steps[0]
            for step, dimension in zip(steps[1:], dimensions[1:], strict=True):
                flat = flat * self.integer(dimension.extent) + step
            steps = [flat]
        if (width := lanes // base.lanes) > 1:
            steps[-1] = steps[-1] * width + self.bounds.variable(0, width - 1)
        steps = [ZERO] * (len(base.indices) - len(steps)) + steps
        return dataclasses.replace(base, indices=tuple(map(operator.add, base.indices, steps)))


def _gap(a: Known, b: Known) -> Polynomial | None:
    if isinstance(a, Place) and isinstance(b, Place) and a.arrays == b.arrays:
        return a.indices[0] - b.indices[0] if len(a.indices) == 1 else None
    return a - b if isinstance(a, Polynomial) and isinstance(b, Polynomial) else None
