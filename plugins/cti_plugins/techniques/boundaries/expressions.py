"""Evaluating expressions as they are in the interior, where every boundary test goes one way."""

import dataclasses
import re
from collections.abc import Sequence

from cti.source import build, tree
from cti.source import model as m
from cti.source.loops import written
from cti.source.loops.scope import written_name
from cti.source.polynomial import Polynomial
from cti_plugins.techniques.boundaries import printing
from cti_plugins.techniques.boundaries.arithmetic import Arithmetic
from cti_plugins.techniques.boundaries.assumptions import Assumptions
from cti_plugins.techniques.boundaries.printing import Value
from cti_plugins.techniques.boundaries.samples import Sample
from cti_plugins.techniques.boundaries.site import Site
from cti_plugins.techniques.boundaries.terms import Atom, is_unsigned, type_name
from cti_plugins.techniques.editing import spelling

NUMBER = re.compile(r"[1-9]\d{0,8}")
MAX_HELPER_CALLS = 2000


class Expressions:
    """`is_typed` says that a node's span holds its text and no more, which a macro's does not."""

    def __init__(self, site: Site, assumptions: Assumptions) -> None:
        self._site, self._assumptions, self._atoms = site, assumptions, assumptions.atoms
        self._arithmetic = Arithmetic(site, assumptions)
        self.numbers: dict[str, Polynomial | None] = {}
        """What the variables that the loop changes hold at this point."""
        self._helper: dict[str, Value] | None = None
        self._helper_calls = 0

    def value(self, node: m.Expression, is_typed: bool = True) -> Value:
        if named := self._named_constant(node, is_typed):
            return named
        mark = len(self._assumptions.made)
        found = self._evaluate(node, is_typed)
        if is_typed and not (found.is_new and found.text):
            if found.is_new:  # Its simpler form cannot be written, so nothing is gained.
                del self._assumptions.made[mark:]
                return Value(self._site.source(node))
            return dataclasses.replace(found, text=self._site.source(node))
        return found

    def truth(self, node: m.Expression, is_typed: bool = True) -> tuple[Value, bool | None]:
        found = self.value(node, is_typed)
        if found.number is None:
            return found, None
        if found.number.constant is not None:
            return found, bool(found.number)
        is_wanted = self._helper is not None or self._assumptions.moves(found.number)
        holds = self._assumptions.compare("!=", found.number, node.span) if is_wanted else None
        return found, holds

    def _evaluate(self, node: m.Expression, is_typed: bool) -> Value:
        shown = is_typed and printing.shows_operands(node)
        match node:
            case m.Name():
                return self._name(node)
            case m.Select(condition, then, otherwise):
                test, holds = self.truth(condition, shown)
                if holds is not None:
                    taken = then if holds else otherwise
                    return self._alone(taken, self.value(taken, shown), shown)
                parts = [test, self.value(then, shown), self.value(otherwise, shown)]
            case m.Binary("&&" | "||" as symbol, left, right):
                first, holds = self.truth(left, shown)
                if holds == (symbol == "||"):
                    return self._decided(node, holds)
                second, too = self.truth(right, shown)
                if too is not None and (holds is not None or too == (symbol == "||")):
                    if is_plain_value(left):
                        return self._decided(node, too)
                elif holds is not None and _is_test(right):
                    return Value(second.text, is_new=True)
                elif too is not None and _is_test(left):
                    return Value(first.text, is_new=True)
                parts = [
                    part if known is None else self._decided(node, known)
                    for part, known in ((first, holds), (second, too))
                ]
            case m.Unary("!", operand) | m.Cast(operand, m.BOOL):
                inner, holds = self.truth(operand, shown)
                if holds is not None:
                    return self._decided(node, holds == isinstance(node, m.Cast))
                parts = [inner]
            case _:
                operands = printing.operands(node)
                parts = [self.value(part, shown and bool(part.span.file)) for part in operands]
        text = (printing.as_typed if shown else printing.anew)(self._site, node, parts)
        if isinstance(node, m.Cast) and not shown and (uncast := parts[0].uncast):
            text = uncast[0] if uncast[1] == node.type else text
        keeps_form = shown and (parts[0].keeps_form if printing.is_implied(node) else True)
        kept = Value(text, is_new=any(part.is_new for part in parts), keeps_form=keeps_form)
        return self._simplified(node, parts, shown, kept)

    def _simplified(
        self, node: m.Expression, parts: Sequence[Value], shown: bool, kept: Value
    ) -> Value:
        numbers = [part.number for part in parts if part.number is not None]
        match node:
            case m.Call():
                return self._call(node, parts, shown, kept)
            case m.Field():
                return self._field(node, parts[0], kept)
            case m.Address(type=m.Pointer(m.Record())):
                return dataclasses.replace(kept, is_fixed=parts[0].is_fixed)
            case m.Element(_, (index,), m.Record()) if build.whole(index) == 0:
                return dataclasses.replace(kept, is_fixed=parts[0].is_fixed)
            case _ if len(numbers) < len(parts) or not build.is_integer(node.type):
                return kept
            case m.Binary(symbol) if symbol in build.COMPARISONS:
                holds = self._arithmetic.compare(node, numbers, self._helper is not None)
                return kept if holds is None else self._decided(node, holds)
        if (number := self._arithmetic.plain(node, numbers)) is not None:
            return dataclasses.replace(kept, number=number)
        if (number := self._arithmetic.folded(node, numbers)) is None:
            return kept
        for operand, part in zip(printing.operands(node), parts, strict=True):
            if part.number == number and operand.type == node.type:
                return self._alone(operand, part, shown)
        return Value(self._arithmetic.spelled(number, node.type), number, is_new=True)

    def _decided(self, node: m.Expression, holds: bool) -> Value:
        text = printing.constant(self._site, int(holds), node.type)
        return Value(text, Polynomial.of(int(holds)), is_new=True)

    def _alone(self, node: m.Expression, found: Value, is_typed: bool) -> Value:
        """Taken from its surroundings, it must spell out the conversion that they implied."""
        text, uncast = found.text, None
        text = text and self._site.macros.enclosed(text)
        if is_typed and text and isinstance(node, m.Cast) and printing.is_implied(node):
            if type_name(node.type).lstrip("u") == type_name(node.operand.type).lstrip("u"):
                uncast = text, node.operand.type
            text = printing.converted(self._site, text, node.operand.type, node.type)
        elif isinstance(node, m.Constant) and node.type != m.INT32:
            text = printing.constant(self._site, node.value, node.type)
        return Value(text, found.number, is_new=True, uncast=uncast, is_fixed=found.is_fixed)

    def _name(self, node: m.Name) -> Value:
        if self._helper is not None:
            return self._helper.get(node.name, Value(None))
        site, name = self._site, node.name
        variable = site.scope.variables.get(name)
        declared = site.source(variable).partition("=")[0] if variable else ""
        is_disguised = isinstance(node.type, m.Pointer) and "&" in declared
        is_own = "__" in written_name(name) or name.startswith(("this", "self"))
        text = None if is_own or is_disguised else written_name(name)
        if not site.is_fixed(name):
            return Value(text, self.numbers.get(name))
        if not (text and build.is_integer(node.type)):
            return Value(text, is_fixed=True)
        is_natural = node.type == m.BOOL or (is_unsigned(node.type) and site.is_natural(name))
        self._atoms[name] = Atom(
            text, type_name(node.type), site.typical.samples.get(name), is_natural
        )
        return Value(text, Polynomial.of(name))

    def _field(self, node: m.Field, record: Value, kept: Value) -> Value:
        key = f".{node.name}"
        is_fixed = record.is_fixed and self._site.is_fixed(key) and "." not in self._site.changed
        if not (is_fixed and kept.text):
            return kept
        if not build.is_integer(node.type):
            return dataclasses.replace(kept, is_fixed=True)
        text, sample = spelling.bare(kept.text), self._site.typical.samples.get(key)
        if "->" in text and not self._site.is_followed(text.rpartition("->")[0]):
            return kept
        self._atoms[f"({text})"] = Atom(text, type_name(node.type), sample, is_unsigned(node.type))
        return dataclasses.replace(kept, number=Polynomial.of(f"({text})"))

    def _named_constant(self, node: m.Expression, is_typed: bool) -> Value | None:
        """The patch says `RADIUS` and not 2, so that it stays right when that is changed."""
        site = self._site
        if not build.is_integer(node.type) or (value := _constant(node)) is None:
            return None
        word = site.source(node)
        if not is_typed:
            if not isinstance(node, m.Constant) or self._helper is not None or abs(value) < 2:
                return None
            words = sorted(written.words(word))
            word = next((w for w in words if self._value_of(w) == value), "")
        elif printing.is_implied(node):
            return None
        if not re.fullmatch(r"[A-Za-z_][\w:]*", word) or word in site.macros.loose:
            return None
        if word in ("true", "false") or word in map(written_name, site.changed):
            return None
        of = type_name(node.type)
        self._atoms.setdefault(f"({word})", Atom(word, of, Sample(value, value), value >= 0, True))
        text = word if is_typed else printing.converted(site, word, m.INT32, node.type)
        return Value(text, Polynomial.of(f"({word})"))

    def _value_of(self, word: str) -> int | None:
        if (atom := self._atoms.get(f"({word})")) and atom.is_constant and atom.sample:
            return atom.sample.low if atom.type == "int32" else None
        macros = self._site.macros
        macro = None if word in macros.unsure | macros.given else macros.defined.get(word)
        is_sure = macro and not macro.is_conditional
        return int(macro.body) if macro and is_sure and NUMBER.fullmatch(macro.body) else None

    def _call(self, node: m.Call, parts: Sequence[Value], shown: bool, kept: Value) -> Value:
        """A helper is written out if that rids it of a boundary condition."""
        callee, made = self._site.scope.program.functions[node.function], self._assumptions.made
        if len(callee.parameters) != len(parts) or not is_plain_value(node):
            return kept
        self._helper_calls += 1
        if self._helper_calls > MAX_HELPER_CALLS or self._site.scope.effects.hidden(node):
            return kept
        caller, mark = self._helper, len(made)
        self._helper = {
            parameter.name: dataclasses.replace(self._alone(argument, part, shown), is_new=False)
            for parameter, argument, part in zip(
                callee.parameters, node.arguments, parts, strict=True
            )
            if parameter.name not in ("this", "self")
        }
        result = self._run(callee.body, self._helper)
        self._helper = caller
        is_simpler = any(assumed.test for assumed in made[mark:])
        if result and result.text and is_simpler and "?" not in result.text:
            made[mark:] = [
                dataclasses.replace(a, test=node.span) if a.test else a for a in made[mark:]
            ]
            return dataclasses.replace(result, is_new=True, keeps_form=False)
        if result and result.number is not None and len(made) == mark:
            text = kept.text if shown else result.text
            return dataclasses.replace(kept, text=text, number=result.number)
        del made[mark:]
        return kept

    def _run(self, body: m.Body, known: dict[str, Value]) -> Value | None:
        """What a helper returns, if every test on the way is decided."""
        pending = list(body)
        while pending:
            statement = pending.pop(0)
            inside = printing.operands(statement)[:1] if isinstance(statement, m.If) else None
            if isinstance(statement, m.While):
                inside = [statement.condition]
            if not all(map(is_plain_value, inside or printing.operands(statement))):
                return None
            match statement:
                case m.Return(value) if value:
                    return self.value(value, False)
                case m.Declare(m.Variable(name, m.Number() | m.Pointer(), "private"), value):
                    known[name] = self.value(value, False) if value else Value(None)
                case m.Assign(m.Name(name)) if value := assigned(statement):
                    known[name] = self.value(value, False)
                case m.If(test, then, other) if (holds := self.truth(test, False)[1]) is not None:
                    pending[:0] = then if holds else other
                case m.While(test, tests_first=True) if self.truth(test, False)[1] is False:
                    pass
                case _:
                    return None
        return None


def is_plain_value(expression: m.Expression) -> bool:
    """Whether it assigns to nothing. Loops that hold other effects are never split."""
    return not tree.find(expression, m.Assign)


def assigned(assign: m.Assign) -> m.Expression | None:
    """The target's new value, unless `+=` or the like hides a conversion."""
    if assign.operator is None:
        return assign.value
    if assign.value.type != assign.type or type_name(assign.type).endswith(("8", "16", "bool")):
        return None
    return m.Binary(assign.operator, assign.target, assign.value, assign.type, span=assign.span)


def _constant(node: m.Expression) -> int | None:
    """Not of what may wrap around."""
    parts = [part for part in tree.walk(node) if isinstance(part, m.Expression)]
    is_safe = isinstance(node, m.Constant) or all(part.type == m.INT32 for part in parts)
    value = build.whole(node) if is_safe else None
    return value if value is not None and abs(value) < 1 << 30 else None


def _is_test(node: m.Expression) -> bool:
    """Whether its value is 0 or 1."""
    symbol = node.operator if isinstance(node, m.Binary | m.Unary) else ""
    return symbol in (*build.COMPARISONS, "&&", "||", "!")
