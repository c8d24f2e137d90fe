"""A C or C++ file as it was typed, and what can be told from its text alone."""

import re

from cti.source import model as m
from cti.source.edits import ENCODING
from cti.source.loops.written import SKIPPED
from cti_plugins.techniques import scanning

DIRECTIVE = re.compile(r"^[ \t]*#[ \t]*(\w*)((?:.*\\\r?\n)*.*)\n?", re.MULTILINE)
CALL = re.compile(r"((?:std\s*)?::\s*)?(\w+)\s*\(")
TYPES: dict[m.Type, str] = {m.Number("float32"): "float", m.Number("float64"): "double"}


class Source:
    def __init__(self, path: str, content: bytes) -> None:
        self.path, self.text = path, content.decode(ENCODING)
        self.code = SKIPPED.sub(lambda found: re.sub(r"[^\r\n]", " ", found[0]), self.text)
        """With comments, strings and characters blanked."""
        self.newline = scanning.newline(self.text)

    def closing(self, opening: int) -> int:
        """The offset of the matching parenthesis, or -1."""
        return (scanning.after_brackets(self.code, opening) or 0) - 1

    def opening(self, closing: int) -> int:
        depth = 0
        for at in range(closing, -1, -1):
            depth += (self.code[at] == ")") - (self.code[at] == "(")
            if not depth:
                return at
        return -1

    def trimmed(self, start: int, end: int) -> tuple[int, int]:
        inside = self.text[start:end]
        return end - len(inside.lstrip()), start + len(inside.rstrip())

    def bare(self, span: m.Span) -> tuple[int, int]:
        """Without the parentheses around it."""
        start, end = span.start, span.end
        while self.code[start] == "(" and self.closing(start) == end - 1:
            start, end = self.trimmed(start + 1, end - 1)
        return start, end

    def call(self, node: m.Node) -> re.Match[str] | None:
        """The scope and the name of a call that is all of the node's text, or of a macro's use."""
        if node.span.file != self.path:
            return None
        start, end = self.bare(node.span)
        found = CALL.match(self.code, start, end)
        return found if found and self.closing(found.end() - 1) == end - 1 else None

    def has_comments(self, start: int, end: int) -> bool:
        return self.text[start:end] != self.code[start:end]

    def before(self, offset: int) -> str:
        """What stands before it on its line."""
        return self.text[scanning.line_start(self.text, offset) : offset]

    def indentation(self, offset: int) -> str:
        return scanning.indentation(self.text, offset)

    def after_includes(self, offset: int) -> int | None:
        """Where a declaration can go that the code at `offset` is sure to see."""
        branches: list[int] = []
        places: list[tuple[int, list[int]]] = []
        for found in DIRECTIVE.finditer(self.code, 0, offset):
            if found[1].startswith(("el", "endif")):
                branches = branches[:-1]
            if found[1].startswith(("if", "el")):
                branches = [*branches, found.start()]
            head = self.code[: found.start()]
            is_line_end = found[0].endswith("\n") and not self.is_in_comment(found.end() - 1)
            if found[1] == "include" and is_line_end and head.count("{") == head.count("}"):
                places.append((found.end(), branches))
        return max((at for at, under in places if branches[: len(under)] == under), default=None)

    def is_in_comment(self, offset: int) -> bool:
        return any(found.start() < offset < found.end() for found in SKIPPED.finditer(self.text))


def words(code: str) -> set[str]:
    return set(re.findall(r"\b[A-Za-z_]\w*", code))


def operand(text: str) -> str:
    """In parentheses, unless it is a name, a number or an element. A macro may be anything."""
    is_simple = re.fullmatch(r"(?![A-Z_]+\b)[\w.]+(\[[^\[\]]*\]|->\w+|\.\w+)*", text)
    return text if is_simple else f"({text})"
