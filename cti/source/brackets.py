"""Finding one's way among brackets, in code whose comments and strings are blanked."""

import re

PAIRS = {pair[0]: re.compile(f"[{re.escape(pair)}]") for pair in ("()", "[]", "{}", "<>")}
OPENERS = {")": "(", "]": "[", "}": "{"}


def closing(code: str, start: int, kind: str = "(") -> int:
    """The offset of the bracket that closes the first pair from `start` on, or else the end."""
    depth = 0
    for bracket in PAIRS[kind].finditer(code, start):
        depth += 1 if bracket[0] == kind else -1
        if not depth:
            return bracket.start()
    return len(code)


def opening(code: str, end: int) -> int:
    """The offset of the bracket that the one at `end` closes, or else -1."""
    if (kind := OPENERS.get(code[end])) is None:
        return -1
    depth = 0
    for at in range(end, -1, -1):
        depth += (code[at] == code[end]) - (code[at] == kind)
        if not depth:
            return at
    return -1


def split(code: str, separator: str = ",", opening: str = "([{", closing: str = ")]}") -> list[str]:
    """At the separators outside brackets. The pieces keep their spaces."""
    pieces, start, depth = [], 0, 0
    for at, character in enumerate(code):
        depth += (character in opening) - (character in closing)
        if character == separator and not depth:
            pieces.append(code[start:at])
            start = at + 1
    return [*pieces, code[start:]]
