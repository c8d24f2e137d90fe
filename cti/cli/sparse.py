"""`cti spmv`."""

import dataclasses
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from cti import units
from cti.cli import console, options
from cti.errors import CtiError

if TYPE_CHECKING:
    from cti.sparse.report import Report


def spmv(
    file: Annotated[
        Path, Argument(metavar="FILE", help="Matrix Market, which may be gzipped, or SciPy's .npz.")
    ],
    x: Annotated[
        Path | None, Option(metavar="X.npy", help="The vector; all ones by default.")
    ] = None,
    y: Annotated[Path | None, Option(metavar="Y.npy", help="Write A·x here, in float64.")] = None,
    device: Annotated[
        str | None, Option(metavar="ID", help="cpu, cuda or cuda:N; a GPU if there is one.")
    ] = None,
    budget: Annotated[
        int | None, Option(metavar="N", min=1, help="The most trials; 24 by default.")
    ] = None,
    format: Annotated[
        list[str] | None, Option(metavar="F,…", help="Only some of dia,ell,ellr,sell,csr,merge.")
    ] = None,
    threads: Annotated[
        int | None, Option(metavar="N", min=1, help="The most on a CPU; all by default.")
    ] = None,
    dtype: Annotated[
        Literal["float32", "float64"], Option(help="Of the matrix and the product.")
    ] = "float64",
    no_history: Annotated[
        bool,
        Option("--no-history", help="Neither read nor write notes on this and other matrices."),
    ] = False,
    save: Annotated[
        str | None, Option(metavar="NAME", help="Store the matrix with its kernel as a codelet.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Find the fastest format and kernel for a sparse matrix times a vector."""
    from cti.workflows.searches import multiplying

    request = multiplying.Request(
        file, x, y, device, budget, format, threads, dtype, not no_history, save
    )
    try:
        with console.working() as bar:
            report, name = multiplying.multiply(request, bar)
    except MemoryError as error:
        raise CtiError(f"{file}: memory ran out. {error}") from None
    if as_json:
        console.print_json(dataclasses.asdict(report) | {"codelet": name})
        return
    _show(file, report)
    if y is not None:
        console.say(f"Wrote {y}.")
    if name is not None:
        console.say(f"Stored {name}.")


def _show(file: Path, report: "Report") -> None:
    console.say(
        f"{file.name}: {report.rows:,} × {report.columns:,} with {report.nonzeros:,} entries, "
        f"in {report.dtype}, on {report.device}"
    )
    console.say()
    rows = (
        [
            f"{row.format} ({report.vendor})" if row.format == "vendor" else row.format,
            "–" if row.note.startswith("ruled out") else units.quantity(row.size_bytes, "B"),
            *map(units.duration, (row.fixed_seconds, row.seconds)),
            row.trials or "–",
            row.note,
        ]
        for row in report.formats
    )
    console.table(["Format", ">Storage", ">Fixed", ">Tuned", ">Trials", ""], rows)
    console.say()
    for line in str(report).splitlines():
        console.say(line)
