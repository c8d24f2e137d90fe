"""Trials as a table for spreadsheets and pandas."""

import contextlib
import io
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cti import spreadsheets
from cti.codelet.expressions import Value
from cti.numerals import Notation, NotationError, marks_of
from cti.plugin.api import Result, Results, Status
from cti_plugins.formats import fields

COLUMNS = ("device", "recipe", "status", "seconds", "speedup")
STATUSES = {status.value: status for status in Status}
FAILURES = {
    **fields.KERNEL_TUNER_FAILURES,
    **{word: status for word, status in STATUSES.items() if status is not Status.OK},
    "failed": Status.CRASHED,
}
"""What may stand in place of a time."""
TIME = re.compile(r"seconds|(?:run)?time(?:[ _]*[ _(\[/](\w{1,12})[)\]]?)?")
"""Such as `time (ms)`, in lower case."""


class CsvFormat:
    """One row for each trial, and one column for each parameter and each metric."""

    def read(self, document: Mapping[str, Any]) -> Results | None:
        text = str(document.get("text", ""))
        lines = dict(spreadsheets.filled_lines(io.StringIO(text, newline=None)))
        if (header := _header([*lines.items()][: spreadsheets.MAX_TITLE_LINES])) is None:
            return None
        start, separator = header
        names = _cells(lines[start], separator)
        columns = _Columns.of(names)
        below = ((n, _cells(line, separator)) for n, line in lines.items() if n > start)
        rows = {number: row for number, row in below if row != names}  # Files may be joined.
        if (last := max(lines)) in rows and text.endswith(lines[last]):
            columns.require_whole(rows[last], last)
        times = (row[columns.time] for row in rows.values() if len(row) > columns.time)
        notation = Notation.of(times, spreadsheets.usual_mark(lines[start]))
        return Results(fields.each(rows.values(), lambda r: columns.result(r, notation), [*rows]))

    def write(self, results: Results, path: Path) -> int:
        names = list(results.all_values())
        metrics = list(dict.fromkeys(name for r in results.results for name in r.metrics))

        def row(result: Result) -> list[object]:
            own = (result.device, result.title, result.status, result.seconds, result.speedup)
            return [*map(result.parameters.get, names), *own, *map(result.metrics.get, metrics)]

        with path.open("w", newline="", encoding="utf-8") as stream:
            spreadsheets.write(stream, [[*names, *COLUMNS, *metrics], *map(row, results.results)])
        return len(results.results)


@dataclass(frozen=True)
class _Columns:
    names: Sequence[str]
    time: int
    unit_seconds: float
    parameters: Sequence[str]
    """Those before the time. Those after it are metrics."""
    metrics: Sequence[str]

    @staticmethod
    def of(written: Sequence[str]) -> "_Columns":
        names = _with_own_names(written)
        times = [place for place, name in enumerate(names) if TIME.fullmatch(name.lower())]
        time = names.index("seconds") if "seconds" in names else times[0]
        unit = "s" if "seconds" in names else TIME.findall(names[time].lower())[0]
        if not unit:
            raise ValueError(
                f'the column "{names[time]}" has no unit. Name it "seconds" or "time (ms)".'
            )
        before, after = (
            [name for name in side if name and name not in COLUMNS]
            for side in (names[:time], names[time + 1 :])
        )
        if not before and "recipe" not in names:
            raise ValueError(f'put the parameters\' columns before "{names[time]}".')
        if twice := [name for name in (*before, names[time]) if names.count(name) > 1]:
            raise ValueError(f'two columns are named "{twice[0]}". Rename one.')
        return _Columns(names, time, fields.unit_seconds(unit), before, after)

    def require_whole(self, row: Sequence[str], line: int) -> None:
        """Of a last row that has no line end."""
        is_short = any(self.names[len(row) :])
        if is_short or (len(row) == self.time + 1 and not row[-1] and "status" not in self.names):
            raise ValueError(
                f"line {line}: the file seems cut off here. Copy it again or, if the row is "
                "whole, end its line."
            )

    def result(self, row: Sequence[str], notation: Notation) -> Result:
        if _is_header(row) and any(map(_has_unit, row)):
            raise ValueError("it is a header unlike the first. Give each table its own file.")
        if any(row[len(self.names) :]):
            raise ValueError("it has more cells than the header. Put decimal commas in quotes.")
        cells = {name: cell for name, cell in zip(self.names, row, strict=False) if cell}
        parameters = {n: _value(cells[n], notation) for n in self.parameters if n in cells}
        metrics = [(n, _value(cells[n], notation)) for n in self.metrics if n in cells]
        time = fields.time_or_word(cells.get(self.names[self.time], ""), notation)
        if len(parameters) < len(self.parameters) and "recipe" not in cells:
            raise ValueError(
                "it lacks a parameter. Fill it in or, if it is no result, put # before it."
            )
        if len(row) <= self.time and "status" not in cells:
            raise ValueError('it ends before its time. Add that, or "failed".')
        status = fields.status(cells["status"], STATUSES) if "status" in cells else _status(time)
        return Result(
            parameters,
            status,
            fields.seconds(time, self.unit_seconds) if status is Status.OK else None,
            fields.metrics(metrics),
            title=cells.get("recipe", ""),
            device=cells.get("device", ""),
        )


def _header(lines: Sequence[tuple[int, str]]) -> tuple[int, str] | None:
    """Its line's number, and the separator. A title or a row may have a word such as "time"."""
    declared = spreadsheets.declared_separator(lines[0][1]) if lines else None
    without_unit = None
    for separator in [declared] if declared else spreadsheets.SEPARATORS:
        found = None
        for number, line in lines:
            names = _cells(line, separator)
            if _is_header(names) and any(map(_has_unit, names)):
                found = number, separator
            elif found:
                break
            elif _is_header(names):
                without_unit = without_unit or (number, separator)
        if found:
            return found
    return without_unit


def _is_header(cells: Sequence[str]) -> bool:
    if len(cells) < 2 or any(map(marks_of, cells)):
        return False
    return any(TIME.fullmatch(cell.lower()) for cell in cells)


def _has_unit(name: str) -> bool:
    found = TIME.fullmatch(name.lower())
    unit = (found[1] or found[0]) if found else ""
    return unit in fields.SECONDS or unit.removesuffix("s") in fields.SECONDS


def _with_own_names(written: Sequence[str]) -> list[str]:
    """CTI's own, in lower case. DEVICE before a time that is not in capitals is a parameter."""
    time = max(place for place, name in enumerate(written) if TIME.fullmatch(name.lower()))
    are_capitals = written[time][:4].isupper()

    def is_own(place: int, name: str) -> bool:
        is_macro = name.isupper() and place < time and not are_capitals
        return name.lower() in COLUMNS and name.lower() not in written and not is_macro

    return [name.lower() if is_own(place, name) else name for place, name in enumerate(written)]


def _status(time: float | str) -> Status:
    """Where no column states it."""
    if not isinstance(time, str):
        return Status.OK
    return fields.status(time, FAILURES) if time else Status.CRASHED


def _cells(line: str, separator: str) -> list[str]:
    cells = spreadsheets.cells(line.removeprefix("\N{BYTE ORDER MARK}"), separator)
    return [spreadsheets.without_apostrophe(cell.strip()) for cell in cells]


def _value(cell: str, notation: Notation) -> Value:
    with contextlib.suppress(NotationError):
        if (plain := notation.plain(cell)) and math.isfinite(float(plain)):
            return int(plain) if plain.lstrip("+-").isdigit() else float(plain)
    return {"true": True, "false": False}.get(cell.lower(), cell)
