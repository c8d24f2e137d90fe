"""A rewritten C or C++ nest as text, in the layout of the file that it came from."""

import re
from collections.abc import Iterator

from cti.source.loops import nest, screening, written
from cti.source.loops.nest import Block, Body, Directive, Item, Loop, Nest, Step
from cti.source.loops.scope import written_name
from cti.source.loops.written import Text

TAB = 8
OPENINGS = {"simd": "simd", "in order": "simd safelen(1) simdlen(1)", "parallel": "parallel for"}


def replacement(found: Nest, body: Body, text: Text) -> str:
    """What takes the place of the nest's span."""
    span, loop = found.span, nest.loops_of(found.body)[0]
    before = screening.DIRECTIVE.sub("", text.code[: span.start]).rstrip()
    is_one_statement = len(body) == 1 and isinstance(body[0], Loop)
    # It may be the body of an `if`; and no case label may follow a declaration.
    if not is_one_statement and (before[-1] not in "{};" or "switch" in before):
        body = (Block("", body),)
    printer = _Printer(loop.indent, _usual_braces(text.code))
    margin = text.column(span.start)
    with_tabs = loop.indent % TAB == 0 and "\n\t" in text.text[span.start : span.end]
    line_end = "\r\n" if "\r\n" in text.text else "\n"
    start = text.text.rfind("\n", 0, span.start) + 1
    typed = {line.expandtabs(): line for line in text.text[start : span.end].splitlines()}
    printed = list(printer.items(body, alone=False))
    # A comment whose statement is gone, such as a declaration's, goes above the nest.
    comments = written.SKIPPED.findall(text.text[span.start : span.end])
    orphans = [
        c for c in comments if c[0] == "/" and c.splitlines()[0].strip() not in "\n".join(printed)
    ]
    lines = [" " * margin + line for line in (*"\n".join(orphans).splitlines(), *printed)]
    whole = line_end.join(typed.get(line) or _indented(line, with_tabs) for line in lines)
    starts_line = not text.text[start : span.start].strip()
    return whole.lstrip() if starts_line or whole.lstrip()[0] != "#" else line_end + whole


class _Printer:
    def __init__(self, indent: int, braces: int) -> None:
        self._indent, self._braces = indent, braces

    def items(self, body: Body, *, alone: bool) -> Iterator[str]:
        """`alone` tells that nothing else is declared in the braces around them."""
        for item, following in zip(body, (*body[1:], None), strict=True):
            if nest.is_remainder(item):
                continue
            if following is None or not nest.is_remainder(following):
                yield from self._item(item)
                continue
            assert isinstance(item, Loop)
            header = item.header
            if not header.declaration:
                yield from (*self._item(item), *self._item(following))
                continue
            # The remainder needs the counter, which must not be seen beyond it.
            pair = [
                f"{header.declaration} {header.name} = {header.start};",
                *self._loop(item.around(item.body, header=header.but(declaration="", start=""))),
                *self._item(following),
            ]
            yield from item.above
            yield from (
                pair if alone and len(body) == 2 else ["{", *_deeper(pair, self._indent), "}"]
            )

    def _item(self, item: Item) -> Iterator[str]:
        yield from item.above
        if isinstance(item, Step):
            yield from (item.text + item.beside).split("\n") if item.text else ()
        elif isinstance(item, Loop):
            yield from self._loop(item)
        elif item.condition:
            yield from self._conditional(item)
        else:
            yield from ("{", *_deeper(self.items(item.body, alone=True), self._indent), "}")

    def _conditional(self, block: Block) -> Iterator[str]:
        indent, braces = self._indent + max(self._braces, 0), self._braces
        *lines, closing = self._braced(f"if ({block.condition})", "", block.body, indent, braces)
        yield from lines
        if not block.otherwise:
            yield closing
        elif braces < 0:
            yield from self._braced("} else", "", block.otherwise, indent, braces)
        else:
            yield from (closing, *self._braced("else", "", block.otherwise, indent, braces))

    def _loop(self, loop: Loop) -> Iterator[str]:
        if loop.directive:
            yield _pragma(loop.directive)
        if loop.written:
            yield from loop.written.split("\n")
            return
        header, only = _header(loop), loop.body[0]
        # An `if` without braces around it could take an `else` that follows the nest.
        is_plain = isinstance(only, Loop) or (
            isinstance(only, Step) and not only.declares and "if" not in written.words(only.text)
        )
        is_simple = len(loop.body) == 1 and is_plain
        if loop.braces is None and is_simple:
            yield from (header + loop.beside).split("\n")
            yield from _deeper(self._item(only), loop.indent)
        elif loop.braces is None:
            yield from self._braced(
                header, loop.beside, loop.body, loop.indent + max(self._braces, 0), self._braces
            )
        else:
            yield from self._braced(header, loop.beside, loop.body, loop.indent, loop.braces)

    def _braced(
        self, header: str, beside: str, body: Body, indent: int, braces: int
    ) -> Iterator[str]:
        own_line = " " * max(braces, 0)
        yield from (
            f"{header} {{{beside}" if braces < 0 else f"{header}{beside}\n{own_line}{{"
        ).split("\n")
        yield from _deeper(self.items(body, alone=True), indent)
        yield f"{own_line}}}"


def _header(loop: Loop) -> str:
    header, amount, sign = loop.header, abs(loop.step), "+" if loop.step > 0 else "-"
    start = f"{header.declaration} {header.name} = {header.start}".strip() if header.start else ""
    advance = f"{header.name}{sign * 2}" if amount == 1 else f"{header.name} {sign}= {amount}"
    return header.written or f"for ({start}; {header.test}; {header.advance or advance})"


def _pragma(directive: Directive) -> str:
    words = [f"#pragma omp {OPENINGS[directive.kind]}"]
    if directive.private:
        words.append(f"private({', '.join(map(written_name, directive.private))})")
    for operator in dict.fromkeys(operator for _, operator in directive.reductions):
        names = (written_name(name) for name, own in directive.reductions if own == operator)
        words.append(f"reduction({operator}:{', '.join(names)})")
    return " ".join([*words, *["schedule(dynamic)"] * directive.is_uneven])


def _usual_braces(code: str) -> int:
    styles = re.findall(r"(?m)^([ \t]*)for\b.*\)[ \t\r]*(\{|\n[ \t]*\{)", code)
    own = [
        len(brace[1:-1].expandtabs()) - len(margin.expandtabs())
        for margin, brace in styles
        if brace != "{"
    ]
    return max(own[0], 0) if 2 * len(own) > len(styles) else -1


def _deeper(lines: Iterator[str] | list[str], indent: int) -> Iterator[str]:
    return (" " * indent + line for line in lines)


def _indented(line: str, with_tabs: bool) -> str:
    code = line.strip(" ")
    tabs, spaces = divmod(len(line) - len(line.lstrip(" ")), TAB)
    if not code:
        return ""
    return "\t" * tabs + " " * spaces + code if with_tabs else line.rstrip(" ")
