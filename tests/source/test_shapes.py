"""The shapes and roles that a draft reads from the indices."""

import pytest

from tests.source.kernels import arrays_of, codelet_of, drafted

N, M = 30, 20

KERNELS = {
    "a flat matrix product": (
        """void f(int n, int m, const double *restrict a, const double *x, double *y) {
            for (int i = 0; i < n; i++) {
                y[i] = 0;
                for (int j = 0; j < m; j++) y[i] += a[i * m + j] * x[j];
            }
        }""",
        {"a": ("in", N, M), "x": ("in", M), "y": ("out", N)},
    ),
    "variable-length arrays and an accumulating output": (
        """#include <stddef.h>
        typedef float real;
        static void f(size_t n, size_t m, real a[n][m], real sum[]) {
            for (size_t j = 0; j < m; j++) for (size_t i = 0; i < n; i++) sum[j] += a[i][j];
        }""",
        {"a": ("in", N, M), "sum": ("inout", M)},
    ),
    "a stencil with a halo, indexed by a macro": (
        """#define AT(i, j) ((i) * (m + 2) + (j))
        void f(int n, int m, const float *u, float *v) {
            for (int i = 1; i <= n; i++) for (int j = 1; j <= m; j++)
                v[(i - 1) * m + j - 1] = u[AT(i - 1, j)] + u[AT(i + 1, j)] + u[AT(i, j + 1)];
        }""",
        {"u": ("in", N + 2, M + 2), "v": ("out", N, M)},
    ),
    "unsigned arithmetic that wraps around": (
        """void f(unsigned n, int m, const float *x, const float *table, float *y) {
            for (unsigned i = 1; i < n; i++)
                y[i] = x[i + 0xffffffffu] + table[(i * 2654435761u) >> 24];
        }""",
        {"x": ("in", N), "table": ("in", 256), "y": ("out", N)},
    ),
    "row pointers": (
        """void f(int n, int m, double **a, double **b) {
            for (int i = 0; i < n; i++) for (int j = 0; j < m; j++) b[j][i] = a[i][j];
        }""",
        {"a": ("in", N, M), "b": ("out", M, N)},
    ),
    "pointers that walk while a count runs down": (
        """void f(int n, int m, const float *x, float *y, float *z) {
            while (n--) *y++ = 2 * *x++;
            for (; m > 0; m--) *z++ = 1;
        }""",
        {"x": ("in", N), "y": ("out", N), "z": ("out", M)},
    ),
    "a test that counts down, past a continue, through an array of at least one": (
        """void f(int n, int m, const int x[static 1], int least, int *count) {
            for (int j = n * m; j--;) { if (x[j] < least) continue; ++*count; }
        }""",
        {"x": ("in", N * M), "count": ("inout", 1)},
    ),
    "a pointer that runs to an end, and a loop that tests last": (
        """void f(int n, int m, float *x, float *y) {
            for (float *p = x; p != x + n; ++p) *p += 1;
            int i = 0;
            do y[i] = 0; while (++i < m);
        }""",
        {"x": ("inout", N), "y": ("out", M)},
    ),
    "pointers that walk through two loops": (
        """void f(unsigned n, unsigned m, const unsigned char *rgb, float *grey) {
            for (unsigned y = 0; y < n; y++) for (unsigned x = 0; x < m; x++) {
                *grey++ = rgb[0] + rgb[1] + rgb[2];
                rgb += 3;
            }
        }""",
        {"rgb": ("in", N, M, 3), "grey": ("out", N, M)},
    ),
    "a count that grows only sometimes": (
        """int f(int n, int m, const float *x, float *kept) {
            int count = 0;
            for (int i = 0; i < n + m; i++) if (x[i] > 0.5f) kept[count++] = x[i];
            return count;
        }""",
        {"x": ("in", N + M), "kept": ("out", N + M)},
    ),
    "the index of the least element": (
        """void f(int n, int m, const float *cost, int *votes) {
            for (int i = 0; i < n; i++) {
                int best = 0;
                for (int j = 1; j < m; j++) if (cost[i * m + j] < cost[i * m + best]) best = j;
                votes[best]++;
            }
        }""",
        {"cost": ("in", N, M), "votes": ("inout", M)},
    ),
    "a binary search": (
        """void f(int n, int m, const double *knots, double *x) {
            for (int k = 0; k < m; k++) {
                int low = 0, high = n - 1;
                while (high - low > 1) {
                    int middle = (low + high) / 2;
                    if (knots[middle] > x[k]) high = middle; else low = middle;
                }
                x[k] -= knots[low];
            }
        }""",
        {"knots": ("in", N), "x": ("inout", M)},
    ),
    "a diagonal": (
        """void f(int n, int m, double *a) {
            for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) a[i * n + j] *= a[i * n + i];
        }""",
        {"a": ("inout", N, N)},
    ),
    "rows handed to a helper, with clamped indices": (
        """static int clamp(int v, int end) { return v < 0 ? 0 : v >= end ? end - 1 : v; }
        static void row(int m, const float *x, float *y) {
            for (int j = 0; j < m; j++) y[j] = x[clamp(j - 1, m)] + x[clamp(j + 1, m)];
        }
        void f(int n, int m, const float *x, float *y) {
            for (int i = 0; i < n; i++) row(m, x + i * m, &y[i * m]);
        }""",
        {"x": ("in", N, M), "y": ("out", N, M)},
    ),
    "buffers that swap": (
        """void f(int n, int m, double *old, double *next) {
            for (int step = 0; step < m; step++) {
                for (int i = 1; i < n - 1; i++) next[i] = old[i - 1] + old[i + 1];
                double *held = old; old = next; next = held;
            }
        }""",
        {"old": ("inout", N), "next": ("inout", N)},
    ),
    "structs of one type": (
        """typedef struct { float place[3], mass; } Body;
        void f(int n, int m, const Body *bodies, float *moment) {
            for (int i = 0; i < n; i++) moment[i] = m * bodies[i].mass * bodies[i].place[2];
        }""",
        {"bodies": ("in", N, 4), "moment": ("out", N)},
    ),
}


@pytest.mark.parametrize(("source", "expected"), KERNELS.values(), ids=KERNELS)
def test_shapes_and_roles_follow_from_the_indices(tmp_path, source, expected):
    assert arrays_of(codelet_of(tmp_path, source, n=N, m=M)) == expected


def test_shapes_stay_formulas_so_that_sizes_can_change_later(tmp_path):
    codelet = codelet_of(tmp_path, KERNELS["a flat matrix product"][0], n=N, m=M)
    assert codelet.arrays[0].shape == ("n", "m")


def test_a_void_pointer_has_the_type_that_it_is_cast_to(tmp_path):
    source = "void f(int n, void *p) { float *x = p; for (int i = 0; i < n; i++) x[i] *= 2; }"
    assert codelet_of(tmp_path, source, n=N).arrays[0].type == "float32"


CSR = """void f(int n, int nnz, const int *start, const int *column, const double *a,
                const double *x, double *y) {
    for (int i = 0; i < n; i++)
        for (int k = start[i]; k < start[i + 1]; k++) y[i] += a[k] * x[column[k]];
}"""


def test_a_sparse_matrix_gets_rising_offsets_and_indices_that_fit(tmp_path):
    found = drafted(tmp_path, CSR, n=N, nnz=200)
    codelet, (start, column, *_) = found.codelet, found.codelet.arrays
    assert [shape for _, shape in arrays_of(codelet).values()] == [N + 1, 200, 200, N, N]
    assert (start.fill, start.range) == ("ramp", (0, "nnz"))
    assert (column.fill, column.range) == ("random", (0, "n"))
    assert any("column, a, x" in note and "guessed" in note for note in found.assumptions)


def test_indices_fit_a_shape_that_is_given(tmp_path):
    codelet = codelet_of(tmp_path, CSR, options={"shapes": {"x": ["7"]}}, n=N, nnz=200)
    assert codelet.arrays[1].range == (0, 7)


def test_fortran_indices_start_at_one(tmp_path):
    source = """
        subroutine gather(n, place, x, y)
          integer n, place(n), i
          real x(*), y(n)
          do i = 1, n
            y(i) = x(place(i))
          end do
        end"""
    codelet = codelet_of(tmp_path, source, "gather.f90", n=N)
    assert codelet.arrays[0].range == (1, "n + 1")
    assert arrays_of(codelet)["x"] == ("in", N)


def test_fortran_shapes_are_as_declared_with_their_lower_bounds(tmp_path):
    source = """
        module fields
          use iso_fortran_env, only: dp => real64
        contains
          subroutine smooth(n, m, a, b)
            integer, intent(in) :: n, m
            real(dp), intent(in) :: a(0:n+1, m)
            real(dp), intent(out) :: b(n, m)
            b = a(0:n-1, :) + a(2:n+1, :)
          end subroutine
        end module"""
    codelet = codelet_of(tmp_path, source, "smooth.f90", n=N, m=M)
    assert arrays_of(codelet) == {"a": ("in", N + 2, M), "b": ("out", N, M)}


def test_one_size_serves_for_assumed_shapes(tmp_path):
    source = """
        module blas
        contains
          subroutine axpy(a, x, y)
            real, intent(in) :: a, x(:)
            real, intent(inout) :: y(:)
            y = y + a * x
          end subroutine
        end module"""
    codelet = codelet_of(tmp_path, source, "axpy.f90", n=N)
    assert arrays_of(codelet) == {"x": ("in", N), "y": ("inout", N)}


def test_the_standard_algorithms_are_followed(tmp_path):
    source = """#include <algorithm>
    #include <numeric>
    double f(int n, int m, const double *x, double *y, double *z) {
        std::fill(y, y + m, 0.0);
        std::copy(x, x + n, z);
        return std::accumulate(x, x + n, 0.0);
    }"""
    codelet = codelet_of(tmp_path, source, "kernel.cpp", n=N, m=M)
    assert arrays_of(codelet) == {"x": ("in", N), "y": ("out", M), "z": ("out", N)}


@pytest.mark.parametrize(
    ("body", "warning"),
    [("y[i] = x[i - 1]", "before its start"), ("y[i] = x[4 * i]", "past its shape")],
)
def test_an_index_outside_a_declared_array_gets_a_warning(tmp_path, body, warning):
    source = f"void f(int n, float x[64], float *y) {{ for (int i = 0; i < n; i++) {body}; }}"
    assert any(warning in note for note in drafted(tmp_path, source, n=N).assumptions)
