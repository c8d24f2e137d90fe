"""The text of a guard: its test, and the two branches."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from cti.patching.guards import clauses
from cti.patching.guards.clauses import Test
from cti.patching.guards.extents import Extent
from cti.patching.guards.spelling import Spelling
from cti.source.loops import written

BLOCKS = Path(__file__).with_name("blocks")
WIDTH = 100
FALLBACK = "/* As written, for the calls that fail the test. */"


@dataclass(frozen=True)
class Layout:
    margin: str
    """The indentation of the statements that are guarded."""
    step: str


def guard(test: Test, spelling: Spelling, fast: str, slow: str, layout: Layout) -> str:
    """The branches' first lines come without their indentation, and so does the result's."""
    own = [f"struct cti_range {spelling.range_of(scan)} = {{0, 0}};" for scan in test.scans]
    conditions, step = test.conditions, layout.step
    room = WIDTH - len((layout.margin + step * bool(own or test.listed)).expandtabs())
    if test.listed:
        own += _listing(test, spelling, step, room)
        conditions = [spelling.name("apart", "apart")]
    margin = layout.margin + step * bool(own)
    lines = [
        *own,
        *_wrapped("if (", conditions, ") {", room),
        step + _moved(fast, layout.margin, margin + step),
        "} else {",
        step + FALLBACK,
        step + _moved(slow, layout.margin, margin + step),
        "}",
    ]
    text = "\n".join(margin + line for line in lines)
    text = re.sub(r"(?m)^[ \t]+(?=#(?!pragma))", "", text)
    return f"{{\n{text}\n{layout.margin}}}" if own else text.lstrip(" \t")


def helpers(text: str) -> dict[str, str]:
    """The definitions that the text of some guards needs, by their names."""
    names = written.words(text)
    names |= {"CTI_SCAN"} if "cti_range" in names else set()
    found = {path.stem: path.read_text() for path in sorted(BLOCKS.iterdir()) if path.stem in names}
    for number, typed in written.TYPES.items():
        if (name := clauses.SCANNER.format(number)) in names:
            found[name.upper()] = f"#define {name.upper()}\nCTI_SCAN({name}, {typed})\n"
    return {name: f"#ifndef {name}\n{block}#endif\n" for name, block in found.items()}


def _listing(test: Test, spelling: Spelling, step: str, room: int) -> Iterator[str]:
    spans, apart = (spelling.name(name, name) for name in ("spans", "apart"))
    counters = {spelling.value(row[0]): None for extent, _ in test.listed for row in extent.rows}
    yield f"struct cti_spans {spans} = {{0, 0, 0, 0}};"
    if counters:
        yield f"long {', '.join(counters)};"
    yield f"int {apart} = 0;"
    inset = step if test.conditions else ""
    if test.conditions:
        yield from _wrapped("if (", test.conditions, ") {", room)
    for extent, is_written in test.listed:
        yield from (inset + line for line in _uses(extent, is_written, spelling, step))
    yield f"{inset}{apart} = cti_spans_apart(&{spans});"
    if test.conditions:
        yield "}"


def _uses(extent: Extent, is_written: bool, spelling: Spelling, step: str) -> Iterator[str]:
    for depth, ends in enumerate(extent.rows):
        row, first, stop = map(spelling.value, (ends[0], ends[1], ends[2] + 1))
        yield f"{step * depth}for ({row} = {first}; {row} < {stop}; {row}++)"
    first, last = spelling.place(extent.first), spelling.place(extent.last)
    given = f"{spelling.name('spans', 'spans')}, {first}, {last}, {int(is_written)}"
    yield f"{step * len(extent.rows)}CTI_USES({given});"


def _wrapped(start: str, conditions: list[str], end: str, room: int) -> list[str]:
    lines = [start + conditions[0]]
    for condition in conditions[1:]:
        if len(lines[-1].expandtabs()) + len(condition) + len(end) + 4 > room:
            lines.append(f"    && {condition}")
        else:
            lines[-1] += f" && {condition}"
    lines[-1] += end
    return [part for line in lines for part in _halves(line, room)]


def _halves(line: str, room: int) -> list[str]:
    """A long test of two arrays gets a line for each."""
    column = line.find("CTI_APART(") + len("CTI_APART(")
    depths = itertools.accumulate((c in "([") - (c in ")]") for c in line[column:])
    commas = [at for at, depth in enumerate(depths, column) if line[at] == "," and not depth]
    if len(line) <= room or "CTI_APART(" not in line:
        return [line]
    return [line[: commas[1] + 1], " " * column + line[commas[1] + 2 :]]


def _moved(text: str, old: str, new: str) -> str:
    """With its later lines indented anew. One that continues a string stays as it is."""
    first, *others = text.replace("\r\n", "\n").split("\n")
    lines = [first]
    for line in others:
        code = line.lstrip(" \t")
        margin = line[: len(line) - len(code)]
        if not code or lines[-1].endswith("\\") or (code[0] == "#" and not margin):
            lines.append(line)
        elif "\t" in new and margin.startswith(old):
            lines.append(new + line[len(old) :])
        else:
            extra = len(margin.expandtabs()) - len(old.expandtabs())
            lines.append(new + " " * max(extra, 0) + code)
    return "\n".join(lines)
