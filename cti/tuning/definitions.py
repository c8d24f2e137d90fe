"""The lines that give a name its value, in sources and build files. No compiler is asked."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from pathlib import PurePath

from cti.codelet.expressions import Value

COMMENT_OR_STRING = re.compile(
    r"""//(?:\\\r?\n|[^\r\n])*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])'""", re.S
)
FORTRAN_COMMENT_OR_STRING = re.compile(r"""^[ \t]*#[^\r\n]*|![^\r\n]*|"[^"\n]*"|'[^'\n]*'""", re.M)
LITERAL = r"[-+]?\.?\d[\w.]*(?:(?<=[eE])[-+]\d+[fF]?)?|true|false"
WORD = r"[\w.+-]+(?![\w.+%$(-])"
DIRECTIVE = r"(?:^|(?<=\ufeff))[ \t]*#[ \t]*"
NUMBER = re.compile(r"\(*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)[uUlLfF]*\)*")
STRING = re.compile(r'"(?:\\.|[^"\\])*"')
TRUTHS = {"true": "1", "ON": "1", "false": "0", "OFF": "0"}


class Kind(IntEnum):
    """Where several define a name, the first of these has its way."""

    MACRO = 0
    CONSTANT = 1
    COMMAND = 2
    """An option or an assignment in the command that builds."""
    OPTION = 3
    VARIABLE = 4
    DEFAULT = 5
    """A macro under `#ifndef`."""


@dataclass(frozen=True)
class Definition:
    file: str
    line: int
    kind: Kind
    value: str
    span: tuple[int, int]
    """Of the value."""
    start: int
    """Of the whole."""

    @property
    def is_directive(self) -> bool:
        return self.kind in (Kind.MACRO, Kind.DEFAULT)

    @property
    def is_string(self) -> bool:
        return self.is_directive and bool(STRING.fullmatch(self.value))

    def fitted(self, value: Value) -> Value:
        """In the place of a string, a value is one too."""
        text = spelled(value)
        is_bare = self.is_string and not STRING.fullmatch(text)
        return json.dumps(text, ensure_ascii=False) if is_bare else value


@dataclass(frozen=True)
class Edit:
    start: int
    end: int
    text: str


def decoded(content: bytes) -> str:
    return content.decode(errors="surrogateescape")


def encoded(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def is_fortran(file: str) -> bool:
    return bool(re.fullmatch(r"\.f(\d\d|or|tn|pp)?|\.cuf", PurePath(file).suffix.lower()))


def bare(file: str, text: str, *, strings: bool = False) -> str:
    """With blanks for its comments and, unless they are wanted, its strings."""

    def blanked(found: re.Match[str]) -> str:
        is_kept = found[0].lstrip()[0] == "#" or (strings and found[0][0] in "\"'")
        return found[0] if is_kept else re.sub(r"[^\r\n]", " ", found[0])

    return (FORTRAN_COMMENT_OR_STRING if is_fortran(file) else COMMENT_OR_STRING).sub(blanked, text)


def mentions(name: str, text: str) -> bool:
    return bool(re.search(rf"(?:\b|(?<=-D)){name}\b", text))


def is_switch(name: str, code: str, listed: Sequence[Value]) -> bool:
    """Whether the code asks only if it is defined, and the values are yes and no."""
    asked = rf"(?:ifn?def|defined)[\s(]+{name}\b"
    rest = re.sub(rf"{asked}|(?:define|undef)\s+{name}\b", "", code)
    return set(listed) <= {0, 1} and bool(re.search(asked, code)) and not mentions(name, rest)


def in_source(name: str, file: str, text: str) -> list[Definition]:
    """Macros and constants, also those in the strings that a program compiles as it runs."""
    code, quoted = bare(file, text, strings=True), bare(file, text)
    found = []
    directive = rf"{DIRECTIVE}define[ \t]+{name}(?![\w(])[ \t]*((?:\\\r?\n|[^\r\n])*?)[ \t]*\r?$"
    asked = rf"#\s*(?:ifndef\s+|if\s*!\s*defined[\s(]*){name}\b"
    guard = re.compile(rf"{asked}(?:(?!#\s*(?:endif|else)\b).)*\Z", re.S)
    for match in re.finditer(directive, code, re.M):
        is_guarded = guard.search(code, max(match.start() - 2000, 0), match.start())
        found.append(_definition(file, match, Kind.DEFAULT if is_guarded else Kind.MACRO))
    constants = [
        rf"\b(?:const|constexpr)\b[^;(){{}}]*?\b{name}\s*[={{]\s*({LITERAL})\s*[;,}}]",
        rf"\benum\b[^;{{}}]*\{{[^{{}}]*?\b{name}\s*=\s*({LITERAL})\s*[,}}]",
        rf"\busing\s+{name}\s*=\s*([\w: ]+?)\s*;",
    ]
    if is_fortran(file):
        constants = [rf"(?im)\bparameter\b[^\n]*?\b{name}\s*=\s*({LITERAL})[ \t\r]*(?:[,)]|$)"]
    found += _all(file, quoted, constants, Kind.CONSTANT)
    found += _all(file, code, [rf'(?:"|\\n)\s*#define +{name} +({WORD}) *\\n'], Kind.CONSTANT)
    return found + _all(file, code, [rf'(?<=[\s"])-D ?{name}=({WORD})'], Kind.OPTION)


def of_variable(name: str, file: str, text: str) -> list[Definition]:
    """One that is not constant, and starts with a literal."""
    kinds = r"int|long|short|unsigned|float|double|bool|auto|\w+_t|integer|real"
    pattern = rf"\b(?:{kinds})\b[^;(){{}}\n]*?\b{name}\s*=\s*({LITERAL})[ \t\r]*[;,\n]"
    return _all(file, bare(file, text), [pattern], Kind.CONSTANT)


def in_build_file(name: str, file: str, text: str) -> list[Definition]:
    """Of make, CMake or a shell."""
    code = re.sub(r"(?m)(?<![^\s])#.*", lambda comment: " " * len(comment[0]), text)
    options = [
        rf"-D ?{name}=({WORD})",
        rf"(?i:definitions)[^()]*\([^()]*?(?<![\w-]){name}=({WORD})",
    ]
    variables = [
        rf"(?i:\bset)\s*\(\s*{name}\s+\"?({WORD})",
        rf"(?m)^{name}:[A-Z]+=({WORD})",
    ]
    if file.endswith(".sh"):
        variables = [rf"(?m)^[ \t]*(?:export )?{name}=(?:\$\{{{name}:?-)?({WORD})"]
    elif not file.endswith((".txt", ".cmake")):
        variables = [rf"(?m)^ *(?:override |export )?{name}[ \t]*[?:]*=[ \t]*(.*?[^\\\s])[ \t\r]*$"]
    return _all(file, code, options, Kind.OPTION) + _all(file, code, variables, Kind.VARIABLE)


def in_command(name: str, file: str, text: str) -> list[Definition]:
    pattern = rf"(?:(?<![\w-])|(?<=-D)){name}(?::[A-Z]+)?=({WORD})"
    return _all(file, text, [pattern], Kind.COMMAND)


def deciding(found: Iterable[Definition]) -> list[Definition]:
    """Those that have their way."""
    found = list(found)
    first = min((one.kind for one in found), default=None)
    return [one for one in found if one.kind == first]


def present_value(found: Iterable[Definition], listed: Sequence[Value]) -> Value | None:
    """None if the definitions disagree, or hold another kind of value than the list does."""
    is_quoted = any(STRING.fullmatch(spelled(value)) for value in listed)
    written = {
        one.value[1:-1] if one.is_string and not is_quoted else one.value for one in deciding(found)
    }
    return as_listed(written.pop(), listed) if len(written) == 1 else None


def as_listed(written: str, listed: Sequence[Value]) -> Value | None:
    number = NUMBER.fullmatch(TRUTHS.get(written, written))
    for value in listed:
        is_same_number = number and not isinstance(value, str) and float(number[1]) == value
        if is_same_number or written in (spelled(value), str(value)):
            return value
    if any(isinstance(value, str) for value in listed):
        return written if written.isprintable() and "$" not in written else None
    if not number or abs(float(number[1])) > 2**63:
        return None
    if written in TRUTHS and all(isinstance(value, bool) for value in listed):
        return TRUTHS[written] == "1"
    return int(number[1]) if number[1].lstrip("+-").isdigit() else float(number[1])


def spelled(value: Value) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def as_macro(value: Value) -> str:
    return str(int(value) if isinstance(value, bool) else value)


def edited(text: str, edits: Iterable[Edit]) -> str:
    parts, done = list[str](), 0
    for edit in sorted(set(edits), key=lambda edit: (edit.start, edit.end)):
        parts += text[done : edit.start], edit.text
        done = max(done, edit.end)
    return "".join([*parts, text[done:]])


def identifiers(texts: Mapping[str, str]) -> Iterator[str]:
    """Those that look like a macro's, to suggest one for a name that is misspelt."""
    return (word for text in texts.values() for word in set(re.findall(r"\b[A-Z]\w+", text)))


def _all(file: str, text: str, patterns: Iterable[str], kind: Kind) -> list[Definition]:
    matches = (match for pattern in patterns for match in re.finditer(pattern, text))
    return list({match.span(1): _definition(file, match, kind) for match in matches}.values())


def _definition(file: str, match: re.Match[str], kind: Kind) -> Definition:
    line = match.string.count("\n", 0, match.start(1)) + 1
    return Definition(file, line, kind, match[1], match.span(1), match.start())
