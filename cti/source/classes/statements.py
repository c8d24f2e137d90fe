"""Device code's statements: references, named lambdas, and the loops that only C++ has."""

import dataclasses
import re
from collections.abc import Iterable

from cti.source import build, tree
from cti.source import model as m
from cti.source.c import loops, text, types
from cti.source.c.libclang import Cursor
from cti.source.c.statements import Statements
from cti.source.classes import changes, expressions, lambdas, written
from cti.source.classes.expressions import DeviceExpressions
from cti.source.loops import reductions
from cti.source.loops.scope import written_name

STATEMENTS = {
    "cxx try stmt": "a device has no exceptions. Catch them in the control function",
    "if stmt": "an `if` that declares a variable has no translation. Declare it on the line above",
    "cxx for range stmt": "this range has no known length. Loop over an index",
}


class DeviceStatements(Statements):
    _read: DeviceExpressions

    def declare(self, cursor: Cursor) -> m.Body:
        read, given = self._read, cursor.initializer
        if given and written.bare(given).kind == "LAMBDA_EXPR":
            return self._close(cursor, written.bare(given))
        variable, value = read.variable(cursor), read(given) if given else None
        read.bound[cursor.key] = m.Name(variable.name, variable.type)
        if value and cursor.type.kind in types.REFERENCES:
            variable = dataclasses.replace(variable, by_reference=True)
        is_bare = given is not None and text.of(given.span) == cursor.name.encode()
        if value and is_bare and not expressions.is_set(value):
            value = value if isinstance(tree.element_type(value.type), m.Number) else None
        return (m.Declare(variable, value),)

    def _close(self, variable: Cursor, closure: Cursor) -> m.Body:
        """What a lambda captures by value is copied where it is declared."""
        read, bound, copies = self._read, dict(self._read.bound), []
        if not lambdas.is_plain(closure):
            return (read.unknown(closure, ""),)
        captured = [read.this] if isinstance(read.this, m.Name) else []
        uses = (part for part in written.walk(closure) if part.kind == "DECL_REF_EXPR")
        for key, name in {use.referenced.key: use.name for use in uses if use.referenced}.items():
            if key in read.closures:
                if lambdas.copies(closure, name) and read.closures[key].is_mutable:
                    return (read.unknown(closure, ""),)
                captured += read.closures[key].captured
            elif isinstance(value := bound.get(key), m.Name):
                if lambdas.copies(closure, name):
                    copy = m.Variable(read.names.unique(name), value.type)
                    copies.append(m.Declare(copy, value))
                    bound[key] = value = m.Name(copy.name, copy.type)
                captured.append(value)
        head = dataclasses.replace(closure.span, end=closure.children[-1].span.start)
        read.closures[variable.key] = lambdas.Closure(
            variable.name, bound, tuple(dict.fromkeys(captured)), b"mutable" in text.of(head)
        )
        return tuple(copies)

    def _translate(self, cursor: Cursor) -> Iterable[m.Statement]:
        if re.match(rb"assert\s*\(", text.of(cursor.span)):
            return ()
        made = tuple(_unguarded(_explained(statement)) for statement in super()._translate(cursor))
        return self._counted_down(made) if cursor.kind == "FOR_STMT" else made

    def _counted_down(self, made: m.Body) -> m.Body:
        """`for (i = n; i-- > 0;)` as `for (above = n; above > 0; --above) { i = above - 1; … }`."""
        match made:
            case m.Declare(variable, start) as first, m.While(test, body, ()) as loop if start:
                counter, functions = (
                    m.Name(variable.name, variable.type),
                    self._read.linker.functions,
                )
            case _:
                return made
        stop = _countdown_limit(test, counter)
        changed = (place for node in tree.walk(body) for place in changes.places(node, functions))
        if stop is None or variable.by_reference or counter in changed:
            return made
        of = counter.type
        above = m.Name(self._read.names.unique(f"{written_name(counter.name)}_above"), of)
        own = m.Declare(variable, m.Binary("-", above, build.cast(build.ONE, of), of))
        plain = dataclasses.replace(
            loop,
            condition=m.Binary(">", above, stop, m.BOOL),
            body=(own, *body),
            advance=(m.Assign(above, build.ONE, of, "-"),),
        )
        before = m.Declare(m.Variable(above.name, of), start, span=first.span)
        return loops.counted((before,), plain, functions)

    def _each(self, item: Cursor, whole: Cursor, body: Cursor) -> m.Body:
        read, array = self._read, self._read(whole)
        if not isinstance(array.type, m.Array):
            return ()
        size = array.type.dimensions[0].extent or m.Builtin("size", (array,), m.Number("uint64"))
        at = m.Name(read.names.unique(f"{item.name}_index"), m.INT32)
        is_reference = item.type.kind in types.REFERENCES
        variable = dataclasses.replace(read.variable(item), by_reference=is_reference)
        read.bound[item.key] = m.Name(variable.name, variable.type)
        element = tree.at(build.element(array, at), whole.span)
        first = m.Declare(variable, build.cast(element, variable.type))
        inside = (first, *self._inside(m.Break(), body))
        loop = m.For(at, build.ZERO, build.cast(size, m.INT32), build.ONE, inside)
        return m.Declare(m.Variable(at.name, at.type)), loop


def _countdown_limit(test: m.Expression, counter: m.Name) -> m.Expression | None:
    """Of `i-- > limit`, of `--i >= limit` with a signed `i`, or of a bare `i--`."""
    match test:
        case m.Cast(m.Assign(yields_old=True) as step, m.BOOL):
            limit = build.cast(build.ZERO, counter.type)
        case m.Binary(">", m.Assign(yields_old=True) as step, limit):
            pass
        case m.Binary(">=", m.Assign(yields_old=False, type=m.INT32 | m.INT64) as step, limit):
            pass
        case _:
            return None
    is_decrement = (step.target, step.operator, build.whole(step.value)) == (counter, "-", 1)
    is_counted = is_decrement and build.is_integer(counter.type) and counter not in tree.walk(limit)
    return limit if is_counted else None


def _unguarded(statement: m.Statement) -> m.Statement:
    """`if (ok && x > m) m = x;` as two `if`s, so that the inner one is seen to be a maximum."""
    match statement:
        case m.If(m.Binary("&&", guard, test), then, ()):
            inner = m.If(test, then, span=test.span)
            if reductions.of(inner):
                return m.If(guard, (inner,), span=statement.span)
    return statement


def _explained(statement: m.Statement) -> m.Statement:
    if not isinstance(statement, m.Unknown) or ". " in statement.reason:
        return statement
    general = f"this {statement.reason} has no translation. Use `if`, `switch`, `for` or `while`"
    return m.Unknown(STATEMENTS.get(statement.reason, general), span=statement.span)
