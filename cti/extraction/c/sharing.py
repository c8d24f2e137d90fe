"""How each variable of a function gets to a loop that moves out of it, and when none can."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from cti.extraction.c import flow, usage
from cti.extraction.obstacles import CannotOutlineError
from cti.source.c import text
from cti.source.c.libclang import Cursor

NAMED_ELSEWHERE = ("DECL_REF_EXPR", "TYPE_REF", "LABEL_REF")
VARIABLES = ("VAR_DECL", "PARM_DECL")
CAN_BE_PASSED = (*VARIABLES, "FUNCTION_DECL")
NAME = re.compile(rb"(?<![\w.])(?<!->)[A-Za-z_]\w*")
PRAGMA = re.compile(rb"#\s*pragma(?:.*\\\r?\n)*.*")
CLAUSE = re.compile(rb"\b(\w*private|reduction)\s*\(([^()]*)\)")

Way = Literal["constant", "extern", "own", "value", "reference", "address", "in and out"]


@dataclass
class Sharing:
    function: Cursor
    body: Cursor
    loop: Cursor
    start: int
    """With the loop's pragmas."""
    end: int
    is_c: bool

    @cached_property
    def variables(self) -> list[Cursor]:
        """In the order of their declarations, since an array's extents come before it."""
        words = {word.decode() for word in NAME.findall(self._code)}
        words -= {c.name for c in usage.walk(self.loop) if c.kind == "VAR_DECL"}
        visible = {variable.name: variable for variable in self._visible(self.function)}
        pending = [*self._used.values(), *(visible[name] for name in words & visible.keys())]
        found = {}
        for variable in pending:
            found[variable.key] = variable
            if self.is_c and "[" in variable.written_type:
                pending += [v for v in self.needs(variable) if v.key not in found]
        return sorted(found.values(), key=lambda variable: variable.offset)

    def way_of(self, variable: Cursor) -> Way:
        key, kind = variable.key, variable.type.kind
        if variable.is_extern:
            return "extern"
        if not self.is_c and usage.is_constant(variable) and not self.needs(variable):
            return "constant"
        if _is_aggregate(variable) and variable.name in self._private:
            return "own"
        if kind == "RECORD":
            return "address" if self.is_c else "reference"
        if _is_array(variable):
            return "reference" if not self.is_c and key in self._seen_whole else "value"
        if key not in self._written or kind.endswith(("ARRAY", "REFERENCE")):
            return "value"
        is_read_first = key in flow.read_before_set(self.loop, {key})
        is_repeated = any(around.kind in flow.LOOPS for around in self._around)
        if key in self._needed_later or variable.is_static or (is_repeated and is_read_first):
            return "in and out"
        return "value" if is_read_first else "own"

    def needs(self, variable: Cursor) -> list[Cursor]:
        """The function's variables that its declaration names; for C, only in its type."""
        value = variable.initializer if self.is_c else None
        parts = (c for c in variable.children if not value or c.span != value.span)
        return [v for part in parts for _, v, _ in flow.uses(part) if self._is_outer(v)]

    def check(self) -> None:
        if reason := next(self._objections(), None):
            raise CannotOutlineError(reason)

    def _objections(self) -> Iterator[str]:
        code, inside = self._code, list(usage.walk(self.loop))
        if flow.returns(self.loop):
            yield "it returns from its function"
        if any(around.kind == "CXX_TRY_STMT" for around in self._around):
            yield "it lies in a try block"
        if len(re.findall(rb"#\s*if", code)) != len(re.findall(rb"#\s*endif", code)):
            yield "an #if begins or ends in it"
        if re.search(rb"#\s*(define|undef)\b", self._file[self.body.span.start : self.start]):
            yield "its function defines macros"
        for cursor in (*inside, *(part for v in self.variables for part in v.children)):
            target = cursor.referenced if cursor.kind in NAMED_ELSEWHERE else None
            if target and target.kind not in CAN_BE_PASSED and self._is_outer(target):
                yield f"it needs {target.name}, which only its function knows"
        aliased = set(flow.kept_addresses(self.body))
        if any(map(flow.may_run_own_code, inside)):
            aliased.update(flow.lent(self.body, self.loop))
        copied = {name for _, names in _clauses(code) for name in names} - self._private
        for variable in self.variables:
            name, way = variable.name, self.way_of(variable)
            if re.search(r"\((lambda|unnamed)", variable.written_type):
                yield f"the type of {name} has no name"
            if _is_array(variable) and way == "value" and variable.key in self._seen_whole:
                yield f"it takes the size or the address of {name}"
            if _is_aggregate(variable) and name in copied:
                yield f"each thread gets a copy of {name}"
            if variable.key in aliased and not _is_aggregate(variable) and way != "extern":
                yield f"{name} has a second name"

    @property
    def _file(self) -> bytes:
        return text.content(self.loop.span.file)

    @property
    def _code(self) -> bytes:
        return self._file[self.start : self.end]

    @cached_property
    def _used(self) -> dict[int, Cursor]:
        return {v.key: v for _, v, _ in flow.uses(self.loop) if self._is_outer(v)}

    @cached_property
    def _private(self) -> set[str]:
        clauses = _clauses(self._file[self.start : self.loop.span.start])
        return {name for kind, names in clauses if kind == "private" for name in names}

    @cached_property
    def _seen_whole(self) -> set[int]:
        """For an array: those that are not only taken for a pointer."""
        uses = flow.uses(self.loop)
        return {v.key for _, v, around in uses if not around or around.kind != "UNEXPOSED_EXPR"}

    @cached_property
    def _written(self) -> set[int]:
        """Code that this build leaves out, such as an assertion, may be in another's."""
        hidden = self._named_unseen(self._code, self.loop)
        unseen = {v.key for v in self.variables if v.name in hidden and not v.type.is_const}
        return (flow.written(self.loop) & self._used.keys()) | unseen

    @cached_property
    def _needed_later(self) -> set[int]:
        span = self.function.span
        hidden = self._named_unseen(self._file[span.start : span.end], self.function)
        unseen = {variable.key for variable in self.variables if variable.name in hidden}
        return flow.read_afterwards(self.body, self.loop, self._written) | unseen

    def _named_unseen(self, code: bytes, root: Cursor) -> set[str]:
        typed = Counter(word.decode() for word in NAME.findall(PRAGMA.sub(b"", code)))
        kinds = ("DECL_REF_EXPR", *VARIABLES)
        seen = {(c.name, c.offset_as_written) for c in usage.walk(root) if c.kind in kinds}
        return set(typed - Counter(name for name, _ in seen))

    @cached_property
    def _around(self) -> list[Cursor]:
        return [c for c in usage.walk(self.body) if c is not self.loop and self._is_around(c)]

    def _visible(self, scope: Cursor) -> Iterator[Cursor]:
        for child in scope.children:
            if child.kind in VARIABLES and child.span.start < self.start:
                yield child
            elif child.kind == "DECL_STMT" or (child is not self.loop and self._is_around(child)):
                yield from self._visible(child)

    def _is_around(self, code: Cursor) -> bool:
        return code.span.start < self.loop.span.start < code.span.end

    def _is_outer(self, declaration: Cursor) -> bool:
        span, function = declaration.span, self.function.span
        is_local = span.file == function.file and function.start < span.start < function.end
        return is_local and not self.start <= span.start < self.end


def _is_array(variable: Cursor) -> bool:
    """A parameter that is declared as one is a pointer."""
    return variable.kind == "VAR_DECL" and variable.type.kind.endswith("ARRAY")


def _is_aggregate(variable: Cursor) -> bool:
    return _is_array(variable) or variable.type.kind == "RECORD"


def _clauses(code: bytes) -> Iterator[tuple[str, list[str]]]:
    for kind, listed in CLAUSE.findall(b" ".join(PRAGMA.findall(code))):
        yield kind.decode(), [name.decode() for name in NAME.findall(listed)]
