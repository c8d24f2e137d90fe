"""What the tuner itself costs, beside Kernel Tuner or a plain library doing the same."""

import contextlib
import itertools
import json
import math
import os
import random
import shutil
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np
import tomlkit
import typer

import cti
from benchmarks import rig
from cti import home
from cti.codelet import folder as folders
from cti.codelet import t1
from cti.codelet.manifest import Tuning
from cti.codelet.sourceless import Sourceless
from cti.codelet.space import Space

app = typer.Typer()
PARAMETERS = {"block_size_x": [*range(32, 257, 32)], "WORK": [*range(1, 9)], "UNROLL": [1, 3, 9]}
COUNT = 1 << 16
REPEATS = 7


def source_in(language: str, width: int = 9) -> str:
    """It names every parameter, so that no two configurations share a build."""
    prelude = {
        "opencl": "#define KERNEL __kernel\n#define GLOBAL __global\n"
        "#define ID (get_group_id(0) * block_size_x + get_local_id(0))\n",
        "cuda": '#define KERNEL extern "C" __global__\n#define GLOBAL\n'
        "#define ID (blockIdx.x * block_size_x + threadIdx.x)\n",
    }
    blur = Path(__file__).with_name("blur.txt").read_text()
    return f"{prelude[language]}#define WIDTH {width}\n{blur}"


def kernel_in(language: str, parameters: dict[str, list[int]], width: int = 9) -> cti.Kernel:
    launch = {"global_size": "ceil(n / WORK)", "local_size": "block_size_x"}
    return cti.Kernel("blur", source_in(language, width), parameters, **launch)  # type: ignore[arg-type]


def fastest(work: Callable[[], object], rounds: int = 5) -> float:
    def once() -> float:
        started = time.perf_counter()
        work()
        return time.perf_counter() - started

    return min(once() for _ in range(rounds))


@app.command(hidden=True)
def search(tool: str, language: str, width: int) -> None:
    """Both check every configuration's output. Prints the seconds."""
    x = np.random.default_rng(0).random(COUNT + width - 1, np.float32)
    want = np.convolve(x, np.ones(width, np.float32), "valid")
    arguments = [np.int32(COUNT), x, np.zeros(COUNT, np.float32)]
    warnings.simplefilter("ignore")
    if tool == "cti":
        started = time.perf_counter()
        kernel = kernel_in(language, PARAMETERS, width)
        trials = kernel.tune(*arguments, reference=lambda *_: want, quiet=True).trials
        assert all(trial.seconds for trial in trials)
    else:
        import kernel_tuner

        started = time.perf_counter()
        kernel_tuner.tune_kernel(
            "blur", source_in(language, width), COUNT, arguments, PARAMETERS, quiet=True,
            grid_div_x=["block_size_x", "WORK"], answer=[None, None, want], atol=1e-4 * width,
            iterations=REPEATS, lang=language,
        )  # fmt: skip
    print(time.perf_counter() - started)


@app.command()
def configuration(language: str, width: int = 9, rounds: int = 3) -> None:
    """The wall time of a whole search, for each configuration, with every compile cache empty.

    The compiler unrolls the kernel's sum, so a greater --width, a multiple of 9, takes it longer.
    """
    count = len(list(itertools.product(*PARAMETERS.values())))
    found: dict[str, list[float]] = {"cti": [], "kernel_tuner": []}
    for _, tool in itertools.product(range(rounds), found):
        with tempfile.TemporaryDirectory() as cold:
            caches = ("XDG_CACHE_HOME", "POCL_CACHE_DIR", "CUDA_CACHE_PATH", "CUPY_CACHE_DIR")
            names = (*caches, "CTI_CACHE", "CTI_HOME")
            environment = os.environ | {name: f"{cold}/{name}" for name in names}
            command = [sys.executable, "-m", "benchmarks.tuner_costs", "search", tool, language]
            output = subprocess.check_output([*command, str(width)], env=environment)
            found[tool].append(1e3 * float(output.split()[-1]) / count)
        print(f"{tool}: {found[tool][-1]:.0f} ms", file=sys.stderr)
    for tool, times in found.items():
        print(f"{tool}: {statistics.median(times):.0f} ms for each of {count}", np.round(times))


@app.command()
def space(problem: Path) -> None:
    """Listing a T1 problem's space."""
    from kernel_tuner.searchspace import Searchspace

    with tempfile.TemporaryDirectory() as folder:
        found, _ = t1.read(Path(shutil.copy(problem, folder)), Path(folder))
    assert isinstance(found, Sourceless)
    values = {name: list(own) for name, own in found.values.items()}
    tuning = Tuning.model_validate({"constraints": found.constraints, "parameters": values})
    ours = fastest(lambda: Space.of(tuning, {}).listed)
    theirs = fastest(lambda: Searchspace(values, list(found.constraints), 1024))
    print(f"{Space.of(tuning, {}).size:,} points: {ours:.3f} s; Kernel Tuner {theirs:.3f} s")


@app.command()
def huge() -> None:
    """From the command's start to the ends of its first two trials, in a space of 10^15."""
    names = [f"P{n}" for n in range(16)]
    with rig.new_repository("--empty") as work:
        manifest = tomlkit.parse((rig.SCALE / "codelet.toml").read_text())
        manifest["sizes"] = {"n": 1000}
        manifest["tuning"] = {
            "constraints": [f"{a} * {b} <= 80" for a, b in itertools.pairwise(names)],
            "parameters": {name: list(range(1, 11)) for name in names},
        }
        folder = Path(shutil.copytree(rig.SCALE, work / "huge"))
        (folder / "codelet.toml").write_text(tomlkit.dumps(manifest))
        name = rig.cti("import", folder)["codelets"][0]["name"]
        started = datetime.now(UTC)
        done = rig.watched([*rig.CTI, "tune", name, "--budget", "40", "--json"], work)
        with contextlib.closing(sqlite3.connect(home.folder() / "cti.sqlite3")) as database:
            rows = database.execute("SELECT created FROM repository_trial ORDER BY id LIMIT 2")
            first, second = (datetime.fromisoformat(f"{at}Z") - started for (at,) in rows)
        print(
            f"{json.loads(done.output)['space_size']:.2g} points, {done.peak_bytes / 1e6:.0f} MB. "
            f"The first trial ends after {first.total_seconds():.2f} s, "
            f"the next {second.total_seconds():.2f} s."
        )


@app.command()
def results(count: int = 100_000) -> None:
    """Importing a cache with 32 samples for each result. The peer only parses it."""
    with rig.new_repository("--empty") as work:
        names, file = [f"parameter_{n}" for n in range(8)], work / "cache.json"
        with file.open("w") as stream:
            stream.write(json.dumps({"tune_params_keys": names, "cache": {}})[:-2])
            for key in itertools.islice(itertools.product(range(5), repeat=8), count):
                times = [1 + random.random() for _ in range(32)]
                entry = dict(zip(names, key, strict=True)) | {"time": min(times), "times": times}
                stream.write(f'{"," * any(key)}\n"{key}": {json.dumps(entry)}')
            stream.write("}\n}")
        for label, command in {
            "cti results import": [*rig.CTI, "results", "import", str(file), "--codelet", "big"],
            "json.load": [sys.executable, "-c", f"import json; json.load(open({str(file)!r}))"],
        }.items():
            done = rig.watched(command, work)
            print(f"{label}: {done}. {done.output.partition('.')[0]}")


@app.command()
def settled(language: str, calls: int = 2000) -> None:
    """A settled dynamic call of a tiny kernel, beside the library's own launch of it."""
    host = np.ones(72, np.float32)
    text = "#define block_size_x 64\n#define WORK 1\n#define UNROLL 1\n" + source_in(language)
    wait: Callable[[], Any]
    if language == "cuda":
        import cupy

        x, y, raw = cupy.asarray(host), cupy.asarray(host), cupy.RawKernel(text, "blur")
        wait, direct = (
            cupy.cuda.Device().synchronize,
            lambda: raw((1,), (64,), (np.int32(64), x, y)),
        )
    else:
        import pyopencl as cl
        import pyopencl.array

        queue = cl.CommandQueue(cl.create_some_context(interactive=False))
        x, y = (cl.array.to_device(queue, host) for _ in "xy")
        raw = cl.Program(queue.context, text).build().blur
        wait, direct = queue.finish, lambda: raw(queue, (64,), (64,), np.int32(64), x.data, y.data)
    parameters = {"block_size_x": [64, 32], "WORK": [1], "UNROLL": [1]}
    tuned = kernel_in(language, parameters).dynamic(overhead=math.inf, history=False)
    while not tuned.is_settled:
        tuned(64, x, y)
    launches = {"direct": direct, "dynamic": lambda: tuned(64, x, y)}
    times: dict[str, list[float]] = {name: [] for name in launches}
    for _, (name, launch) in itertools.product(range(9), launches.items()):
        started = time.perf_counter()
        for _ in range(calls):
            launch()
        wait()
        times[name].append(1e6 * (time.perf_counter() - started) / calls)
    print({name: f"{statistics.median(own):.1f} µs" for name, own in times.items()})


@app.command()
def cublas(codelet: Path) -> None:
    """A GEMM codelet with the sizes m, n and k, tuned, beside CuPy's product of floats."""
    import cupy
    from cupyx.profiler import benchmark

    with rig.new_repository("--empty"):
        tuned = rig.cti("tune", codelet, "--budget", "100")
    m, n, k = (folders.read(codelet).manifest.sizes[name] for name in "mnk")
    a, b, c = (cupy.random.rand(*shape, dtype="f4") for shape in ((m, k), (k, n), (m, n)))
    peer = benchmark(cupy.matmul, (a, b), {"out": c}, n_repeat=20).gpu_times.min()
    for name, seconds in (
        ("baseline", tuned["trials"][0]["seconds"]),
        ("tuned", tuned["best"]["seconds"]),
        ("cuBLAS", peer),
    ):
        print(f"{name}: {1e3 * seconds:.2f} ms, {2e-12 * m * n * k / seconds:.1f} Tflop/s")
    print(tuned["best"]["parameters"], tuned["best"]["metrics"], tuned["space_size"])


if __name__ == "__main__":
    app()
