"""What `cti extract` covers and costs, and what `cti optimize` gains, on whole programs.

The list is a TOML file with a table for each program: its `folder`, and `build` and `run` as shell
commands. The peer of an extraction is a plain run; that of a patch, one with flags alone.
With --keep, each program's report, which holds its patch, is written to a folder.
"""

import contextlib
import json
import shlex
import shutil
import statistics
import subprocess
import tempfile
import time
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import psutil
import typer

from benchmarks import rig

COMPILERS = ("cc1", "cc1plus", "f951", "lto1", "clang")
CLOSE = 0.15


def watched(command: Sequence[str], folder: Path) -> tuple[str, float, int]:
    """The output, the seconds, and the most bytes that its processes held, but for compilers."""
    with tempfile.TemporaryFile() as output:
        started, peak = time.perf_counter(), 0
        quiet = subprocess.DEVNULL
        child = psutil.Popen(command, cwd=folder, stdin=quiet, stdout=output, stderr=quiet)
        while child.poll() is None:
            with contextlib.suppress(psutil.Error):
                family = (child, *child.children(recursive=True))
                held = (p.memory_info().rss for p in family if not p.name().startswith(COMPILERS))
                peak = max(peak, sum(held))
            time.sleep(0.1)
        seconds = time.perf_counter() - started
        output.seek(max(0, output.tell() - (1 << 20)))
        return output.read().decode(errors="replace"), seconds, peak


def cti(program: dict[str, str], *words: str) -> tuple[dict[str, Any], float, int]:
    command = [*rig.CTI, *words, "--json", "--build", program["build"], "--"]
    output, *cost = watched([*command, *shlex.split(program["run"])], Path(program["folder"]))
    if "report" in program:
        Path(program["report"]).write_text(output)
    if "error" in (report := json.loads(output)):
        raise RuntimeError(report["error"])
    return report, cost[0], int(cost[1])


def extraction(program: dict[str, str], work: Path) -> dict[str, float]:
    built = shutil.copytree(program["folder"], work / "plain", symlinks=True)
    subprocess.run(program["build"], shell=True, cwd=built, check=True, capture_output=True)
    _, plain_seconds, plain_bytes = watched(shlex.split(program["run"]), built)
    report, seconds, peak_bytes = cti(program, "extract")
    close = (c["share"] for c in report["codelets"] if abs(c["replay_ratio"] - 1) <= CLOSE)
    return {
        "A run, s": plain_seconds,
        "Codelets": len(report["codelets"]),
        "Covered, %": 100 * report["coverage"],
        "Within 15%, %": 100 * sum(close),
        "Cost in runs": (seconds - report["build_seconds"]) / plain_seconds,
        "Its memory, MB": plain_bytes / 1e6,
        "CTI's, MB": peak_bytes / 1e6,
    }


def optimization(program: dict[str, str], work: Path, options: str) -> dict[str, float]:
    patch = str(work / "patch")
    report, seconds, _ = cti(program, "optimize", "--output", patch, *shlex.split(options))
    return {"Flags alone": report["flags_speedup"], "Patch": report["speedup"], "Took, s": seconds}


def main(
    listing: Path,
    optimize: bool = False,
    options: str = "",
    only: str = "",
    keep: Path | None = None,
) -> None:
    rows: list[dict[str, float]] = []
    for name, program in tomllib.loads(listing.read_text()).items():
        if only and name not in only.split(","):
            continue
        if keep:
            keep.mkdir(exist_ok=True)
            program["report"] = str(keep / f"{name}.json")
        with rig.new_repository() as work:
            row = optimization(program, work, options) if optimize else extraction(program, work)
        if not rows:
            print(f"| Program | {' | '.join(row)} |")
        print(f"| {name} | {' | '.join(f'{value:.4g}' for value in row.values())} |", flush=True)
        rows.append(row)
    mean = statistics.geometric_mean if optimize else statistics.fmean
    means = (f"{mean(row[column] for row in rows):.4g}" for column in rows[0])
    print(f"| {'Geometric mean' if optimize else 'Mean'} | {' | '.join(means)} |")


if __name__ == "__main__":
    typer.run(main)
