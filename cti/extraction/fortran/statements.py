"""A source's statements, with those that it includes, each with its place in the text as typed."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from cti.extraction.fortran import code as codes
from cti.extraction.fortran import rows as source_rows
from cti.extraction.fortran.rows import Files, Row
from cti.program.units import Unit
from cti.source.fortran import lines
from cti.source.loops.fortran.layout import FIELD, Form

SENTINEL = r"(\$omp|\$acc|gcc\$|dir\$|dec\$)"
DIRECTIVES = {
    True: re.compile(rf"(?:[c*]|\s*!){SENTINEL}([^ \t0]?)(.*)", re.IGNORECASE),
    False: re.compile(rf"\s*!{SENTINEL}(&?)(.*)", re.IGNORECASE),
}
CONDITIONALS = {
    True: re.compile(r"^()[cC*!]\$(?=[ \d\t])"),
    False: re.compile(r"^(\s*)!\$(?=[ &\t])"),
}
LABEL_BEFORE_TAB = re.compile(r"^[ \d]{1,5}(?=\t)")
PIECE = re.compile(r"""'[^']*'?|"[^"]*"?|!.*|;|[^'"!;]+""")


@dataclass(eq=False)
class Statement:
    """Its text takes in its label, and its whole lines unless it shares them."""

    code: str
    """As `code` describes it. A directive's begins with `!`, and has blanks."""
    label: str
    file: Path
    first: int
    last: int
    start: int
    end: int
    include: "Statement | None" = None
    """The outermost that brings it in."""
    is_editable: bool = True
    """Not where a macro hides its start or end."""

    @property
    def is_directive(self) -> bool:
        return self.code.startswith("!")

    @property
    def is_include(self) -> bool:
        return self.code.startswith("#")


def read(unit: Unit, files: Files) -> list[Statement]:
    reader = _Reader(unit, files)
    reader.read(source_rows.read(unit, files), [])
    return [statement for statement in reader.found if statement.code]


def without_sentinel(text: str, form: Form) -> str:
    return CONDITIONALS[form.is_fixed].sub(r"\1  ", text)


class _Reader:
    def __init__(self, unit: Unit, files: Files) -> None:
        self._unit, self._files = unit, files
        self._form = Form.of(str(unit.source), unit.flags)
        self._width = (lines.fixed_width(unit.flags) or None) if self._form.is_fixed else None
        self._has_openmp = "-fopenmp" in unit.flags or "-fopenmp-simd" in unit.flags
        self.found: list[Statement] = []
        self._open: Statement | None = None
        self._quote = ""
        self._goes_on = False

    def read(self, rows: Sequence[Row], includes: list[Statement]) -> None:
        includes, depth = list(includes), len(includes)
        for row in rows:
            while any(include.file == row.file for include in includes[depth:]):
                includes.pop()
            outermost, text = includes[0] if includes else None, self._enabled(row.text)
            if row.includes:
                includes.append(self._begin(row, 0, outermost, f"#{row.text}"))
            elif named := lines.INCLUDE.fullmatch(text[: self._width]):
                include = self._begin(row, 0, outermost, f"#{named[1]}")
                if len(includes) < lines.MAX_INCLUDE_DEPTH and (file := self._find(named[1])):
                    self.read(self._files.rows(file), [*includes, include])
            elif directive := DIRECTIVES[self._form.is_fixed].match(row.text):
                self._add_directive(row, directive, outermost)
            elif not row.text.startswith("#"):
                self._add(row, text, outermost)

    def _enabled(self, text: str) -> str:
        """OpenMP makes code of the lines that begin with `!$`."""
        return without_sentinel(text, self._form) if self._has_openmp else text

    def _find(self, name: str) -> Path | None:
        folders = (self._unit.source.parent, *self._unit.includes, self._unit.folder)
        found = (source_rows.path_in(folder, name) for folder in folders)
        return next(filter(source_rows.is_own, found), None)

    def _begin(self, row: Row, column: int, include: Statement | None, code: str = "") -> Statement:
        start, end = (self._files.offset(row.file, row.number + n) for n in (0, 1))
        self.found.append(
            Statement(code, "", row.file, row.number, row.number, start + column, end, include)
        )
        return self.found[-1]

    def _extend(self, statement: Statement, row: Row) -> None:
        if row.file == statement.file:
            statement.last, statement.end = row.number, self._files.offset(row.file, row.number + 1)

    def _add_directive(self, row: Row, parts: re.Match[str], include: Statement | None) -> None:
        words = " ".join(parts[3].partition("!")[0].lower().split())
        last = self.found[-1] if self.found else None
        if last and last.is_directive and (parts[2] or last.code.endswith("&")):
            last.code = f"{last.code.rstrip('& ')} {words.lstrip('& ')}"
            self._extend(last, row)
        else:
            self._begin(row, 0, include, f"!{parts[1].lower()} {words}")

    def _add(self, row: Row, text: str, include: Statement | None) -> None:
        label, margin, continues = "", 0, self._goes_on
        if self._form.is_fixed:
            whole = lines.untabbed(LABEL_BEFORE_TAB.sub(lambda found: found[0].strip(), text))
            shift, text = len(text) - len(whole), whole[: self._width]
            is_marked = text[: FIELD - 1].isspace() and text[FIELD - 1 : FIELD] not in " 0"
            is_comment = text.lstrip().startswith("!") and not is_marked
            if is_comment or not text.strip() or text[0] in "cCdD*":
                return
            label, text = text[: FIELD - 1].replace(" ", ""), text[FIELD:]
            margin, continues = FIELD + shift, is_marked
        elif not text.strip() or text.lstrip()[0] == "!":
            return
        elif lead := re.match(r"\s*&" if continues else r"\s*(\d+)\s", text):
            label, text, margin = "" if continues else lead[1], text[lead.end() :], lead.end()
        if not (continues and self._open):
            self._open, self._quote = self._begin(row, 0, include), ""
            self._open.label = label.lstrip("0")
        self._scan(row, text, margin)

    def _scan(self, row: Row, text: str, margin: int) -> None:
        assert self._open is not None
        statement, carried = self._open, self._quote
        self._extend(statement, row)
        self._quote = ""
        for found in PIECE.finditer(carried + text):
            piece, end = found[0], found.end() - len(carried)
            if piece[0] in "'\"":
                is_closed = len(piece) > 1 and piece[-1] == piece[0]
                inner = piece[1:-1] if is_closed else piece[1:].rstrip().removesuffix("&")
                opening = "" if carried and not found.start() else piece[0]
                statement.code += opening + codes.masked(inner) + piece[0] * is_closed
                self._quote = "" if is_closed else piece[0]
            elif piece == ";" and text[end:].strip()[:1] not in ("", "!"):
                earlier, statement = statement, self._begin(row, margin + end, statement.include)
                earlier.end = statement.start
                if row.text != self._files.typed(row.file, row.number):
                    earlier.is_editable = statement.is_editable = False
            elif piece[0] not in "!;":
                statement.code += "".join(piece.lower().split())
        self._goes_on = not self._form.is_fixed and (
            bool(self._quote) or statement.code.endswith("&")
        )
        statement.code, self._open = statement.code.removesuffix("&"), statement
