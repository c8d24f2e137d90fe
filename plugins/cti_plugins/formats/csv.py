"""Trials as a table for spreadsheets and pandas."""

import csv
from pathlib import Path

from cti.plugin.api import Results
from cti.spreadsheets import inert

COLUMNS = ("device", "recipe", "status", "seconds", "speedup")


class CsvFormat:
    """One row for each trial, and one column for each parameter and each metric."""

    def write(self, results: Results, path: Path) -> int:
        names = list(results.all_values())
        metrics = list(dict.fromkeys(name for r in results.results for name in r.metrics))
        with path.open("w", newline="", encoding="utf-8") as stream:
            table = csv.writer(stream)
            table.writerow(map(inert, (*names, *COLUMNS, *metrics)))
            for r in results.results:
                own = (r.device, r.title, r.status, r.seconds, r.speedup)
                row = (*map(r.parameters.get, names), *own, *map(r.metrics.get, metrics))
                table.writerow(map(inert, row))
        return len(results.results)
