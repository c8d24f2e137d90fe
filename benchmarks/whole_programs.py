"""What `cti extract` covers and costs, and what `cti optimize` gains, on whole programs.

The list is a TOML file with a table for each program: its `folder`, and `build` and `run` as shell
commands. The peer of an extraction is a plain run; that of a patch, one with flags alone.
With --keep, each program's report, which holds its patch, is written to a folder.
"""

import json
import shlex
import shutil
import statistics
import subprocess
import tomllib
from pathlib import Path
from typing import Any

import typer

from benchmarks import rig

CLOSE = 0.15


def cti(program: dict[str, str], *words: str) -> tuple[dict[str, Any], rig.Watched]:
    command = [*rig.CTI, *words, "--json", "--build", program["build"], "--"]
    done = rig.watched([*command, *shlex.split(program["run"])], Path(program["folder"]))
    if "report" in program:
        Path(program["report"]).write_text(done.output)
    if "error" in (report := json.loads(done.output)):
        raise RuntimeError(report["error"])
    return report, done


def extraction(program: dict[str, str], work: Path) -> dict[str, float]:
    built = shutil.copytree(program["folder"], work / "plain", symlinks=True)
    subprocess.run(program["build"], shell=True, cwd=built, check=True, capture_output=True)
    plain = rig.watched(shlex.split(program["run"]), built)
    report, done = cti(program, "extract")
    close = (c["share"] for c in report["codelets"] if abs(c["replay_ratio"] - 1) <= CLOSE)
    return {
        "A run, s": plain.seconds,
        "Codelets": len(report["codelets"]),
        "Covered, %": 100 * report["coverage"],
        "Within 15%, %": 100 * sum(close),
        "Cost in runs": (done.seconds - report["build_seconds"]) / plain.seconds,
        "Its memory, MB": plain.peak_bytes / 1e6,
        "CTI's, MB": done.peak_bytes / 1e6,
    }


def optimization(program: dict[str, str], work: Path, options: str) -> dict[str, float]:
    patch = str(work / "patch")
    report, done = cti(program, "optimize", "--output", patch, *shlex.split(options))
    return {
        "Flags alone": report["flags_speedup"],
        "Patch": report["speedup"],
        "Took, s": done.seconds,
    }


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
