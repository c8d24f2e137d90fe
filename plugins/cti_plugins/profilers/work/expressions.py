"""The model's expressions as GNU C that counts as it computes.

Every pointer and array is a `char *`, and addresses are worked out in bytes, so that C's own
rules for them never have to match another language's.
"""

import json
import math
from collections.abc import Callable, Sequence
from functools import partial

from cti.source import build, builtins, tree
from cti.source import model as m
from cti.source.analysis import layout
from cti.source.analysis.flops import flops, is_float, lanes
from cti.source.program import Program

SHUFFLE = "a call of __shfl"
UPDATES = {
    "add": "old + given0",
    "sub": "old - given0",
    "and": "old & given0",
    "or": "old | given0",
    "xor": "old ^ given0",
    "min": "min(old, given0)",
    "max": "max(old, given0)",
    "exchange": "given0",
    "compare_exchange": "old == given0 ? given1 : old",
}


class Expressions:
    """Without `keeps_floats`, no floating-point value is ever assigned.

    The compiler then drops the arithmetic and the loads, and leaves only the counting.
    """

    def __init__(self, program: Program, keeps_floats: bool) -> None:
        self._program, self._keeps_floats = program, keeps_floats
        self.parameters: dict[str, m.Variable] = {}
        """Those of the function in hand."""
        self.typedefs: dict[str, str] = {}

    def __call__(self, node: m.Expression) -> str:
        text, operations = self._value(node), sum(flops(node).values())
        return f"(count({operations}), {text})" if operations else text

    def type(self, of: m.Type) -> str:
        size = layout.fixed_bytes(of)
        match of:
            case m.Number(name, 1):
                return "bool1" if name == "bool" else name
            case m.Number(name):
                vector = f"{name} __attribute__((vector_size({size}), aligned(1)))"
                self.typedefs[short := f"{name}_{size}"] = vector
                return short
            case m.Record():
                self.typedefs[f"record{size}"] = f"struct {{ char bytes[{size}]; }}"
                return f"record{size}"
        return "int" if isinstance(of, m.Opaque) else "char *"

    def extent(self, size: m.Expression) -> str:
        """An array keeps the extents that it had on entry, whatever becomes of the parameters."""

        def on_entry(node: m.Node) -> m.Node:
            match node:
                case m.Name(name, of, False) if name in self.parameters and build.is_integer(of):
                    return m.Name(f"{name}__first", of)
            return node

        return f"(int64){self(tree.transform(size, on_entry))}"

    def address(self, place: m.Expression) -> str:
        """That of a copy, if it is a mere value."""
        match place:
            case m.Name() if self._is_reference(place) or isinstance(place.type, m.Array):
                return identifier(place.name, place.is_global)
            case m.Name():
                return f"(char *)&{identifier(place.name, place.is_global)}"
            case m.Element():
                base, steps = layout.subscript(place)
                offsets = (f"(int64){self(index)} * {self.extent(step)}" for index, step in steps)
                return f"({' + '.join([self(base), *offsets])})"
            case m.Field(record, name) if isinstance(record.type, m.Record):
                return f"({self.address(record)} + {layout.field_offset(record.type, name)})"
            case m.Lanes(vector, (lane,)):
                return f"({self.address(vector)} + {lane * layout.fixed_bytes(place.type)})"
        return f"(char *)({self.type(place.type)}[]){{{self(place)}}}"

    def fill(self, address: str, of: m.Type, value: m.Expression) -> str:
        """Statements that give zeroed memory its first value."""
        if isinstance(value, m.Aggregate):
            parts, offset = [], 0
            for at, item in enumerate(value.items):
                held = item.type
                if isinstance(of, m.Record):
                    name, held = of.fields[at]
                    offset = layout.field_offset(of, name)
                parts.append(self.fill(f"{address} + {offset}", held, item))
                if isinstance(of, m.Number):  # A float3 in a float4 brings no padding.
                    offset += lanes(held) * layout.fixed_bytes(m.Number(of.name))
                else:
                    offset += layout.fixed_bytes(held)
            return " ".join(parts)
        if not isinstance(of, m.Array):
            return f"AT({self.type(of)}, {address}) = {self(value)};"
        size = self.extent(layout.size_bytes(of))
        if isinstance(value.type, m.Array):
            return f"memmove({address}, {self(value)}, {size});"
        each = self.type(of.element)
        return (
            f"{{ {each} each = {self(value)}; for (int64 at = 0; at < {size}; at += sizeof each) "
            f"AT({each}, {address} + at) = each; }}"
        )

    def _value(self, node: m.Expression) -> str:
        of = self.type(node.type)
        match node:
            case m.Unknown(reason, _, parts) if SHUFFLE in reason and self._ignores(node.type):
                return f"({', '.join(self(x) for x in parts if isinstance(x, m.Expression))}, 0)"
            case m.Unknown(reason) | m.Cast(m.Unknown(reason), m.Record()):
                return self._refusal(node, reason)
            case m.Constant(value):
                return self._lanewise(node.type, [], lambda: _literal(value))
            case m.Lanes(vector, chosen) if len(chosen) > 1:
                items = ", ".join(f"whole[{lane}]" for lane in chosen)
                return f"({{ __auto_type whole = {self(vector)}; ({of}){{{items}}}; }})"
            case m.Name() | m.Element() | m.Field() | m.Lanes():
                return self._load(node)
            case m.Address(target):
                return self.address(target)
            case m.Aggregate() if not isinstance(node.type, m.Array):
                filling = self.fill("(char *)&made", node.type, node)
                return f"({{ {of} made = {{}}; {filling} made; }})"
            case m.Cast(operand) if not isinstance(node.type, m.Record):
                return self._lanewise(node.type, [operand], lambda a: a)
            case m.Cast(operand):
                return self(operand)
            case m.Unary(operator, operand):
                sign = "-" if operator == "!" and lanes(node.type) > 1 else ""
                return self._lanewise(node.type, [operand], lambda a: f"{sign}{operator}{a}")
            case m.Binary(",", left, right):
                return f"({self(left)}, {self(right)})"
            case m.Binary(_, left, right):
                return self._lanewise(node.type, [left, right], partial(self._apply, node))
            case m.Select(condition, then, otherwise) if lanes(condition.type) > 1:
                operands = [condition, then, otherwise]
                return self._lanewise(node.type, operands, lambda c, a, b: f"{c} < 0 ? {a} : {b}")
            case m.Select(condition, then, otherwise):
                return f"({self(condition)} ? {self(then)} : {self(otherwise)})"
            case m.Assign():
                return self._assign(node)
            case m.Atomic(operation, target, operands):
                return self._update(target, operands, UPDATES[operation], True, "old")
            case m.Call(name, arguments):
                pairs = zip(self._program.functions[name].parameters, arguments, strict=False)
                passed = (self.address(a) if p.by_reference else self(a) for p, a in pairs)
                return f"f_{name}({', '.join(passed)})"
            case m.Builtin():
                return self._builtin(node)
            case m.WorkItem(query, dimension):
                return f"(({of})get_{query}({dimension}))"
        return self._refusal(node, "an array used as a value")

    def _ignores(self, of: m.Type) -> bool:
        return is_float(of) and not self._keeps_floats

    def _refusal(self, node: m.Expression, what: str) -> str:
        """It counts only if it is reached."""
        place = f" at {node.span.file}:{node.span.line}" if node.span.file else ""
        reason = json.dumps(f"CTI cannot follow {what}{place}", ensure_ascii=False)
        return f"(give_up({reason}), ({self.type(node.type)}){{0}})"

    def _load(self, place: m.Expression) -> str:
        if isinstance(place.type, m.Array):
            return self.address(place)
        if isinstance(place.type, m.Opaque):
            return self._refusal(place, f"a value of type {place.type.spelling}")
        macro = "READ" if self._may_be_argument(place) else "AT"
        return f"{macro}({self.type(place.type)}, {self.address(place)})"

    def _assign(self, node: m.Assign) -> str:
        target, value = node.target, node.value
        if isinstance(target, m.Lanes) and len(target.lanes) > 1:
            assert isinstance(target.type, m.Number)
            whole = m.Name("assigned__lanes", value.type)
            steps = []
            for at, lane in enumerate(target.lanes):
                one = m.Lanes(target.vector, (lane,), m.Number(target.type.name))
                part = m.Lanes(whole, (at,), one.type) if lanes(value.type) > 1 else whole
                steps.append(self._assign(m.Assign(one, part, one.type, node.operator)))
            held = identifier(whole.name)
            return f"({{ __auto_type {held} = {self(value)}; {'; '.join(steps)}; {held}; }})"
        new = "given0"
        if node.operator is not None:
            new = self._apply(m.Binary(node.operator, target, value, target.type), "old", new)
        result = "old" if node.yields_old else "new"
        return self._update(target, [value], new, node.operator is not None, result)

    def _update(
        self,
        target: m.Expression,
        given: Sequence[m.Expression],
        new: str,
        reads: bool,
        result: str,
    ) -> str:
        of, is_tracked = self.type(target.type), self._may_be_argument(target)
        if isinstance(target.type, m.Array | m.Opaque):
            return self._refusal(target, "an assignment to a whole array or object")
        read, write = ("READ", "WRITE") if is_tracked else ("AT", "AT")
        store = f"{write}({of}, at) = new"
        if self._ignores(target.type):
            store = f"touch(written_bits, at, sizeof({of}))" if is_tracked else ""
        old = f"{of} old = {read}({of}, at);" if reads else ""
        return (
            f"({{ {self._bind(given)} char *at = {self.address(target)}; {old} "
            f"{of} new = {new}; {store}; {result}; }})"
        )

    def _apply(self, node: m.Binary, left: str, right: str) -> str:
        operator, targets = node.operator, [layout.pointee(x.type) for x in (node.left, node.right)]
        steps = [target and self.extent(layout.size_bytes(target)) for target in targets]
        if operator in ("+", "-") and any(steps):
            if all(steps):
                return f"({left} - {right}) / {steps[0]}"
            if steps[0]:
                return f"{left} {operator} (int64){right} * {steps[0]}"
            return f"{right} + (int64){left} * {steps[1]}"
        is_mask = lanes(node.type) > 1 and operator in (*build.COMPARISONS, "&&", "||")
        return f"{'-' * is_mask}({left} {operator} {right})"

    def _builtin(self, node: m.Builtin) -> str:
        name, arguments = node.name, node.arguments
        names = [f"given{at}" for at in range(len(arguments))]
        if name in builtins.GEOMETRIC and isinstance(vector := arguments[0].type, m.Number):
            call = f"{name}({vector.name}, {vector.lanes}, {', '.join(names)})"
        else:
            for at, argument in enumerate(arguments):
                names[at] += "[lane]" if lanes(argument.type) > 1 else ""
            call = "0" if name == "print" else f"{name}({', '.join(names)})"
        if name == "free":
            return f"({{ {self._bind(arguments)} {call}; 0; }})"
        return self._in_lanes(node.type, arguments, call)

    def _lanewise(
        self, of: m.Type, operands: Sequence[m.Expression], formula: Callable[..., str]
    ) -> str:
        if lanes(of) == 1:
            return f"(({self.type(of)})({formula(*map(self, operands))}))"
        names = (f"given{at}{'[lane]' * (lanes(x.type) > 1)}" for at, x in enumerate(operands))
        return self._in_lanes(of, operands, formula(*names))

    def _in_lanes(self, of: m.Type, operands: Sequence[m.Expression], formula: str) -> str:
        each = f"for (int lane = 0; lane < {lanes(of)}; lane++)"
        target = "made[lane]" if lanes(of) > 1 else "made"
        return (
            f"({{ {self._bind(operands)} {self.type(of)} made = {{0}}; "
            f"{each} {target} = {formula}; made; }})"
        )

    def _bind(self, values: Sequence[m.Expression]) -> str:
        return " ".join(
            f"{self.type(x.type)} given{at} = {self(x)};" for at, x in enumerate(values)
        )

    def _is_reference(self, name: m.Name) -> bool:
        parameter = None if name.is_global else self.parameters.get(name.name)
        return parameter is not None and parameter.by_reference

    def _may_be_argument(self, place: m.Expression) -> bool:
        """Whether it may lie in one of the codelet's arrays. The others can stay in registers."""
        match place:
            case m.Name(name, m.Array(), False):
                return name in self.parameters
            case m.Name():
                return self._is_reference(place)
            case m.Element():
                base, _ = layout.subscript(place)
                return isinstance(base.type, m.Pointer) or self._may_be_argument(base)
            case m.Field(whole) | m.Lanes(whole):
                return self._may_be_argument(whole)
        return isinstance(place.type, m.Array)


def identifier(name: str, is_global: bool = False) -> str:
    return f"{'g' if is_global else 'v'}_{name}"


def _literal(value: float) -> str:
    if isinstance(value, int):
        return f"{value % 2**64}ull" if value >= 0 else f"(int64){value % 2**64}ull"
    return value.hex() if math.isfinite(value) else str(value).upper().replace("INF", "INFINITY")
