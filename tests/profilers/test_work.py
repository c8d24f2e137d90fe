"""Flops and bytes, against formulas."""

import time

import numpy as np
import pytest
from cti_plugins.profilers.work import WorkProfiler, counting
from hypothesis import given, settings
from hypothesis import strategies as st

from cti.codelet import arrays, folder
from tests.driver import EXAMPLES, ROOT
from tests.source.kernels import codelet_of


def counts(codelet):
    profile = WorkProfiler().profile(codelet)
    assert not profile.notes
    return profile.features["flops"], profile.features["bytes"]


FORMULAS = {
    "fir-filter": ("2 * samples * taps", "4 * (2 * taps + 2 * samples - 1)"),
    "descriptor-distances": (
        "queries * references * (3 * length + 1)",
        "4 * ((queries + references) * length + queries * references)",
    ),
    "soil-columns": ("columns * (4 + 10 * (layers - 1))", "4 * 3 * columns * layers"),
    "lens-blur-opencl": (
        "50 * width * height",
        "4 * (25 + (width + 4) * (height + 4) + width * height)",
    ),
}


@pytest.mark.parametrize("name", FORMULAS)
def test_a_starters_counts_match_their_formulas(name):
    codelet = folder.read(ROOT / "codelets" / name)
    assert counts(codelet) == tuple(map(codelet.evaluate, FORMULAS[name]))


def data(codelet, name):
    array = next(array for array in codelet.arrays if array.name == name)
    return np.fromfile(arrays.initial(codelet, array), array.dtype).reshape(codelet.shape(array))


def pair_potential(codelet):
    position = data(codelet, "pos")
    squares = ((position[:, None] - position) ** 2).sum(axis=2)[np.triu_indices(len(position), 1)]
    return 12 * len(squares) + 8 * (squares < 2.5**2).sum()


def droplet_density(codelet):
    gaps = data(codelet, "pos")[:, None] - data(codelet, "pos")
    near = ((gaps - gaps.round()) ** 2).sum(axis=2) < 0.35**2
    return 17 * near.size + (abs(gaps) > 0.5).sum() + 10 * near.sum()


def citation_rank(codelet):
    lengths = np.diff(data(codelet, "first"))
    return 2 * lengths.sum() + 4 * len(lengths)


TRIANGULAR = {
    "stiffness-factor": lambda n: sum(3 * m + m * (m - 1) for m in range(n)),
    "queue-equilibrium": lambda n: n + sum(2 * k * k + 4 * k + 1 for k in range(1, n)),
    "kinship-matrix": lambda a, m: 4 * m + a * (a + 1) // 2 * (5 * m + 2),
    "load-cases": lambda dofs, cases: cases * sum(2 * done + 1 for done in range(dofs)),
    "whitening-inverse": lambda n: n + sum((n - gap) * (2 * gap + 1) for gap in range(1, n)),
    "survey-adjustment": lambda m, n: sum(3 + (m - k) * (2 + 6 * (n - k)) for k in range(n)),
    "contact-map": lambda bins: 3 * bins * (bins - 1) // 2 + 2 * bins,
}
RECTANGULAR = {
    "edge-flux": lambda nodes, edges: 50 * edges,
    "heat-plate": lambda nx, ny: 10 * 11 * (nx - 2) * (ny - 2),
    "star-cluster": lambda stars: 18 * stars**2,
    "layer-forward": lambda batch, inputs, outputs: 2 * batch * inputs * outputs,
    "time-warp": lambda n, m: 3 * n * m - 1 + 2 * (n - 1) * (m - 1),  # std::min is a math call.
    "storm-runoff": lambda basins, hours, lags: 2 * basins * hours * lags,
}
DATA_DEPENDENT = {
    "pair-potential": pair_potential,
    "droplet-density": droplet_density,
    "citation-rank": citation_rank,
}


@pytest.mark.parametrize("name", TRIANGULAR | RECTANGULAR | DATA_DEPENDENT)
def test_a_starters_flops_are_those_derived_from_its_source(name):
    codelet = folder.read(ROOT / "codelets" / name)
    if name in DATA_DEPENDENT:
        derived = DATA_DEPENDENT[name](codelet)
    else:
        derived = (TRIANGULAR | RECTANGULAR)[name](*codelet.manifest.sizes.values())
    assert counts(codelet)[0] == pytest.approx(derived, rel=0.001)


def test_a_cuda_kernel_is_counted_without_a_device():
    codelet = folder.read(EXAMPLES / "saxpy-cuda", sizes={"n": 1000})
    assert counts(codelet) == (2000, 12000)


N = 100
KERNELS = {
    "a math call is one, and signs and comparisons are none": (
        "for (int i = 0; i < n; i++) y[i] = -exp(x[i]) * (i < 5);",
        (2 * N, 16 * N),
    ),
    "an element that is read twice counts once": (
        "for (int i = 1; i < n; i++) y[i] = x[i] - x[i - 1];",
        (N - 1, 8 * (2 * N - 1)),
    ),
    "an element that is read and written counts twice": (
        "for (int i = 0; i < n; i += 2) y[i] += x[0];",
        (N // 2, 8 * (N + 1)),
    ),
    "a triangle": (
        "for (int i = 0; i < n; i++) for (int j = 0; j <= i; j++) y[i] += x[i * n + j];",
        (N * (N + 1) // 2, 8 * (N * (N + 1) // 2 + 2 * N)),
    ),
    "a loop that runs backwards and leaves its counter behind": (
        "int i; for (i = n - 1; i >= 40; i--) y[i] = x[i] / 3; for (; i >= 0; i--) y[i] = 0;",
        (N - 40, 8 * (2 * N - 40)),
    ),
    "a branch that the values decide": (
        "for (int i = 0; i < n; i++) { if (x[i] < 2) y[i] = x[i] * 2; else y[i] = 1 + x[i] / 3; }",
        (N, 16 * N),
    ),
    "a loop that ends when it converges": (
        "double step = 1; while (step > 0.1) step /= 2; y[0] = step * x[n - 1];",
        (5, 16),
    ),
    "a record and an array with designated initializers": (
        "struct { int skip, end, step; } s = {.step = 2, .end = n};"
        "int at[4] = {[2] = 5, 7};"
        "for (int i = 0; i < n; i++) if (i >= s.skip + at[0] + at[3] && i < s.end)"
        "    y[i] = 2 * x[i];",
        (N - 7, 16 * (N - 7)),
    ),
    "a record whose inner braces are left out": (
        "struct { int ends[2], step; } s = {10, 30, 2};"
        "for (int i = 0; i < n; i++) if (i >= s.ends[0] && i < s.ends[1]) y[i] = s.step * x[i];",
        (20, 320),
    ),
    "work space is not counted": (
        "double t[n]; for (int i = 0; i < n; i++) t[i] = x[i] * 2; y[0] = t[3];",
        (N, 8 * (N + 1)),
    ),
}


def kernel(folder, body, n=N):
    source = f"#include <math.h>\nvoid f(int n, const double *x, double *y) {{ {body} }}"
    return codelet_of(folder, source, n=n)


@pytest.mark.parametrize(("body", "expected"), KERNELS.values(), ids=KERNELS)
def test_counts_follow_the_definitions(tmp_path, body, expected):
    assert counts(kernel(tmp_path, body)) == expected


def test_work_items_meet_at_barriers(tmp_path):
    source = """__kernel void f(int n, __global const float *x, __global float *sums) {
        __local float part[64];
        int lane = get_local_id(0);
        part[lane] = x[get_global_id(0)];
        for (int gap = 32; gap; gap /= 2) {
            barrier(CLK_LOCAL_MEM_FENCE);
            if (lane < gap) part[lane] += part[lane + gap];
        }
        if (lane == 0 && part[0] > 10) sums[get_group_id(0)] = part[0] * 2;
    }"""
    assert counts(codelet_of(tmp_path, source, "f.cl", n=256)) == (4 * 64, 4 * (256 + 4))


def test_fortran_array_syntax_and_intrinsics_are_counted(tmp_path):
    source = """
        real function f(n, a, x, y)
          real a(n, n), x(n), y(n)
          y = matmul(a, x)
          f = sqrt(dot_product(y, y))
        end"""
    assert counts(codelet_of(tmp_path, source, "f.f90", n=9)) == (2 * 81 + 18 + 1, 4 * (81 + 18))


def test_a_forall_block_and_an_allocation_from_a_source_are_counted(tmp_path):
    source = """
        subroutine f(n, x, y)
          real x(n), y(n)
          real, allocatable :: copy(:)
          allocate (copy, source=x)
          forall (i = 1:n)
            y(i) = 2 * copy(i)
          end forall
        end"""
    assert counts(codelet_of(tmp_path, source, "f.f90", n=9)) == (9, 4 * 18)


def test_the_standard_algorithms_are_counted(tmp_path):
    source = """#include <algorithm>
    #include <numeric>
    #include <vector>
    double f(int n, const double *x, double *y) {
        std::vector<double> ones(n);
        std::fill(ones.begin(), ones.end(), 1.0);
        for (auto &one : ones) one *= one;
        std::copy_n(x, n, y);
        return std::accumulate(x, x + n, 0.0) + std::inner_product(x, x + n, ones.begin(), 0.0);
    }"""
    assert counts(codelet_of(tmp_path, source, "f.cpp", n=N)) == (4 * N + 1, 16 * N)


def test_a_large_regular_kernel_is_counted_without_running_it_all(tmp_path, monkeypatch):
    monkeypatch.setattr(counting, "RUN_SECONDS", 10)
    body = "for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) y[i] += x[i] * x[j];"
    assert counts(kernel(tmp_path, body, n=10**6)) == (2 * 10**12, 24 * 10**6)


def test_counting_that_takes_too_long_is_stopped(tmp_path, monkeypatch):
    monkeypatch.setattr(counting, "RUN_SECONDS", 0.3)
    started = time.monotonic()
    profile = WorkProfiler().profile(kernel(tmp_path, "while (x[n] < 2) y[0] += 1;"))
    assert not profile.features
    assert "smaller sizes" in profile.notes[0]
    assert time.monotonic() - started < 20


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        (
            "double other(double); y[0] = other(x[n]);",
            "cannot follow a call of other at kernel.c:2",
        ),
        ("for (int i = 0; i < n; i++) y[i] = x[i - 1];", "reaches outside its arrays"),
    ],
)
def test_unknown_counts_are_absent_and_come_with_a_reason(tmp_path, body, reason):
    profile = WorkProfiler().profile(kernel(tmp_path, body))
    assert not profile.features
    assert reason in profile.notes[0]


loops = st.tuples(st.integers(0, 3), st.integers(4, 90), st.integers(1, 3), st.booleans())
indices = st.tuples(st.integers(0, 40), st.integers(0, 3), st.integers(0, 5))
TEMPLATES = {
    "f.c": "void f(const {real} x[4000], {real} y[4000]) {{ {} {} y[{}] += {}; }}",
    "f.f90": "subroutine f(x, y)\n{real} x(0:3999), y(0:3999)\n{0}\n{1}\ny({2}) = y({2}) + &\n{3}"
    "\nend do\nend do\nend\n",
}


@settings(max_examples=14)
@given(
    st.sampled_from(list(TEMPLATES)),
    st.sampled_from([4, 8]),
    st.tuples(loops, loops),
    st.lists(indices, min_size=2, max_size=4),
)
def test_a_generated_nest_counts_what_running_it_in_python_does(
    tmp_path_factory, file, size, nest, places
):
    in_c, heads, ranges = file == "f.c", [], []
    for name, (first, last, step, is_reversed) in zip("ij", nest, strict=True):
        first, last, step = (last, first, -step) if is_reversed else (first, last, step)
        ranges.append(range(first, last + (-1 if is_reversed else 1), step))
        test = f"{name} {'>=' if is_reversed else '<='} {last}"
        c_head = f"for (int {name} = {first}; {test}; {name} += {step})"
        heads.append(c_head if in_c else f"do {name} = {first}, {last}, {step}")
    target, *operands = (f"{a} * i + {b} * j + {c}" for a, b, c in places)
    product = " * ".join(f"x[{at}]" if in_c else f"x({at})" for at in operands)
    real = {4: "float", 8: "double"}[size] if in_c else f"real({size})"
    source = TEMPLATES[file].format(*heads, target, product, real=real)
    written, *read = (
        {a * i + b * j + c for i in ranges[0] for j in ranges[1]} for a, b, c in places
    )
    assert counts(codelet_of(tmp_path_factory.mktemp("nest"), source, file)) == (
        len(ranges[0]) * len(ranges[1]) * len(operands),
        size * (2 * len(written) + len(set().union(*read))),
    )
