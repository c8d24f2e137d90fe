"""Taking out of the sources whatever a procedure does not need. Comments and macros stay."""

import dataclasses
import re
import shutil
from collections import defaultdict
from collections.abc import Iterator, Sequence

from cti.extraction.fortran.index import Index
from cti.extraction.fortran.keeping import Kept
from cti.extraction.fortran.rows import Files
from cti.extraction.fortran.scopes import Declaration, Scope
from cti.extraction.fortran.writing import STEP, Pen, spaced
from cti.extraction.front import Slice, applied
from cti.source.edits import ENCODING, Edit

PRIVATE = re.compile(r",\s*private\b", re.IGNORECASE)
MPI_COMPILER = "mpif90"


class Slicer:
    """`named` is what the image and the wrapper reach by name."""

    def __init__(
        self, index: Index, files: Files, roots: Sequence[Scope], named: Kept, kept: Kept
    ) -> None:
        self._index, self._files, self._entry = index, files, roots[0]
        self._named, self._kept = named, kept
        self._public: dict[Scope, list[str]] = defaultdict(list)
        """Private things become public. A compiler would fold a variable that nothing left sets."""
        for scope, name in [
            *((r.parent, r.name) for r in roots),
            *((e.scope, e.name) for e in named.variables),
        ]:
            if scope and scope.kind == "module" and scope.hides(name):
                self._public[scope].append(name)

    def slice(self) -> Slice:
        kept, home = self._kept, self._entry.unit
        units = [unit for unit, tops in self._index.units.items() if kept.scopes.intersection(tops)]
        edits = [
            edit for unit in units for top in self._index.units[unit] for edit in self._edits(top)
        ]
        texts = {path: text.encode(ENCODING) for path, text in self._files.texts.items()}
        if kept.needs_library("mpi") and shutil.which(MPI_COMPILER):
            home = dataclasses.replace(home, compiler=MPI_COMPILER)
        flags = {
            flag for unit in units for flag in unit.flags if re.match("-cpp|-ffree-line", flag)
        }
        needs = self._named.globals, self._named.words, tuple(sorted(flags - {*home.flags}))
        return Slice(self._entry.name, units, home, applied(edits, texts), *needs)

    def _edits(self, scope: Scope) -> Iterator[Edit]:
        pen = Pen(scope, self._files)
        if scope not in self._kept.scopes:
            if scope.head.file == scope.end.file:
                yield pen.removal(scope.head, scope.end, with_comments=True)
            return
        yield from self._renamings(pen, scope)
        for declaration in scope.declarations:
            yield from self._declaration_edits(pen, scope, declaration)
        for entity in (e for e in scope.entities.values() if e in self._kept.reach.entities):
            unused = (b.statement for b in entity.bindings if b not in self._kept.reach.bindings)
            yield from (pen.removal(statement, statement) for statement in unused)
            if entity.interface:
                for use in entity.interface.uses:
                    yield from self._declaration_edits(pen, entity.interface, use.declaration)
        if names := self._public.get(scope):
            indent = pen.indent_of(scope.head) + STEP
            yield pen.above(
                scope.contains or scope.end, pen.lines(f"public :: {', '.join(names)}", indent)
            )
        for procedure in scope.procedures.values():
            yield from self._edits(procedure)

    def _declaration_edits(
        self, pen: Pen, scope: Scope, declaration: Declaration
    ) -> Iterator[Edit]:
        first, last = declaration.statements[0], declaration.statements[-1]
        public = self._public.get(scope, ())
        items = [item for item in declaration.items if self._stays(item[0], scope, declaration)]
        opens = (
            declaration.kind == "type"
            and any(n in public for n, _ in items)
            and PRIVATE.search(declaration.head or "")
        )
        if not self._is_needed(scope, declaration, bool(items)):
            yield pen.removal(
                first, last, with_comments=declaration.kind in ("definition", "interface")
            )
        elif declaration.head and len(items) < len(declaration.items):
            head = PRIVATE.sub("", declaration.head) if opens else declaration.head
            code = spaced(head + ",".join(code for _, code in items)).rstrip(", ")
            yield pen.replaced(
                first, last, pen.lines(code + ")" * head.endswith("("), pen.indent_of(first))
            )
        elif opens:
            yield pen.replaced(first, last, PRIVATE.sub("", pen.typed(first), count=1))

    def _stays(self, name: str, scope: Scope, declaration: Declaration) -> bool:
        if declaration.kind == "access" and name in self._public.get(scope, ()):
            return False
        if declaration.kind == "use" and declaration.statements[0].include:
            return any(self._kept.has(name, other) for other in self._kept.scopes)
        return self._kept.has(name, scope)

    def _is_needed(self, scope: Scope, declaration: Declaration, has_items: bool) -> bool:
        if declaration.kind == "include":
            return self._kept.needs_library(declaration.statements[0].code[1:])
        if use := next((use for use in scope.uses if use.declaration is declaration), None):
            module = self._index.modules.get(use.module)
            is_there = (
                module in self._kept.scopes if module else self._kept.needs_library(use.module)
            )
            return is_there and (has_items or not use.is_only)
        return has_items or not declaration.items

    def _renamings(self, pen: Pen, scope: Scope) -> Iterator[Edit]:
        """A name that has become public must not meet its namesake."""
        for use in scope.uses:
            if use.is_only or not (module := self._index.modules.get(use.module)):
                continue
            names = [
                name for name in self._public.get(module, ()) if self._has_namesake(name, module)
            ]
            if names:
                statement = use.declaration.statements[0]
                listed = ", ".join(f"{module.name[:20]}_{name[:40]} => {name}" for name in names)
                yield pen.before(
                    statement,
                    pen.lines(f"use {module.name}, only: {listed}", pen.indent_of(statement)),
                )

    def _has_namesake(self, name: str, module: Scope) -> bool:
        others = self._kept.scopes.difference(module.family())
        return any(
            name in (s.name, *s.entities, *s.scalars, *s.called) or self._kept.has(name, s)
            for s in others
        )
