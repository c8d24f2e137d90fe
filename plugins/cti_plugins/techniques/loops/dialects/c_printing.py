"""A rewritten C or C++ nest as text, in the layout of the file that it came from."""

import functools
import re
from collections.abc import Iterator

from cti.source.loops import nest, screening, written
from cti.source.loops.nest import Block, Body, Item, Loop, Nest, Step
from cti.source.loops.scope import written_name
from cti.source.loops.written import SPACE, Text
from cti_plugins.techniques.loops.dialects import openmp

TAB = 8


def replacement(found: Nest, body: Body, text: Text) -> str:
    """What takes the place of the nest's span."""
    span, loop = found.span, nest.loops_of(found.body)[0]
    is_one_statement = len(body) == 1 and isinstance(body[0], Loop)
    # It may be the body of an `if`; and no case label may follow a declaration.
    is_in_block = text.is_in_block(screening.past_directives(text, span.start))
    if not is_one_statement and (not is_in_block or "switch" in text.code[: span.start]):
        body = (Block("", body),)
    printed = list(_Printer(loop.indent, _usual_braces(text.code)).items(body, alone=False))
    old = text.text[text.line_start(span.start) : span.end]
    with_tabs = loop.indent % TAB == 0 and "\n\t" in old
    typed = {line.expandtabs(): line for line in _lines(old)}
    margin = " " * text.column(span.start)
    lost = _lost_comments(text.text[span.start : span.end], "\n".join(printed))
    lines = (margin + line for line in (*lost, *printed))
    whole = text.newline.join(typed.get(line) or _indented(line, with_tabs) for line in lines)
    is_directive = whole.lstrip().startswith("#")
    return (
        text.newline + whole
        if is_directive and not text.starts_line(span.start)
        else whole.lstrip()
    )


def _lost_comments(old: str, new: str) -> Iterator[str]:
    """The lines of those whose statement is gone, such as a declaration's."""
    for skipped in written.SKIPPED.findall(old):
        lines = _lines(skipped)
        if skipped.startswith("/") and lines[0].strip(SPACE) not in new:
            yield from lines


def _lines(text: str) -> list[str]:
    """`splitlines` would also split at a byte of an "Å"."""
    return [line.removesuffix("\r") for line in text.split("\n")]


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
            private = map(written_name, loop.directive.private)
            yield f"#pragma omp {openmp.words(loop.directive, 'for', private)}"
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


@functools.lru_cache(maxsize=8)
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
