"""Fortran's statements in the model."""

import dataclasses
import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from cti.source import build, tree
from cti.source import model as m
from cti.source.fortran import assignments, calls, numbers
from cti.source.fortran.arrays import Section
from cti.source.fortran.expressions import REFERENCES, Expressions
from cti.source.fortran.scopes import Entity
from cti.source.fortran.syntax import Syntax

IDLE = ("Continue_Stmt", "Format_Stmt", "Deallocate_Stmt", "Block_Stmt", "Comment")


@dataclass(frozen=True)
class Loop:
    name: str | None
    again: m.Label
    after: m.Label


class Statements:
    """Translates the body of one procedure."""

    def __init__(self, read: Expressions) -> None:
        self._read = read
        self._loops: list[Loop] = []

    def body(self) -> m.Body:
        scope = self._read.scope
        for statement in scope.unit.inside("Specification_Part"):
            if statement.kind == "Stmt_Function_Stmt":
                name, dummies, formula = statement.parts
                self._read.formulas[name] = dummies or [], formula
        body = self._block(scope.unit.inside("Execution_Part"))
        if scope.unit.parts[-1].label:
            body += (m.Label(f"label__{scope.unit.parts[-1].label}"),)
        body += (self._return(),) * bool(scope.result)
        unsupported = (m.Unknown(f"{what} statement") for what in scope.unsupported)
        return _tidied((*unsupported, *self._read.symbols.declarations, *body))

    def _block(self, statements: list[Syntax]) -> m.Body:
        body: list[m.Statement] = []
        for statement in _nested(iter(statements)):
            made, _ = self._read.apart(self._emit, statement)
            labels = (m.Label(f"label__{statement.label}"),) * bool(statement.label)
            body += build.placed((*labels, *made), statement.span)
        return tuple(body)

    def _emit(self, statement: Syntax) -> None:
        read, emit = self._read, self._read.pending.append
        match statement.kind, statement.parts:
            case "Assignment_Stmt", [target, _, value]:
                if not self._is_formula(target, value):
                    assignments.assign(read, target, read(value))
            case "Do", [heading, *body]:
                self._do(statement, heading, body)
            case "If_Stmt", [condition, action]:
                emit(m.If(read.scalar(condition), self._block([action])))
            case "If_Construct", parts:
                self._branches(parts, lambda clause: read.scalar(clause.parts[0]))
            case "Case_Construct", [heading, *parts]:
                chosen = read.once(read(heading.parts[0]))
                self._branches(parts, functools.partial(self._matches, chosen))
            case "Where_Stmt", [mask, action]:
                assignments.where(
                    read, [Syntax("Where_Construct_Stmt", [mask], statement.span), action]
                )
            case "Where_Construct", parts:
                assignments.where(read, parts[:-1])
            case "Forall_Stmt", [header, action]:
                self._forall(header, [action])
            case "Forall_Construct", [heading, *actions, _]:
                self._forall(heading.parts[-1], actions)
            case "Call_Stmt", [str(name), arguments]:
                result = calls.translate(read, name, arguments or [])
                if isinstance(result, Section):
                    read.for_each(result.extents, result.at)
                elif not isinstance(result, m.Constant):
                    emit(result)
            case "Exit_Stmt" | "Cycle_Stmt", [word, name]:
                emit(self._jump(word, name))
            case "Goto_Stmt", [label]:
                emit(m.Goto(f"label__{label}"))
            case "Return_Stmt", [None]:
                emit(self._return())
            case "Allocate_Stmt", [_, allocations, options]:
                given = dict(option.parts for option in options or ())
                for allocation in allocations:
                    assignments.allocate(read, allocation, given)
            case "Associate_Construct", [heading, *body, _]:
                outer = dict(read.symbols.bound)
                aliases = {a.parts[0]: read(a.parts[2]) for a in heading.parts[1]}
                for name, value in aliases.items():
                    is_place = isinstance(value, Section) or tree.root_name(value)
                    read.symbols.bound[name] = value if is_place else read.once(value)
                read.pending += self._block(body)
                self._forget(list(aliases), outer)
            case "Block_Construct", parts:
                self._inner_scope(statement, [p for p in parts if p.kind != "Specification_Part"])
            case "Print_Stmt", _:
                emit(m.Builtin("print", (), m.VOID))
            case "Write_Stmt", [[unit, *_], _] if not isinstance(unit.parts[1], str):
                emit(m.Builtin("print", (), m.VOID))
            case kind, _ if kind not in IDLE and not kind.startswith("End_"):
                emit(m.Unknown(kind.lower().replace("_", " ").replace("stmt", "statement")))

    def _return(self) -> m.Return:
        result = self._read.scope.result
        return m.Return(self._read.scalar(result) if result else None)

    def _is_formula(self, target: Any, value: Any) -> bool:
        """`f(x) = ...` defines a statement function unless `f` is an array."""
        if not isinstance(target, Syntax) or target.kind not in REFERENCES:
            return False
        name, dummies = target.parts
        found = self._read.scope.find(name)
        if (isinstance(found, Entity) and found.bounds) or name in self._read.symbols.bound:
            return False
        if isinstance(found, str) or not all(isinstance(dummy, str) for dummy in dummies or ()):
            return False
        self._read.formulas[name] = (dummies or [], value)
        return True

    def _do(self, whole: Syntax, heading: Syntax, statements: list[Syntax]) -> None:
        read, control = self._read, heading.parts[-1]
        condition, counter, _, concurrent = [*control.parts, None][:4] if control else [None] * 4
        marks = (m.Label(read.names.unique(word)) for word in ("loop__again", "loop__after"))
        self._loops.append(loop := Loop(heading.construct_name, *marks))
        body = (*self._block(statements), loop.again)
        self._loops.pop()
        made: m.For | m.While | m.Unknown
        if counter:
            made = self._counted(counter[0], counter[1], body)
        elif concurrent:
            made = self._concurrent(concurrent, body)
        else:
            steps, test = read.apart(read.scalar, condition) if condition else ((), build.TRUE)
            leave = m.If(m.Unary("!", test, m.BOOL), (m.Break(),))
            made = m.While(build.TRUE, (*steps, leave, *body)) if steps else m.While(test, body)
        if not isinstance(made, m.Unknown):
            made = dataclasses.replace(made, pragmas=heading.pragmas, span=whole.span)
        read.pending += [made, loop.after]

    def _counted(self, name: str, limits: list[Any], body: m.Body) -> m.For | m.Unknown:
        read, variable = self._read, self._read.scalar(name)
        if not isinstance(variable, m.Name) or not build.is_integer(variable.type):
            return m.Unknown(f"a loop over {name}, which is no integer", parts=body)
        start, stop, step = [*map(read.scalar, filter(None, limits)), build.ONE][:3]
        places = [assignment.target for assignment in tree.find(body, m.Assign)]
        changed = {variable, *map(tree.root_name, places)}
        stop, step = (  # Fortran works out the bounds once.
            read.temporary(bound.type, bound)
            if tree.find(bound, m.Call) or changed & set(tree.find(bound, m.Name))
            else bound
            for bound in (stop, step)
        )
        return m.For(variable, start, stop, step, body, inclusive=True)

    def _concurrent(self, header: Syntax, body: m.Body) -> m.For | m.Unknown:
        (first, *others), mask = header.parts
        if mask:
            steps, test = self._read.apart(self._read.scalar, mask)
            body = (*steps, m.If(test, body))
        loop = self._counted(first.parts[0], first.parts[1:], body)
        for triplet in others:
            loop = self._counted(triplet.parts[0], triplet.parts[1:], (loop,))
        return loop

    def _forall(self, header: Syntax, actions: list[Syntax]) -> None:
        for action in actions:
            body = self._block([action])
            stores = [
                a.target for a in tree.find(body, m.Assign) if isinstance(a.target, m.Element)
            ]
            reads = tree.find(body, m.Element)
            if any(r.array == s.array and r != s for s in stores for r in reads):
                body = (m.Unknown("a forall that reads what it stores", parts=body),)
            self._read.pending.append(self._concurrent(header, body))

    def _jump(self, word: str, name: str | None) -> m.Statement:
        loop = next((each for each in reversed(self._loops) if name in (None, each.name)), None)
        if loop is None:
            return m.Unknown(f"{word} from something that is no loop")
        if loop is self._loops[-1]:
            return m.Break() if word == "exit" else m.Continue()
        return m.Goto((loop.after if word == "exit" else loop.again).name)

    def _branches(self, parts: list[Syntax], test: Callable[[Syntax], m.Expression]) -> None:
        """The clauses of an `if` or a `select case`, as a chain."""
        clauses: list[tuple[Syntax, list[Syntax]]] = []
        for part in parts[:-1]:
            if part.kind in ("If_Then_Stmt", "Else_If_Stmt", "Else_Stmt", "Case_Stmt"):
                clauses.append((part, []))
            else:
                clauses[-1][1].append(part)
        clauses.sort(key=lambda clause: _is_default(clause[0]))
        links, chain = [], m.Body()
        for clause, body in clauses:
            if _is_default(clause):
                chain = self._block(body)
            else:
                links.append((*self._read.apart(test, clause), self._block(body)))
        for steps, condition, then in reversed(links):
            chain = (*steps, m.If(condition, then, chain))
        self._read.pending += chain
        self._read.pending += self._block(parts[-1:])

    def _matches(self, chosen: Any, clause: Syntax) -> m.Expression:
        def matches(case: Any) -> m.Expression:
            is_range = isinstance(case, Syntax) and case.kind == "Case_Value_Range"
            tests = zip((">=", "<="), case.parts, strict=True) if is_range else [("==", case)]
            return build.joined(
                "&&", (numbers.binary(s, chosen, self._read.scalar(v)) for s, v in tests if v)
            )

        return build.joined("||", map(matches, clause.parts[0].parts[0]))

    def _inner_scope(self, block: Syntax, body: list[Syntax]) -> None:
        read, declarations = self._read, block.inside("Specification_Part")
        names = [
            i.parts[0]
            for d in declarations
            if d.kind == "Type_Declaration_Stmt"
            for i in d.parts[2]
        ]
        outer, entities = dict(read.symbols.bound), dict(read.scope.entities)
        self._forget(names, {})
        read.scope.entities = {n: e for n, e in entities.items() if n not in names}
        for declaration in declarations:
            read.scope.declare(declaration)
        read.pending += self._block(body)
        read.scope.entities = {
            n: e for n, e in read.scope.entities.items() if n not in names
        } | entities
        self._forget(names, outer)

    def _forget(self, names: list[str], outer: dict[str, Any]) -> None:
        bound = self._read.symbols.bound
        for name in names:
            bound.pop(name, None)
        bound |= {name: outer[name] for name in names if name in outer}


def _is_default(clause: Syntax) -> bool:
    return clause.kind == "Else_Stmt" or (
        clause.kind == "Case_Stmt" and not clause.parts[0].parts[0]
    )


def _nested(statements: Iterator[Syntax]) -> Iterator[Syntax]:
    """fparser has five kinds of `do`, and leaves loops that share a last statement unnested."""
    for statement in statements:
        if statement.kind.endswith("Do_Construct"):
            yield dataclasses.replace(statement, kind="Do")
        elif statement.kind == "Label_Do_Stmt":
            rest = list(statements)
            span = (
                dataclasses.replace(statement.span, end=rest[-1].span.end)
                if rest
                else statement.span
            )
            yield Syntax("Do", [statement, *rest], span, statement.label)
        else:
            yield statement


def _tidied(body: m.Body) -> m.Body:
    """Without the labels that nothing jumps to."""
    wanted = {jump.label for jump in tree.find(body, m.Goto)}

    def keep(statements: m.Body) -> m.Body:
        return tuple(s for s in statements if not isinstance(s, m.Label) or s.name in wanted)

    def tidy(node: Any) -> Any:
        blocks = {
            name: keep(getattr(node, name)) for name in ("body", "parts") if hasattr(node, name)
        }
        if isinstance(node, m.If):
            blocks = {"then": keep(node.then), "otherwise": keep(node.otherwise)}
        return dataclasses.replace(node, **blocks)

    return keep(tree.transform(body, tidy))
