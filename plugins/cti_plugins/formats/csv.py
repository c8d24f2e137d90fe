"""Trials as a table for spreadsheets and pandas."""

import csv
from collections.abc import Sequence
from pathlib import Path

from cti.plugin.api import Result

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


class CsvFormat:
    """One row for each trial, and one column for each parameter."""

    def write(self, results: Sequence[Result], path: Path) -> None:
        names = list(dict.fromkeys(name for result in results for name in result.parameters))
        with path.open("w", newline="", encoding="utf-8") as stream:
            table = csv.writer(stream)
            table.writerow([*names, "device", "recipe", "status", "seconds", "speedup"])
            for r in results:
                values = (r.parameters.get(name) for name in names)
                table.writerow(
                    map(_inert, (*values, r.device, r.title, r.status, r.seconds, r.speedup))
                )


def _inert(cell: object) -> object:
    """Text that a spreadsheet would take for a formula gets an apostrophe."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(FORMULA_STARTS) else cell
