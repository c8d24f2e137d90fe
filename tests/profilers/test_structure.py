"""Static features, and what mining makes of all three profilers' features."""

import re

import numpy as np
import pytest
from cti_plugins.profilers.structure import StructureProfiler
from cti_plugins.profilers.vectorization import VectorizationProfiler
from cti_plugins.profilers.work import WorkProfiler

from cti.codelet import folder
from cti.mining.similarity import Population
from cti.source import reading
from cti.source.analysis import estimate
from tests.driver import EXAMPLES, ROOT, array, write_codelet
from tests.source.kernels import codelet_of

PROFILERS = (StructureProfiler(), WorkProfiler(), VectorizationProfiler())
CATALOGUE = [feature for profiler in PROFILERS for feature in profiler.features]
NEST = "for (int i = 1; i < n; i++) for (int j = 1; j < n; j++)"
KERNELS = {
    "a sum down the columns": (
        f"{NEST} y[i] += x[j * n + i];",
        {"strided_share": 1, "stride_bytes": 800, "reduction_share": 1, "recurrence_share": 0},
    ),
    "a five-point stencil": (
        f"{NEST} y[i * n + j] = x[i * n + j] + x[i * n + j - 1] + x[i * n + j + 1]"
        "+ x[(i - 1) * n + j] + x[(i + 1) * n + j];",
        {"stencil_points": 5, "unit_stride_share": 1, "nest_depth": 2, "add_share": 1},
    ),
    "a matrix product": (
        f"{NEST} for (int k = 0; k < n; k++) y[i * n + k] += x[i * n + j] * x[j * n + k];",
        {"matrix_product_share": 1, "reduction_share": 0, "inner_trip_count": 100},
    ),
    "a running filter": (
        "for (int i = 1; i < n; i++) y[i] = x[i] + y[i - 1] / 2;",
        {"recurrence_share": 1, "divide_share": 0.5},
    ),
    "a triangle": (
        "for (int i = 0; i < n; i++) for (int j = 0; j < i; j++) y[j] += exp(x[j]);",
        {"triangular_share": 1, "math_share": 0.5, "float64_share": 1},
    ),
    "a gather": (
        "for (int i = 0; i < n; i++) y[i] = x[(int)y[i]];",
        {"indirect_share": 0.333},
    ),
}


def profile(tmp_path, body):
    source = f"#include <math.h>\nvoid f(int n, const double *x, double *y) {{\n{body}\n}}"
    shapes = {"shapes": {"x": ["2 * n * n"], "y": ["2 * n * n"]}}
    return StructureProfiler().profile(codelet_of(tmp_path, source, options=shapes, n=100))


@pytest.mark.parametrize(("body", "expected"), KERNELS.values(), ids=KERNELS)
def test_features_describe_the_loops(tmp_path, body, expected):
    features = profile(tmp_path, body).features
    assert {name: features[name] for name in expected} == pytest.approx(expected, abs=0.01)


def test_each_nest_has_its_lines_and_the_busier_one_has_more_say(tmp_path):
    found = profile(tmp_path, f"for (int i = 0; i < n; i++) y[i] = 0;\n{NEST}\ny[i] += x[j * n];")
    assert [(n.first_line, n.last_line, n.features["strided_share"]) for n in found.nests] == [
        (3, 3, 0),
        (4, 5, 1),
    ]
    assert found.features["strided_share"] > 0.95


def test_what_is_unknown_is_absent_and_not_zero(tmp_path):
    found = profile(tmp_path, "while (y[0] < x[0]) y[0] += 1;")
    assert not {"inner_trip_count", "launch_dimensions"} & found.features.keys()
    assert "kernel.c:3: the loop's trip count is not known" in found.notes[0]


HELD_ELSEWHERE = """
module grid
  type field
    real(8), allocatable :: v(:,:)
  end type
  real(8), allocatable :: c(:,:), cn(:,:), scale
  type(field) :: g
  integer :: n
contains
  subroutine kernel(a)
    real(8) :: a(:,:)
    do i = 2, n
      do j = 2, n
        cn(i,j) = scale * (@(i-1,j) + @(i+1,j) + @(i,j-1) + @(i,j+1) + @(i,j))
      end do
    end do
  end subroutine
end module
"""


def wrapped(tmp_path, name, *arguments, **keys):
    (tmp_path / "wrapper.c").write_text("void cti_call(void **argument) {}")
    keys |= {"language": "fortran", "wrapper": "wrapper.c"}
    arguments = [array("y", "out", (9,)), *arguments]
    source = HELD_ELSEWHERE.replace("@", name)
    return folder.read(write_codelet(tmp_path, source, arguments=arguments, **keys))


@pytest.mark.parametrize("name", ["c", "a", "g%v"])
def test_unknown_bounds_do_not_make_a_stencil_indirect(tmp_path, name):
    found = StructureProfiler().profile(wrapped(tmp_path, name))
    shape = [found.features[f] for f in ("stencil_points", "strided_share", "indirect_share")]
    assert shape == [5, 1, 0]
    assert "stride_bytes" not in found.features
    assert "leaves out scale, which is set elsewhere" in found.notes[-1]
    assert not re.search("__|:0:", " ".join(found.notes))


def test_an_extracted_arrays_bounds_give_its_stride(tmp_path):
    np.save(tmp_path / "b.npy", np.array([0, 8, 0, 8, 1, 0, 49, 50, 0, 9], "i8"))
    bounds = [array(f"{n}_bounds", "in", (10,), type="int64", file="b.npy") for n in ("a", "cn")]
    codelet = wrapped(tmp_path, "a", *bounds).with_keys(image="image.txt")
    trace = estimate.trace(codelet, reading.read(wrapped(tmp_path, "a", *bounds)))
    (inner,) = trace.call.loops[0].loops
    assert {access.address.factor(inner.counter) for access in inner.accesses} == {400}


def test_a_kernels_strides_are_those_between_its_work_items():
    features = StructureProfiler().profile(folder.read(EXAMPLES / "transpose-opencl")).features
    assert (features["launch_dimensions"], features["strided_share"]) == (2, 0.5)


KIN = [
    ("layer-forward", "density-matrix", "strided", "matrix products"),
    ("terrain-gradient", "ocean-vorticity", "strided", "stencils"),
    ("reaction-heat", "light-curve-spectrum", "math-heavy", "reductions"),
    ("aquifer-head", "time-warp", "", "recurrences"),
    ("edge-flux", "charge-deposit", "indirect", "kernels"),
]


def test_starters_of_one_kind_are_neighbours_across_languages():
    members = {}
    for name in (name for kin in KIN for name in kin[:2]):
        codelet = folder.read(ROOT / "codelets" / name)
        members[name] = {**PROFILERS[0].profile(codelet).features}
        members[name] |= PROFILERS[1].profile(codelet).features
    population = Population.of(members, CATALOGUE)
    for name, other, adjective, noun in KIN:
        (nearest,) = population.neighbours(name, 1)
        assert nearest.name == other
        assert adjective in nearest.reason
        assert nearest.reason.endswith(noun)


def test_every_feature_is_in_the_manual():
    rows = re.findall(
        r"^\| `(\w+)` \|", (ROOT / "docs/reference/features.md").read_text(), re.MULTILINE
    )
    assert {feature.name for feature in CATALOGUE} <= set(rows)
