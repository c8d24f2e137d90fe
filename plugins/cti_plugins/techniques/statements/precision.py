"""Float literals and functions, where floats go to double only to be rounded back."""

import re
import struct

from cti.source import build, tree
from cti.source import model as m
from cti_plugins.techniques.statements.draft import HotDraft, Routine

FLOAT, DOUBLE = m.Number("float32"), m.Number("float64")
LITERAL = re.compile(r"[-+(\s]*((\d+\.\d*|\.\d+|\d+)([eE][-+]?\d+)?)[)\s]*")
FUNCTIONS = re.compile(
    r"sqrt|cbrt|exp(2|m1)?|log(2|10|1p)?|pow|hypot|a?(sin|cos|tan)h?|atan2|erfc?|f(abs|min|max)"
)
OVERLOADED = ("abs", "min", "max")
SMALLEST, LARGEST = 1e-18, 1e18
"""A product of two such numbers is still a normal float."""
REASON = (
    "A literal such as 0.5, or a function such as exp, takes float data to double and back; in "
    "float, twice as many values fit in a vector."
)
ASSUMES = "Float's precision and range are enough for the steps towards a float result."


def rewrite(draft: HotDraft, routine: Routine) -> None:
    if not draft.is_fast or routine.is_generic:
        return
    nodes = [node for site in routine.sites for node in site.nodes]
    # A value that a test works out in double would otherwise be worked out twice.
    tests = (n for n in nodes if isinstance(n, m.Binary) and n.operator in build.COMPARISONS)
    tested = {side for test in tests for side in (test.left, test.right)}
    for node in nodes:
        match node:
            case m.Cast(value, m.Number("float32", 1)) if value.type == DOUBLE:
                narrowing = _Narrowing(draft, routine, steps=0)
            case m.Assign(_, value, m.Number("float32", 1), str()) if value.type == DOUBLE:
                narrowing = _Narrowing(draft, routine, steps=1)
            case _:
                continue
        if value in tested:
            continue
        # Compilers narrow a single step themselves, if floats hold its operands exactly.
        if narrowing.reach(value) and narrowing.has_data and narrowing.steps > 1:
            for start, end, text in narrowing.edits:
                draft.replace(routine.source, start, end, text)
            draft.narrowed |= narrowing.nodes
            if narrowing.edits:
                draft.note("precision", node, REASON, ASSUMES)


class _Narrowing:
    """The edits that make all of one double expression float."""

    def __init__(self, draft: HotDraft, routine: Routine, steps: int) -> None:
        self._draft, self._routine, self._source = draft, routine, routine.source
        self.steps, self.has_data = steps, False
        self.edits: list[tuple[int, int, str]] = []
        self.nodes: set[int] = set()

    def reach(self, node: m.Expression, *, must_be_float: bool = False) -> bool:
        """`must_be_float`: an integer would not do, since C++ would pick the double overload."""
        if not self._routine.holds(node):
            return False
        self.nodes.add(id(node))
        is_double = node.type == DOUBLE and not _widens_float(node)
        if is_double and _is_constant(node) and self._is_name(node):
            return self._named_constant(node)
        match node:
            case m.Constant(value):
                return self._literal(node, value, must_be_float)
            case m.Cast(inner) if inner.span != node.span and not self._is_bracketed(node, inner):
                return False  # Its author asked for double.
            case m.Cast(m.Constant(int(value)) as inner):
                return self._literal(inner, value, must_be_float)
            case _ if node.type == FLOAT or _widens_float(node):
                self.has_data |= not _is_constant(node)
                return True
            case _ if node.type != DOUBLE or self._has_cast(node):
                return False
            case m.Unary("-", inner):
                return self.reach(inner, must_be_float=must_be_float)
            case m.Select(_, then, otherwise):
                return self._pair(then, otherwise)
            case m.Binary("+" | "-" | "*" | "/", left, right):
                self.steps += not _is_constant(node)
                return self._pair(left, right)
            case m.Builtin():
                return self._function(node)
        return False

    def _pair(self, left: m.Expression, right: m.Expression) -> bool:
        return self.reach(left) and self.reach(right)

    def _literal(self, node: m.Expression, value: float, must_be_float: bool) -> bool:
        found = LITERAL.fullmatch(self._source.code, node.span.start, node.span.end)
        if not found or not self._fits(value):
            return False
        if not found[1].isdecimal():
            self.edits.append((*found.span(1), f"{found[1]}f"))
        elif must_be_float:
            self.edits.append((*found.span(1), f"{abs(value):.1f}f"))
        return True

    def _named_constant(self, node: m.Expression) -> bool:
        """A macro such as M_PI."""
        values = [constant.value for constant in tree.find(node, m.Constant)]
        if not (self._routine.is_whole(node) and all(map(self._fits, values))):
            return False
        start, end = self._source.bare(node.span)
        name = self._source.code[start:end]
        is_one_token = isinstance(node, m.Constant)
        self.edits.append((start, end, f"(float){name}" if is_one_token else f"(float)({name})"))
        return True

    def _function(self, node: m.Builtin) -> bool:
        call = self._source.call(node)
        if not call or any(argument.span == node.span for argument in node.arguments):
            return False
        is_overloaded = bool(call[1] and "std" in call[1]) or call[2] in OVERLOADED
        if not (FUNCTIONS.fullmatch(call[2]) or call[2] in OVERLOADED):
            return False
        # std::cos of a float is always the compiler's built-in.
        if call[2] == "cos" and "-fno-builtin-cos" in self._draft.codelet.flags:
            is_overloaded = False
        if not is_overloaded:
            self.edits.append((call.start(), call.end(2), f"{call[2]}f"))
        self.steps += 0 if node.name in OVERLOADED or _is_constant(node) else 2
        return all(self.reach(part, must_be_float=is_overloaded) for part in node.arguments)

    def _fits(self, value: float) -> bool:
        if value and not SMALLEST <= abs(value) <= LARGEST:
            return False
        (rounded,) = struct.unpack("f", struct.pack("f", value))
        self.steps += rounded != value
        # 0.9999999 matters for its distance from 1, which rounding would change.
        return bool(abs(rounded - value) <= 1e-5 * abs(value - round(value)) or abs(value) > 2)

    def _is_name(self, node: m.Node) -> bool:
        return self._source.code[slice(*self._source.bare(node.span))].isidentifier()

    def _is_bracketed(self, outer: m.Node, inner: m.Node) -> bool:
        return self._source.bare(outer.span) == self._source.bare(inner.span)

    def _has_cast(self, node: m.Expression) -> bool:
        """The model drops a cast from double to double, but its text is in the span."""
        start, end = self._source.bare(node.span)
        parts = [part.span for part in tree.children(node)]
        around = self._source.code[start : min((p.start for p in parts), default=end)]
        return not isinstance(node, m.Builtin) and bool(re.search(r"\w", around))


def _widens_float(node: m.Expression) -> bool:
    return isinstance(node, m.Cast) and node.operand.type == FLOAT


def _is_constant(node: m.Expression) -> bool:
    return not any(isinstance(part, m.Name | m.Call | m.Unknown) for part in tree.walk(node))
