"""The operator, as a solver's author uses it."""

import gc
import importlib
import os
import pickle
import tracemalloc

import numpy as np
import pytest
from scipy import sparse

import cti as api
from cti.sparse import neighbours, sources
from cti.sparse.machine import Cpu, on_host
from cti.tuner.notebook import Kind, Note
from cti.tuning.results import Result
from tests.sparse.matrices import KINDS, assert_is_product, banded, from_mask, scattered, symmetric

VAST = np.broadcast_to(1.0, (3, 10**9))
EAGER = {"overhead": np.inf, "budget": 4}


def libraries(device):
    """Of arrays, sparse matrices and solvers."""
    names = ("cupy", "cupyx.scipy") if device == "cuda" else ("numpy", "scipy")
    return [
        importlib.import_module(n)
        for n in (names[0], f"{names[1]}.sparse", f"{names[1]}.sparse.linalg")
    ]


def poisson(side):
    line = sparse.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(side, side))
    return sparse.kronsum(line, line, format="csr")


@pytest.mark.parametrize("solver", ["cg", "gmres"])
def test_the_libraries_solvers_take_it_while_it_tunes(solver, device):
    arrays, matrices, solvers = libraries(device)
    matrix, b = poisson(30), np.random.default_rng(0).random(900)
    operator = api.SparseOperator(matrices.csr_matrix(matrix), **EAGER)
    x, status = getattr(solvers, solver)(operator, arrays.asarray(b), rtol=1e-9)
    assert status == 0
    np.testing.assert_allclose(matrix @ on_host(x), b, atol=1e-7)
    assert operator.is_settled
    assert operator.table.status.tolist() == ["ok"] * 4
    assert operator.table.FORMAT[0] == "vendor"


def test_a_wrong_kernel_is_a_failed_trial_even_when_x_is_all_zeros(device, tmp_path, monkeypatch):
    folder = tmp_path / "kernels"
    folder.mkdir()
    for path in sources.FOLDER.iterdir():
        text = path.read_text().replace("sums[r] = sum;", "sums[r] = r == 5 ? 0 : sum;")
        (folder / path.name).write_text(
            text.replace("team.sums[r] += a[u][r] *", "team.sums[r] -= a[u][r] *")
        )
    monkeypatch.setattr(sources, "FOLDER", folder)
    monkeypatch.setattr(sources, "_files", sources._files.__wrapped__)
    operator = api.SparseOperator(matrix := poisson(100), device=device, **EAGER)
    while not operator.is_settled:
        assert not (operator @ np.zeros(10_000)).any()
    assert set(operator.table.query("FORMAT == 'dia'").status) == {"wrong-output"}
    assert_is_product(operator @ (x := np.arange(10_000.0)), matrix, x)


@pytest.mark.parametrize("format", ["coo", "csc", "dia", "bsr", "lil", "dok"])
def test_any_of_scipys_formats_will_do(format, device):
    matrix = banded(random := np.random.default_rng(1), 60, 50)
    operator = api.SparseOperator(matrix.asformat(format), device=device, budget=1)
    assert_is_product(operator @ (x := random.random(50)), matrix, x)


def test_unsorted_and_repeated_entries_add_up_and_the_original_stays(device):
    arrays, matrices, _ = libraries(device)
    parts = [1.0, 2, 4, 8], np.int32([2, 0, 2, 1]), np.int32([0, 3, 4])
    matrix = matrices.csr_matrix(tuple(map(arrays.asarray, parts)), shape=(2, 3))
    for given in (matrix, matrix.tocoo()):
        assert (api.SparseOperator(given, budget=1) @ [1, 10, 100]).tolist() == [502, 80]
    assert matrix.indices.tolist() == [2, 0, 2, 1]


@pytest.mark.parametrize("shape", [(0, 0), (0, 4), (4, 0), (3, 5)])
def test_a_matrix_without_entries_gives_zeros(shape, device):
    operator = api.SparseOperator(sparse.csr_array(shape), device=device)
    for _ in range(3):
        assert (operator @ np.full(shape[1], np.nan)).tolist() == [0] * shape[0]
    assert operator.report().nonzeros == 0


@pytest.mark.filterwarnings("ignore:x needs float64")
def test_any_x_gets_the_shape_and_type_that_scipy_gives(device):
    matrix = scattered(random := np.random.default_rng(2), (30, 40), 0.3).astype("f4")
    operator, wide = api.SparseOperator(matrix, device=device, budget=1), random.random((40, 3))
    narrow = wide.astype("f4")
    for x in (narrow, narrow[:, 0], narrow[:, :1], wide[::-1, 1], np.arange(40), wide[:, 0] + 2j):
        assert_is_product(operator @ x, matrix, x)
    assert_is_product(operator.rmatvec(narrow[:30, 0]), matrix.T, narrow[:30, 0])
    assert_is_product((narrow[:30].T @ operator).T, matrix.T, narrow[:30])


@pytest.mark.parametrize("calls", [2, 6])
@pytest.mark.parametrize("kind", ["banded", "blocks", "symmetric"])
def test_values_change_in_place_during_tuning_and_after(kind, calls, device):
    matrix = KINDS[kind](random := np.random.default_rng(3))
    operator = api.SparseOperator(matrix, device=device, **EAGER)
    x, z = random.random(matrix.shape[1]), random.random(matrix.shape[0])
    for _ in range(calls):
        operator @ x
    transposed = operator.T
    for changed in (
        3 * matrix,
        from_mask(
            sparse.csr_array((np.ones(matrix.nnz), matrix.indices, matrix.indptr), matrix.shape),
            random,
        ),
    ):
        operator.update(changed.data if calls == 6 else changed.tocoo())
        for _ in range(3):
            assert_is_product(operator @ x, changed, x)
        assert_is_product(transposed @ z, changed.T, z)
        np.testing.assert_array_equal(on_host(operator.tocsr().data), changed.data)
    with pytest.raises(api.InputError, match="has entries where the old one"):
        operator.update(matrix[::-1])
    assert_is_product(operator @ x, changed, x)


def test_once_settled_it_holds_the_winners_storage_only(device):
    if device == "cuda" and "PYTEST_XDIST_WORKER" in os.environ:
        pytest.skip("Other workers change the GPU's free memory. Run this file alone.")
    matrix, arrays = poisson(700), libraries(device)[0]

    def used():
        gc.collect()
        if device == "cpu":
            return tracemalloc.get_traced_memory()[0]
        arrays.get_default_memory_pool().free_all_blocks()
        return -arrays.cuda.runtime.memGetInfo()[0]

    options = {"device": device, "history": False, "budget": 3}
    api.SparseOperator(matrix, **options).tune()  # Libraries are loaded by now.
    tracemalloc.start()
    try:
        before, operator = used(), api.SparseOperator(matrix, **options)
        operator.tune()
        held = used() - before
    finally:
        tracemalloc.stop()
    (winner,) = (row for row in operator.report().formats if row.note == "won")
    assert operator.nbytes == winner.size_bytes
    assert 0.8 * winner.size_bytes < held < winner.size_bytes + (6 << 20)


def test_a_matrix_starts_from_its_own_trials_or_from_the_winner_of_the_most_similar(device):
    random = np.random.default_rng(4)
    earlier = [
        api.SparseOperator(KINDS[kind](random), device=device, **EAGER)
        for kind in ("long rows", "symmetric", "blocks")
    ]
    for operator in earlier:
        operator.tune()
    again = api.SparseOperator(earlier[1].tocsr(), device=device, **EAGER)
    assert (again.is_settled, again.parameters) == (True, earlier[1].parameters)

    problem = api.SparseOperator(symmetric(random), device=device, **EAGER)._tuning.problem
    notes = neighbours.notebook(problem.machine.language, is_kept=True)
    assert [r.seconds for r in problem.guidance(notes).history[0]] == [*earlier[1].table.seconds]
    unusual = list(problem.choices.variations("dia"))[-1]
    (page,) = (page for page in notes.pages if page.shape == earlier[1]._tuning.problem.shape)
    notes.add(page, Note(Kind.REHEARSED, Result(unusual, "ok", 1e-9, is_gain=True)))
    assert problem.guidance(notes).leads[0] == unusual != problem.choices.leads[0]


def test_it_stands_in_for_the_matrix_in_the_rest_of_a_program():
    matrix, x = sparse.csr_matrix(banded(np.random.default_rng(5), 40, 40)), np.arange(40.0)
    operator = api.SparseOperator(matrix, budget=1)
    for use in (
        lambda a: a * x, lambda a: x * a, lambda a: a.T * x, lambda a: (matrix - 0.5 * a) @ x,
        lambda a: (a.T @ a) @ x, lambda a: (matrix @ a + a) @ x, lambda a: -a.tocsc() @ x,
        lambda a: a.diagonal(), lambda a: pickle.loads(pickle.dumps(a)) @ x,
    ):  # fmt: skip
        np.testing.assert_allclose(use(operator), use(matrix))
    assert b"cti." not in pickle.dumps(operator)  # No module that a release may move.
    with pytest.raises(AttributeError, match="update"):
        operator.data[:] = 0


def test_an_update_may_drop_zeros_or_come_through_the_transpose(device):
    old, new = (sparse.diags_array([[1.0, v, 3], [4.0, 5]], offsets=[0, 1]) for v in (2, 0))
    operator = api.SparseOperator(old, device=device, budget=1)
    operator.T.update(new.T)
    assert operator.T.T is operator
    assert (operator @ np.ones(3)).tolist() == [5, 5, 3]
    assert (operator.T @ np.ones(3)).tolist() == [1, 4, 8]


def test_a_matrix_of_zeros_makes_no_trial_until_it_has_values():
    matrix = poisson(20)
    (operator := api.SparseOperator(0 * matrix, **EAGER)).tune()
    assert operator.table.empty
    operator.update(matrix)
    operator.tune()
    assert len(operator.table) == 4


def test_a_lack_of_memory_fails_trials_and_neither_a_product_nor_the_next_run(monkeypatch):
    def refuse(*_):
        raise MemoryError("no room")

    operator = api.SparseOperator(matrix := poisson(20), **EAGER)
    with monkeypatch.context() as patch:
        patch.setattr(Cpu, "zeros", refuse)
        while not operator.is_settled:
            assert_is_product(operator @ (x := np.arange(400.0)), matrix, x)
    assert set(operator.table.message) == {"no room"}
    (operator := api.SparseOperator(matrix, **EAGER)).tune()
    assert set(operator.table.status) == {"ok"}


def damaged(**parts):
    matrix = sparse.csr_array(np.eye(3))
    vars(matrix).update({name: np.array(part) for name, part in parts.items()})
    return matrix


@pytest.mark.parametrize(
    ("matrix", "options", "words"),
    [
        (np.eye(3), {}, "is a ndarray"),
        (sparse.eye_array(3, dtype=complex), {}, "complex values"),
        (sparse.eye_array(3), {"dtype": "int32"}, "no int32"),
        (sparse.eye_array(3), {"dtype": "real"}, "no real"),
        (sparse.eye_array(3), {"device": "opencl"}, "cpu, cuda or cuda:N"),
        (sparse.eye_array(3), {"budget": 0}, "1 or more"),
        (sparse.coo_array((3, 2**31)), {}, "2,147,483,648 columns"),
        (sparse.dia_array((VAST, [0, 1, 2]), (10**9, 10**9)), {}, "2,999,999,997 stored entries"),
        (damaged(indices=[0, 3, 1]), {}, "an index is outside"),
        (damaged(indices=[0, 2**32, 1]), {}, "an index is outside"),
        (damaged(indptr=[0, 2, 1, 3]), {}, "indptr decreases"),
        (damaged(indptr=[0, 1, 2, 9]), {}, "indptr does not fit"),
    ],
)  # fmt: skip
def test_bad_input_is_refused_with_its_cause(matrix, options, words):
    with pytest.raises(api.InputError, match=words):
        api.SparseOperator(matrix, **options)


def test_an_x_of_another_length_is_refused():
    with pytest.raises(api.InputError, match=r"shape \(4,\), and the matrix has 3 columns"):
        api.SparseOperator(sparse.eye_array(3)) @ np.ones(4)
