"""Every format on every back end, against SciPy."""

import importlib.util
import zlib

import numpy as np
import pytest
from scipy import sparse

from cti.execution.measurement import Status, TrialError
from cti.sparse import chores, products
from cti.sparse.exam import Exam
from cti.sparse.gpu_choices import GpuChoices
from cti.sparse.layout import FORMATS
from cti.sparse.machine import Cpu, on_host
from tests.driver import THOROUGH
from tests.sparse.matrices import KINDS, assert_is_product, banded, problem_of


def some(choices, format, random, count):
    every = list(choices.variations(format))
    return [every[place] for place in random.permutation(len(every))[:count]]


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("kind", KINDS)
def test_every_format_gives_scipys_product_and_the_matrix_back(kind, dtype, device):
    random = np.random.default_rng(zlib.crc32(f"{kind} {dtype}".encode()))
    matrix = KINDS[kind](random).astype(dtype)
    problem = problem_of(matrix, device, dtype)
    choices, machine = problem.choices, problem.machine
    x = random.uniform(-1, 1, matrix.shape[1]).astype(dtype)
    spoiled = x.copy()
    spoiled[[0, -1, *random.integers(x.size, size=3)]] = np.inf, np.nan, -np.inf, np.inf, np.nan

    tried = set()
    for format in FORMATS:
        for one in some(choices, format, random, 6 if THOROUGH else 1):
            problem.compile(one)
            product = problem.bind(one)
            try:
                Exam(problem.matrix, machine).seconds(product)
            except TrialError as error:
                if error.status is Status.INVALID:  # A block needs more registers than there are.
                    continue
                raise
            for vector in (x, spoiled):
                y = machine.copy_of(np.full(matrix.shape[0], 7), dtype)
                assert_is_product(
                    product((machine.copy_of(vector, dtype), y), None), matrix, vector
                )
            back = problem.storage(one).unpacked()
            for got, want in zip(
                back.arrays, (matrix.data, matrix.indices, matrix.indptr), strict=True
            ):
                np.testing.assert_array_equal(on_host(got), want, str(one))
            tried.add(format)
    wasteful = {"scattered": ["dia", "ell", "ellr"], "blocks": ["dia", "ell", "ellr"]}
    assert tried >= {*FORMATS} - {
        *(wasteful | {"long rows": FORMATS[: 4 + (device == "cuda")]}).get(kind, ())
    }


@pytest.mark.parametrize("format", ["dia", "sell", "csr", "merge"])
def test_threads_share_a_large_matrix_without_a_gap(format):
    matrix = banded(random := np.random.default_rng(0), 60_001)
    problem, x = problem_of(matrix, "cpu", "f8", threads=5), random.random(matrix.shape[1])
    problem.compile(one := problem.choices.first(format))
    assert one["THREADS"] == 5
    for _ in range(20):
        assert_is_product(problem.bind(one)((x, np.full(60_001, np.nan)), None), matrix, x)


def test_the_survey_finds_what_saves_bytes(device):
    random = np.random.default_rng(0)
    found = {
        kind: problem_of(make(random), device, "f8").choices.openings
        for kind, make in KINDS.items()
    }
    assert found["symmetric"]["dia"].is_mirrored
    assert not found["banded"]["dia"].is_mirrored
    assert (found["blocks"]["sell"].run, found["scattered"]["sell"].run) == (3, 1)
    assert [found[kind]["csr"].index_bits for kind in ("banded", "wide band", "long rows")] == [
        8,
        16,
        32,
    ]


def test_a_format_that_padding_would_blow_up_is_ruled_out(device):
    rows = 300_000
    arrow = sparse.vstack([np.ones((1, rows)), sparse.eye_array(rows - 1, rows)], format="csr")
    choices = problem_of(arrow, device, "f8").choices
    assert set(choices.space.values["FORMAT"]) <= {"vendor", "csr", "merge", "sell"}
    assert choices.openings["dia"].objection == "padding would make it 721 GB"
    assert choices.leads[0]["FORMAT"] == "merge"


@pytest.mark.skipif(not importlib.util.find_spec("cupy"), reason="CuPy is not installed")
def test_the_cuda_kernels_compile_without_a_gpu():
    from cti_plugins.backends import accelerator, cuda
    from cti_plugins.backends.cuda import compiling as cuda_compiling

    random, machine = np.random.default_rng(0), Cpu(threads=200_000)
    codelets = [
        chores.codelet("cuda", np.dtype(t), 1024, b) for t, b in (("f4", False), ("f8", True))
    ]
    for kind, dtype in (("symmetric", "f8"), ("blocks", "f4"), ("wide band", "f4")):
        choices = GpuChoices(problem_of(KINDS[kind](random), "cpu", dtype).survey, machine)
        for one in (one for format in FORMATS for one in some(choices, format, random, 1)):
            lists = {name: [value] for name, value in one.items()}
            codelets.append(products.codelet(choices.layout(one), "cuda", lists))
    assert {codelet.name for codelet in codelets} == {"chores", "dia", "ell", "csr", "merge"}
    for codelet in codelets:
        binary = cuda_compiling.compile_kernel(accelerator.lay_out(codelet, cuda.UNIT), "sm_80")
        assert codelet.manifest.entry in binary.symbols
