"""Whole solves by CuPy's cg, with its own CSR matrix and with the sparse operator.

The first run has a new process, no notes and no compiled kernel of CTI's, and its time includes
making the operator. A second run then finds the kernels compiled, and still has no notes.
CuPy's own kernels are compiled beforehand, for both sides.
"""

import os
import subprocess
import sys
import tempfile
import time

from benchmarks.sparse_matrices import MATRICES, Maker

ITERATIONS = 5000
STENCILS = ("stencil, 5 points", "stencil, 7 points", "stencil, 27 points")


def main() -> None:
    for name in STENCILS:
        with tempfile.TemporaryDirectory() as folder:
            for state in ("nothing compiled", "compiled before"):
                fresh = {"CTI_HOME": f"{folder}/{state}", "CTI_CACHE": f"{folder}/cache"}
                command = [sys.executable, "-m", "benchmarks.spmv_solve", name]
                output = subprocess.check_output(command, env=os.environ | fresh, text=True)
                theirs, ours = map(float, output.split())
                times = f"{theirs:.2f} s with CuPy's matrix, {ours:.2f} s with the operator"
                print(f"{name}, {state}: {times}, {theirs / ours:.2f}×", flush=True)


def solve_both(name: str) -> None:
    import cupy
    from cupyx.scipy import sparse
    from cupyx.scipy.sparse import linalg

    from cti import SparseOperator

    # A Laplacian with random weights over decades, so that no solve ends early.
    half = sparse.triu(MATRICES[name](Maker(cupy)), k=1, format="csr")
    half.data = -(10 ** (6 * half.data))
    links = (half + half.T).tocsr()
    matrix = (links + sparse.diags(1e-9 - links @ cupy.ones(links.shape[0]))).tocsr()
    b = cupy.random.RandomState(0).rand(matrix.shape[0]) - 0.5
    linalg.cg(matrix, b, maxiter=3)
    os.environ["CUPY_CACHE_IN_MEMORY"] = "1"  # Nothing more comes from CuPy's cache on disk.
    for make in (lambda: matrix, lambda: SparseOperator(matrix)):
        cupy.cuda.Device().synchronize()
        started = time.perf_counter()
        x, iterations = linalg.cg(make(), b, rtol=0, maxiter=ITERATIONS)
        print(time.perf_counter() - started)
        if iterations != ITERATIONS or not cupy.isfinite(x).all():
            raise RuntimeError(f"The solve broke down, or ended after {iterations} iterations.")


if __name__ == "__main__":
    solve_both(sys.argv[1]) if sys.argv[1:] else main()
