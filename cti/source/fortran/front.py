"""Reads a request's sources, finds the entry, and follows its calls across them."""

import dataclasses
from collections.abc import Iterator

from cti.source import build, formula, tree
from cti.source import model as m
from cti.source.fortran import elsewhere, numbers, scopes, syntax
from cti.source.fortran.expressions import Expressions
from cti.source.fortran.scopes import Entity, Scope
from cti.source.fortran.statements import Statements
from cti.source.program import Definition, Problem, Program
from cti.source.request import Request
from cti.source.signature import Parameter, Passing, Signature

APART = 1000
"""Added to the number of a variable that is set elsewhere, so that no local one has its name."""


def read(request: Request) -> Program:
    problems: list[Problem] = []
    modules: dict[str, Scope] = {}
    units = [
        Scope(unit, source, None, modules)
        for source in request.sources
        for unit in syntax.parse(source, request, problems)
        if unit.kind.startswith(("Module", "Main_Program", *scopes.PROCEDURES))
    ]
    modules |= {unit.name: unit for unit in units if unit.is_module}
    linker, procedures = Linker(request.flags, units), list(_procedures(units))
    entry = min(
        (p for p in procedures if _is_named(p, request.entry)),
        key=lambda p: p.is_private,
        default=None,
    )
    for scope in [*procedures, *linker.mains] if request.entry is None else ():
        linker.function(scope)
    key = linker.function(entry).name if entry else None
    signature = linker.signature(entry) if entry else None
    is_sound = signature and all(
        p.spelling not in numbers.FAMILIES and p.spelling != "undeclared"
        for p in signature.parameters
    )
    return Program(
        key,
        {function.name: function for function in linker.functions.values()},
        tuple(linker.globals),
        signature if is_sound else None,
        tuple(map(linker.definition, procedures)),
        tuple(problems),
    )


class Linker:
    """The procedures and globals of all sources, each translated when it is first needed."""

    def __init__(self, flags: tuple[str, ...], units: list[Scope]) -> None:
        self.flags = flags
        self.externals = {u.name: u for u in units if u.unit.kind in scopes.PROCEDURES}
        self.mains = [unit for unit in units if unit.unit.kind.startswith("Main_Program")]
        self.functions: dict[Scope, m.Function] = {}
        self.globals: list[m.Declare] = []
        self._names = build.Names()
        self._variables: dict[object, m.Expression] = {}

    def function(self, procedure: Scope) -> m.Function:
        if procedure not in self.functions:
            read, span = Expressions(procedure, self), procedure.unit.span
            parameters = (*_parameters(read), *read.symbols.hidden)
            heading = m.Function(
                self._names.unique(procedure.name), parameters, _returns(read), (), span=span
            )
            self.functions[procedure] = heading  # It may call itself.
            body = build.placed(Statements(read).body(), span)
            self.functions[procedure] = dataclasses.replace(heading, body=body)
        return self.functions[procedure]

    def global_variable(self, entity: Entity) -> m.Expression:
        """Integer constants are put in as their values."""
        key = (entity.common, entity.name) if entity.common else entity
        if key not in self._variables:
            self._variables[key] = m.Unknown(f"{entity.name}, whose value depends on itself")
            symbols = Expressions(entity.scope, self).symbols
            of, is_const = symbols.type_of(entity), "parameter" in entity.attributes
            value = symbols.initial_value(entity, of)
            if is_const and build.is_integer(of) and (number := build.whole(value)) is not None:
                self._variables[key] = m.Constant(number, of)
            elif "pointer" in entity.attributes:
                self._variables[key] = m.Unknown(f"{entity.name}, which is a pointer", of)
            elif "allocatable" in entity.attributes or not (
                is_const or entity.scope.is_module or entity.common
            ):
                name = f"{entity.name}__{APART + len(self._variables)}"
                self._variables[key] = elsewhere.value(name, elsewhere.with_own_bounds(name, of))
            else:
                variable = m.Variable(self._names.unique(entity.name), of, "static", is_const)
                span = (entity.type or entity.scope.unit).span
                self.globals.append(build.placed(m.Declare(variable, value), span))
                self._variables[key] = m.Name(variable.name, of, is_global=True)
        return self._variables[key]

    def definition(self, procedure: Scope) -> Definition:
        key = self.functions[procedure].name if procedure in self.functions else None
        return Definition(self.signature(procedure), is_private=procedure.is_private, function=key)

    def signature(self, procedure: Scope) -> Signature:
        # A linker of its own, since a procedure that is only listed must add no globals.
        read = Expressions(procedure, Linker(self.flags, []))
        parameters = [
            _parameter(procedure.entity(name), v)
            for name, v in zip(procedure.dummies, _parameters(read), strict=True)
        ]
        returns, host = _returns(read), procedure.parent
        return Signature(
            procedure.name,
            procedure.source,
            procedure.unit.span.line,
            tuple(parameters),
            returns.name if isinstance(returns, m.Number) else None,
            host.name if host and host.is_module else None,
            procedure.binding,
            beside_main=bool(self.mains),
        )


def _procedures(units: list[Scope]) -> Iterator[Scope]:
    for unit in units:
        if unit.unit.kind in scopes.PROCEDURES:
            yield unit
        yield from _procedures(unit.procedures)


def _is_named(procedure: Scope, entry: str | None) -> bool:
    qualified = f"{procedure.parent.name}::{procedure.name}" if procedure.parent else procedure.name
    return entry is not None and (
        entry.lower() in (procedure.name, qualified) or entry == procedure.binding
    )


def _parameters(read: Expressions) -> list[m.Variable]:
    symbols, dummies = read.symbols, read.scope.dummies
    for dummy in dummies:
        symbols[dummy]  # This declares it.
    return [
        symbols.variables.get(dummy) or m.Variable(dummy, m.Opaque("procedure"))
        for dummy in dummies
    ]


def _returns(read: Expressions) -> m.Type:
    result = read.scope.result
    return read.symbols.type_of(read.scope.entity(result)) if result else m.VOID


def _spelling(entity: Entity, element: m.Type) -> str:
    match element:
        case m.Number():
            is_logical = entity.type is not None and entity.type.parts[0] == "logical"
            return (
                f"{'logical' if is_logical else numbers.family(element)}({numbers.kind(element)})"
            )
        case m.Record(name):
            return f"type({name})"
    return element.spelling if isinstance(element, m.Opaque) else ""


def _parameter(entity: Entity, variable: m.Variable) -> Parameter:
    of, element = variable.type, tree.element_type(variable.type)
    if special := entity.attributes & {"allocatable", "external"}:
        element = m.Opaque(min(special))
    passing: Passing = "reference" if variable.by_reference else "value"
    extents: tuple[str | None, ...] = ()
    if isinstance(of, m.Array):
        assumed = entity.bounds[0][1] is None
        passing = "assumed-shape" if assumed else "pointer"
        extents = tuple(None if assumed else formula.text(d.extent) for d in of.dimensions)
    known = isinstance(element, m.Number) and numbers.kind(element) <= 8
    return Parameter(
        entity.name,
        element.name if known and isinstance(element, m.Number) else None,
        _spelling(entity, element),
        passing,
        depth=int(isinstance(of, m.Array)),
        extents=extents,
        is_const=variable.is_const,
        is_write_only="out" in entity.attributes,
    )
