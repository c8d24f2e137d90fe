"""Statements as lines of one Fortran file: its form, its letter case and its width."""

import re
from collections.abc import Iterable, Iterator, Sequence

from cti.source.loops import written
from cti.source.loops.fortran import spelling
from cti.source.loops.fortran.layout import FIELD, Entry
from cti.source.loops.fortran.text import ENDS_A_LOOP, FortranText
from cti.source.typed import line_end
from cti_plugins.techniques.outcomes import RefusedError

USUAL_WIDTH, HANG, TAB = 100, 4, 8
BREAKS = re.compile(r"(?<=,) *| +|(?<=[\w)])(?<![\d.][deDE])(?=[-+/]|\*[^*])")


class Lines:
    def __init__(self, text: FortranText, nest: Sequence[Entry]) -> None:
        self.form, self._nest = text.form, nest
        self._line_end = line_end(text.text)
        self._width = min(self.form.width, USUAL_WIDTH)
        typed = [e for e in text.entries if e.kind == "code" and text.origin.offset(e.start + 1)]
        own = [e for e in typed if nest[0].start <= e.start < nest[-1].end]
        self._typed = {text.editable(entry.code, entry.start): entry for entry in own}
        self._comments = {entry.comment: entry.rows[0] for entry in nest if entry.kind == "comment"}
        whole = text.text[text.text.rfind("\n", 0, nest[0].start) + 1 : nest[-1].end]
        rows = re.split(r"\r\n?|\n", whole)
        self._rows = {row.expandtabs(): row for row in rows}
        self._has_tabs = not self.form.is_fixed and all(row[:1] in ("", "\t") for row in rows)
        code = (row for entry in (*typed, *own) for row in entry.rows)
        self._cases = {name.lower(): name for name in spelling.NAME.findall(" ".join(code))}
        self._is_upper = self._cases.get("do", "").isupper()
        self.end_do = "enddo" if any(e.code.startswith("enddo") for e in nest) else "end do"

    def column_of(self, line: int) -> int | None:
        return next((entry.column for entry in self._nest if entry.line == line), None)

    def step(self, text: str, column: int, beside: str) -> Iterator[str]:
        rows = text.split("\n") if text else []
        for number, row in enumerate(rows, start=1):
            code, _, comment = row.partition(spelling.COMMENT)
            deeper = column + len(code) - len(code.lstrip())
            if code.strip():
                yield from self.code(code.strip(), deeper, comment + beside * (number == len(rows)))
            else:
                yield self.comment(comment, max(deeper, column + 2))

    def code(self, code: str, column: int, comment: str = "") -> Iterator[str]:
        typed = self._typed.get(code)
        rows = [self._moved(row, column - typed.column) for row in typed.rows] if typed else []
        if not rows or max(map(len, rows)) > self.form.width:
            code = self._cased(spelling.as_fortran(code))
            hang = " " * (column + HANG)
            rows = self._wrapped(
                " " * column, code, f"     &{hang[FIELD:]}" if self.form.is_fixed else hang
            )
        yield from (*rows[:-1], rows[-1] + comment)

    def directive(self, words: str, column: int) -> list[str]:
        mark = ("" if self.form.is_fixed else " " * column) + (
            "!$OMP" if self._is_upper else "!$omp"
        )
        return self._wrapped(f"{mark} ", self._cased(words), f"{mark}& ")

    def comment(self, comment: str, column: int) -> str:
        """One that began in the first column stays there."""
        typed = self._comments.get(comment, " ")
        return typed if typed[0] not in " \t" else comment and " " * column + comment

    def lost_comments(self, printed: Sequence[str], column: int) -> Iterator[str]:
        """Those whose statement is gone. One that only names the loop that ends is dropped."""
        whole = "\n".join(printed)
        for entry in self._nest:
            is_a_tag = ENDS_A_LOOP.fullmatch(entry.code) and len(entry.comment.split()) <= 3
            if entry.comment.strip(written.SPACE)[1:] not in whole and not is_a_tag:
                yield self.comment(entry.comment.strip(written.SPACE), column)

    def joined(self, rows: Iterable[str]) -> str:
        return self._line_end.join(self._rows.get(row) or self._tabbed(row) for row in rows)

    def _tabbed(self, row: str) -> str:
        tabs = (len(row) - len(row.lstrip(" "))) // TAB if self._has_tabs else 0
        return "\t" * tabs + row[tabs * TAB :]

    def _cased(self, code: str) -> str:
        def cased(name: re.Match[str]) -> str:
            return self._cases.get(name[0]) or (name[0].upper() if self._is_upper else name[0])

        code = spelling.NAME.sub(cased, code)
        return (
            re.sub(r"(?<=\d)[de](?=[-+\d])", lambda e: e[0].upper(), code)
            if self._is_upper
            else code
        )

    def _moved(self, row: str, by: int) -> str:
        margin = FIELD * self.form.is_fixed
        code = row[margin:].lstrip()
        return row[:margin] + " " * (len(row) - margin - len(code) + by) + code

    def _wrapped(self, margin: str, code: str, hang: str) -> list[str]:
        rows: list[str] = []
        mark = "" if self.form.is_fixed else " &"
        while len(margin + code) > self._width:
            room = self._width - len(margin) - len(mark)
            places = [found for found in BREAKS.finditer(code) if 0 < found.start() <= room]
            if not places:
                raise RefusedError("a line would be too long")
            best = max(places, key=lambda found: _fitness(code, found, room))
            rows.append(margin + code[: best.start()] + mark)
            margin, code = hang, code[best.end() :]
        return [*rows, margin + code]


def _fitness(code: str, place: re.Match[str], room: int) -> tuple[bool, int, bool, int]:
    """A break is best late in the line, outside brackets, and before a sum's next term."""
    before = code[: place.start()]
    depth = before.count("(") - before.count(")")
    return 2 * place.start() > room, -depth, code[place.end() :][:1] in "+-", place.start()
