"""Writing statements in a file's own form, and editing the file by whole statements."""

import itertools
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import jinja2

from cti.extraction.fortran import code as codes
from cti.extraction.fortran.rows import Files
from cti.extraction.fortran.scopes import Scope
from cti.extraction.fortran.statements import Statement
from cti.source import typed
from cti.source.edits import Edit
from cti.source.loops.fortran.layout import FIELD

FREE_WIDTH, FIXED_WIDTH, STEP = 100, 72, 2
WORD = re.compile(r"(?:[\w$.'\"]|[^\x00-\x7f])*(?:\*\*|//|::|=>|\(/|/\)|[<>=/]=|.)? *")

TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    keep_trailing_newline=True,
)


def render(template: str, **values: object) -> str:
    return TEMPLATES.get_template(f"{template}.j2").render(values)


def spaced(code: str) -> str:
    return re.sub(r",(?! )", ", ", code).replace("doubleprecision", "double precision")


class Pen:
    def __init__(self, scope: Scope, files: Files) -> None:
        self._files, self.is_fixed, self._width = files, scope.form.is_fixed, scope.form.width
        self._ending = typed.line_end(files.text(scope.file))
        self._is_upper = self.typed(scope.end).partition("!")[0].isupper()

    def lines(self, text: str, indent: int = 0, label: str = "") -> str:
        """Of statements that stand one to a line. The label goes to the first."""
        rows: list[str] = []
        for line in text.splitlines():
            depth = indent + len(line) - len(line.lstrip())
            cased = line.strip().upper() if self._is_upper else line.strip()
            rows += self._wrapped(cased, depth, label) if cased else [""]
            label = ""
        return "".join(codes.unmasked(row) + self._ending for row in rows)

    def typed(self, first: Statement, last: Statement | None = None) -> str:
        """As whole lines, even where it shares them."""
        text = self._files.text(first.file)[first.start : (last or first).end]
        if not self._begins_a_line(first):
            text = self._margin(first) + text
        return text if text.endswith("\n") else text.removesuffix(";") + self._ending

    def moved(self, first: Statement, last: Statement | None, indent: int) -> str:
        text = self.typed(first, last)
        if self.is_fixed:
            return text
        margin = re.match(r"[ \t]*", text)
        shifted = re.sub(rf"(?m)^{margin and margin[0]}(?=[^#\r\n])", " " * indent, text)
        is_cut = len(shifted) > len(text) and re.search(rf"[^\r\n]{{{self._width + 1}}}", shifted)
        return text if is_cut else shifted

    def indent_of(self, statement: Statement) -> int:
        lead = re.match(r"[ \t\d]*", self._files.typed(statement.file, statement.first))
        width = len(lead[0].expandtabs(FIELD)) if lead else 0
        return min(max(width - FIELD * self.is_fixed, 0), 30)

    def shares_its_end(self, statement: Statement) -> bool:
        return self._files.text(statement.file)[statement.end - 1] == ";"

    def replaced(self, first: Statement, last: Statement, text: str) -> Edit:
        before = "" if self._begins_a_line(first) else self._ending
        after = self._margin(last) * self.shares_its_end(last)
        return Edit(str(first.file), first.start, last.end, before + text + after)

    def before(self, statement: Statement, text: str) -> Edit:
        if not self._begins_a_line(statement):
            text = self._ending + text + self._margin(statement)
        return Edit(str(statement.file), statement.start, statement.start, text)

    def after(self, statement: Statement, text: str) -> Edit:
        last = self._files.text(statement.file)[statement.end - 1]
        if last != "\n":
            text = self._ending + text + self._margin(statement) * (last == ";")
        return Edit(str(statement.file), statement.end, statement.end, text)

    def above(self, statement: Statement, text: str) -> Edit:
        """Before its comments too."""
        start = self._start_with_comments(statement)
        return Edit(str(statement.file), start, start, text)

    def without_label(self, statement: Statement) -> Iterator[Edit]:
        typed = self._files.text(statement.file)[statement.start : statement.end]
        if statement.label and (
            found := re.match(r"[ \d]{1,5}" if self.is_fixed else r"\s*\d+", typed)
        ):
            end = statement.start + found.end()
            yield Edit(str(statement.file), statement.start, end, " " * found.end())

    def removal(self, first: Statement, last: Statement, *, with_comments: bool = False) -> Edit:
        """What the preprocessor needs of it stays."""
        whole, start, end = self._files.text(first.file), first.start, last.end
        if not self._begins_a_line(first) or self.shares_its_end(last):
            return self.replaced(first, last, "")
        if with_comments:
            start = self._start_with_comments(first)
            if blank := re.compile(r"([ \t]*\r?\n)*").match(whole, end):
                end = blank.end()
        return Edit(str(first.file), start, end, typed.left_behind(whole[start:end]))

    def _start_with_comments(self, statement: Statement) -> int:
        comment, line = r"[cC*]|\s*!" if self.is_fixed else r"\s*!", statement.first
        while line > 1 and re.match(comment, self._files.typed(statement.file, line - 1)):
            line -= 1
        is_first = self._begins_a_line(statement)
        return self._files.offset(statement.file, line) if is_first else statement.start

    def _begins_a_line(self, statement: Statement) -> bool:
        return statement.start == self._files.offset(statement.file, statement.first)

    def _margin(self, statement: Statement) -> str:
        return " " * (FIELD * self.is_fixed + self.indent_of(statement))

    def _wrapped(self, code: str, indent: int, label: str) -> Iterable[str]:
        if self.is_fixed:
            width, lead = FIXED_WIDTH, f"{label:>5} " + " " * indent
            more = "     &" + " " * (indent + 4)
        else:
            width, lead = FREE_WIDTH - 2, f"{label} ".lstrip().ljust(indent)
            more = " " * (indent + 4)
        rows = [lead]
        parts = re.findall(r".*?(?:, |//|$)", code)
        fitting = ([part] if len(more + part) <= width else WORD.findall(part) for part in parts)
        for part in itertools.chain.from_iterable(fitting):
            if len(rows[-1] + part.rstrip()) > width and rows[-1] not in (lead, more):
                rows[-1] = rows[-1].rstrip() + " &" * (not self.is_fixed)
                rows.append(more)
            rows[-1] += part
        return rows
