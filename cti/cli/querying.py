"""Commands that take data out for people: tables, and a report."""

import dataclasses
import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, TextIO

from typer import Argument, Option

from cti import spreadsheets, units
from cti.cli import console, options
from cti.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

TABLE_ROWS = 200


def query(
    table: Annotated[str, Argument(help="codelets, nests or trials.")] = "codelets",
    where: Annotated[
        list[str] | None,
        Option("--where", "-w", metavar="FILTER", help="As in: flops > 1e6 and language == 'c'."),
    ] = None,
    select: Annotated[
        list[str] | None, Option("--select", "-s", metavar="A,B", help="These columns; * is all.")
    ] = None,
    sort: Annotated[
        list[str] | None, Option(metavar="A,-B", help="By these; with a minus, highest first.")
    ] = None,
    limit: Annotated[int | None, Option(min=0, metavar="N", help="Only the first N rows.")] = None,
    device: Annotated[
        str, Option(metavar="NAME", help="Only what was measured there: a name, cpu, gpu, cuda…")
    ] = "",
    form: Annotated[
        Literal["table", "csv", "json"] | None,
        Option("--format", help="By default a table, or what --output ends in."),
    ] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="Write CSV or JSON to it.")
    ] = None,
    columns: Annotated[bool, Option("--columns", help="List the table's columns.")] = False,
    as_json: options.Json = False,
) -> None:
    """Filter, sort and select over codelets, their features, loop nests and trials."""
    form = _format(form, output, as_json)
    with console.repository() as (owner, progress):
        import pandas as pd

        from cti.workflows import querying
        from cti.workflows.codelets import exporting
        from cti.workflows.hints import mining

        mining.profile_the_rest(owner, progress)
        progress.working("Reading")
        if columns:
            described = querying.table_named(owner, table, device).columns().values()
            rows, count = pd.DataFrame(map(dataclasses.asdict, described)), len(described)
        else:
            asked = querying.Query(
                table, querying.all_of(where or ()), select or (), sort or (), device
            )
            found = querying.answer(owner, asked)
            most = TABLE_ROWS if form == "table" and limit is None else limit
            rows, count = found.frame(slice(most), brief=form == "table"), len(found)
    if output:
        with exporting.replacing(output) as draft, draft.open("w", 1, "utf-8", newline="") as file:
            _write(file, form, rows, count)
        written = {"output": str(output), "written": len(rows), "count": count}
        console.answer(as_json, written, f"Wrote {len(rows):,} rows to {output}.")
    elif columns and form == "json":
        console.print_json({"columns": querying.records(rows)})
    elif form == "table":
        _show(rows, count)
    else:
        _write(sys.stdout, form, rows, count)


def report(
    codelets: Annotated[
        list[str] | None,
        Argument(metavar="[CODELET]...", help="With none, an overview of the repository."),
    ] = None,
    output: Annotated[
        Path, Option("--output", "-o", metavar="FILE", help="The HTML file to write.")
    ] = Path("cti-report.html"),
    device: Annotated[
        str, Option(metavar="NAME", help="Only what was measured there: a name, cpu, gpu, cuda…")
    ] = "",
    as_json: options.Json = False,
) -> None:
    """Write one HTML file that stands alone, to mail or to print."""
    with console.repository() as (owner, progress):
        from cti.web import report as pages
        from cti.workflows import references
        from cti.workflows.codelets import exporting
        from cti.workflows.hints import mining

        with exporting.replacing(output) as draft:
            rows = [references.row_named(name, owner, progress) for name in codelets or ()]
            mining.profile_the_rest(owner, progress)
            progress.working("Writing the report")
            draft.write_text(pages.html(owner, list(dict.fromkeys(rows)), device), "utf-8")
    console.answer(as_json, {"output": str(output)}, f"Wrote {output}.")


def _format(
    chosen: Literal["table", "csv", "json"] | None, output: Path | None, as_json: bool
) -> Literal["table", "csv", "json"]:
    if output:
        if chosen == "table":
            raise InputError("--output takes CSV or JSON. Leave out --format table.")
        return chosen or ("json" if ".json" in output.suffixes else "csv")
    if as_json and chosen not in (None, "json"):
        raise InputError(f"--json and --format {chosen} both want standard output. Choose one.")
    return "json" if as_json else chosen or "table"


def _write(stream: TextIO, form: str, rows: "pd.DataFrame", count: int) -> None:
    from cti.workflows import querying

    if form == "json":
        found = {"columns": list(rows.columns), "rows": querying.records(rows), "count": count}
        print(json.dumps(found, indent=2 if stream.isatty() else None), file=stream)
        return
    spreadsheets.write(stream, [rows.columns])
    spreadsheets.write(stream, (map(_joined, row) for row in querying.cells(rows)))


def _show(rows: "pd.DataFrame", count: int) -> None:
    from cti.workflows import querying

    if not count:
        console.say("No row matches.")
        return
    names = list(rows.columns)
    console.table(
        [">" * (rows[name].dtype.kind in "if") + name for name in names],
        (list(map(_shown, names, row)) for row in querying.cells(rows)),
    )
    if len(rows) < count:
        console.say(f"{len(rows):,} of {count:,} rows. --limit sets how many.", "dim")


def _shown(name: str, value: object) -> object:
    if value is None:
        return "–"
    if not isinstance(value, float):
        return _joined(value)
    if name == "seconds":
        return units.duration(value)
    return units.ratio(value) if "speedup" in name else units.quantity(value)


def _joined(value: object) -> object:
    return ", ".join(value) if isinstance(value, list) else value
