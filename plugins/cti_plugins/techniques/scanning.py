"""Finding one's way in C text. In `code`, comments and strings are blanked."""

import re

BRACKETS = {"(": re.compile(r"[()]"), "[": re.compile(r"[\[\]]"), "{": re.compile(r"[{}]")}


def after_brackets(code: str, start: int, kind: str = "(") -> int | None:
    """The offset after the first pair that opens from `start` on."""
    depth = 0
    for bracket in BRACKETS[kind].finditer(code, start):
        depth += 1 if bracket[0] == kind else -1
        if not depth:
            return bracket.end()
    return None


def line_start(text: str, offset: int) -> int:
    return text.rfind("\n", 0, offset) + 1


def indentation(text: str, offset: int) -> str:
    line = text[line_start(text, offset) : offset]
    return line[: len(line) - len(line.lstrip(" \t"))]


def newline(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"


def is_in_block(code: str, offset: int) -> bool:
    """Whether several statements, or none, may stand in place of the one that starts here."""
    return code[:offset].rstrip().endswith((";", "{", "}"))
