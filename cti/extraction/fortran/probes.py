"""The edits that time and capture Fortran (runtime/fortran.c). Markers keep each line's number."""

from collections.abc import Collection, Iterator, Mapping

from cti.extraction.fortran import code as codes
from cti.extraction.fortran import handing, writing
from cti.extraction.fortran.index import Index
from cti.extraction.fortran.loops import Loop
from cti.extraction.fortran.scopes import Scope
from cti.extraction.fortran.statements import Statement
from cti.extraction.fortran.writing import Pen
from cti.source.edits import Edit


def timed(pen: Pen, scope: Scope, own: int | None, loops: Mapping[int, Loop]) -> Iterator[Edit]:
    """`own` is the procedure's number, if it is timed itself."""
    yield _declared(pen, scope, writing.render("timing.f90"))
    if own is not None:
        yield _before(pen, _first_action(scope), f"call ctibegin({own}_4)")
    for number, loop in sorted(loops.items(), key=lambda pair: -pair[1].first):
        last = loop.statements[-1]
        line = last.last + (not pen.shares_its_end(last))
        yield pen.after(last, pen.lines(f"call ctiend({number}_4)") + _marker(line))
    for number, loop in loops.items():
        yield from _taking_label(pen, loop.statements[0], f"call ctibegin({number}_4)")
    if own is not None:
        yield from _at_exits(pen, scope, f"call ctiend({own}_4)")


def hook(
    pen: Pen, index: Index, scope: Scope, number: int, changed: Collection[str]
) -> Iterator[Edit]:
    handed = handing.handed(scope)
    dummies = [scope.entities[name] for name in scope.dummies]
    interface = writing.render(
        "hook.f90",
        prefix="pure " * scope.is_pure,
        handed=handed,
        undeclared=[d.name for d in dummies if d.is_procedure and "external" not in d.attributes],
        result=scope.entities[scope.result].full_type if scope.result else "integer(4)",
    )
    listed = [(h.name, h.passing, "inout" if h.name in changed else "in") for h in handed]
    listed += [(f"{name}_length", "length", "in") for name in handing.strings(scope)]
    words = [
        word
        for name, passing, role in listed
        for word in (name[:40], name[40:] + f" {passing} {role};")
    ]
    listing = "".join(f"'{codes.masked(word)}'//" for word in words) + "achar(0)"
    calls = [f"call ctienter({', '.join([f'{number}_4', listing, *(h.actual for h in handed)])})"]
    calls += [f"call ctiread(0_8 + {name})" for name in _bounds_from_outside(index, scope)]
    yield _declared(pen, scope, interface)
    yield _before(pen, _first_action(scope), "\n".join(calls))
    yield from _at_exits(pen, scope, f"call ctileave({number}_4, {scope.result or '0_4'})")


def _bounds_from_outside(index: Index, scope: Scope) -> Iterator[str]:
    for name in sorted(
        {name for entity in scope.entities.values() for name in codes.names(entity.bounds)}
    ):
        entity = index.entity(name, scope)
        is_number = entity and entity.is_variable and not entity.bounds and not entity.is_procedure
        if entity and is_number and not entity.is_dummy and entity.full_type.startswith("integer"):
            yield name


def _declared(pen: Pen, scope: Scope, text: str) -> Edit:
    """Statement functions must come after all declarations."""
    formulas = (d.statements[0] for d in scope.declarations if d.kind == "formula")
    first = next(formulas, None)
    return _before(pen, (first.include or first) if first else _first_action(scope), text)


def _first_action(scope: Scope) -> Statement:
    first = scope.body[0] if scope.body else scope.contains or scope.end
    declares = any(d.statements[0].include is first.include for d in scope.declarations)
    return first.include if first.include and not declares else first


def _at_exits(pen: Pen, scope: Scope, call: str) -> Iterator[Edit]:
    for statement, action in zip(scope.body, scope.actions, strict=True):
        if action.kind == "return":
            text = f"{call}\nreturn"
            text = f"if {action.condition} then\n{text}\nend if" if action.condition else text
            line = statement.last + (not pen.shares_its_end(statement))
            yield pen.replaced(
                statement, statement, pen.lines(text, 0, statement.label) + _marker(line)
            )
    yield from _taking_label(pen, scope.contains or scope.end, call)


def _taking_label(pen: Pen, statement: Statement, text: str) -> Iterator[Edit]:
    yield _before(pen, statement, text, statement.label)
    yield from pen.without_label(statement)


def _before(pen: Pen, statement: Statement, text: str, label: str = "") -> Edit:
    return pen.before(statement, pen.lines(text, 0, label) + _marker(statement.first))


def _marker(line: int) -> str:
    """gfortran heeds it even where it runs no preprocessor."""
    return f"# {line}\n"
