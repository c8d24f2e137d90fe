"""Time and memory of commands at a usual size, which is their peer, and at ten times that."""

import itertools
import json
import random
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import typer
from scipy import io, sparse

from benchmarks import rig

Commands = Iterator[str]
"""Each is run in the folder before the next is asked for."""


def data(work: Path, megabytes: int) -> Commands:
    count = megabytes * 125_000
    np.save(work / "x.npy", np.random.default_rng(0).random(count))
    shutil.copy(rig.SCALE / "scale.c", work)
    yield f"import scale.c --size n={count} --data x=x.npy"
    yield "run scale"
    yield "hints scale --try 1"
    yield "export scale exported"


def text(work: Path, numbers: int) -> Commands:
    np.savetxt(work / "x.csv", np.random.default_rng(0).random(numbers), "%.6f")
    shutil.copy(rig.SCALE / "scale.c", work)
    yield f"import scale.c --size n={numbers} --data x=x.csv"


def source(work: Path, lines: int) -> Commands:
    """One entry calls a function for every ten lines, and each has a nest to rewrite."""
    steps = range(lines // 10)
    nest = (rig.SCALE.with_name("growth_step.c")).read_text()
    calls = "".join(f"    step_{step}(n, a, b);\n" for step in steps)
    entry = f"void kernel(int n, const double *a, double *b)\n{{\n{calls}}}\n"
    (work / "long.c").write_text("".join(nest.replace("NUMBER", str(s)) for s in steps) + entry)
    yield "import long.c --entry kernel --size n=100"
    yield "profile long"
    yield "hints long"


def codelets(work: Path, count: int) -> Commands:
    crowd = [sys.executable, "-m", "benchmarks.crowd", str(count), "--trials-each", "20"]
    subprocess.run(crowd, check=True)
    yield "list stencil"
    yield "hints heat-plate"
    yield "clusters"
    yield "query trials --where 'speedup > 10'"
    yield "backup backup.tar"
    yield "check"


def trials(work: Path, count: int) -> Commands:
    names, chance = [f"parameter_{n}" for n in range(8)], random.Random(0)
    points = chance.sample(list(itertools.product(range(5), repeat=8)), count)
    cache = {
        str(point): dict(zip(names, point, strict=True)) | {"time": sum(point) + chance.random()}
        for point in points
    }
    document = {"device_name": "gpu", "tune_params_keys": names, "cache": cache}
    (work / "cache.json").write_text(json.dumps(document))
    yield "results import cache.json --codelet big"
    yield "show big"
    yield "tune big --replay gpu --budget 50"
    yield "portability big"
    yield "export big --header"
    yield "results export big out.json --format t4"


def matrix(work: Path, entries: int) -> Commands:
    side = int((entries / 5) ** 0.5)
    line = sparse.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(side, side))
    io.mmwrite(work / "matrix.mtx", sparse.kronsum(line, line), symmetry="general")
    yield "spmv matrix.mtx --budget 4"


@dataclass(frozen=True)
class Dimension:
    commands: Callable[[Path, int], Commands]
    usual: int
    unit: str


DIMENSIONS = (
    Dimension(data, 50, "MB of data"),
    Dimension(text, 200_000, "rows of a CSV file"),
    Dimension(source, 300, "source lines"),
    Dimension(codelets, 1000, "codelets"),
    Dimension(trials, 10_000, "trials of a codelet"),
    Dimension(matrix, 1_000_000, "entries of a matrix"),
)


def measured(dimension: Dimension, size: int) -> Iterator[tuple[str, rig.Watched]]:
    with rig.new_repository() as work:
        for command in dimension.commands(work, size):
            words = shlex.split(command)
            done = rig.watched([*rig.CTI, *words], work)
            if done.status:
                raise RuntimeError(f"cti {command} failed, at {size:,} {dimension.unit}.")
            yield " ".join(words[: 1 + (words[0] == "results")]), done


def main(only: str = "") -> None:
    print("| Usual size | Command | Seconds | At ten times | MB | At ten times |")
    for dimension in DIMENSIONS:
        if only and dimension.commands.__name__ not in only.split(","):
            continue
        usual, large = (list(measured(dimension, times * dimension.usual)) for times in (1, 10))
        label = f"{dimension.usual:,} {dimension.unit}"
        for (command, one), (_, ten) in zip(usual, large, strict=True):
            seconds = f"{one.seconds:.1f} | {ten.seconds:.1f}"
            memory = f"{one.peak_bytes / 1e6:,.0f} | {ten.peak_bytes / 1e6:,.0f}"
            print(f"| {label} | `{command}` | {seconds} | {memory} |", flush=True)
            label = ""


if __name__ == "__main__":
    typer.run(main)
