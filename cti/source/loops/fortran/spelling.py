"""Fortran code in the spelling that the moves can edit, and back.

The moves read text as C: `a(i, j)%x` is `a[i, j]->x`, a comment follows `//`, and an element has
one spelling wherever it stands.
"""

import re
from collections.abc import Collection

from cti.source import brackets

COMMENT = "//"
DOTTED = re.compile(r" *(\.(?:and|or|not|n?eqv|eq|ne|[lg][te])\.) *")
NAME = re.compile(r"(?<!\w)[a-z]\w*", re.IGNORECASE)
DESIGNATOR = re.compile(r"\w+(?:\[.*\])?(?:->\w+(?:\[.*\])?)*")


class Spelling:
    def __init__(self) -> None:
        self._subscripts: dict[str, str] = {}

    def editable(self, code: str, arrays: Collection[str]) -> str:
        code = re.sub(r" *% *", "->", DOTTED.sub(r" \1 ", code)).replace("::", ": :")
        opened = [""]
        for part in re.split(r"([()])", re.sub(r" +", " ", code).replace("( .not.", "(.not.")):
            if part == "(":
                opened.append("")
            elif part == ")" and len(opened) > 1:
                inside, before = opened.pop(), opened[-1].rstrip()
                if (name := re.search(r"\w+$", before)) and name[0] in arrays:
                    usual = self._subscripts.setdefault(inside.replace(" ", ""), inside.strip())
                    opened[-1] = f"{before}[{usual}]"
                else:
                    opened[-1] += f"({inside})"
            else:
                opened[-1] += part
        return "(".join(opened).strip()


def as_fortran(code: str) -> str:
    plain = code.replace("[", "(").replace("]", ")").replace("->", "%")
    return re.sub(r"\+ -(?=\d)", "- ", plain)


def names(code: str) -> set[str]:
    """Keywords and components too."""
    return set(NAME.findall(code.lower()))


def without_strings(code: str) -> str:
    return re.sub(r"""'[^']*'|"[^"]*\"""", "", code)


def outline(code: str) -> str:
    """Without strings, and with nothing inside its brackets."""
    kept, depth = [], 0
    for character in without_strings(code):
        depth -= character == ")"
        kept += [character] * (depth <= 0)
        depth += character == "("
    return "".join(kept)


def arguments(code: str) -> list[str]:
    return [part.strip() for part in brackets.split(code)]
