"""How soon commands answer. The peer only imports the libraries that CTI stands on."""

import re
import statistics
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from benchmarks import rig

REPEATS = 5


def seconds(command: Sequence[str | Path]) -> float:
    started = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - started


def report(label: str, times: Sequence[float]) -> None:
    print(f"{label}: median {statistics.median(times):.2f} s, at most {max(times):.2f} s")


def main(folders: Annotated[list[Path] | None, typer.Argument()] = None) -> None:
    traced = [sys.executable, "-X", "importtime", "-m", "cti", "--help"]
    log = subprocess.run(traced, check=True, capture_output=True, text=True).stderr
    heavy = sorted(set(re.findall(r"\| +(django|pandas|numpy|sklearn)$", log, re.MULTILINE)))
    report("cti --help", [seconds([*rig.CTI, "--help"]) for _ in range(REPEATS)])
    print(f"  Of Django, pandas, NumPy and scikit-learn it loads: {', '.join(heavy) or 'none'}")
    peer = [sys.executable, "-c", "import django.db.models, pandas, sklearn.neighbors"]
    report("Importing those", [seconds(peer) for _ in range(REPEATS)])

    for folder in folders or [rig.SCALE]:
        first, again = [], []
        for _ in range(REPEATS):
            with rig.new_repository():
                name = rig.cti("import", folder)["codelets"][0]["name"]
                first.append(seconds([*rig.CTI, "hints", name]))
                again.append(seconds([*rig.CTI, "hints", name]))
        report(f"cti hints {folder.name}, which first profiles it", first)
        report(f"cti hints {folder.name}, again", again)


if __name__ == "__main__":
    typer.run(main)
