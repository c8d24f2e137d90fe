"""Small matrices of every kind that a kernel could get wrong, and SciPy's answer for them."""

import numpy as np
from scipy import sparse

from cti.sparse import intake
from cti.sparse.machine import on_host
from cti.sparse.problem import MatrixProblem


def from_mask(mask, random):
    """Some of its entries are stored zeros, of either sign."""
    matrix = sparse.csr_array(mask.astype(float))
    matrix.data = random.uniform(-1, 1, matrix.nnz) * (random.random(matrix.nnz) > 0.05)
    return matrix


def banded(random, rows=None, columns=None, offsets=(-33, -2, -1, 0, 1, 2, 33)):
    rows = rows or int(random.integers(300, 1500))
    shape = rows, columns or rows + int(random.integers(-40, 40))
    mask = sum(sparse.eye_array(*shape, k=offset) for offset in offsets).tocsr()
    mask.data *= random.random(mask.nnz) > 0.1
    mask.eliminate_zeros()
    return from_mask(mask, random)


def symmetric(random):
    half = banded(random, rows := int(random.integers(300, 1500)), rows)
    return (half + half.T).tocsr()


def scattered(random, shape=None, density=0.05):
    shape = shape or random.integers(1, 400, 2)
    filled_rows = random.random((shape[0], 1)) > 0.1
    return from_mask((random.random(shape) < density) & filled_rows, random)


def blocks(random):
    nodes = scattered(random, (90, 120), 0.1) != 0
    return from_mask(sparse.kron(nodes, np.ones((3, 3)), format="csr"), random)


def with_long_rows(random):
    lengths = np.minimum(random.pareto(1, 3000), 500).astype(int)
    lengths[random.integers(3000)] = 110_000
    rows = np.repeat(np.arange(3000), lengths)
    places = rows, random.integers(0, 200_000, rows.size)
    return from_mask(sparse.csr_array((np.ones(rows.size), places), (3000, 200_000)), random)


KINDS = {
    "banded": banded,
    "symmetric": symmetric,
    "wide band": lambda random: banded(random, offsets=range(-150, 151)),
    "scattered": scattered,
    "blocks": blocks,
    "long rows": with_long_rows,
    "one entry": lambda random: sparse.csr_array([[random.random()]]),
}


def problem_of(matrix, device, dtype, threads=2):
    machine = intake.machine_for(matrix, device, threads)
    copy, survey, _ = intake.taken(matrix, machine, np.dtype(dtype))
    return MatrixProblem(copy, survey, machine)


def assert_is_product(got, matrix, x):
    got, want = on_host(got), matrix @ x
    assert (got.shape, got.dtype) == (want.shape, want.dtype)
    is_finite = np.isfinite(want)
    np.testing.assert_array_equal(got[~is_finite], want[~is_finite])
    limit = 200 * np.finfo(want.dtype).eps * (abs(matrix) @ abs(np.where(np.isfinite(x), x, 0)))
    assert (abs(got[is_finite] - want[is_finite]) <= limit[is_finite]).all()
