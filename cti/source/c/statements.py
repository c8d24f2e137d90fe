"""C's statements in the model."""

import dataclasses
from collections.abc import Iterable, Mapping

from cti.source import build, tree
from cti.source import model as m
from cti.source.c import loops, switches, text, types
from cti.source.c.expressions import Expressions
from cti.source.c.libclang import Cursor

BARRIERS = ("barrier", "work_group_barrier", "__syncthreads")
# These order memory or advise the compiler, and change no value.
IGNORED = (
    "mem_fence",
    "__syncwarp",
    "__threadfence",
    "__threadfence_block",
    "__builtin_prefetch",
    "prefetch",
)


class Statements:
    """Translates the body of one function."""

    def __init__(
        self, read: Expressions, functions: Mapping[str, m.Function], returns_place: bool
    ) -> None:
        self._read, self._functions, self._returns_place = read, functions, returns_place
        self._break: m.Break | m.Goto = m.Break()

    def __call__(self, *cursors: Cursor) -> m.Body:
        body: list[m.Statement] = []
        for cursor in cursors:
            span = text.with_semicolon(cursor.span)
            made = list(self._translate(cursor))
            cursor.release()
            if cursor.is_expression and len(made) == 1:
                made = [tree.at(made[0], span)]
            body += (one if one.span.file else tree.at(one, span) for one in made)
        return tuple(body)

    def declare(self, cursor: Cursor) -> m.Body:
        read, written = self._read, cursor.initializer
        variable = read.variable(cursor)
        if written and (closure := _unwrapped(written)).kind == "LAMBDA_EXPR":
            read.lambdas[cursor.key] = closure
            return ()
        read.bound[cursor.key] = m.Name(variable.name, variable.type)
        value = read(written) if written else None
        if types.library_name(cursor.type) == "vector" and isinstance(variable.type, m.Array):
            variable, value = _vector(variable, variable.type.element, value)
            read.bound[cursor.key] = m.Name(variable.name, variable.type)
        if cursor.type.kind in types.REFERENCES and value and tree.root_name(value):
            pointer = m.Pointer(value.type)
            variable, value = dataclasses.replace(variable, type=pointer), m.Address(value, pointer)
            read.bound[cursor.key] = build.dereference(m.Name(variable.name, pointer))
        return (m.Declare(variable, None if variable.storage == "shared" else value),)

    def _translate(self, cursor: Cursor) -> Iterable[m.Statement]:
        read, parts = self._read, cursor.children
        match cursor.kind, parts:
            case "COMPOUND_STMT" | "NULL_STMT" | "UNEXPOSED_STMT", _:
                return self(*parts)
            case "DECL_STMT", _:
                return [s for part in parts if part.kind == "VAR_DECL" for s in self.declare(part)]
            case "IF_STMT", _ if _is_plain_if(cursor):
                return self._if(cursor)
            case "FOR_STMT", _ if slots := _slots(cursor):
                return self._for(cursor, *slots)
            case "CXX_FOR_RANGE_STMT", [item, whole, body] if each := self._each(item, whole, body):
                return each
            case "WHILE_STMT", [condition, body]:
                return [m.While(read(condition), self._inside(m.Break(), body))]
            case "DO_STMT", [body, condition]:
                inner = self._inside(m.Break(), body)
                jumps = any(isinstance(node, m.Break | m.Continue) for node in tree.walk(inner))
                if condition.value == 0 and not jumps:  # A macro's `do { } while (0)`.
                    return inner
                return [m.While(read(condition), inner, tests_first=False)]
            case "SWITCH_STMT", [value, body] if body.kind == "COMPOUND_STMT":
                return switches.as_ifs(read(value), body.children, read, self._inside)
            case "BREAK_STMT", _:
                return [self._break]
            case "CONTINUE_STMT", _:
                return [m.Continue()]
            case "RETURN_STMT", [returned]:
                result = read(returned)
                if self._returns_place:
                    result = m.Address(result, m.Pointer(result.type))
                return [m.Return(result)]
            case "RETURN_STMT", []:
                return [m.Return()]
            case "GOTO_STMT", [label]:
                return [m.Goto(label.name)]
            case "LABEL_STMT", _:
                return [m.Label(cursor.name), *self(*parts)]
            case "CALL_EXPR", _ if cursor.name in BARRIERS:
                return [m.Barrier()]
            case "CALL_EXPR", _ if cursor.name in IGNORED:
                return []
        if text.of(cursor.span).startswith((b"assert(", b"assert (")):
            return []
        if cursor.is_expression:
            return _steps(read(cursor))
        return [m.Unknown(cursor.kind.lower().replace("_", " "), parts=self._fragments(parts))]

    def _fragments(self, parts: list[Cursor]) -> m.Body:
        return self(*(part for part in parts if part.is_expression or part.kind.endswith("STMT")))

    def _inside(self, leave: m.Break | m.Goto, *body: Cursor) -> m.Body:
        outer, self._break = self._break, leave
        translated = self(*body)
        self._break = outer
        return translated

    def _if(self, first: Cursor) -> m.Body:
        """Not by recursion, since a chain of `else if` may be long."""
        links, rest = [], [first]
        while len(rest) == 1 and _is_plain_if(cursor := rest[0]):
            condition, then, *rest = cursor.children
            links.append(
                m.If(self._read(condition), self(then), span=text.with_semicolon(cursor.span))
            )
        return build.chained(links, self(*rest))

    def _for(
        self, cursor: Cursor, first: list[Cursor], test: list[Cursor], advance: list[Cursor]
    ) -> m.Body:
        before = self(*first)
        loop = m.While(
            self._read(test[0]) if test else build.TRUE,
            self._inside(m.Break(), cursor.children[-1]),
            self(*advance),
            pragmas=text.pragmas_above(cursor.span),
            span=text.with_semicolon(cursor.span),
        )
        return loops.counted(before, loop, self._functions)

    def _each(self, item: Cursor, whole: Cursor, body: Cursor) -> m.Body:
        """`for (auto x : array)`; nothing if the array's length is not known."""
        read, array = self._read, self._read(whole)
        if not isinstance(array.type, m.Array) or not (end := array.type.dimensions[0].extent):
            return ()
        at = read.temporary(m.INT64)
        read.bound[item.key] = element = build.element(array, at)
        copy: m.Body = ()
        if item.type.kind not in types.REFERENCES:
            variable = m.Variable(read.names.unique(item.name), types.convert(item.type))
            read.bound[item.key] = m.Name(variable.name, variable.type)
            copy = (m.Declare(variable, build.cast(element, variable.type)),)
        return (m.For(at, build.ZERO, end, build.ONE, (*copy, *self._inside(m.Break(), body))),)


def _is_plain_if(cursor: Cursor) -> bool:
    """One that declares no variable."""
    parts = cursor.children
    return cursor.kind == "IF_STMT" and len(parts) > 1 and parts[0].is_expression


def _steps(expression: m.Expression) -> list[m.Statement]:
    match expression:
        case m.Binary(",", left, right):
            return _steps(left) + _steps(right)
        case m.Assign():
            return [dataclasses.replace(expression, yields_old=False)]
        case m.Name() | m.Constant():
            return []
    return [expression]


def _slots(loop: Cursor) -> tuple[list[Cursor], list[Cursor], list[Cursor]] | None:
    """libclang leaves out a `for`'s empty slots, so the semicolons must tell which are there."""
    *header, _ = loop.children
    if len(header) == 3:
        return header[:1], header[1:2], header[2:]
    slots: tuple[list[Cursor], list[Cursor], list[Cursor]] = [], [], []
    for part in header:
        before = text.content(loop.span.file)[loop.span.start : part.span.start]
        if not before.startswith(b"for") or before.count(b";") > 2:
            return None
        slots[before.count(b";")].append(part)
    return slots


def _unwrapped(cursor: Cursor) -> Cursor:
    wraps = cursor.kind in ("UNEXPOSED_EXPR", "CALL_EXPR") and len(cursor.children) == 1
    return _unwrapped(cursor.children[0]) if wraps else cursor


def _vector(
    variable: m.Variable, element: m.Type, value: m.Expression | None
) -> tuple[m.Variable, m.Expression | None]:
    """`std::vector<T> v(n, x)` is an array, as long as nothing unknown resizes it."""
    match value:
        case m.Unknown(parts=(count, *fill)) if len(fill) < 2:
            if isinstance(count, m.Expression) and build.is_integer(count.type):
                sized = dataclasses.replace(variable, type=m.Array(element, (m.Dimension(count),)))
                given = [part for part in fill if isinstance(part, m.Expression)]
                return sized, given[0] if given else build.cast(build.ZERO, element)
    return variable, value
