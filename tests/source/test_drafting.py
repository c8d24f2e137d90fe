"""Choosing the entry, settling the scalars, and saying what is missing."""

import re
import shutil

import numpy as np
import pytest

from tests.driver import needs_program
from tests.source.kernels import arrays_of, codelet_of, drafted, refusal, scalars_of

SCALE = "void scale(int n, double *x) { for (int i = 0; i < n; i++) x[i] *= 2; }\n"
PROGRAM = """
#include <stdio.h>
#include <stdlib.h>
static void fill(double *a, int n) { for (int i = 0; i < n; i++) a[i] = rand(); }
static double norm(const double *a, int n) { double s = 0; while (n--) s += a[n]; return s; }
static void relax(int n, int steps, double weight, double *u) {
    for (int t = 0; t < steps; t++) for (int i = 1; i < n; i++) u[i] += weight * u[i - 1];
}
int main(void) {
    int n = 500;
    double weight = 0.125, *u = malloc(n * sizeof *u);
    fill(u, n);
    relax(n, 3, weight, u);
    printf("%g", norm(u, n));
}
"""


def test_beside_a_main_the_deepest_loops_are_the_entry_and_its_call_gives_the_values(tmp_path):
    codelet = codelet_of(tmp_path, PROGRAM)
    assert codelet.manifest.entry == "relax"
    assert scalars_of(codelet) == {"n": 500, "steps": 3, "weight": 0.125}


def test_a_size_that_is_given_wins_over_the_files_own_call(tmp_path):
    assert arrays_of(codelet_of(tmp_path, PROGRAM, n=40)) == {"u": ("inout", 40)}


def test_equal_candidates_are_listed_unless_one_has_the_files_name(tmp_path):
    source = SCALE + SCALE.replace("scale", "shift")
    assert "scale, shift. Choose with --entry" in refusal(tmp_path, source, n=9)
    assert codelet_of(tmp_path, source, "shift.c", n=9).manifest.entry == "shift"


def test_a_template_in_a_namespace_is_instantiated(tmp_path):
    source = """namespace sim {
    template <class T> void scale(int n, T *x) { for (int i = 0; i < n; i++) x[i] *= 2; }
    }"""
    assert codelet_of(tmp_path, source, "a.cpp", n=9).manifest.entry == "sim::scale<double>"
    chosen = codelet_of(tmp_path, source, "a.cpp", {"entry": "sim::scale<float>"}, n=9)
    assert chosen.arrays[0].type == "float32"


def test_one_message_names_all_that_is_missing(tmp_path):
    source = """void f(int n, int steps, const float *x, int *bins) {
        for (int t = 0; t < steps; t++) for (int i = 0; i < n; i++) bins[(int)(x[i] * t)]++;
    }"""
    message = refusal(tmp_path, source)
    assert "kernel.c" in message
    assert "Add --size n=NUMBER --size steps=NUMBER --shape bins=EXTENT." in message


def test_n_stands_for_the_only_size_whatever_its_name(tmp_path):
    codelet = codelet_of(
        tmp_path, SCALE.replace("int n", "int length").replace("< n", "< length"), n=9
    )
    assert scalars_of(codelet) == {"length": 9}


def test_strides_are_packed_and_switches_are_one(tmp_path):
    source = """void f(int m, int n, const float *a, int lda, float *y, int incy, int negate) {
        for (int i = 0; i < m; i++) for (int j = 0; j < n; j++)
            y[i * incy] += negate ? -a[i * lda + j] : a[i * lda + j];
    }"""
    found = drafted(tmp_path, source, m=4, n=9)
    assert scalars_of(found.codelet) == {"m": 4, "n": 9, "lda": 9, "incy": 1, "negate": 1}
    assert "lda = n, incy = 1, negate = 1 (--value sets another)." in found.assumptions


def test_guessed_floats_differ_so_that_no_width_is_zero(tmp_path):
    source = "void f(float low, float high, float x[9]) { x[0] /= high - low; }"
    values = scalars_of(codelet_of(tmp_path, source))
    assert values["low"] < values["high"]


@pytest.mark.parametrize("heading", ["", "#ifndef N\n#define N 1000\n#endif\n"])
def test_a_size_sets_a_macro_that_the_source_leaves_open(tmp_path, heading):
    source = heading + "void f(float a[N][N]) { a[1][2] = 3; }"
    codelet = codelet_of(tmp_path, source, n=12)
    assert codelet.flags == ("-O2", "-DN=12")
    assert arrays_of(codelet) == {"a": ("out", 12, 12)}


def test_a_macro_is_defined_beside_the_usual_flags(tmp_path):
    source, name = "void f(REAL a[3]) { a[1] = 3; }", "cle\N{COMBINING ACUTE ACCENT} 2.c"
    codelet = codelet_of(tmp_path, source, name, {"defines": ["REAL=float"]})
    assert (codelet.name, codelet.arrays[0].type) == ("clé 2", "float32")
    assert codelet.flags == ("-O2", "-DREAL=float")


def test_fortran_finds_its_modules_beside_it_and_keeps_its_intents(tmp_path):
    (tmp_path / "types.f90").write_text("module kinds\ninteger, parameter :: wp = 8\nend module\n")
    source = """subroutine f(a)
        use kinds
        real(wp), intent(out) :: a(3)
        if (size(a) > 1) a(1:2) = 0
        a(1) = a(2) + 1
    end subroutine"""
    codelet = codelet_of(tmp_path, source, "kernel.f90")
    assert (codelet.units, codelet.arrays[0].type) == (["types.f90", "kernel.f90"], "float64")
    assert arrays_of(codelet) == {"a": ("out", 3)}


def test_a_size_cannot_change_a_macro_that_the_source_fixes(tmp_path):
    source = "#define N 64\nvoid f(float a[N]) { a[1] = 3; }"
    assert arrays_of(codelet_of(tmp_path, source, n=64)) == {"a": ("out", 64)}
    assert "under #ifndef N" in refusal(tmp_path, source, n=12)


def test_real_data_gives_the_sizes(tmp_path):
    np.save(tmp_path / "measured.npy", np.ones(77))
    codelet = codelet_of(tmp_path, SCALE, options={"data": {"x": tmp_path / "measured.npy"}})
    assert scalars_of(codelet) == {"n": 77}
    assert codelet.arrays[0].file in codelet.files


@pytest.mark.parametrize(
    ("source", "options", "words"),
    [
        (SCALE, {"entry": "scael"}, 'Did you mean "scale"?'),
        (SCALE, {"roles": {"y": "in"}}, "--role y: the entry has no such parameter"),
        (SCALE, {"shapes": {"x": ["n +"]}}, "in the options"),
        ("", {}, "defines no function"),
        ('#include "real.h"\nvoid f(int n, real *x) { x[n] = 1; }', {}, "Name its folder with -I"),
        ("struct s { int n; float *x; };\nvoid f(struct s *p) {}", {}, 'the parameter "p"'),
        ("float a[9];\nvoid f(void) { a[0] = 1; }", {}, "the global a"),
    ],
)
def test_bad_input_is_refused_with_its_fix(tmp_path, source, options, words):
    assert words in refusal(tmp_path, source, options=options, n=9)


def test_a_source_with_a_syntax_error_is_drafted_with_a_warning(tmp_path):
    found = drafted(tmp_path, SCALE.replace("2;", "2"), n=9)
    assert any("may not compile: kernel.c:1" in note for note in found.assumptions)


def test_headers_and_the_sources_beside_them_come_along_whatever_their_encoding(tmp_path):
    (tmp_path / "common").mkdir()
    (tmp_path / "common" / "real.h").write_bytes(b"/* pr\xe9cision */\r\ntypedef float real;\r\n")
    (tmp_path / "twice.h").write_text("float twice(float);")
    (tmp_path / "twice.c").write_text("float twice(float x) { return 2 * x; }")
    source = (
        b'\xef\xbb\xbf#include <real.h>\r\n#include "twice.h" // f\xfcr\r\n'
        b"void f(int n, real *x) {\r\n for (int i = 0; i < n; i++) x[i] = twice(x[i]);\r\n}\r\n"
    )
    codelet = codelet_of(tmp_path, source, options={"include_folders": [tmp_path / "common"]}, n=9)
    assert set(codelet.files) == {"kernel.c", "twice.c", "twice.h", "include/real.h"}
    assert codelet.arrays[0].type == "float32"


FIXED_FORM = b"""C     AN OLD ROUTINE
      SUBROUTINE MV(N, A, LDA, X, Y)
      IMPLICIT DOUBLE PRECISION (A-H, O-Z)
      DIMENSION A(LDA, *), X(*), Y(*)
      DO 10 J = 1, N
      DO 10 I = 1, N
   10 Y(I) = Y(I) +
     &  A(I, J) * X(J)
      END
"""
STRUCTS = b"""struct Point { double x, y; };
void radii(int n, const Point *p, double *r, double &total) {
    for (auto i = 0; i < n; ++i) total += r[i] = p[i].x * p[i].x + p[i].y * p[i].y;
}"""


@pytest.mark.parametrize(
    ("file", "source"),
    [
        pytest.param("old.f", FIXED_FORM, marks=needs_program("gfortran"), id="fortran"),
        pytest.param("radii.cpp", STRUCTS, marks=needs_program("g++"), id="c++"),
    ],
)
def test_an_imported_file_runs(cti, tmp_path, file, source):
    (tmp_path / file).write_bytes(source)
    cti("import", tmp_path / file, "--size", "n=100", "--name", "drafted")
    assert cti.json("run", "drafted")["status"] == "ok"


def test_a_c_file_is_imported_run_and_profiled_with_gcc_alone(cti, tmp_path):
    (tools := tmp_path / "bin").mkdir()
    for tool in ("gcc", "as", "ld"):
        (tools / tool).symlink_to(shutil.which(tool))
    cti.environment |= {"PATH": str(tools), "CTI_CACHE": str(tmp_path / "cache")}
    (tmp_path / "relax.c").write_text(PROGRAM)
    cti("import", tmp_path / "relax.c", "--size", "n=1001")
    features = cti.json("profile", "relax")["features"]
    assert (features["flops"], features["bytes"]) == (6000, 8 * (1001 + 1000))
    assert features["seconds"] > 0


def test_shapes_hold_at_other_sizes_than_those_of_the_draft(tmp_path):
    source = """void f(int n, int m, float *x, float *y) {
        for (int i = 0; i < n; i += 4) y[i / 4] = x[i];
        for (int i = 0; i < m; i++) x[i] = 0;
    }"""
    codelet = codelet_of(tmp_path, source, n=64, m=64)
    for n, m, lengths in ((65, 9, [65, 17]), (5, 99, [99, 2])):
        found = arrays_of(codelet.with_keys(sizes={"n": n, "m": m}))
        assert [length for _, length in found.values()] == lengths


def test_an_undeclared_name_is_refused_until_it_has_a_value(tmp_path):
    source = SCALE.replace("i < n", "i < n * tile")
    message = refusal(tmp_path, source, n=9)
    assert "kernel.c:1: use of undeclared identifier 'tile'. Add --param tile=" in message
    assert arrays_of(codelet_of(tmp_path, source, n=9, tile=2)) == {"x": ("inout", 18)}


def test_an_error_that_hides_the_arrays_is_refused_unless_the_options_tell_all(tmp_path):
    source = """kernel void f(int n, global float *x) {
        float sum = 0
        for (int k = 0; k < 4; k++) { x[get_global_id(0)] += sum; }
    }"""
    assert "kernel.cl:2: expected ';'" in refusal(tmp_path, source, "kernel.cl", n=9)
    options = {"shapes": {"x": ["n"]}, "launch_global": ["n"]}
    assert arrays_of(codelet_of(tmp_path, source, "kernel.cl", options, n=9)) == {"x": ("inout", 9)}


RUNOFF = """
subroutine runoff(nt, ns, nk, rain, weight, q)
  real(8) :: rain(nt,ns), weight(nk), q(nt,ns)
  do it = 1, nt
    do k = 1, min(nk, it)
      q(it,:) = q(it,:) + weight(k) * rain(it-k+1,:)
    end do
  end do
end
"""
RAIN = "Tag;Zeit;a;b\n1.1.24;07:00;1,5;2\n2.1.24;07:00;3;4\n3.1.24;07:00;5;6\n"


def tables(folder, rain=RAIN, weight="Gewicht\n0,75\n0,25\n"):
    (folder / "mai.csv").write_text(rain)
    (folder / "w.csv").write_text(weight)
    return {"data": {"rain": folder / "mai.csv", "weight": folder / "w.csv"}}


def test_a_tables_rows_and_columns_give_sizes(tmp_path):
    codelet = codelet_of(tmp_path, RUNOFF, "f.f90", tables(tmp_path))
    assert scalars_of(codelet) == {"nt": 3, "ns": 2, "nk": 2}
    assumed = "subroutine f(rain, weight)\nreal(8) rain(:,:), weight(:)\nrain = weight(1)\nend\n"
    codelet = codelet_of(tmp_path, assumed, "f.f90", tables(tmp_path))
    assert [codelet.shape(array) for array in codelet.arrays] == [(3, 2), (2,)]


@pytest.mark.parametrize(
    ("files", "sizes", "words"),
    [
        ({"rain": RAIN + "Summe;-;9,5;12"}, {}, "mai.csv, line 5: .* may hold totals"),
        ({"rain": RAIN.replace("1,5", "n/a")}, {}, "mai.csv, line 2: .* may be data"),
        ({"rain": RAIN.replace("1,5;2", "1,5;")}, {}, "mai.csv, line 2: .* may be data"),
        ({"rain": RAIN.replace("a;b", "2023;2024")}, {}, "mai.csv, line 1: .* may be a header"),
        ({}, {"nt": 9}, r"mai.csv has 3 rows .* but float64\[9, 2\] is needed"),
        ({"weight": "10;0,75\n20;0,25\n"}, {}, "w.csv has 2 rows .* CTI guessed nk = nt"),
    ],
)
def test_a_doubtful_table_gives_no_sizes_and_is_named_as_given(tmp_path, files, sizes, words):
    assert re.search(words, refusal(tmp_path, RUNOFF, "f.f90", tables(tmp_path, **files), **sizes))


def stepping(folder, statement=""):
    (folder / "fields.f90").write_text(
        "module fields\nreal, allocatable :: c(:)\ncontains\n"
        "subroutine smooth(n, x)\nreal x(n)\nx = x / 2\nend subroutine\nend\n"
    )
    return f"subroutine step(n, y)\nuse fields\nreal y(n)\n{statement}\ny = c(1:n)\nend\n"


def test_an_entry_that_needs_a_modules_allocatable_is_sent_to_extract(tmp_path):
    message = refusal(tmp_path, stepping(tmp_path), "f.f90", n=9)
    assert re.search("step works on a module's allocatable c, .*cti extract", message)


def test_an_entry_whose_loops_end_at_unset_globals_is_sent_to_extract(tmp_path):
    source = "int m; void f(double x[9]) { SET for (int i = 0; i < m; i++) x[i] = 1; }"
    assert "up to the global m, " in refusal(tmp_path, source.replace("SET", ""), "f.c")
    assert codelet_of(tmp_path, source.replace("SET", "m = 9;"), "f.c").manifest.entry == "f"
    padded = source.replace("SET", "").replace("< m", "< 9 + m")
    assert codelet_of(tmp_path, padded, "f.c").manifest.entry == "f"


@pytest.mark.parametrize("statement", ["if (.not. allocated(c)) allocate(c(n))", "c = y"])
def test_the_entry_is_the_files_own_and_may_allocate_for_itself(tmp_path, statement):
    source = stepping(tmp_path, statement)
    assert codelet_of(tmp_path, source, "f.f90", n=9).manifest.entry == "step"
