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
        text = io.StringIO(str(document.get("text", "")), newline=None)
        lines = [line for _, line in spreadsheets.filled_lines(text)]
        if (header := _header(lines[: spreadsheets.MAX_TITLE_LINES])) is None:
            return None
        place, separator = header
        names, *rows = (_cells(line, separator) for line in lines[place:])
        columns = _Columns.of(names)
        times = (row[columns.time] for row in rows if len(row) > columns.time)
        notation = Notation.of(times, spreadsheets.usual_mark(lines[place]))
        return Results(fields.each(rows, lambda row: columns.result(row, notation)))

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
        names = [name.lower() if name.lower() in COLUMNS else name for name in written]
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
        return _Columns(names, time, fields.unit_seconds(unit), before, after)

    def result(self, row: Sequence[str], notation: Notation) -> Result:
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
        status = fields.status(cells["status"], STATUSES) if "status" in cells else _status(time)
        return Result(
            parameters,
            status,
            fields.seconds(time, self.unit_seconds) if status is Status.OK else None,
            fields.metrics(metrics),
            title=cells.get("recipe", ""),
            device=cells.get("device", ""),
        )


def _header(lines: Sequence[str]) -> tuple[int, str] | None:
    """Its place below any title, and the separator."""
    for separator in spreadsheets.separators(lines[0]) if lines else ():
        for place, line in reversed([*enumerate(lines)]):
            names = _cells(line.lower(), separator)
            has_numbers = any(map(marks_of, names))
            if len(names) > 1 and any(map(TIME.fullmatch, names)) and not has_numbers:
                return place, separator
    return None


def _status(time: float | str) -> Status:
    """Where no column states it."""
    if not isinstance(time, str):
        return Status.OK
    return fields.status(time, FAILURES) if time else Status.CRASHED


def _cells(line: str, separator: str) -> list[str]:
    return [spreadsheets.without_apostrophe(c.strip()) for c in spreadsheets.cells(line, separator)]


def _value(cell: str, notation: Notation) -> Value:
    with contextlib.suppress(NotationError):
        if (plain := notation.plain(cell)) and math.isfinite(float(plain)):
            return int(plain) if plain.lstrip("+-").isdigit() else float(plain)
    return {"true": True, "false": False}.get(cell.lower(), cell)
