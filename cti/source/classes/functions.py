"""The functions, members and constants that a class's kernels reach, read on first use."""

import dataclasses
import itertools
import re
from collections.abc import Sequence

from cti.source import build, tree
from cti.source import model as m
from cti.source.c import text, types
from cti.source.c.libclang import Cursor
from cti.source.classes import expressions, lambdas, written
from cti.source.classes.description import Member
from cti.source.classes.expressions import DeviceExpressions
from cti.source.classes.records import Records
from cti.source.classes.statements import DeviceStatements

WORDS = {
    "+": "plus",
    "-": "minus",
    "*": "times",
    "/": "over",
    "%": "modulo",
    "=": "equal",
    "<": "less",
    ">": "greater",
    "!": "not",
    "&": "and",
    "|": "or",
    "^": "xor",
    "~": "flip",
    "[]": "at",
    "()": "call",
}


class Functions:
    def __init__(self, family: Sequence[Cursor]) -> None:
        """`family` is the class and then its bases."""
        self.records = Records()
        self.functions: dict[str, m.Function] = {}
        self.members: dict[str, Member] = {}
        self.constants: dict[str, m.Declare] = {}
        self.needs_private = False
        self.methods = [c for owner in family for c in owner.children if c.kind == "CXX_METHOD"]
        self._family = {owner.identity for owner in family}
        self._names = build.Names()
        self._keys: dict[str, str] = {}

    def is_own(self, declaration: Cursor) -> bool:
        return declaration.parent is not None and declaration.parent.identity in self._family

    def overrider(self, method: Cursor) -> Cursor:
        """What a call of it runs, on an object of the class."""
        if method.kind != "CXX_METHOD" or not method.is_virtual or not self.is_own(method):
            return method
        wanted = _signature(method)
        return next((other for other in self.methods if _signature(other) == wanted), method)

    def function(self, declaration: Cursor) -> str | None:
        cursor = declaration.definition
        if not cursor or cursor.is_library or not (block := written.body(cursor)):
            return None
        if cursor.kind == "CONSTRUCTOR" and cursor.is_defaulted:
            return None
        if cursor.identity not in self._keys:
            self._keys[cursor.identity] = key = self._names.unique(self._name(cursor))
            self.functions[key] = self._translate(key, cursor, block)
        return self._keys[cursor.identity]

    def add(self, function: m.Function) -> str:
        key = self._names.unique(function.name)
        self.functions[key] = dataclasses.replace(function, name=key)
        return key

    def outlined(self, name: str, variables: Sequence[Cursor], block: Cursor, of: m.Type) -> str:
        """A function made of a loop, or of a lambda's body."""
        read = DeviceExpressions(self)
        parameters = _parameters(read, variables)
        body = DeviceStatements(read, self.functions, False)(block)
        body = build.placed((*read.temporaries, *body), block.span)
        return self.add(m.Function(name, tuple(parameters), of, body, span=block.span))

    def closure(self, closure: lambdas.Closure, callee: Cursor, outer: DeviceExpressions) -> str:
        """`callee` is the lambda's `operator()`."""
        read = DeviceExpressions(self)
        read.names, read.this, read.closures = outer.names, outer.this, dict(outer.closures)
        read.bound.update(closure.bound)
        parameters = _parameters(read, callee.arguments)
        gives_place = expressions.returns_place(callee)
        block = written.body(callee)
        assert block is not None
        body = DeviceStatements(read, self.functions, gives_place)(block)
        body = build.placed((*read.temporaries, *body), block.span)
        parameters += (lambdas.parameter(name, body, self.functions) for name in closure.captured)
        returns = self.records.convert(callee.result_type)
        returns = m.Pointer(returns) if gives_place else returns
        return self.add(m.Function(closure.name, tuple(parameters), returns, body, span=block.span))

    def missing(self, callee: Cursor, of: m.Type) -> m.Unknown:
        name = re.sub(r"__\w+::", "", callee.qualified_name)
        if re.search(r"<<|print|put[sc]", callee.name):
            return m.Unknown("a kernel cannot print. Print in the control function", of)
        if re.search(r"rand\d*$|_engine|_distribution", name):
            fix = "Compute random numbers from the loop's counter, with a hash"
            return m.Unknown(f"{name} keeps a state from one call to the next. {fix}", of)
        if callee.is_library:
            fix = "Write it out with loops and arithmetic, or call it in the control function"
            return m.Unknown(f"{name} does not exist on a device. {fix}", of)
        fix = "Define it in a header or in the class's source, or slice the folder that holds it"
        return m.Unknown(f"the body of {name} is not among the sources. {fix}", of)

    def member(self, path: str, use: Cursor) -> m.Name:
        field = use.referenced or use
        self.needs_private |= field.is_private
        if path not in self.members:
            name, of = self._names.unique(path.replace(".", "_")), self.records.convert(use.type)
            self.members[path] = Member(name, path, of, field.span)
        return m.Name(self.members[path].name, self.members[path].type, is_global=True)

    def global_variable(self, declaration: Cursor) -> m.Expression:
        cursor = declaration if declaration.initializer else declaration.definition or declaration
        of = self.records.convert(cursor.type)
        if not types.is_const(cursor.type) or isinstance(of, m.Pointer) or not cursor.initializer:
            fix = "Make it a constant, or a member of the class"
            return m.Unknown(f"{cursor.name} is a global variable, which a device lacks. {fix}", of)
        if cursor.identity not in self.constants:
            value = DeviceExpressions(self)(cursor.initializer)
            variable = m.Variable(self._names.unique(cursor.name), of, is_const=True)
            self.constants[cursor.identity] = m.Declare(variable, value, span=cursor.span)
        return m.Name(self.constants[cursor.identity].variable.name, of, is_global=True)

    def defaults(self, record: m.Record, read: DeviceExpressions) -> tuple[m.Expression, ...]:
        """The values of the fields that no initializer names."""
        values = []
        fields = self.records.declarations[record.name].fields
        for field, (_, of) in zip(fields, record.fields, strict=True):
            given = field.operands[-1:] if re.search(rb"[={]", text.of(field.span)) else []
            values.append(read(given[0]) if given else self.default(of, read))
        return tuple(values)

    def default(self, of: m.Type, read: DeviceExpressions) -> m.Expression:
        held = tree.element_type(of)
        if not isinstance(held, m.Record):
            return m.Aggregate((), of)
        plain = (one for one in self.constructors(held) if not one.arguments)
        return read.construct(of, next(plain, None))

    def constructors(self, of: m.Type) -> list[Cursor]:
        """Those that a person wrote, but for copies."""
        if not isinstance(of, m.Record) or self.records.is_pair(of):
            return []
        parts = self.records.declarations[of.name].declaration.children
        return [p for p in parts if p.kind == "CONSTRUCTOR" and not (p.copies or p.is_defaulted)]

    def _name(self, cursor: Cursor) -> str:
        name, parent = cursor.name.partition("<")[0], cursor.parent
        if symbol := re.fullmatch(r"operator\s*(\W+)", cursor.name):
            name = "_".join(WORDS.get(s, "op") for s in re.findall(r"\[\]|\(\)|\S", symbol[1]))
        name = re.sub(r"\W+", "_", name)
        if cursor.kind == "CONSTRUCTOR":
            return f"new_{name}"
        is_method = cursor.kind != "FUNCTION_DECL" and not self.is_own(cursor)
        return (
            f"{parent.name}_{name}" if parent and is_method and parent.name.isidentifier() else name
        )

    def _translate(self, key: str, cursor: Cursor, block: Cursor) -> m.Function:
        read, returns = DeviceExpressions(self), self.records.convert(cursor.result_type)
        parameters, before, after = [], m.Body(), m.Body()
        is_method = cursor.kind != "FUNCTION_DECL" and not cursor.is_static
        if is_method and cursor.parent and not self.is_own(cursor):
            owner = self.records.convert(cursor.parent.type)
            read.this = m.Name(read.names.unique("self"), owner)
            is_const = cursor.is_const_method
            parameters = [m.Variable("self", owner, is_const=is_const, by_reference=True)]
        parameters += _parameters(read, cursor.arguments)
        if cursor.kind == "CONSTRUCTOR":
            returns = parameters.pop(0).type
            before, after = self._initializers(cursor, read), (m.Return(read.this),)
        gives_place = expressions.returns_place(cursor)
        body = DeviceStatements(read, self.functions, gives_place)(block)
        if after:
            body = tree.transform(body, lambda n: after[0] if isinstance(n, m.Return) else n)
        whole = (*read.temporaries, *before, *body, *after)
        returns = m.Pointer(returns) if gives_place else returns
        whole = build.placed(whole, dataclasses.replace(cursor.span, end=cursor.span.start))
        return m.Function(key, tuple(parameters), returns, whole, span=cursor.span)

    def _initializers(self, constructor: Cursor, read: DeviceExpressions) -> m.Body:
        """libclang lists a field, and then the value that it is given."""
        of, parts = read.this.type, constructor.children
        if not isinstance(of, m.Record):
            return ()
        pairs = list(itertools.pairwise(parts))
        given = {a.name: b for a, b in pairs if a.kind == "MEMBER_REF" and b.is_expression}
        for before, part in pairs:
            if before.kind == "TYPE_REF" and part.kind == "CALL_EXPR":  # It hands on to another.
                return (m.Declare(m.Variable("self", of), read(part)),)
        body: list[m.Statement] = [m.Declare(m.Variable("self", of))]
        for (name, held), default in zip(of.fields, self.defaults(of, read), strict=True):
            if name in given or expressions.is_set(default) or isinstance(held, m.Number):
                value = read(given[name]) if name in given else default
                body.append(m.Assign(m.Field(read.this, name, held), value, held))
        return tuple(body)


def _parameters(read: DeviceExpressions, cursors: Sequence[Cursor]) -> list[m.Variable]:
    variables = []
    for cursor in cursors:
        variable = read.variable(cursor)
        is_captured = cursor.kind == "VAR_DECL" and isinstance(variable.type, m.Array)
        is_shared = is_captured or cursor.type.kind in types.REFERENCES
        variables.append(dataclasses.replace(variable, by_reference=is_shared))
        read.bound[cursor.key] = m.Name(variable.name, variable.type)
    return variables


def _signature(method: Cursor) -> tuple[object, ...]:
    return method.name, method.is_const_method, [of.spelling for of in method.type.parameters]
