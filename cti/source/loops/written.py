"""A C or C++ file as it was typed: the text of statements, loop headers, types and comments."""

import re
from collections.abc import Iterable

from cti.source import model as m
from cti.source import tree
from cti.source.c.text import COMMENT
from cti.source.loops.nest import Header
from cti.source.loops.scope import OutOfReachError, written_name

TYPES = {
    "int8": "signed char", "int16": "short", "int32": "int", "int64": "long",
    "uint8": "unsigned char", "uint16": "unsigned short", "uint32": "unsigned",
    "uint64": "unsigned long", "float32": "float", "float64": "double",
}  # fmt: skip
SKIPPED = re.compile(COMMENT.pattern.decode(), re.DOTALL)
WORD = re.compile(r"(?<![\w.])(?<!->)[A-Za-z_]\w*")
DEFINE = re.compile(r"^[ \t]*#[ \t]*define[ \t]+(\w+)(\([^)]*\))?((?:.*\\\r?\n)*.*)", re.MULTILINE)
TEST = r"{}(?: ?\+ ?([1-9]\d*))? ?([<>]=?) ?((?:->|[^&|?<>=])+)"
QUALIFIERS = re.compile(r"\b(const|register|static|constexpr|extern)\b")


def words(code: str) -> set[str]:
    """The variables, functions and macros that it names."""
    return set(WORD.findall(blanked(code)))


def blanked(code: str) -> str:
    return SKIPPED.sub(lambda found: re.sub(r"[^\n]", " ", found[0]), code)


def macro_words(files: Iterable[str]) -> dict[str, set[str]]:
    """For each macro, the names that it takes from the place where it is used."""
    found: dict[str, set[str]] = {}
    for code in files:
        for name, parameters, body in DEFINE.findall(blanked(code)):
            found.setdefault(name, set()).update(words(body) - words(parameters))
    for _ in range(8):  # Macros within macros.
        found = {
            name: used.union(*(found.get(w, ()) for w in used)) for name, used in found.items()
        }
    return found


def loose_macros(files: Iterable[str]) -> set[str]:
    """Those like `#define LAST n - 1`, which fall apart beside another operator."""
    bare = [
        (name, _outside_brackets(body))
        for code in files
        for name, _, body in DEFINE.findall(blanked(code))
    ]
    found = {name for name, body in bare if not re.fullmatch(r"(->|[\w\s.\\])*", body)}
    while more := {name for name, body in bare if words(body) & found} - found:
        found |= more
    return found


def _outside_brackets(code: str) -> str:
    shorter = re.sub(r"\([^()]*\)|\[[^\[\]]*\]", " ", code)
    return code if shorter == code else _outside_brackets(shorter)


class Text:
    """One character for each byte, so that spans fit and any encoding comes through unharmed."""

    def __init__(self, file: str, content: bytes) -> None:
        self.file, self.text = file, content.decode("latin-1")
        self.code = blanked(self.text)

    def column(self, offset: int) -> int:
        """The indentation of the line that holds it."""
        line = self.text[self.text.rfind("\n", 0, offset) + 1 : offset].expandtabs()
        return len(line) - len(line.lstrip())

    def dedented(self, span: m.Span) -> str:
        first, *others = self.text[span.start : span.end].replace("\r\n", "\n").split("\n")
        column = self.column(span.start)
        return "\n".join([first, *(_without_indent(line, column) for line in others)])

    def header(self, loop: m.For) -> tuple[Header, int]:
        """With the offset at which it ends."""
        name, start = written_name(loop.variable.name), loop.span.start
        opening = re.compile(r"for\s*\(").match(self.code, start)
        end = opening and self._closing(opening.end())
        parts = self.code[opening.end() : end].split(";") if opening and end else []
        first = parts and re.fullmatch(rf"\s*([\w\s:]*?)\s*\b{name}\s*=\s*([^,]+?)\s*", parts[0])
        if not end or len(parts) != 3 or not first or "," in parts[2]:
            raise OutOfReachError("its header is made by a macro, or does more than count")
        if self.text[start:end] != self.code[start:end]:
            raise OutOfReachError("its header holds a comment or a character")
        test, advance = (" ".join(part.split()) for part in parts[1:])
        whole = self.dedented(m.Span(self.file, 0, start, end + 1))
        found = re.fullmatch(TEST.format(name), test)
        offset, relation, limit = found.groups() if found else (None, "", test)
        header = Header(first[1], name, first[2], relation, limit, int(offset or 0), advance, whole)
        return header, end + 1

    def unless(self, skip: m.If, rest: m.Span, indent: int) -> str:
        """`if (…) continue;` and the statements after it, as one `if`."""
        opening = re.compile(r"if\s*\(").match(self.code, skip.span.start)
        end = opening and self._closing(opening.end())
        if not opening or not end or "continue" not in self.code[end : skip.span.end]:
            raise OutOfReachError("it holds a continue statement in a macro")
        beside, above = self.comments(skip.span.end, rest.start)
        lines = [*above, *self.dedented(rest).split("\n")]
        return "\n".join(
            [
                f"if (!({self.text[opening.end() : end]})) {{{beside}",
                *(line and " " * indent + line for line in lines),
                "}",
            ]
        )

    def of_place(self, place: m.Expression) -> str:
        root = tree.root_name(place)
        if root is None or place.span.file != self.file or root.span.start != place.span.start:
            return ""
        is_plain = self.text[root.span.start : root.span.end] == written_name(root.name)
        text = self.text[place.span.start : place.span.end]
        is_plain = is_plain and text == self.code[place.span.start : place.span.end]
        return text if is_plain and root.span != place.span and "\n" not in text else ""

    def type_of(self, place: m.Expression, root: m.Variable | None) -> str:
        """The person's own name for it, such as `real`, if its declaration shows that."""
        assert isinstance(place.type, m.Number)
        usual = TYPES.get(place.type.name, "") if place.type.lanes == 1 else ""
        if not usual:
            return ""
        if not (place.type.is_float or self.file.endswith(".c")):
            usual = ""  # C++ tells long from long long, and an enum from its integer.
        if root is None or root.span.file != self.file or tree.find(place, m.Field):
            return usual
        declaration = QUALIFIERS.sub("", self.code[root.span.start : root.span.end])
        found = re.fullmatch(
            rf"\s*([\w\s:]+?)((?:\s*\*|\s*\w*restrict\w*)*)\s*\b{written_name(root.name)}\b"
            r"((?:\s*\[[^\]]*\])*)\s*(=.*)?",
            declaration,
            re.DOTALL,
        )
        levels = len(place.indices) if isinstance(place, m.Element) else 0
        if not found or found[1] == "auto" or found[2].count("*") + found[3].count("[") != levels:
            return usual
        return " ".join(found[1].split())

    def comments(self, start: int, end: int) -> tuple[str, tuple[str, ...]]:
        """Between two statements: what stands beside the first, and the lines above the second."""
        if self.code[start:end].strip(" \t\r\n{};"):
            raise OutOfReachError("it holds a directive, or a statement that is not understood")
        beside, above, position = "", [], start
        for found in SKIPPED.finditer(self.text, start, end):
            comment = self.dedented(m.Span(self.file, 0, *found.span())).rstrip()
            if "\n" in self.text[start : found.start()] or "\n" in comment:
                above += [*self._blank_line(position, found.start()), *comment.split("\n")]
            else:
                beside += f" {comment}"
            position = found.end()
        return beside, (*above, *self._blank_line(position, end))

    def _blank_line(self, start: int, end: int) -> list[str]:
        return [""] if re.search(r"\n[ \t\r]*\n", self.text[start:end]) else []

    def _closing(self, start: int) -> int | None:
        depth = 1
        for bracket in re.compile(r"[()]").finditer(self.code, start):
            depth += 1 if bracket[0] == "(" else -1
            if not depth:
                return bracket.start()
        return None


def _without_indent(line: str, column: int) -> str:
    code = line.lstrip()
    return " " * (len(line[: len(line) - len(code)].expandtabs()) - column) + code if code else ""
