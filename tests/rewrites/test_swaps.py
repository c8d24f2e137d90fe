"""Which loops are swapped, which are not, and why."""

import pytest

from cti.codelet import folder
from tests.driver import array, scalar, write_codelet
from tests.rewrites.loop_kernels import (
    NATIVE,
    PRODUCT,
    STRIDED_SUM,
    TWO_LOOPS,
    J,
    assert_identical,
    codelet_of,
    objections,
    rewrites,
    swaps,
    text_of,
)


@pytest.mark.parametrize(
    ("prelude", "body"),
    [
        ("", PRODUCT % (0, "=")),
        ("", PRODUCT % (0, "+= 2 *")),
        ("", PRODUCT % ("i", "=")),
        (
            "",
            f"{J} for (int i = j + 1; i < n; i++) c[i * n + j] += a[i * n + j];",
        ),
        (
            "",
            f"{J} for (int i = 0; i <= j; i++) c[i * n + j] += a[i * n + j];",
        ),
        (
            "",
            f"{J} for (int i = n - 2; i >= 0; i--) c[i * n + j] += c[(i + 1) * n + j];",
        ),
        ("#define AT(m, r, s) m[r * n + s]", f"{TWO_LOOPS} AT(c, i, j) += AT(a, i, j) * b[i];"),
        (
            "",
            f"{TWO_LOOPS} {{ const double *row = a + i * n; int at = i * n + j; c[at] = row[j]; }}",
        ),
        ("", f"double (*m)[n] = (double (*)[n])c; {TWO_LOOPS} m[i][j] += m[i - 1][j];"),
        (
            "struct row { double *x; };",
            f"struct row r = {{c}}; {TWO_LOOPS} r.x[i * n + j] = a[i * n + j];",
        ),
        (
            "static double half(double x) { x /= 2; return x; }",
            f"{TWO_LOOPS} c[i * n + j] = half(a[i * n + j]);",
        ),
        (
            "struct m { int n; double *x; }; static void add(struct m *to, const struct m *from) {"
            f"int n = to->n; {TWO_LOOPS} to->x[i * n + j] += from->x[(i - 1) * n + j + 1]; }}",
            "struct m one = {n, a}, other = {n, c}; add(&other, &one);",
        ),
        (
            "",
            f"double *r[n]; for (int k = 0; k < n; k++) r[k] = c + k * n;{TWO_LOOPS} r[i][j] *= 2;",
        ),
        (
            "",
            f"double *p = a, *q = c; for (int s = 0; s < 3; s++) {{"
            f"{TWO_LOOPS} q[i * n + j] = p[(i - 1) * n + j + 1]; double *t = p; p = q; q = t; }}",
        ),
        ("", f"{J} for (int i = 0; i < n; i++) c[(int)(9 * b[i]) * n + j] += a[i * n + j];"),
        ("", f"{TWO_LOOPS} {{ if (a[i * n + j] < 0.5) continue; c[j] += a[i * n + j]; }}"),
        ("", f"if (n > 1) {TWO_LOOPS} c[j] += a[i * n + j]; else c[0] = 0;"),
    ],
)
def test_loops_are_swapped_as_people_write_them(tmp_path, prelude, body):
    codelet = codelet_of(tmp_path, body, prelude)
    found = rewrites(codelet)
    assert swaps(found), objections(codelet)
    assert_identical(codelet, found.values())


@pytest.mark.parametrize(
    ("prelude", "body", "words"),
    [
        (
            "",
            f"{TWO_LOOPS} c[i * n + j] += c[(i - 1) * n + j + 1];",
            "reads c[(i - 1) * n + j + 1]",
        ),
        ("", f"double s = 0; {TWO_LOOPS} s += a[i * n + j]; c[0] = s;", "writes s"),
        (
            "",
            f"double *p = n ? c + 1 : a; {TWO_LOOPS} c[i * n + j] += p[(i - 1) * n + j];",
            "reads p[",
        ),
        ("", f"{TWO_LOOPS} c[(int)b[i]] += a[i * n + j];", "may be the same value"),
        ("", f"{TWO_LOOPS} c[i * (n / 2) + j] += a[i * n + j];", "may be the same value"),
        (
            "struct two { double *x, *y; };",
            f"struct two s = {{c, c}}; {TWO_LOOPS} s.y[i * n + j] = s.x[(i - 1) * n + j + 1];",
            "may be the same value",
        ),
        (
            "",
            f"double *p = a, *q = c, *t; t = p; p = q; q = t;"
            f"{TWO_LOOPS} p[i * n + j] += c[(i - 1) * n + j + 1];",
            "may be the same value",
        ),
        (
            "struct box { double *x; }; void set(struct box *s, double *x) { s->x = x; }",
            f"struct box s; set(&s, c); {TWO_LOOPS} s.x[i * n + j] += c[(i - 1) * n + j + 1];",
            "may be the same value",
        ),
        (
            "",
            f"double *r[n]; for (int k = 0; k < n; k++) r[k] = c + k % 2 * n;"
            f"{TWO_LOOPS} r[i][j] += r[i - 1][j - 1];",
            "may be the same value",
        ),
        ("#define HERE (i * n + j)", f"{TWO_LOOPS} c[HERE] = a[HERE];", "the macro HERE uses i"),
        (
            "",
            f"int i = 0; {J} for (i = 0; i < n; i++) c[i * n + j] = 1; a[0] = i;",
            "i is used after",
        ),
        (
            "",
            f"\n#pragma omp parallel for collapse(2)\n{TWO_LOOPS} c[i * n + j] = a[i * n + j];",
            "#pragma omp",
        ),
        ("", f"{TWO_LOOPS} {{ if (a[i] > 0.9) break; c[i * n + j] = 1; }}", "break"),
    ],
)
def test_a_swap_that_could_change_the_result_is_refused_with_the_reason(
    tmp_path, prelude, body, words
):
    codelet = codelet_of(tmp_path, body, prelude)
    assert not swaps(rewrites(codelet))
    assert words in objections(codelet)


SHIFT = f"{TWO_LOOPS} p[i * n + j] = c[(i - 1) * n + j + 1] + 1;"


@pytest.mark.parametrize(
    ("prelude", "body"),
    [
        ("", f"int id = 0; {J} c[j] = id++;"),
        (
            "",
            f"int m = n; {J} {{ int m = j / 2;"
            f" for (int i = 0; i < m; i++) c[j] += a[i * n + j]; }}",
        ),
        ("", f"{J} {{ int i; b[j] = j; for (i = 0; i < n; i++) c[j] += a[i * n + j]; }}"),
        ("", f"{J} c['a'] += a[j];"),
        (
            "",
            f"double (*m)[n] = (void *)c, *f = &m[0][0];"
            f"{TWO_LOOPS} m[i][j] = f[(i - 1) * n + j + 1];",
        ),
        ("", f"long u = (long)c; double *p = (double *)u; {SHIFT}"),
        (
            "void set(double **q, double *v) { *q = v; }"
            "void up(double **q, double *v) { set(q, v); }",
            f"double *p; up(&p, c); {SHIFT}",
        ),
        (
            "static double at(const double *p, int i) { return p[i]; }",
            f"{J} for (int i = 0; i < n; i++) c[j] += a[j * n] * at(&a[j * n], i);",
        ),
        ("", f"int i = n / 4, j; for (j = i; j < n; j++) {STRIDED_SUM.replace('int ', '')}"),
    ],
)
def test_whatever_is_offered_for_treacherous_code_is_right(tmp_path, prelude, body):
    """A plain nest follows, so that there is always a rewrite to check."""
    codelet = codelet_of(
        tmp_path, f"{{ {body} }}\n{J} for (int i = 0; i < n; i++) b[i * n + j] *= 2;", prelude
    )
    found = rewrites(codelet)
    assert swaps(found), objections(codelet)
    assert_identical(codelet, found.values())


def test_a_pragma_in_a_macro_is_respected(tmp_path):
    codelet = codelet_of(
        tmp_path, f"PARALLEL {J} {STRIDED_SUM}", '#define PARALLEL _Pragma("omp parallel for")'
    )
    assert rewrites(codelet) == {}


def test_an_array_that_a_function_is_given_twice_is_known_to_overlap(tmp_path):
    body = f"{TWO_LOOPS} y[i * n + j] += x[(i - 1) * n + j + 1];"
    helper = f"static void add(int n, double *x, double *y) {{ {body} }}"
    assert swaps(rewrites(codelet_of(tmp_path / "apart", "add(n, a, c);", helper)))
    assert not swaps(rewrites(codelet_of(tmp_path / "twice", "add(n, c, c);", helper)))


def test_loops_under_a_parallel_one_stay_right_on_two_threads(tmp_path, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    body = "#pragma omp parallel for" + PRODUCT % (0, "+= 2 *")
    codelet = codelet_of(tmp_path, body, flags=[*NATIVE, "-fopenmp"])
    found = rewrites(codelet)
    assert "#pragma omp parallel for\nfor (int i = 0; i < n; i++)\n" in text_of(found["swap"])
    assert "#pragma omp parallel for\nfor (int i_first = 0;" in text_of(found["jam swap"])
    assert_identical(codelet, found.values())


def test_a_leading_dimension_is_an_assumption_that_the_hint_states(tmp_path):
    source = "void kernel(int n, int lda, double *c) { " + f"{TWO_LOOPS} c[i * lda + j] *= 2; }}"

    def with_stride(lda):
        arguments = [scalar("n", 50), scalar("lda", lda), array("c", "inout", [5000])]
        return rewrites(
            folder.read(
                write_codelet(tmp_path / str(lda), source, arguments=arguments, flags=NATIVE)
            )
        )

    assert (
        "No index runs past a row of c, which has lda elements." in with_stride(64)["swap"].assumes
    )
    assert not swaps(with_stride(20))


@pytest.mark.parametrize(
    ("body", "is_swapped"),
    [
        (f"{TWO_LOOPS} {{ double &cell = c[i * n + j]; cell += a[i * n + j]; }}", True),
        (
            "auto at = [&](int r, int s) { return a[r * n + s]; };"
            f"{J} {{ double x{{1.0}}, y{{}}; for (int i = 0; i < n; i++) x += at(i, j);"
            "c[j] += x / (y + 2); }",
            True,
        ),
        (f"long k = 0; {TWO_LOOPS} if (a[i * n + j] > 0.5) k++; c[0] = k;", True),
        (
            "int i; auto at = [&](int r, int s) { return a[r * n + s] * b[i]; };"
            f"{J} for (i = 0; i < n; i++) c[j] += at(i, j);",
            False,
        ),
    ],
)
def test_references_lambdas_and_counts_are_followed(tmp_path, body, is_swapped):
    codelet = codelet_of(tmp_path, body, language="c++", file="kernel.cpp")
    found = rewrites(codelet)
    assert swaps(found) == is_swapped, objections(codelet)
    assert_identical(codelet, found.values())
