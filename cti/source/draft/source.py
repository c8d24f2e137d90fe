"""The file in hand: its headers, the macros that sizes set, and its entry."""

import contextlib
import re
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

from cti import decoding
from cti.codelet import fortran_modules
from cti.codelet.files import File
from cti.confinement import cell
from cti.errors import InputError
from cti.source import entry, matching, reading, tree
from cti.source import model as m
from cti.source.draft import choosing, gathering
from cti.source.draft.gathering import Gathered
from cti.source.draft.options import LANGUAGES, DraftOptions
from cti.source.program import Problem, Program
from cti.source.request import Request
from cti.source.signature import Signature

UNDECLARED = re.compile(r"use of undeclared identifier '(\w+)'")
MACRO_NAME = re.compile(r"[A-Z][A-Z0-9_]*")
STAND_IN = 64


@dataclass(frozen=True)
class Source:
    language: str
    gathered: Gathered
    flags: list[str]
    """The person's own, but for include folders."""
    macros: dict[str, str]
    """The macro that each size sets."""
    undefined: list[str]
    """Macros that still need a value, and were read with a stand-in."""
    program: Program
    signature: Signature
    function: m.Function
    notes: list[str]

    def text(self, span: m.Span) -> str:
        file = self.gathered.files.get(span.file)
        return decoding.text(file.read()[span.start : span.end]) if file else ""


def load(path: Path, options: DraftOptions, others: tuple[Path, ...] = ()) -> Source:
    language = "c++" if path.suffix == ".C" else LANGUAGES.get(path.suffix.lower())
    if language is None:
        raise InputError(f"{path}: CTI does not know this suffix. Use {', '.join(LANGUAGES)}.")
    flags, folders = _without_folders(
        [*(options.flags or ()), *(f"-D{macro}" for macro in options.defines)]
    )
    gathered = gathering.gather([path, *others], [*options.include_folders, *folders])
    if language == "fortran" and (homes := _module_homes(path, gathered) - {path, *others}):
        return load(path, options, (*others, *sorted(homes)))
    code = "\n".join(file.text() for file in gathered.files.values())

    def read(defined: dict[str, int], name: str | None = None) -> Program:
        first = {key: values[0] for key, values in options.parameters.items() if values}
        words = [
            f"-D{key}={int(v) if isinstance(v, bool) else v}"
            for key, v in (first | defined).items()
        ]
        meant = reading.parser_flags([*flags, *(f"-I{f}" for f in gathered.includes), *words])
        request = Request(language, gathered.sources, name, meant, has_parameters=bool(first))
        return reading.answer(request, gathered.files)

    macros = {
        size: macro
        for size in options.sizes
        for macro in (size.upper(), size)
        if _is_open(macro, code, path)
    }
    defined = {macro: options.sizes[size] for size, macro in macros.items()}
    undefined: list[str] = []
    program = read(defined)
    while lacking := [name for name in _undeclared(program, options) if name not in defined]:
        for name in lacking:
            size = next((size for size in options.sizes if name in (size, size.upper())), None)
            defined[name] = options.sizes[size] if size else STAND_IN
            if size:
                macros[size] = name
            else:
                undefined.append(name)
        program = read(defined)
    notes: list[str] = []
    name = options.entry or _choose(path, _own(program, gathered), language, code, notes)
    chosen = [d for d in program.definitions if d.signature.name == name and d.function]
    signature: Signature | None
    if chosen and not program.problems:
        signature, key = chosen[0].signature, chosen[0].function
    else:
        program = read(defined, name)
        signature, key = program.signature, program.entry
    if key is None or signature is None or _has_lost_a_header(program):
        raise InputError(_failure(path, program, name, gathered))
    if wanted := _siblings(path, program, gathered) - {path, *others}:
        return load(path, options, (*others, *sorted(wanted)))
    for parameter in signature.parameters:
        if not matching.can_pass(parameter):
            place = f"{signature.file}:{signature.line}"
            raise InputError(f"{path}: {entry.unpassable(parameter, place, language)}")
    notes += [f"{other.name} is compiled too, for what it defines." for other in others]
    notes += [f"The source may not compile: {_shown(problem)}." for problem in program.problems[:1]]
    return Source(
        language,
        gathered,
        flags,
        macros,
        undefined,
        program,
        signature,
        program.functions[key],
        notes,
    )


def _without_folders(flags: list[str]) -> tuple[list[str], list[Path]]:
    """Headers are copied into the codelet, so their folders are of no use afterwards."""
    joined = list(reading.attached(iter(flags), ("-I",)))
    return [f for f in joined if f[:2] != "-I"], [Path(f[2:]) for f in joined if f[:2] == "-I"]


def _is_open(macro: str, code: str, path: Path) -> bool:
    """Whether the source lets `-D` set it. A C parser tells the undefined ones itself."""
    name = re.escape(macro)
    if re.search(rf"#\s*ifndef\s+{name}\b|!\s*defined\s*\(?\s*{name}\b", code):
        return True
    preprocessed = path.suffix[1:2] == "F" and macro.isupper() and re.search(rf"\b{name}\b", code)
    declared = rf"#\s*define\s+{name}\b|(subroutine|function)[^()\n]*\([^)]*\b{name}\b"
    return bool(preprocessed) and not re.search(declared, code, re.IGNORECASE)


def _undeclared(program: Program, options: DraftOptions) -> list[str]:
    """The names that are macros, by their capitals or because a size is given for them."""
    if _has_lost_a_header(program):
        return []
    found = (UNDECLARED.match(problem.message) for problem in program.problems)
    names = dict.fromkeys(match[1] for match in found if match)
    return [name for name in names if MACRO_NAME.fullmatch(name) or name in options.sizes]


def _has_lost_a_header(program: Program) -> bool:
    """A header that nothing depends on may be one that only the compiler has."""
    return {bool(problem.missing_header) for problem in program.problems} == {True, False}


def _own(program: Program, gathered: Gathered) -> Program:
    """Without the definitions of the files that are only compiled beside the first."""
    own = (d for d in program.definitions if d.signature.file not in gathered.sources[1:])
    return replace(program, definitions=tuple(own))


def _choose(path: Path, program: Program, language: str, code: str, notes: list[str]) -> str:
    found = choosing.candidates(program, language in ("opencl", "cuda"), path.stem)
    names = list(dict.fromkeys(definition.signature.name for definition in found))
    if program.problems and (not names or _has_lost_a_header(program)):
        raise InputError(_unreadable(path, program))
    if not names:
        what = "kernel" if language in ("opencl", "cuda") else "function that CTI can call"
        raise InputError(
            f"{path}: it defines no {what}. Put the work in one that takes its arrays as arguments."
        )
    if len(names) > 1:
        raise InputError(
            f"{path}: several functions could be the entry: {', '.join(names)}. "
            f"Choose with --entry {names[0]}, for example."
        )
    name = names[0]
    if found[0].is_template:
        used = re.findall(rf"\b{name.rpartition('::')[2]}\s*(<[\w\s,:]+>)", code)
        name += used[0] if used else "<float>" if language == "cuda" else "<double>"
    if len(program.definitions) > 1 or found[0].is_template:
        notes.append(f"The entry is {name} (--entry chooses another).")
    return name


def _failure(path: Path, program: Program, name: str, gathered: Gathered) -> str:
    plain = name.partition("<")[0]
    if (
        any(d.is_template and d.signature.name == plain for d in program.definitions)
        and not program.entry
    ):
        return f'{path}: "{plain}" is a template. Give its arguments: --entry "{plain}<float>".'
    if program.problems:
        return _unreadable(path, program)
    if program.entry:
        return (
            f"{path}: the types of {name}'s parameters depend on something outside this file. "
            "Write a codelet.toml that lists all the sources."
        )
    return f"{path}: --entry: {entry.absent(name, program, gathered.sources)}"


def _unreadable(path: Path, program: Program) -> str:
    problem = min(program.problems, key=lambda problem: not problem.missing_header)
    fix = "Name its folder with -I." if problem.missing_header else "Mend the source there."
    return f"{path}: {_shown(problem)}. {fix}"


def _shown(problem: Problem) -> str:
    return f"{problem.file}:{problem.line}: {problem.message}" if problem.line else problem.message


def _module_homes(path: Path, gathered: Gathered) -> set[Path]:
    """For each module that is used and not defined, the one file beside `path` that defines it."""
    files = gathered.files.values()
    used = {name for file in files for name in fortran_modules.used(file)}
    lacking = used.difference(*map(fortran_modules.defined, files))
    homes: dict[str, list[Path]] = defaultdict(list)
    for other in path.parent.glob("[!.]*") if lacking else ():
        if LANGUAGES.get(other.suffix.lower()) == "fortran" and cell.may_read(other):
            with contextlib.suppress(OSError):
                for name in lacking & fortran_modules.defined(File.at(other)):
                    homes[name].append(other)
    return {found[0] for found in homes.values() if len(found) == 1}


def _siblings(path: Path, program: Program, gathered: Gathered) -> set[Path]:
    """`limiter.c`, if it lies beside `limiter.h` and may define what is called."""
    unknown = tree.find(tuple(program.functions.values()), m.Unknown)
    called = {
        u.reason.removeprefix("a call of ") for u in unknown if u.reason.startswith("a call of ")
    }
    found = set()
    for origin in gathered.origins.values():
        with contextlib.suppress(OSError):
            sibling = origin.with_suffix(path.suffix)
            words = set(re.findall(r"\w+", decoding.text(sibling.read_bytes())))
            if called & words and sibling.parent == path.parent:
                found.add(sibling)
    return found
