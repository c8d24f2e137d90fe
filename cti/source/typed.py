"""What an edit must keep of a file as it was typed: its line ends, its mark and its conditions."""

import codecs
import re

from cti.source.edits import ENCODING

MARK = codecs.BOM_UTF8.decode(ENCODING)
"""The byte order mark, in a text that has a character for each byte."""
DIRECTIVE = re.compile(
    r"(?m)^[ \t]*#[ \t]*(if|else|elif|endif|define|undef)(?:n?def)?\b(?:.*\\\r?\n)*.*\n"
)


def start_of(text: str) -> int:
    """Where its first line begins. Nothing may be put before a byte order mark."""
    return len(MARK) if text.startswith(MARK) else 0


def mark_of(content: bytes) -> bytes:
    return codecs.BOM_UTF8 if content.startswith(codecs.BOM_UTF8) else b""


def line_end(text: str) -> str:
    """That of most of its lines."""
    return "\r\n" if 2 * text.count("\r\n") > text.count("\n") else "\n"


def line_ends_in(text: str) -> int:
    return len(re.findall(r"\r\n?|\n", text))


def with_line_ends_of(text: str, new: str) -> str:
    return new.replace("\r\n", "\n").replace("\n", line_end(text))


def has_whole_conditions(code: str) -> bool:
    """Whether each `#if` in it ends in it."""
    kinds = [directive[1] for directive in DIRECTIVE.finditer(code)]
    return kinds.count("if") == kinds.count("endif")


def left_behind(code: str) -> str:
    """The directives that must stay where this code is taken out."""
    found = list(DIRECTIVE.finditer(code))
    defines = any(directive[1] in ("define", "undef") for directive in found)
    if defines or not has_whole_conditions(code):
        return "".join(directive[0] for directive in found)
    return ""
