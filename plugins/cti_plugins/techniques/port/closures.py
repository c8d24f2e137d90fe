"""A parallel nest cut loose from its function: what it is given, and what it hands back."""

import dataclasses
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from cti.slicer.lowering import simplifying
from cti.source import build, tree
from cti.source import model as m
from cti.source.loops import pointers
from cti.source.loops.scope import OutOfReachError, Scope, written_name
from cti_plugins.techniques.port import independence
from cti_plugins.techniques.port.flattening import Flattener, Needs, Place


@dataclass(frozen=True)
class Given:
    """A parameter of a kernel."""

    name: str
    type: m.Type
    """Of an array, its elements'."""
    host: m.Expression
    """What the codelet's function passes for it."""
    is_written: bool = False


@dataclass(frozen=True)
class Closure:
    loops: tuple[m.For, ...]
    """Without bodies, the outermost first. Each counts up, in 32 bits."""
    body: m.Body
    scalars: tuple[Given, ...]
    arrays: tuple[Given, ...]
    sums: tuple[Given, ...]
    needs: Needs

    @property
    def is_settled(self) -> bool:
        """Whether no other kernel can change what the host passes to this one."""
        hosts = tuple(given.host for given in (*self.scalars, *self.arrays))
        elements = tree.find(hosts, m.Element)
        return not tree.find(hosts, m.Call) and all(map(_is_descriptor, elements))


def close(
    loops: Sequence[m.For], body: m.Body, sums: Sequence[m.Expression], scope: Scope
) -> Closure:
    closer = _Closer(loops, body, sums, scope)
    headers = tuple(map(closer.header, loops))
    flat = closer.body(body)
    written = {root.name for a in tree.find(flat, m.Assign) if (root := tree.root_name(a.target))}
    private = [m.Declare(m.Variable(name, of)) for name, of in closer.private.items()]
    headers, flat = _as_written((headers, (*private, *flat)))
    return Closure(
        headers,
        flat,
        tuple(closer.scalars.values()),
        tuple(dataclasses.replace(a, is_written=a.name in written) for a in closer.arrays.values()),
        tuple(closer.sums.values()),
        closer.needs,
    )


class _Closer(Flattener):
    def __init__(
        self, loops: Sequence[m.For], body: m.Body, sums: Sequence[m.Expression], scope: Scope
    ) -> None:
        super().__init__(scope.program, Needs())
        self._scope = scope
        self.scalars: dict[m.Expression, Given] = {}
        self.arrays: dict[m.Expression, Given] = {}
        line = min(loop.span.line for loop in loops)
        self.sums = {place: Given(f"m_{_label(place)}_{line}", place.type, place) for place in sums}
        self._counters = {loop.variable.name for loop in loops}
        declared = {declare.variable.name for declare in tree.find(body, m.Declare)}
        inner = [loop.variable for loop in tree.find(body, m.For)]
        assigned = (assign.target for assign in tree.find(body, m.Assign))
        changed = {
            place.name: place.type
            for place in (*inner, *assigned)
            if isinstance(place, m.Name) and place.name not in declared and place not in self.sums
        }
        self._lent = (changed.keys() & {one.name for one in inner}) - independence.odd(body, scope)
        """Counters that were declared outside. Each loop can declare its own."""
        self.private = {name: of for name, of in changed.items() if name not in self._lent}
        self._own = declared | changed.keys() | self._counters

    def header(self, loop: m.For) -> m.For:
        start, stop = (simplifying.index(self._bound(end)) for end in (loop.start, loop.stop))
        step = build.whole(loop.step) or 0
        if step == -1:
            first = stop if loop.inclusive else build.integer("+", stop, build.ONE)
            start, stop = first, build.integer("+", start, build.ONE)
        elif step < 0:
            raise OutOfReachError("it counts down in strides. Count up")
        elif loop.inclusive:
            stop = build.integer("+", stop, build.ONE)
        counter = m.Name(loop.variable.name, m.INT32)
        return m.For(counter, start, stop, m.Constant(abs(step), m.INT32), ())

    def statement(self, node: m.Statement) -> Iterator[m.Statement]:
        update = independence.update_of(node, self._scope)
        if update is None or update.target not in self.sums:
            if isinstance(node, m.For) and node.variable.name in self._lent:
                yield m.Declare(m.Variable(node.variable.name, node.variable.type))
            yield from super().statement(node)
            return
        of = update.target.type
        member = m.Name(self.sums[update.target].name, of)
        if update.operator != "+":
            term = build.cast(self.value(update.terms[0]), of)
            yield m.Assign(member, m.Builtin(update.operator, (member, term), of), of)
            return
        assert isinstance(node, m.Assign)
        term = self.value(node.value if node.operator else _without(update.target, node.value))
        term = build.cast(term, of)
        yield m.Assign(member, m.Unary("-", term, of) if node.operator == "-" else term, of, "+")

    def value(self, node: m.Expression) -> m.Expression:
        match node:
            case m.Name(name, of) if name in self._counters:
                return build.cast(m.Name(name, m.INT32), of)
            case m.Name(name, _, True) if self._is_constant(name):
                pass
            case m.Name(name) if name not in self._own:
                return self._scalar(node)
            case m.Field(record) if self._is_outside(node) and (
                isinstance(record, m.Name) or _is_descriptor(record)
            ):
                return self._scalar(node)
        return super().value(node)

    def pointer(self, node: m.Expression) -> Place:
        match node:
            case m.Name(name, m.Pointer()) if name not in self._own and _is_offset(
                definition := self._scope.definitions.get(name)
            ):
                return self.pointer(definition or node)
            case m.Name() | m.Field() | m.Element(type=m.Pointer()) if self._is_outside(node):
                flat = self.flat(node.type, node)
                given = self._given(self.arrays, node, flat.target)
                return m.Name(given.name, flat), build.ZERO
        return super().pointer(node)

    def _bound(self, node: m.Expression) -> m.Expression:
        """The host needs it, to launch the kernel. So it reads the memory in it, too."""
        if tree.find(node, m.Call) or not all(map(_is_descriptor, tree.find(node, m.Element))):
            if tree.find(node, m.Builtin):
                raise OutOfReachError("its range is intricate. Put its ends in variables")
            return self._scalar(node)
        return self.value(node)

    def _scalar(self, node: m.Expression) -> m.Name:
        self.require(node.type, node)
        if not isinstance(node.type, m.Number):
            raise OutOfReachError(f"line {node.span.line} copies a struct. Use its fields")
        return m.Name(self._given(self.scalars, node, node.type).name, node.type)

    def _given(self, known: dict[m.Expression, Given], node: m.Expression, of: m.Type) -> Given:
        if node not in known:
            name = node.name if isinstance(node, m.Name) else _label(node)
            taken = {one.name for one in (*self.scalars.values(), *self.arrays.values())}
            while not isinstance(node, m.Name) and name in {*taken, *self._scope.variables}:
                name += "_at" if isinstance(node, m.Element) else "_of"
            known[node] = Given(name, of, node)
        return known[node]

    def _is_outside(self, node: m.Expression) -> bool:
        return self._own.isdisjoint(name.name for name in tree.find(node, m.Name))

    def _is_constant(self, name: str) -> bool:
        declare = self.globals.get(name)
        return bool(declare and declare.value and declare.variable.is_const)


def _as_written(code: tuple[tuple[m.For, ...], m.Body]) -> tuple[tuple[m.For, ...], m.Body]:
    """The model numbers a function's variables that share a name. In one kernel, few do."""
    whole = (*code[0], *code[1])
    own = {loop.variable.name for loop in code[0]} | {v.name for v in tree.find(whole, m.Variable)}
    meanings = Counter(map(written_name, own | {name.name for name in tree.find(whole, m.Name)}))

    def renamed(node: m.Node) -> m.Node:
        if isinstance(node, m.Name | m.Variable) and node.name in own:
            name = written_name(node.name)
            return dataclasses.replace(node, name=name) if meanings[name] == 1 else node
        return node

    return tree.transform(code, renamed)


def _label(place: m.Expression) -> str:
    match place:
        case m.Name(name):
            return written_name(name)
        case m.Field(record, name):
            return f"{_label(record)}_{name}"
        case m.Element(inner) | m.Cast(inner):
            return _label(inner)
    return "limit"


def _is_descriptor(place: m.Expression) -> bool:
    """A struct that leads to arrays. No kernel can write to one."""
    return isinstance(place.type, m.Record) and not pointers.is_plain_data(place.type)


def _is_offset(definition: m.Expression | None) -> bool:
    """Whether it only names a place in another array, which the kernel may use as well."""
    root = definition and tree.root_name(definition)
    if definition is None or root is None or not isinstance(root.type, m.Pointer | m.Array):
        return False
    return tree.element_type(root.type) == tree.element_type(definition.type)


def _without(target: m.Expression, total: m.Expression) -> m.Expression:
    """The terms of `target + a - b`."""
    match total:
        case m.Binary("+", left, right) if target in (left, right):
            return right if left == target else left
        case m.Binary("-", left, right) if left == target:
            return m.Unary("-", right, total.type)
        case m.Binary(symbol, left, right) if target in tree.walk(left):
            return m.Binary(symbol, _without(target, left), right, total.type)
        case m.Binary(symbol, left, right):
            return m.Binary(symbol, left, _without(target, right), total.type)
    raise OutOfReachError(f"line {total.span.line} adds in an unusual way. Write it with +=")
