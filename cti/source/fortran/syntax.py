"""The one module that touches fparser: its tree, as plain nodes that `match` can take apart."""

import logging
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from fparser.common.readfortran import FortranStringReader
from fparser.common.sourceinfo import FortranFormat
from fparser.two import utils
from fparser.two.parser import ParserFactory

from cti.source.fortran import lines as source_lines
from cti.source.fortran.lines import Line
from cti.source.model import Span
from cti.source.program import TOO_DEEP, Problem
from cti.source.request import Request

NAMES = ("Name", "Type_Name", "Intrinsic_Name")
PLACES = ("Part_Ref", "Data_Ref")


@dataclass(frozen=True)
class Syntax:
    """A rule of the standard's grammar. Its parts are nodes, lower-case words, lists or None."""

    kind: str
    parts: list[Any]
    span: Span
    label: str | None = None
    construct_name: str | None = None
    pragmas: tuple[str, ...] = ()

    def all(self, *kinds: str) -> list["Syntax"]:
        return [part for part in self.parts if isinstance(part, Syntax) and part.kind in kinds]

    def inside(self, *kinds: str) -> list[Any]:
        """The parts of its parts of these kinds."""
        return [part for block in self.all(*kinds) for part in block.parts]


def parse(source: str, request: Request, problems: list[Problem]) -> list[Syntax]:
    """The source's modules, procedures and main program."""
    logging.disable()
    lines = source_lines.read(source, request, problems)
    reader = FortranStringReader(
        "".join(f"{line.text}\n" for line in lines),
        include_omp_conditional_lines="-fopenmp" in request.flags,
    )
    reader.set_format(FortranFormat(not source_lines.is_fixed_form(source, request.flags), False))
    try:
        tree = ParserFactory().create(std="f2008")(reader)
    except RecursionError:
        problems.append(Problem(TOO_DEEP, source))
        return []
    except (Exception, SystemExit) as error:  # On bad text fparser raises all kinds, and exits.
        found = re.search(r"at line (\d+)", str(error))
        line = lines[min(int(found[1]), len(lines)) - 1] if found else Line("", source, 0)
        problems.append(Problem(f"cannot read {line.text.strip()!r}", line.file, line.number))
        return []
    return [_convert(unit, lines, Span()) for unit in (tree.children if tree else ())]


def words(part: Any) -> Iterator[str]:
    """Every name and keyword inside."""
    if isinstance(part, str):
        yield part
    for inner in part.parts if isinstance(part, Syntax) else part if isinstance(part, list) else ():
        yield from words(inner)


def _convert(node: Any, lines: list[Line], span: Span) -> Any:
    kind = type(node).__name__
    if node is None or kind == "Char_Literal_Constant":
        return node and Syntax(kind, [node.children[0][1:-1]], span)
    if isinstance(node, str) or kind in NAMES or kind == "Label":
        return str(node).lower()
    if isinstance(node, list | tuple) or kind.endswith("_List"):
        return [_convert(part, lines, span) for part in getattr(node, "children", node)]
    if isinstance(node, utils.BlockBase):
        parts = [_convert(part, lines, span) for part in node.children]
        first, last = (parts[0].span, parts[-1].span) if parts else (span, span)
        return Syntax(kind, parts, _joined(first, last), parts[0].label if parts else None)
    item = getattr(node, "item", None)
    if item is not None:
        span = _joined(*(lines[min(number, len(lines)) - 1].span for number in item.span))
    parts = [str(node)] if isinstance(node, utils.StringBase) else list(node.children)
    label, name = getattr(item, "label", None), getattr(item, "name", None)
    return Syntax(
        kind,
        _convert(parts, lines, span),
        source_lines.located(str(node), span) if kind in PLACES else span,
        None if label is None else str(label),
        name and name.lower(),
        _pragmas(lines, item.span[0] - 1) if item and kind.endswith("Do_Stmt") else (),
    )


def _joined(first: Span, last: Span) -> Span:
    return Span(first.file, first.line, first.start, last.end) if first.file == last.file else first


def _pragmas(lines: list[Line], below: int) -> tuple[str, ...]:
    directives: list[str] = []
    for line in reversed(lines[max(below - 20, 0) : below]):
        if found := re.match(r"\s*[!c*]\$(omp|acc)\b(.*)", line.text.lower()):
            directives.insert(0, f"{found[1]} {found[2]}\n")
        elif line.text.strip():
            break
    joined = re.sub(r"&?\s*\n(omp|acc)\s*&|&\s*\n(omp|acc)", " ", "".join(directives))
    tidy = (" ".join(directive.split()) for directive in joined.splitlines())
    return tuple(directive for directive in tidy if " end " not in directive)
