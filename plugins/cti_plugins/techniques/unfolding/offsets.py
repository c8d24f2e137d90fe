"""How far a walking pointer or a running index has come, at each place where it is used."""

from dataclasses import dataclass, field

from cti.source import build, tree
from cti.source import model as m
from cti.source.loops import effects
from cti.source.loops.scope import written_name
from cti.source.loops.written import words
from cti.source.polynomial import Polynomial
from cti_plugins.techniques.editing import spelling
from cti_plugins.techniques.unfolding.nests import Nest


class IrregularError(Exception):
    """The variable does not move by the same amount in every pass."""


@dataclass
class Offsets:
    """Polynomials over counters and sizes, whose atoms are their own text."""

    nest: Nest
    name: str
    loop: m.For
    uses: list[tuple[m.Name | m.Assign, Polynomial]] = field(default_factory=list)
    """With the offset of each one's value. A step counts where its value is used."""
    steps: list[m.Assign] = field(default_factory=list)
    """Those that are statements."""
    types: dict[str, m.Type] = field(default_factory=dict)
    """Of the atoms."""
    _uncertain: list[m.For] = field(default_factory=list)

    def measure(self) -> None:
        """A loop whose range is empty moves nothing, so only uses inside it may count on it."""
        self._body((self.loop,), Polynomial(), record=True)
        for loop in self._uncertain:
            is_inside = (loop.span.start <= use.span.start < loop.span.end for use, _ in self.uses)
            if not all(is_inside):
                raise IrregularError

    def _body(self, body: m.Body, at: Polynomial, *, record: bool) -> Polynomial:
        for statement in body:
            if self.name not in effects.names(statement):
                continue
            if isinstance(statement, m.For):
                at = self._loop(statement, at, record=record)
            else:
                at = self._statement(statement, at, record=record)
        return at

    def _loop(self, loop: m.For, at: Polynomial, *, record: bool) -> Polynomial:
        if self.name in effects.names((loop.variable, loop.start, loop.stop, loop.step)):
            raise IrregularError
        each = self._body(loop.body, Polynomial(), record=False)
        if each == Polynomial():
            return self._body(loop.body, at, record=record)
        direction = build.whole(loop.step)
        if (
            direction not in (1, -1)
            or effects.jumps(loop.body)
            or not self.nest.is_local(loop.variable)
        ):
            raise IrregularError
        inner = {written_name(variable.name) for variable in tree.find(loop.body, m.Variable)}
        if direction is None or written_name(loop.variable.name) in inner:
            raise IrregularError
        counter = self._atom(written_name(loop.variable.name), loop.variable.type)
        start = self._polynomial(loop.start)
        self._body(loop.body, at + (counter - start) * direction * each, record=record)
        if loop is self.loop:
            return at
        trips = (self._polynomial(loop.stop) - start) * direction + int(loop.inclusive)
        is_unsigned = getattr(loop.stop.type, "name", "").startswith("u") and start == Polynomial()
        if not is_unsigned and (trips.atoms or any(c < 0 for _, c in trips.terms)):
            self._uncertain.append(loop)
        return at + trips * each

    def _statement(self, statement: m.Statement, at: Polynomial, *, record: bool) -> Polynomial:
        mentions = [n for n in tree.find(statement, m.Name) if n.name == self.name]
        steps = [a for a in tree.find(statement, m.Assign) if a.target == mentions[0]]
        if not steps:
            self.uses += [(mention, at) for mention in mentions] * record
            return at
        step = steps[0]
        if len(mentions) > 1 or step.operator not in ("+", "-") or not _is_certain(step, statement):
            raise IrregularError
        is_by_one = "=" not in self.nest.code(step) and step.value == build.ONE
        amount = Polynomial.of(1) if is_by_one else self._polynomial(step.value)
        after = at + amount * (1 if step.operator == "+" else -1)
        if record and step is statement:
            self.steps.append(step)
        elif record:
            self.uses.append((step, at if step.yields_old else after))
        return after

    def _polynomial(self, value: m.Expression) -> Polynomial:
        nest = self.nest
        if not build.is_integer(value.type) or value.span.file not in ("", nest.source.file):
            raise IrregularError
        code = spelling.one_line(nest.code(value))
        match value:
            case m.Constant(number) if not code or code.isdigit():
                return Polynomial.of(int(number))
            case m.Cast(operand) if _is_widened(operand.type, value.type):
                return self._polynomial(operand)
            case m.Binary("+" | "-" | "*" as symbol, left, right) if not (
                code and nest.in_macro(value.span)
            ):
                if value.type != m.Number("uint32"):  # That may wrap around on purpose.
                    a, b = self._polynomial(left), self._polynomial(right)
                    return a + b if symbol == "+" else a - b if symbol == "-" else a * b
        names = tree.find(value, m.Name)
        if not code or not {written_name(name.name) for name in names} <= words(code):
            raise IrregularError
        spellings = [written_name(v.name) for v in tree.find(self.loop, m.Variable)]
        is_hidden = any(written_name(name.name) in spellings for name in names)
        is_typed = all(map(nest.is_spelled, names)) and (
            bool(names) or (code in nest.macros.defined and value.type == m.INT32)
        )
        if (
            is_hidden
            or not is_typed
            or not nest.is_steady(value, self.loop)
            or "/" in code
            or "%" in code
        ):
            raise IrregularError
        if not names and not nest.macros.defined[code].body.strip("()").isdigit():
            raise IrregularError
        return self._atom(code if code.isidentifier() else spelling.operand(code), value.type)

    def _atom(self, code: str, of: m.Type) -> Polynomial:
        self.types[code] = of
        return Polynomial.of(code)


def _is_widened(old: m.Type, new: m.Type) -> bool:
    return build.is_integer(old) and getattr(new, "name", "").endswith("64")


def _is_certain(step: m.Assign, node: m.Node) -> bool:
    """Whether it is made exactly once whenever the node is worked out."""
    inside = list(tree.children(node))
    if isinstance(node, m.If | m.While | m.Select | m.Unknown):
        return False
    if isinstance(node, m.Binary) and node.operator in ("&&", "||", ","):
        return False
    return node is step or any(_is_certain(step, child) for child in inside)
