"""The sparse operator beside cuSPARSE or SciPy, on generated matrices in both precisions.

python -m benchmarks.spmv cuda
python -m benchmarks.spmv cpu --threads 1 --scale 0.125
"""

import argparse
import functools
import gc
import importlib
import os
import statistics
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.sparse_matrices import MATRICES, Maker
from cti import SparseOperator
from cti.sparse.layout import Layout
from cti.sparse.machine import on_host
from cti.sparse.problem import MatrixProblem
from cti.tuner.problem import Settings

ROUNDS, NEAR, SIBLING, COPIED_BYTES = 7, 1.05, 0.7, 1 << 30
Work = Callable[[], object]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", choices=["cpu", "cuda"])
    parser.add_argument("--threads", type=int)
    parser.add_argument("--scale", type=float, default=1, help="Of each matrix's rows.")
    parser.add_argument("--only", default="", help="A part of the matrices' names.")
    options = parser.parse_args()
    arrays = importlib.import_module("cupy" if options.device == "cuda" else "numpy")
    pair = [arrays.ones(COPIED_BYTES, "u1") for _ in range(2)]
    copy_rate = 2 * COPIED_BYTES / timed({"": functools.partial(arrays.copyto, *pair)}, arrays)[""]
    del pair
    print(f"A copy moves {copy_rate / 1e9:,.0f} GB/s{' on one thread' * (arrays is np)}.")
    gains = []
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(CTI_HOME=folder, CTI_CACHE=f"{folder}/cache")
        for name, make in MATRICES.items():
            if options.only not in name:
                continue
            own = make(Maker(arrays, options.scale))
            sibling = make(Maker(arrays, SIBLING * options.scale, seed=1))
            for dtype in ("float32", "float64"):
                print(f"{name:26} {dtype}", end=" ")
                typed = own.astype(dtype), sibling.astype(dtype)
                gains.append(measure(*typed, arrays, options.threads, copy_rate))
                if options.device == "cuda" and name.startswith("band"):
                    print(
                        f"{'':26} {dtype} ell alone, {ell_over_fixed(typed[0], arrays):.2f}× fixed"
                    )
    print(f"Geometric mean {statistics.geometric_mean(gains):.2f}×, least {min(gains):.2f}×")


def measure(matrix: Any, sibling: Any, arrays: Any, threads: int | None, copy_rate: float) -> float:
    """Prints a line, and gives the gain over the vendor."""
    x = arrays.random.RandomState(2).rand(matrix.shape[1]).astype(matrix.dtype)
    before, started = used_bytes(arrays), time.perf_counter()
    cold = SparseOperator(matrix, threads=threads, history=False)
    cold_course = course(cold, x)
    tuning_seconds, held_bytes = time.perf_counter() - started, used_bytes(arrays) - before
    SparseOperator(sibling, threads=threads).tune()
    warm_course = course(SparseOperator(matrix, threads=threads), x)
    calls = calls_until_near([cold_course, warm_course], cold._tuning.problem, x)

    problem = cold._tuning.problem
    works: dict[str, Work] = {"tuned": lambda: cold @ x, "vendor": lambda: matrix @ x}
    if arrays is not np:
        works |= {"vendor": prepared_cusparse(matrix, x), **fixed_kernel(problem, cold.format, x)}
    want = on_host(matrix @ x)
    for name, work in works.items():
        error = np.linalg.norm(on_host(work()) - want) / np.linalg.norm(want)
        if not error < 1e3 * np.finfo(matrix.dtype).eps:
            raise RuntimeError(f"The {name} kernel is off by {error:.2g}.")
    seconds = timed(works, arrays)
    is_vendors = cold.format == "vendor"
    layout = (
        Layout(problem.survey, "csr") if is_vendors else problem.choices.layout(cold.parameters)
    )
    fixed = f", {seconds['fixed'] / seconds['tuned']:.2f}× fixed" if "fixed" in seconds else ""
    held = "" if arrays is np else f", holds {held_bytes / layout.size_bytes:.2f}× the winner"
    print(
        f"{cold.format:6} {1e6 * seconds['tuned']:7.0f} µs, "
        f"{seconds['vendor'] / seconds['tuned']:.2f}× vendor{fixed}, "
        f"{layout.moved_bytes / seconds['tuned'] / copy_rate:.0%} of copy, "
        f"calls {calls[0]} cold, {calls[1]} after a similar one, "
        f"{len(cold.table)} trials in {tuning_seconds:.1f} s{held}",
        flush=True,
    )
    return seconds["vendor"] / seconds["tuned"]


def ell_over_fixed(matrix: Any, arrays: Any) -> float:
    x = arrays.random.RandomState(2).rand(matrix.shape[1]).astype(matrix.dtype)
    (operator := SparseOperator(matrix, formats="ell", history=False)).tune()
    fixed = fixed_kernel(operator._tuning.problem, operator.format, x)
    seconds = timed({"tuned": lambda: operator @ x, **fixed}, arrays)
    return seconds.get("fixed", np.nan) / seconds["tuned"]


def course(operator: SparseOperator, x: Any) -> list[Settings]:
    """For each call until it has settled, the configuration that did the work."""
    found: list[Settings] = []
    while not operator.is_settled:
        operator @ x
        found.append(operator.parameters)
    return found


def calls_until_near(
    courses: Sequence[Sequence[Settings]], settled: MatrixProblem, x: Any
) -> list[str]:
    """To the better of their ends. Their configurations are timed anew, side by side."""
    problem = MatrixProblem(settled.matrix, settled.survey, settled.machine)
    works: dict[str, Work] = {}
    for name, one in {repr(one): one for own in courses for one in own}.items():
        problem.compile(one)
        works[name] = functools.partial(problem.bind(one), (x, None), None)
    seconds = timed(works, settled.machine.arrays)
    limit = NEAR * min(seconds[repr(own[-1])] for own in courses)
    return [
        next((str(n) for n, one in enumerate(own, 1) if seconds[repr(one)] <= limit), "never")
        for own in courses
    ]


def used_bytes(arrays: Any) -> int:
    """As the GPU's driver sees it. A process's resident size is too unsteady to tell."""
    gc.collect()
    if arrays is np:
        return 0
    arrays.get_default_memory_pool().free_all_blocks()
    free, total = arrays.cuda.runtime.memGetInfo()
    return int(total - free)


def timed(works: Mapping[str, Work], arrays: Any) -> dict[str, float]:
    """In turn, each the median of its rounds. On a GPU a round is 20 calls, by the host's clock."""
    calls, wait = (3, int) if arrays is np else (20, arrays.cuda.Device().synchronize)
    samples: dict[str, list[float]] = {name: [] for name in works}
    for _ in range(ROUNDS):
        for name, work in works.items():
            work()
            wait()
            started = time.perf_counter()
            for _ in range(calls):
                work()
            wait()
            samples[name].append((time.perf_counter() - started) / calls)
    return {name: statistics.median(own) for name, own in samples.items()}


def prepared_cusparse(matrix: Any, x: Any) -> Work:
    """With all three descriptors, y and the buffer made once."""
    import cupy
    from cupy_backends.cuda.libs import cusparse
    from cupyx.cusparse import DnVecDescriptor, SpMatDescriptor

    y, factors = cupy.empty_like(x), np.array([1, 0], x.dtype)
    held = SpMatDescriptor.create(matrix), DnVecDescriptor.create(x), DnVecDescriptor.create(y)
    kind = cupy.cuda.runtime.CUDA_R_32F if x.itemsize == 4 else cupy.cuda.runtime.CUDA_R_64F
    words = [cupy.cuda.device.get_cusparse_handle(), cusparse.CUSPARSE_OPERATION_NON_TRANSPOSE]
    words += [factors.ctypes.data, held[0].desc, held[1].desc, factors[1:].ctypes.data]
    words += [held[2].desc, kind, cusparse.CUSPARSE_MV_ALG_DEFAULT]
    buffer = cupy.empty(cusparse.spMV_bufferSize(*words), "u1")

    def work(kept: object = (held, factors)) -> Any:
        cusparse.spMV(*words, buffer.data.ptr)
        return y

    return work


def fixed_kernel(settled: MatrixProblem, format: str, x: Any) -> dict[str, Work]:
    """That of the winner's format, if it is DIA or a kind of ELL."""
    import cupy

    format = "ell" if format in ("ellr", "sell") else format
    if format not in ("dia", "ell") or Layout(settled.survey, format).objection:
        return {}
    problem = MatrixProblem(settled.matrix, settled.survey, settled.machine)
    storage = problem.storage(problem.choices.fixed(format))
    name = f"{format}<{'float' if x.itemsize == 4 else 'double'}>"
    source = Path(__file__).with_name("fixed_spmv.cu").read_text()
    kernel = cupy.RawModule(code=source, name_expressions=[name]).get_function(name)
    y, sizes = cupy.empty_like(x), (np.int32(x.size), np.int32(storage.layout.width))
    arguments = (x, y, *sizes, np.int64(storage.layout.height), *[*storage.arrays.values()][:2])

    def work() -> Any:
        kernel((-(-x.size // 256),), (256,), arguments)
        return y

    return {"fixed": work}


if __name__ == "__main__":
    main()
