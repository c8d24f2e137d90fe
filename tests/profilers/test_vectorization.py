"""What real compilers say about loops."""

import pytest
from cti_plugins.profilers.vectorization import VectorizationProfiler

from cti.codelet import folder
from cti.errors import CtiError
from tests.driver import EXAMPLES, needs_program
from tests.source.kernels import codelet_of

COMPILERS = ["gcc", pytest.param("clang", marks=needs_program("clang"))]
BUILDS = ("vectorized_share", "vectorized_native_share", "vectorized_fast_math_share")


def profile(tmp_path, statement, compiler="gcc"):
    source = f"""static float f(int n, const float *restrict x, float *restrict y) {{
        float sum = 0;
        for (int i = 1; i < n; i++)
            {statement};
        return sum;
    }}"""
    options = {"compiler": compiler, "flags": ["-O1"], "shapes": {"x": ["n"], "y": ["n"]}}
    return VectorizationProfiler().profile(codelet_of(tmp_path, source, options=options, n=1000))


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize(
    ("statement", "shares"),
    [
        ("y[i] = 2 * x[i]", [0, 1, 1]),
        ("sum += x[i] * y[i]", [0, 0, 1]),
        ("y[i] = x[i] + y[i - 1] * y[i - 1]", [0, 0, 0]),
    ],
    ids=["a map", "a sum", "a recurrence"],
)
def test_each_build_has_its_verdict(tmp_path, compiler, statement, shares):
    features = profile(tmp_path, statement, compiler).features
    assert [features[build] for build in BUILDS] == shares
    assert (features["vector_lanes"] > 1) == any(shares)


def test_a_note_names_the_loop_and_the_flags_that_vectorize_it(tmp_path):
    (note,) = profile(tmp_path, "sum += x[i] * y[i]").notes
    assert note.startswith("kernel.c:3: In the baseline, not vectorized")
    assert note.endswith("-ffast-math, vectorized.")


@needs_program("gfortran")
def test_fortran_array_syntax_is_a_loop(tmp_path):
    source = "subroutine f(n, x, y)\nreal x(n), y(n)\ny = y + 2 * x\nend\n"
    features = VectorizationProfiler().profile(codelet_of(tmp_path, source, "f.f90", n=99)).features
    assert features["vectorized_native_share"] == 1


def test_a_device_kernel_has_no_such_features():
    assert not VectorizationProfiler().profile(folder.read(EXAMPLES / "saxpy-cuda")).features


def test_a_source_that_does_not_compile_raises_the_compilers_words(tmp_path):
    with pytest.raises(CtiError, match=r"(?s)does not compile.*undeclared"):
        profile(tmp_path, "y[i] = x[i]; sum = missing")


def test_the_reasons_stand_beside_the_loops_line(tmp_path):
    (shown,) = profile(tmp_path, "sum += x[i] * y[i]").exhibits
    assert {(remark.file, remark.line) for remark in shown.remarks} == {("kernel.c", 3)}
    assert any("must keep its order" in remark.text for remark in shown.remarks)


@needs_program("gfortran")
def test_modules_are_compiled_before_their_users(tmp_path):
    (tmp_path / "kinds.f90").write_text("module kinds\ninteger, parameter :: dp = 8\nend\n")
    source = "subroutine f(n, x, y)\nuse kinds\nreal(dp) x(n), y(n)\ny = y + 2 * x\nend\n"
    features = VectorizationProfiler().profile(codelet_of(tmp_path, source, "f.f90", n=99)).features
    assert features["vectorized_native_share"] == 1
