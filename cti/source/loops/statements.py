"""What a statement of a nest reads and writes."""

import dataclasses
from collections.abc import Iterator

from cti.source import builtins, tree
from cti.source import model as m
from cti.source.loops import pointers, reductions, speculation
from cti.source.loops.effects import WITHOUT_EFFECTS
from cti.source.loops.indexing import Indexing
from cti.source.loops.language import Source
from cti.source.loops.nest import UNKNOWN_TRIPS, Access, Step
from cti.source.loops.scope import OutOfReachError, Scope, written_name

DIVISION, MATH_CALL = 4, 20


class Statements:
    def __init__(self, scope: Scope, indexing: Indexing, text: Source) -> None:
        self._scope, self._indexing, self._text = scope, indexing, text
        self._whole: list[m.Statement] = []
        self._of_calls: dict[str, int] = {}

    def step(self, parts: m.Body, span: m.Span) -> Step:
        """One statement as written. It has several parts if it declares several variables."""
        declares = tree.find(parts, m.Declare)
        branches = (s for test in tree.find(parts, m.If) for s in (*test.then, *test.otherwise))
        self._whole = [*parts, *branches]
        return Step(
            self._text.dedented(span),
            tuple(access for part in parts for access in self._accesses(part, False)),
            tuple(declare.variable.name for declare in declares),
            is_alias=all(map(self._is_alias, parts)),
            copies=len(parts) == 1 and self._is_copy(parts[0]),
            tests_only_data=speculation.tests_only_data(parts, self._indexing),
            arithmetic=sum(map(self._arithmetic, tree.walk(parts))),
            calls=tuple(
                self._indexing.counters_in(call)
                for call in tree.find(parts, m.Builtin)
                if self._arithmetic(call) == MATH_CALL
            ),
            line=span.line,
        )

    def _is_alias(self, statement: m.Statement) -> bool:
        if not isinstance(statement, m.Declare) or statement.value is None:
            return False
        variable = statement.variable
        is_costly = not isinstance(variable.type, m.Pointer) and any(
            isinstance(node, m.Builtin | m.Aggregate)
            or (isinstance(node, m.Binary) and node.operator in "/%")
            or (isinstance(node, m.Call) and self._scope.inlined(node) is None)
            for node in tree.walk(statement.value)
        )
        return not is_costly and self._indexing.is_unchanged(m.Name(variable.name, variable.type))

    def _is_copy(self, statement: m.Statement) -> bool:
        match statement:
            case m.Assign(target, m.Name() | m.Element() as source, _, None):
                return target.type == source.type
            case m.Declare(variable, m.Name() | m.Element() as source):
                return variable.type == source.type
        return False

    def _arithmetic(self, node: m.Node) -> int:
        match node:
            case m.Binary("/" | "%") | m.Assign(operator="/" | "%") | m.Builtin("sqrt"):
                return DIVISION
            case m.Builtin(name):
                return MATH_CALL if name in builtins.MATH else 1
            case m.Binary(type=m.Number(is_float=True)) | m.Assign(operator=str()) | m.Select():
                return 1
            case m.For() | m.While():
                return UNKNOWN_TRIPS * sum(map(self._arithmetic, tree.walk(node.body)))
            case m.Call(name) if self._scope.effects.only_reads(name):
                if name not in self._of_calls:
                    nodes = tree.walk(self._scope.program.functions[name])
                    self._of_calls[name] = sum(map(self._arithmetic, nodes))
                return self._of_calls[name]
        return 0

    def _reduction(self, node: m.Node) -> reductions.Reduction | None:
        if not any(node is statement for statement in self._whole):  # Its value is used.
            return None
        if isinstance(node, m.Assign) and isinstance(node.value, m.Call):
            node = dataclasses.replace(node, value=self._scope.inlined(node.value) or node.value)
        return reductions.of(node)

    def _accesses(self, node: m.Node, maybe: bool) -> Iterator[Access]:
        match node:
            case m.Assign() | m.If() if found := self._reduction(node):
                for term in found.terms:
                    yield from self._accesses(term, maybe)
                yield from self._inside(found.target, maybe)
                yield self._access(found.target, maybe, writes=True, reduction=found.operator)
            case m.Declare(variable, value):
                yield from self._declared(variable, value, maybe)
            case m.Assign(target, value, _, operator):
                if not isinstance(target.type, m.Number):
                    raise OutOfReachError("it assigns to a pointer or a struct")
                yield from self._accesses(value, maybe)
                yield from self._inside(target, maybe)
                yield self._access(target, maybe, writes=True, reads=bool(operator))
            case m.Name(name) if name in self._indexing.counters:
                pass
            case m.Name() | m.Element() | m.Field():
                if isinstance(node.type, m.Record | m.Opaque):
                    raise OutOfReachError("it copies a struct")
                yield from self._inside(node, maybe)
                if isinstance(node.type, m.Number):
                    yield self._access(node, maybe)
            case m.Address(target):
                yield from self._inside(target, maybe)
            case m.If() | m.Select() | m.Binary("&&" | "||"):
                for position, part in enumerate(tree.children(node)):
                    yield from self._accesses(part, maybe or bool(position))
            case m.Call(name, arguments):
                inlined = None if self._scope.is_pure(name) else self._scope.inlined(node)
                if inlined is None and not self._scope.effects.only_reads(name):
                    raise OutOfReachError(f"it calls {name}, which may write to memory")
                for part in (inlined,) if inlined else arguments:
                    yield from self._accesses(part, maybe)
                if not (inlined or self._scope.is_pure(name)):
                    yield from self._read_by(node)
            case m.Builtin(name) if name not in WITHOUT_EFFECTS:
                raise OutOfReachError(f"it calls {name}")
            case m.Constant() | m.Unary() | m.Binary() | m.Cast() | m.Builtin() | m.Aggregate():
                for part in tree.children(node):
                    yield from self._accesses(part, maybe)
            case m.Unknown(reason):
                raise OutOfReachError(f"it holds something whose effect is unknown ({reason})")
            case m.For() | m.While():
                raise OutOfReachError(
                    "it holds a loop under a condition, or one that does not count"
                )
            case _:
                raise OutOfReachError(f"it holds a {type(node).__name__.lower()} statement")

    def _read_by(self, call: m.Call) -> Iterator[Access]:
        """Any element of the arrays that it is given."""
        function = self._scope.program.functions[call.function]
        for parameter, argument in zip(function.parameters, call.arguments, strict=False):
            if parameter.by_reference or pointers.ways(argument.type) not in ([], [""]):
                raise OutOfReachError(f"it gives {call.function} a struct or a reference")
            if not isinstance(argument.type, m.Number):
                yield self._indexing.anywhere_in(argument)

    def _declared(
        self, variable: m.Variable, value: m.Expression | None, maybe: bool
    ) -> Iterator[Access]:
        if variable.storage != "private" or isinstance(variable.type, m.Record | m.Opaque):
            raise OutOfReachError(f"it declares {variable.name}, which is static or a struct")
        if value is not None:
            yield from self._accesses(value, maybe)
        place: m.Expression = m.Name(variable.name, variable.type)
        if isinstance(variable.type, m.Number):
            yield self._access(place, maybe, writes=True, reads=False)
        elif isinstance(variable.type, m.Array):
            if not all(isinstance(d.extent, m.Constant) for d in variable.type.dimensions):
                raise OutOfReachError(f"it declares {variable.name}, whose length varies")
        elif not self._is_alias(m.Declare(variable, value)):
            raise OutOfReachError(f"the pointer {variable.name} is set from data")

    def _inside(self, place: m.Expression, maybe: bool) -> Iterator[Access]:
        """What is read on the way to a place."""
        match place:
            case m.Element(inner, indices):
                yield from self._inside(inner, maybe)
                for index in indices:
                    yield from self._accesses(index, maybe)
            case m.Field(inner):
                yield from self._inside(inner, maybe)
            case m.Name():
                pass
            case _:
                yield from self._accesses(place, maybe)

    def _access(
        self,
        place: m.Expression,
        maybe: bool,
        *,
        reads: bool = True,
        writes: bool = False,
        reduction: str = "",
    ) -> Access:
        assert isinstance(place.type, m.Number)
        root = tree.root_name(place)
        variable = self._scope.variables.get(root.name) if root else None
        is_foreign = isinstance(place, m.Name) and not self._scope.is_local(place.name)
        text = written_name(place.name) if isinstance(place, m.Name) else self._text.of_place(place)
        return dataclasses.replace(
            self._indexing.place(place),
            reads=reads,
            writes=writes,
            text=text,
            typed=text,
            type="" if is_foreign else self._text.type_of(place, variable),
            number=place.type.name,
            is_conditional=maybe,
            reduction=reduction,
        )
