"""Reads a request's sources, finds the entry, and follows its calls across them."""

import dataclasses
import os
import re
from collections.abc import Iterator
from pathlib import Path

from cti.source import build, matching
from cti.source import model as m
from cti.source.c import libclang, text, types
from cti.source.c.expressions import Expressions
from cti.source.c.libclang import Cursor, Unit
from cti.source.c.statements import Statements
from cti.source.program import Definition, Problem, Program
from cti.source.request import Request
from cti.source.signature import Signature

HEADERS = Path(__file__).parent / "include"
CXX = ("-xc++", "-std=gnu++17")
LANGUAGE_FLAGS = {
    "c": ("-xc", "-std=gnu17"),
    "c++": CXX,
    "opencl": ("-xcl", "-cl-std=CL1.2", "-D__OPENCL_VERSION__=120"),
    # Read as C++, since clang's own CUDA needs the toolkit.
    "cuda": (*CXX, "-include", str(HEADERS / "cuda_prelude.h")),
}
CUDA_HEADER = re.compile(r"cuda(_runtime(_api)?|_fp16)?\.h|device_\w+\.h|vector_types\.h")
# They are two thirds of the prelude's cost, but bring such names as std::min along.
WITHOUT_SPECIAL_FUNCTIONS = "-D_GLIBCXX_BITS_SPECFUN_H"
MAY_USE_STD = re.compile(rb"\bstd\b|include\s*(?!\s|<(cuda\w*|math|std\w+|float|limits)\.h>)")
FUNCTIONS = ("FUNCTION_DECL", "CXX_METHOD")
PROBE = "cti_entry_probe"


def read(request: Request) -> Program:
    linker = Linker(request, [parse(request, source) for source in request.sources])
    candidates = linker.entries()
    entry = candidates[0] if candidates else None
    if request.entry is None:
        for cursor, _ in linker.defined:
            linker.function(cursor)
    key = linker.function(entry[0]) if entry else None
    signature = linker.signature(*entry) if entry and linker.is_sound(entry[0]) else None
    return Program(
        key,
        linker.functions,
        tuple(linker.globals),
        dataclasses.replace(signature, name=request.entry or "") if signature else None,
        tuple(linker.definition(*pair) for pair in linker.defined if _is_offered(pair[0])),
        tuple(linker.problems),
        is_overloaded=len(candidates) > 1,
    )


class Linker:
    """The functions and globals of all sources, each translated when it is first needed."""

    def __init__(self, request: Request, units: list[Unit]) -> None:
        self._request = request
        self._tops = [(top, unit.path) for unit in units for top in _declarations(unit.cursors)]
        self.defined = [
            (top, source)
            for top, source in self._tops
            if top.kind in (*FUNCTIONS, "FUNCTION_TEMPLATE") and top.is_definition
        ]
        self._has_main = any(top.qualified_name == "main" for top, _ in self.defined)
        self._by_identity = {
            top.identity: top
            for top, _ in sorted(self._tops, key=lambda pair: pair[0].is_definition)
        }
        self.problems = self._mattering([problem for unit in units for problem in unit.problems])
        self.functions: dict[str, m.Function] = {}
        self.globals: list[m.Declare] = []
        self._names = build.Names()
        self._keys: dict[str, str] = {}
        self._variables: dict[str, m.Name] = {}

    def entries(self) -> list[tuple[Cursor, str]]:
        """The functions with the entry's name, first the one that suits the arguments best."""
        for top, source in self._tops:
            if top.name == PROBE and (found := _function_named_in(top)):
                return [(found, source)]
        plain = [pair for pair in self.defined if pair[0].kind in FUNCTIONS]
        named = [pair for pair in plain if pair[0].qualified_name == self._request.entry]
        return sorted(named, key=self._mismatches)

    def function(self, declaration: Cursor) -> str | None:
        """The key of a function that the codelet defines."""
        identity = declaration.identity
        cursor = declaration.definition or self._by_identity.get(identity)
        if not cursor or cursor.is_library or cursor.kind == "FUNCTION_TEMPLATE":
            return None
        if not any(child.kind == "COMPOUND_STMT" for child in cursor.children):
            return None
        if _is_implied_assignment(cursor):
            return None
        if identity not in self._keys:
            self._keys[identity] = key = self._names.unique(re.sub(r"\W", "_", cursor.name))
            self.functions[key] = self._translate(key, cursor)
        return self._keys[identity]

    def add(self, function: m.Function) -> str:
        """The key of a function that stands for one of the library's."""
        key = self._names.unique(f"std__{function.name}")
        self.functions[key] = dataclasses.replace(function, name=key)
        return key

    def global_variable(self, declaration: Cursor) -> m.Expression:
        identity = declaration.identity
        cursor = declaration.definition or self._by_identity.get(identity, declaration)
        if identity not in self._variables:
            read = Expressions(self)
            read.names = self._names
            variable = dataclasses.replace(read.variable(cursor), storage="static")
            self._variables[identity] = m.Name(variable.name, variable.type, is_global=True)
            value = read(cursor.initializer) if cursor.initializer else None
            self.globals.append(m.Declare(variable, value, span=cursor.span))
        return self._variables[identity]

    def is_sound(self, function: Cursor) -> bool:
        """clang takes a type that it does not know for `int`."""
        return not any(part.is_invalid for part in (function, *function.arguments))

    def signature(self, function: Cursor, source: str) -> Signature:
        written = function.arguments
        variables = _parameters(Expressions(self), function)[-len(written) :] if written else []
        returns = types.convert(function.result_type)
        return Signature(
            function.qualified_name,
            source,
            function.line,
            tuple(map(types.parameter, written, variables)),
            returns.name if isinstance(returns, m.Number) and returns.lanes == 1 else None,
            beside_main=self._has_main,
        )

    def definition(self, function: Cursor, source: str) -> Definition:
        return Definition(
            self.signature(function, source),
            _is_kernel(function),
            is_template=function.kind == "FUNCTION_TEMPLATE",
            function=self._keys.get(function.identity),
        )

    def _translate(self, key: str, cursor: Cursor) -> m.Function:
        read, returns = Expressions(self), types.convert(cursor.result_type)
        parameters = _parameters(read, cursor)
        returns_place = cursor.result_type.kind in types.REFERENCES
        blocks = [child for child in cursor.children if child.kind == "COMPOUND_STMT"]
        body = Statements(read, self.functions, returns_place)(*blocks)
        # clang silently drops a statement that has an error.
        lost = [m.Unknown(f"line {p.line}: {p.message}") for p in _within(self.problems, cursor)]
        return m.Function(
            key,
            tuple(parameters),
            m.Pointer(returns) if returns_place else returns,
            build.placed((*lost[:1], *read.temporaries, *body), cursor.span),
            _is_kernel(cursor),
            span=cursor.span,
        )

    def _mismatches(self, candidate: tuple[Cursor, str]) -> tuple[int, int]:
        parameters, given = self.signature(*candidate).parameters, self._request.arguments
        pairs = zip(parameters, given, strict=False)
        wrong = sum(not matching.can_pass(p) or bool(matching.mismatch(p, *a)) for p, a in pairs)
        return abs(len(parameters) - len(given)), wrong

    def _mattering(self, problems: list[Problem]) -> list[Problem]:
        """The prelude has only what device code needs, so CUDA's host code is bound to fail."""
        if self._request.language != "cuda":
            return problems
        hosts = (f for f, _ in self.defined if not f.annotations & {"kernel", "device"})
        of_hosts = {problem for host in hosts for problem in _within(problems, host)}

        def matters(problem: Problem) -> bool:
            if problem.missing_header:
                return not CUDA_HEADER.fullmatch(problem.missing_header)
            return problem not in of_hosts

        return list(filter(matters, problems))


def parse(request: Request, source: str, content: bytes | None = None) -> Unit:
    """`content` stands for a source that is not on disk."""
    # Without OpenMP clang shows the loops themselves; the pragmas are read from the text.
    flags = ["-D_OPENMP=201511" if flag == "-fopenmp" else flag for flag in request.flags]
    flags = [*LANGUAGE_FLAGS[request.language], *flags, "-I.", "-isystem", str(HEADERS)]
    flags += ["-Wno-everything", "-ferror-limit=0", "-fno-spell-checking"]
    content = Path(source).read_bytes() if content is None else content
    if request.language == "cuda":
        content = text.without_launches(content)
        flags += [] if MAY_USE_STD.search(content) else [WITHOUT_SPECIAL_FUNCTIONS]
    entry = request.entry or ""
    if "<" in entry and (len(request.sources) == 1 or _defines_template(content, entry)):
        content += f"\n\nauto {PROBE} = &{entry};\n".encode()
    path = source if source.startswith("/") else f"./{source}"
    unit = Unit(path, flags, {path: content})
    bundled = Path(libclang.BUNDLED_CXX_HEADERS)
    lacks = [problem.missing_header for problem in unit.problems if problem.missing_header]
    if "-xc++" in flags and any((bundled / header).is_file() for header in lacks):
        unit = Unit(path, [*flags, "-nostdinc++", "-isystem", str(bundled)], {path: content})
    unit.path = source
    return unit


def _defines_template(content: bytes, entry: str) -> bool:
    name = entry.partition("<")[0].rpartition("::")[2].encode()
    included = (Path(os.fsdecode(name)) for name in re.findall(rb'include\s*"(.+?)"', content))
    texts = [content, *(header.read_bytes() for header in included if header.is_file())]
    return any(re.search(rb"\b%b\b" % re.escape(name), written) for written in texts)


def _declarations(cursors: list[Cursor]) -> Iterator[Cursor]:
    for cursor in cursors:
        if cursor.kind in ("NAMESPACE", "LINKAGE_SPEC", "UNEXPOSED_DECL"):
            yield from _declarations(cursor.children)
        elif cursor.kind in ("CLASS_DECL", "STRUCT_DECL"):
            yield from (c for c in cursor.children if c.kind == "CXX_METHOD" and c.is_definition)
        elif cursor.kind in ("FUNCTION_DECL", "FUNCTION_TEMPLATE", "VAR_DECL", "CXX_METHOD"):
            yield cursor


def _function_named_in(cursor: Cursor) -> Cursor | None:
    target = cursor.referenced if cursor.kind == "DECL_REF_EXPR" else None
    if target and target.kind in FUNCTIONS:
        return target.definition
    return next(filter(None, map(_function_named_in, cursor.operands)), None)


def _parameters(read: Expressions, function: Cursor) -> list[m.Variable]:
    variables = []
    if function.kind == "CXX_METHOD" and not function.is_static and function.parent:
        owner = types.convert(function.parent.type)
        variables.append(m.Variable(read.names.unique("this__object"), owner, by_reference=True))
        read.this = m.Name(variables[0].name, owner)
    for cursor in function.arguments:
        variable = read.variable(cursor)
        shared = cursor.type.kind in types.REFERENCES and not isinstance(variable.type, m.Array)
        variables.append(dataclasses.replace(variable, by_reference=shared))
        read.bound[cursor.key] = m.Name(variable.name, variable.type)
    return variables


def _is_offered(function: Cursor) -> bool:
    """A method needs an object, which only a wrapper can give it."""
    return function.name != "main" and function.kind != "CXX_METHOD"


def _is_implied_assignment(function: Cursor) -> bool:
    """One that the compiler wrote has the span of its class's name."""
    if function.name != "operator=" or function.parent is None:
        return False
    return function.span.end - function.span.start <= len(function.parent.name)


def _is_kernel(function: Cursor) -> bool:
    return "kernel" in function.annotations or "_kernel))" in function.type.spelling


def _within(problems: list[Problem], function: Cursor) -> list[Problem]:
    if not problems:
        return []
    span, last_line = function.span, text.last_line(function.span)
    return [p for p in problems if p.file == span.file and span.line <= p.line <= last_line]
