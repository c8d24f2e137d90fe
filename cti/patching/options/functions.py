"""The C and C++ functions that the entry reaches, and those that inlining will not cover."""

import re
from dataclasses import dataclass

from cti.codelet.codelet import Codelet
from cti.patching.options import text
from cti.source import model as m
from cti.source import reading, tree

THREADS = re.compile(r"#\s*pragma\s+omp\s+(parallel|task|teams)")
PREFIX = re.compile(r"(?:extern\b\s*(?=\s{3})|template\s*(?=<)|\s+)")
DEFINITION = re.compile(r"[\w\s&:<>*-]*\{")
PREAMBLE = re.compile(r"(?s).*(?:[;{}]|\n[ \t]*#[^\n]*|\b(?:public|protected|private)\s*:)\s*|\s*")


@dataclass(frozen=True)
class Function:
    name: str
    file: str
    start: int
    """Where an attribute may stand."""
    body: int
    """The place of its opening brace."""
    end: int
    parameters: tuple[str, ...] | None = None
    """None for a method."""
    is_root: bool = True
    """Whether it runs as itself, and not inlined into a caller that has the options."""
    has_loops: bool = True
    """Its own, or in what it calls."""
    has_floats: bool = True
    """Whether its own text loads, stores or computes any."""
    leads_to_floats: bool = True
    has_threads: bool = False
    is_opaque: bool = False
    """Whether no compiler may inline it."""


def reached(codelet: Codelet, inlines: bool = True) -> list[Function]:
    program = reading.read(codelet)
    if program.entry is None:
        return _by_name(codelet)
    models = program.functions
    calls = {key: {c.function for c in tree.find(f, m.Call)} for key, f in models.items()}
    looping = {key for key, model in models.items() if _has_loops(model)}
    floating = {key for key, model in models.items() if _has_floats(model)}
    codes = {path: text.code(codelet, path) for path in text.paths(codelet)}
    found: dict[tuple[str, int], Function] = {}
    for key, model in models.items():
        file, end = model.span.file, model.span.end
        if file not in codes or key.startswith("std__"):
            continue
        start = _after_prefixes(codes[file], model.span.start)
        if (body := codes[file].find("{", start, end)) < 0:
            continue  # A macro wrote it.
        below = _below(calls, key)
        callers = {models[caller].span.file for caller in models if key in calls[caller]}
        has_loops = bool(looping & {key, *below}) or key in below
        has_threads = _has_threads(codelet, codes[file][body:end])
        is_opaque = key in below or _is_opaque(codelet, codes[file][start:body])
        is_remote = file in codelet.units and callers != {file}
        stays_apart = has_threads or is_opaque or is_remote
        names = tuple(parameter.name for parameter in model.parameters)
        function = Function(
            re.sub(r"__\d+$", "", key),
            file,
            start,
            body,
            end,
            None if "this__object" in names else names,
            is_root=key == program.entry or (has_loops and stays_apart) or not inlines,
            has_loops=has_loops,
            has_floats=key in floating,
            leads_to_floats=bool(floating & {key, *below}),
            has_threads=has_threads,
            is_opaque=is_opaque,
        )
        if function.is_root or (file, body) not in found:  # A template's instances share a text.
            found[file, body] = function
    return [found[place] for place in sorted(found)]


def _below(calls: dict[str, set[str]], key: str) -> set[str]:
    found: set[str] = set()
    pending = set(calls[key])
    while pending:
        found.add(callee := pending.pop())
        pending |= calls.get(callee, set()) - found
    return found


def _has_threads(codelet: Codelet, body: str) -> bool:
    """Compilers cut a parallel region out of its function before they inline."""
    return any(re.fullmatch(r"-fopenmp(=.*)?", f) for f in codelet.flags) and bool(
        THREADS.search(body)
    )


def _is_opaque(codelet: Codelet, head: str) -> bool:
    """In a shared library, another definition may take the place of a public function."""
    is_public = not re.search(r"\b(static|inline)\b", head)
    return "noinline" in head.lower() or (is_public and bool({"-fPIC", "-fpic"} & {*codelet.flags}))


def _has_loops(function: m.Function) -> bool:
    return any(isinstance(node, m.For | m.While) for node in tree.walk(function.body))


def _has_floats(function: m.Function) -> bool:
    """An accessor that returns a reference has none, and nor has a call that hands a value on."""
    places = {id(address.target) for address in tree.find(function, m.Address)}
    return any(
        isinstance(of := getattr(node, "type", None), m.Number) and of.is_float
        for node in tree.walk(function.body)
        if id(node) not in places
        and not isinstance(node, m.Name | m.Constant | m.Variable | m.Call)
    )


def _after_prefixes(code: str, place: int) -> int:
    """Past `template <...>` and `extern "C"`, whose string is blanked."""
    while prefix := PREFIX.match(code, place):
        place = text.closing(code, prefix.end()) if "template" in prefix[0] else prefix.end()
    return place


def _by_name(codelet: Codelet) -> list[Function]:
    """The entry alone, where the source model has none, as for a method."""
    *scopes, name = codelet.manifest.entry.partition("<")[0].split("::")
    found = []
    for path in text.paths(codelet):
        code = text.code(codelet, path)
        for use in re.finditer(rf"(?:(\w+)(?:<[^;(){{}}]*>)?::)?\b{name}\s*(?=\()", code):
            head = DEFINITION.match(code, text.closing(code, use.end()))
            preamble = PREAMBLE.match(code, 0, use.start())
            if head and preamble and use[1] in (None, *scopes[-1:]):
                start, body = _after_prefixes(code, preamble.end()), head.end() - 1
                end = text.closing(code, body)
                has_threads = _has_threads(codelet, code[body:end])
                found.append(Function(name, path, start, body, end, has_threads=has_threads))
    return found
