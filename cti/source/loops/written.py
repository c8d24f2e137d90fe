"""A file of C, or of one of its kin, as it was typed: finding one's way in its text."""

import functools
import re
from collections.abc import Mapping

from cti.codelet.files import File
from cti.source import brackets, typed
from cti.source import model as m
from cti.source.c.text import COMMENT
from cti.source.edits import ENCODING, Edit

TYPES = {
    "int8": "signed char", "int16": "short", "int32": "int", "int64": "long",
    "uint8": "unsigned char", "uint16": "unsigned short", "uint32": "unsigned",
    "uint64": "unsigned long", "float32": "float", "float64": "double",
}  # fmt: skip
SPACE = " \t\r\n"
"""For `strip`, which otherwise takes the last byte of an "à" or an "Å" for a space."""
SKIPPED = re.compile(COMMENT.pattern.decode(), re.DOTALL)
WORD = re.compile(r"(?<![\w.])(?<!->)[A-Za-z_]\w*")
DIRECTIVE = re.compile(r"^[ \t]*#[ \t]*(\w*)((?:.*\\\r?\n)*.*)\n?", re.MULTILINE)
DEFINE = re.compile(r"^[ \t]*#[ \t]*define[ \t]+(\w+)(\([^)]*\))?((?:.*\\\r?\n)*.*)", re.MULTILINE)
CALL = re.compile(r"((?:std\s*)?::\s*)?(\w+)\s*\(")


@functools.lru_cache(maxsize=4096)
def _words(code: str) -> frozenset[str]:
    return frozenset(WORD.findall(blanked(code)))


def words(code: str) -> set[str]:
    """The variables, functions and macros that it names."""
    return set(_words(code))


def blanked(code: str) -> str:
    """With spaces for its comments, strings, characters and byte order mark.

    A backslash that ends a comment stays, since it takes the next line along wherever it is put.
    """
    if code.startswith(typed.MARK):
        code = code.replace(typed.MARK, "   ", 1)
    return SKIPPED.sub(_blank, code)


def _blank(skipped: re.Match[str]) -> str:
    words = skipped[0].rstrip(SPACE).removesuffix("\\")
    return re.sub(r"[^\r\n]", " ", words) + skipped[0][len(words) :].replace("\t", " ")


def texts(files: Mapping[str, File]) -> dict[str, "Text"]:
    return {path: Text(path, file.read()) for path, file in files.items()}


class Text:
    """One character for each byte, so that spans fit and any encoding comes through unharmed."""

    def __init__(self, file: str, content: bytes) -> None:
        self.file, self.text = file, content.decode(ENCODING)
        self.code = blanked(self.text)
        self.newline = typed.line_end(self.text)

    def of(self, span: m.Span) -> str:
        """Its code, without comments."""
        return self.code[span.start : span.end]

    def has_comments(self, start: int, end: int) -> bool:
        """Or strings, or characters."""
        return self.text[start:end] != self.code[start:end]

    def is_in_comment(self, offset: int) -> bool:
        return any(start < offset < end for start, end in self.skipped)

    @functools.cached_property
    def skipped(self) -> list[tuple[int, int]]:
        """Where its comments, strings and characters are."""
        return [found.span() for found in SKIPPED.finditer(self.text)]

    def line_start(self, offset: int) -> int:
        mark = len(typed.MARK) if self.text.startswith(typed.MARK) else 0
        return self.text.rfind("\n", 0, offset) + 1 or min(mark, offset)

    def lead(self, offset: int) -> str:
        """What stands before it on its line."""
        return self.text[self.line_start(offset) : offset]

    def rest(self, offset: int) -> str:
        """What stands from it to the line feed."""
        end = self.text.find("\n", offset)
        return self.text[offset : end if end >= 0 else None]

    def starts_line(self, offset: int) -> bool:
        return not self.lead(offset).strip(SPACE)

    def indentation(self, offset: int) -> str:
        """That of the line that holds it."""
        lead = self.lead(offset)
        return lead.removesuffix(lead.lstrip(" \t"))

    def column(self, offset: int) -> int:
        return len(self.indentation(offset).expandtabs())

    def previous(self, offset: int) -> int:
        """Where the code before it ends."""
        while offset and self.code[offset - 1].isspace():
            offset -= 1
        return offset

    def following(self, offset: int) -> int:
        """Where the code from it on starts."""
        while self.code[offset : offset + 1].isspace():
            offset += 1
        return offset

    def before(self, offset: int, length: int = 200) -> str:
        """The last of the code that leads up to it, without the space at its end."""
        end = self.previous(offset)
        return self.code[max(end - length, 0) : end]

    def is_in_block(self, offset: int) -> bool:
        """Whether several statements, or none, may stand in place of the one that starts here."""
        return self.before(offset).endswith((";", "{", "}"))

    def follows_directive(self, offset: int) -> bool:
        """One may go on over several lines."""
        start = self.line_start(self.previous(offset))
        while self.code.endswith(("\\\n", "\\\r\n"), 0, start):
            start = self.line_start(start - 1)
        return self.code.startswith("#", self.following(start))

    def closing(self, start: int, kind: str = "(") -> int:
        return brackets.closing(self.code, start, kind)

    def opening(self, closing: int) -> int:
        """The offset of the parenthesis that this one closes, or -1."""
        return brackets.opening(self.code, closing)

    def bare(self, span: m.Span) -> tuple[int, int]:
        """Its offsets without the parentheses around it."""
        start, end = span.start, span.end
        while self.code[start] == "(" and self.closing(start) == end - 1:
            inside = self.text[start + 1 : end - 1]
            start, end = end - 1 - len(inside.lstrip(SPACE)), start + 1 + len(inside.rstrip(SPACE))
        return start, end

    def call(self, node: m.Node) -> re.Match[str] | None:
        """The scope and the name of a call that is all of the node's text, or of a macro's use."""
        if node.span.file != self.file:
            return None
        start, end = self.bare(node.span)
        found = CALL.match(self.code, start, end)
        return found if found and self.closing(found.end() - 1) == end - 1 else None

    def insert(self, offset: int, new: str) -> Edit:
        return Edit(self.file, offset, offset, new)

    def replace(self, span: m.Span, new: str) -> Edit:
        return Edit(self.file, span.start, span.end, new)
