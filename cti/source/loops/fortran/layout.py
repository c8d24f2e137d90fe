"""A Fortran file as whole statements, comments and directives, in free or fixed form."""

import dataclasses
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from cti.source.fortran import lines
from cti.source.loops.fortran import spelling
from cti.source.typed import MARK

FIELD = 6
"""The columns of fixed form's label and continuation mark."""
DIRECTIVE = re.compile(r"#|\s*!(\$|(gcc|dir|dec)\$)", re.IGNORECASE)
BEFORE_COMMENT = re.compile(r"""(?:[^!'"]|'[^']*(?:'|$)|"[^"]*(?:"|$))*""")
SPECIFIES = re.compile(
    r"(use|import|implicit|integer|real|double *(precision|complex)|complex|logical|character|type"
    r"|class|dimension|parameter|common|external|intrinsic|intent|value|save|include|optional"
    r"|allocatable|target|procedure|end *(interface|type))\b(?! *(\(\) *)*[=%])"
)
USES_ON_A_CONDITION = re.compile(r"!\$ +use\b[^&]*$")
STARTS_A_BLOCK = re.compile(r"(\w+ *: *)?block")


@dataclass(frozen=True)
class Form:
    is_fixed: bool
    width: int

    @classmethod
    def of(cls, file: str, flags: tuple[str, ...]) -> "Form":
        if lines.is_fixed_form(file, flags):
            return cls(True, lines.fixed_width(flags) or 132)
        return cls(False, 132)


@dataclass(frozen=True)
class Entry:
    kind: Literal["code", "comment", "directive", "blank"]
    start: int
    end: int
    line: int
    code: str = ""
    """On one line, in lower case, without its label."""
    comment: str = ""
    """With a `!`, however it was marked. Beside code, with the blanks before it."""
    label: str = ""
    rows: tuple[str, ...] = ()
    """The lines as typed. Those of code are without label, tabs and comments."""
    column: int = 0


def entries(text: str, form: Form) -> list[Entry]:
    found: list[Entry] = []
    last = -1
    for entry, continues in _rows(text, form):
        is_open = last >= 0 and found[last].code.endswith("&") and not form.is_fixed
        if entry.kind == "code" and last >= 0 and (continues or is_open):
            found[last:] = [_joined(found[last], found[last + 1 :], entry, form)]
        else:
            last = len(found) if entry.kind == "code" else last
            found.append(_without_label(entry) if not form.is_fixed else entry)
    return found


def specifies(entry: Entry) -> bool:
    """A variable may be called `target` or `value`."""
    is_use = USES_ON_A_CONDITION.match(entry.comment) and entry.kind == "directive"
    return bool(is_use or SPECIFIES.match(spelling.outline(entry.code)))


def last_declaration(before: list[Entry]) -> Entry:
    """Or the procedure's heading."""
    last = before[0]
    for entry in before[1:]:
        if STARTS_A_BLOCK.fullmatch(entry.code):
            break
        last = entry if specifies(entry) else last
    return last


def _rows(text: str, form: Form) -> Iterator[tuple[Entry, bool]]:
    """Each with whether it has fixed form's continuation mark."""
    for number, found in enumerate(re.finditer(r"[^\r\n]*(?:\r\n?|\n|$)", text), start=1):
        typed = found[0].rstrip(" \t\r\n")
        start = found.start() + len(typed) - len(typed.lstrip(" \t"))
        blank = Entry("blank", start, found.start() + len(typed), number, rows=(typed,))
        row = typed.removeprefix(MARK)
        if form.is_fixed:
            row = re.sub(r"^[cC*]", "!", lines.untabbed(row))
        is_marked = form.is_fixed and bool(re.match(r" {5}[^ 0]", row))
        if DIRECTIVE.match(row):
            yield dataclasses.replace(blank, kind="directive", comment=row.strip().lower()), False
        elif row.lstrip().startswith("!") and not is_marked:
            yield dataclasses.replace(blank, kind="comment", comment=row.lstrip()), False
        elif not row[: form.width].strip():
            yield blank, False
        else:
            yield _code(blank, row, form, is_marked=is_marked), is_marked


def _code(blank: Entry, row: str, form: Form, *, is_marked: bool) -> Entry:
    margin = FIELD * form.is_fixed
    before = BEFORE_COMMENT.match(row[margin : form.width if form.is_fixed else None])
    code = before[0].rstrip() if before else ""
    rest = row[margin + len(code) :]
    shown = ((row[:margin] if is_marked else " " * margin) + code).expandtabs()
    return dataclasses.replace(
        blank,
        kind="code",
        code=code.strip().lower().replace("\t", " "),
        comment=rest if rest.lstrip().startswith("!") else "",
        label=row[: max(margin - 1, 0)].strip().lstrip("0"),
        rows=(shown,),
        column=len(shown) - len(shown.lstrip()),
    )


def _without_label(entry: Entry) -> Entry:
    if not (found := re.match(r"(\d+) +", entry.code)):
        return entry
    column = entry.column + found.end()
    return dataclasses.replace(
        entry,
        code=entry.code[found.end() :],
        label=found[1].lstrip("0"),
        rows=(" " * column + entry.rows[0][column:],),
        column=column,
    )


def _joined(first: Entry, between: list[Entry], more: Entry, form: Form) -> Entry:
    if form.is_fixed:  # Blanks mean nothing, so a name may go on in the next line.
        splits_a_word = re.fullmatch(r"[\w.]{2}|\*\*|[<>=/]=", first.code[-1:] + more.code[:1])
        code = first.code + ("" if splits_a_word else " ") + more.code
    else:
        code = first.code[:-1] + (more.code[1:] if more.code[:1] == "&" else f" {more.code}")
    comments = (f" {entry.comment}" for entry in between if entry.comment)
    return dataclasses.replace(
        first,
        kind="directive" if any(entry.kind == "directive" for entry in between) else "code",
        end=more.end,
        code=code,
        comment="".join([first.comment, *comments, more.comment]),
        rows=(*first.rows, *more.rows),
    )
