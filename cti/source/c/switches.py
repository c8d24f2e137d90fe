"""A `switch` as a chain of `if`s, in which each statement stands once."""

import dataclasses
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from cti.source import build, tree
from cti.source import model as m
from cti.source.c.expressions import Expressions
from cti.source.c.libclang import Cursor

LABELS = ("CASE_STMT", "DEFAULT_STMT")


@dataclass
class _Case:
    """Labels that stand together, and the statements up to the next label."""

    tests: list[m.Expression] = field(default_factory=list)
    is_default: bool = False
    body: list[m.Statement] = field(default_factory=list)

    @property
    def falls_through(self) -> bool:
        return not (self.body and isinstance(self.body[-1], m.Goto | m.Return | m.Continue))


def as_ifs(
    value: m.Expression,
    statements: Sequence[Cursor],
    read: Expressions,
    translate: Callable[[m.Goto, Cursor], m.Body],
) -> m.Body:
    """`translate` takes what a `break` becomes, and a statement."""
    chosen, leave = read.temporary(value.type), m.Goto(read.names.unique("switch__end"))
    cases = [_Case()]  # What stands before the first label can only declare.
    for statement in statements:
        if statement.kind in LABELS:
            cases.append(_Case())
        while statement.kind in LABELS:
            *ends, statement = statement.children
            cases[-1].tests += [_test(chosen, *map(read, ends))] if ends else []
            cases[-1].is_default |= not ends
        made = translate(leave, statement)
        if cases[-1].falls_through or tree.find(made, m.Label):
            cases[-1].body += made
    shared = _take_shared_declarations(cases)
    links, otherwise = [], tuple[m.Statement, ...]()
    for run in _runs(cases[1:]):
        body = _entered_midway(run, read)
        body = body[:-1] if body[-1:] == (leave,) else body
        if any(case.is_default for case in run):
            otherwise = body
        else:
            links.append(m.If(_any_of(run), body))
    chain = build.chained(links, otherwise)
    end = [m.Label(leave.label)] * (leave in tree.find(chain, m.Goto))
    return (*shared, m.Assign(chosen, value, value.type), *chain, *end)


def _take_shared_declarations(cases: Sequence[_Case]) -> list[m.Declare]:
    """Those of variables that a later case uses too. Their first values stay in their places."""
    uses = [{name.name for name in tree.find(tuple(case.body), m.Name)} for case in cases]
    last_use = {name: at for at, names in enumerate(uses) for name in names}
    shared = []
    for at, case in enumerate(cases):
        statements, case.body = case.body, []
        for one in statements:
            if not (isinstance(one, m.Declare) and last_use.get(one.variable.name, at) > at):
                case.body.append(one)
            elif one.value is None or one.variable.storage != "private":
                shared.append(one)
            else:
                name, of = one.variable.name, one.variable.type
                shared.append(dataclasses.replace(one, value=None))
                case.body.append(m.Assign(m.Name(name, of), one.value, of, span=one.span))
    return shared


def _test(chosen: m.Name, low: m.Expression, high: m.Expression | None = None) -> m.Expression:
    """GNU C's `case 1 ... 5` has both."""
    if high is None:
        return m.Binary("==", chosen, low, m.BOOL)
    sides = m.Binary(">=", chosen, low, m.BOOL), m.Binary("<=", chosen, high, m.BOOL)
    return build.joined("&&", sides)


def _any_of(cases: Sequence[_Case]) -> m.Expression:
    tests = [test for case in cases for test in case.tests]
    return build.joined("||", tests) if tests else m.Constant(0, m.BOOL)


def _runs(cases: Sequence[_Case]) -> Iterator[list[_Case]]:
    """In each, every case but the last falls into the next."""
    run: list[_Case] = []
    for case in cases:
        run.append(case)
        if not case.falls_through or case is cases[-1]:
            yield run
            run = []


def _entered_midway(run: Sequence[_Case], read: Expressions) -> m.Body:
    """Given that one of its labels applies, a flag skips the cases before that one."""
    *earlier, last = run
    if not earlier:
        return tuple(last.body)
    reached, body = read.temporary(m.BOOL), list[m.Statement]()
    for at, case in enumerate(earlier):
        test = m.Unary("!", _any_of(run[at + 1 :]), m.BOOL) if case.is_default else _any_of([case])
        test = build.joined("||", (reached, test)) if at else test
        body += m.Assign(reached, test, m.BOOL), m.If(reached, tuple(case.body))
    return (*body, *last.body)
