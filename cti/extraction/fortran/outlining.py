"""Making a subroutine of a loop. It joins its procedure's module, or else gets one of its own."""

import itertools
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cached_property

from cti.extraction.fortran import code as codes
from cti.extraction.fortran import declaring, dormant, screening, writing
from cti.extraction.fortran.actions import Action
from cti.extraction.fortran.arguments import Declarer
from cti.extraction.fortran.effects import Effects
from cti.extraction.fortran.flow import Flow
from cti.extraction.fortran.index import Index
from cti.extraction.fortran.loops import Loop
from cti.extraction.fortran.rows import Files
from cti.extraction.fortran.scopes import Declaration, Entity, Scope, Use
from cti.extraction.fortran.sharing import Sharing, is_constants
from cti.extraction.fortran.statements import Statement
from cti.extraction.fortran.writing import STEP, Pen, spaced
from cti.source.edits import Edit

COPIED = ("parameter", "interface", "enumeration", "formula", "namelist", "threadprivate")


class Outliner:
    def __init__(
        self,
        index: Index,
        effects: Effects,
        files: Files,
        flow_of: Callable[[Scope], Flow],
        loop: Loop,
    ) -> None:
        self._index, self._effects, self._files, self._loop = index, effects, files, loop
        self._scope, self._host, self._flow = loop.scope, loop.scope.host, flow_of(loop.scope)
        self._pen = Pen(loop.scope, files)
        self._sharing = Sharing(index, loop, flow_of, dormant.names_by_line(self._host, files))
        self._declarer = Declarer(index, effects, self._sharing)

    def edits(self) -> list[Edit]:
        screening.check_declarations(self._loop)
        screening.check_jumps(self._loop, self._flow)
        screening.check_constructs(self._loop, self._flow)
        screening.check_text(self._loop, self._files)
        screening.check_names(self._sharing, self._effects)
        pen, host, name = self._pen, self._host, self._loop.name
        first, last = self._loop.statements[0], self._loop.statements[-1]
        listed = ", ".join(entity.name for entity in self._passed)
        call = pen.lines(f"call {name}({listed})", pen.indent_of(first), first.label)
        others = (
            *self._scope.actions[: self._loop.first],
            *self._scope.actions[self._loop.last + 1 :],
        )
        call += "".join(map(pen.typed, _formats_of(others, self._loop.statements)))
        edits = [pen.replaced(first, last, call), *self._removals()]
        if host.parent:
            return [
                *edits,
                pen.after(host.end, pen.lines("\n") + self._subroutine(pen.indent_of(host.head))),
            ]
        module = pen.lines(f"module {name}_module\ncontains") + self._subroutine(STEP)
        module += pen.lines(f"end module {name}_module\n\n")
        use = pen.lines(f"use {name}_module", pen.indent_of((host.body or [host.end])[0]))
        return [*self._type_moves(), pen.above(host.head, module), self._using(use), *edits]

    def _removals(self) -> Iterator[Edit]:
        """Of the declarations that only the loop needed. A build may take warnings for errors."""
        inside, pen = set(self._loop.statements), self._pen
        code = (pair for s in self._host.family() for pair in zip(s.body, s.actions, strict=True))
        used = {
            name for statement, action in code if statement not in inside for name in action.names
        }
        used |= {word for s in self._host.family() for e in s.entities.values() for word in e.words}
        gone = {e.name for e in self._own if e.name not in used and len(e.declarations) == 1}
        for declaration in (d for d in self._scope.declarations if d.kind == "type"):
            statement = declaration.statements[0]
            names = [code for _, code in declaration.items if code in gone]
            if not names or statement.include or statement.first != statement.last:
                continue
            text = pen.typed(statement)
            for name in map(re.escape, names):
                text = re.sub(rf"(?i)(?<=[ :,]){name} *, *| *, *{name}\b", "", text, count=1)
            if len(names) == len(declaration.items):
                yield pen.removal(statement, statement)
            elif not pen.is_fixed or len(pen.typed(statement).rstrip()) <= writing.FIXED_WIDTH:
                yield pen.replaced(statement, statement, text)

    def _using(self, use: str) -> Edit:
        host = self._host
        return (
            self._pen.after(host.head, use)
            if host.has_heading
            else self._pen.before(host.head, use)
        )

    def _subroutine(self, indent: int) -> str:
        pen, name, inner = self._pen, self._loop.name, indent + STEP
        prefix = "pure " * self._scope.is_pure + "recursive " * ("recursive" in self._host.prefixes)
        parts = [
            pen.lines(
                f"{prefix}subroutine {name}({', '.join(e.name for e in self._passed)})", indent
            )
        ]
        if self._types:
            parts.append(pen.lines(f"use {self._host.name}_types", inner))
        parts += [*self._specification(inner), pen.lines("\n")]
        parts.append(pen.moved(self._loop.statements[0], self._loop.statements[-1], inner))
        parts += (pen.moved(statement, None, inner) for statement in self._formats())
        if self._sharing.internal:
            parts.append(pen.lines("contains", indent))
            parts += (pen.moved(scope.head, scope.end, inner) for scope in self._sharing.internal)
        return "".join([*parts, pen.lines(f"end subroutine {name}", indent)])

    def _specification(self, indent: int) -> Iterator[str]:
        declarations = [d for scope in self._sharing.scopes for d in scope.declarations]
        own = [d for d in declarations if not d.statements[0].include]
        ruling = self._scope if self._scope.implicit else self._host
        uses = (use for scope in self._sharing.scopes for use in scope.uses)
        yield from (self._use(use, indent) for use in uses if use.declaration in own)
        yield from self._copies(
            [d for d in own if d.kind == "implicit" and d in ruling.declarations], indent
        )
        for declaration in own:
            if declaration.kind != "formula":
                yield self._repeated(declaration, self._sharing.entities, indent)
        passed = [e for e in self._passed if not _is_typed_elsewhere(e)]
        pairs = [
            *map(self._declarer.declared, passed),
            *((e.full_type, e.name) for e in self._own if not _is_typed_elsewhere(e)),
        ]
        for kind, alike in itertools.groupby(pairs, lambda pair: pair[0]):
            yield self._pen.lines(
                spaced(f"{kind} :: {','.join(item for _, item in alike)}"), indent
            )
        yield from (
            self._repeated(d, self._sharing.entities, indent) for d in own if d.kind == "formula"
        )

    def _use(self, use: Use, indent: int) -> str:
        """Without the names that an internal procedure hides with its own."""
        own = [e.name for e in self._sharing.entities if e.scope is not self._host]
        hidden = [name for name in own if use in self._host.uses and self._brings(use, name)]
        if not hidden:
            return "".join(self._copies([use.declaration], indent))
        items = [code for name, code in use.declaration.items if name not in hidden]
        if not use.is_only:
            items += (f"hidden_{name[:50]} => {use.renamed.get(name, name)}" for name in hidden)
        return self._pen.lines(spaced(f"{use.declaration.head}{','.join(items)}"), indent)

    def _brings(self, use: Use, name: str) -> bool:
        if name in use.renamed or use.is_only or name in use.renamed.values():
            return name in use.renamed
        module = self._index.modules.get(use.module)
        return bool(module and not module.hides(name) and self._index.find(name, module))

    def _repeated(self, declaration: Declaration, needed: Collection[Entity], indent: int) -> str:
        """What it says of constants, procedures and common blocks, as typed where that can be."""
        entities = [
            e
            for e in needed
            if declaration in e.declarations and e not in (*self._passed, *self._own)
        ]
        first = declaration.statements[0]
        is_library = first.code.startswith(("#mpif", "#omp_lib")) and any(
            name.startswith(first.code[1:4])
            for _, action in self._sharing.code
            for name in action.names
        )
        is_interface = declaration.kind == "interface" and any(
            declaration in e.declarations for e in needed
        )
        if first in self._sharing.includes or is_library or is_interface:
            return "".join(self._copies([declaration], indent))
        if entities and (declaration.kind in (*COPIED, "common") or is_constants(entities[0])):
            return "".join(self._copies([declaration], indent))
        names = {entity.name for entity in entities}
        if declaration.head and (
            items := [code for name, code in declaration.items if name in names]
        ):
            return self._pen.lines(spaced(declaration.head + ",".join(items)), indent)
        return ""

    def _copies(self, declarations: Sequence[Declaration], indent: int) -> Iterator[str]:
        return (self._pen.moved(d.statements[0], d.statements[-1], indent) for d in declarations)

    def _formats(self) -> Iterator[Statement]:
        early = (d.statements[0] for d in self._scope.declarations if d.kind == "format")
        found = _formats_of(self._loop.actions, (*early, *self._scope.body))
        return (statement for statement in found if statement not in self._loop.statements)

    @cached_property
    def _variables(self) -> list[Entity]:
        """Each after those that its bounds name, and otherwise numbers first."""
        order = [entity for scope in self._sharing.scopes for entity in scope.entities.values()]
        found = [
            entity
            for entity in order
            if entity in self._sharing.entities and entity.common not in self._sharing.commons
            if entity.is_dummy
            or (entity.is_variable and (not entity.is_procedure or "pointer" in entity.attributes))
        ]
        found.sort(key=lambda e: (bool(e.bounds), not e.full_type.startswith("integer")))

        def after_its_needs(entity: Entity) -> Iterator[Entity]:
            names = codes.names(entity.bounds) | declaring.type_words(entity.type)
            for other in found:
                if other.name in names and other.name != entity.name:
                    yield from after_its_needs(other)
            yield entity

        return list(dict.fromkeys(e for entity in found for e in after_its_needs(entity)))

    @cached_property
    def _own(self) -> list[Entity]:
        inner = {
            name for scope in self._sharing.internal for a in scope.actions for name in a.names
        }
        in_bounds = {
            word
            for e in self._sharing.entities
            if "formula" not in e.attributes
            for word in e.words
        }
        free = (e for e in self._variables if e.name not in in_bounds)
        return [
            e
            for e in free
            if self._sharing.is_only_its_own(e) and (e.name not in inner or not self._is_parallel)
        ]

    @cached_property
    def _passed(self) -> list[Entity]:
        return [entity for entity in self._variables if entity not in self._own]

    @property
    def _is_parallel(self) -> bool:
        return any(statement.is_directive for statement in self._loop.statements)

    @cached_property
    def _types(self) -> list[Entity]:
        """All of the host's, if the loop needs one. Other loops then make the same move."""
        if not any("type" in entity.attributes for entity in self._sharing.entities):
            return []
        return [entity for entity in self._host.entities.values() if "type" in entity.attributes]

    def _type_moves(self) -> Iterator[Edit]:
        if not self._types:
            return
        pen, host, name = self._pen, self._host, f"{self._host.name}_types"
        needed = list(self._types)
        for entity in needed:
            beside = {
                n
                for d in entity.declarations
                if d.kind == "parameter" or is_constants(entity)
                for n, _ in d.items
            }
            named = (host.entities.get(word) for word in sorted(entity.words | beside))
            needed += [e for e in named if e and e not in needed]
        parts = [
            pen.lines(f"module {name}"),
            *self._copies([use.declaration for use in host.uses], STEP),
        ]
        parts.append(
            pen.lines(f"private\npublic :: {', '.join(e.name for e in self._types)}", STEP)
        )
        for declaration in host.declarations:
            if declaration.kind == "definition":
                parts += self._copies([declaration], STEP)
                yield pen.removal(declaration.statements[0], declaration.statements[-1])
            elif declaration.kind != "include":
                parts.append(self._repeated(declaration, needed, STEP))
        yield pen.above(host.head, "".join([*parts, pen.lines(f"end module {name}\n\n")]))
        yield self._using(pen.lines(f"use {name}", pen.indent_of((host.body or [host.end])[0])))


def _formats_of(actions: Iterable[Action], statements: Iterable[Statement]) -> list[Statement]:
    items = (item for a in actions if a.kind in ("write", "read") for item in a.items)
    labels = {item.removeprefix("fmt=").lstrip("0") for item in items}
    return [s for s in statements if s.label in labels and s.code.startswith("format(")]


def _is_typed_elsewhere(entity: Entity) -> bool:
    """By an included file or an interface, which the subroutine has too."""
    typing = (d for d in entity.declarations if d.kind in ("type", "interface"))
    return any(d.kind == "interface" or d.statements[0].include for d in typing)
