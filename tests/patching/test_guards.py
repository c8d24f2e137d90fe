import dataclasses
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from cti.patching import NotPortableError
from cti.patching.guards import guarded, writing
from cti.source import reading, tree
from cti.source.loops.fortran import outsiders
from cti.source.model import For, Name
from cti.source.polynomial import Polynomial
from cti.source.premises import Premise
from cti.tuning.technique import Advice
from tests.driver import needs_program
from tests.patching.guards_kit import SIGNATURE, Pair, codelet_of, cooked

pytestmark = needs_program("gcc")

N, M = 13, 11
SIZE = N * N
APART = (0, SIZE, 2 * SIZE)
"""Side by side, so that a test which overrates an array by one element fails."""
OVERLAPPING = [(0, SIZE, 0), (0, SIZE, SIZE), (0, SIZE, 1), (3, SIZE, 0), (0, SIZE, SIZE + N)]


STYLES = ["flat", "rows", "fields", "helper", "walking", "edges"]
KERNELS = Path(__file__).with_name("guards_kernels.c").read_text()
PRODUCT = """{head}
{{
    int i, j, k;

    for (i = 0; i < n; i++)
        for (j = 0; j < n; j++)
            for (k = 0; k < n; k++)
                c[i * n + j] += {a}[i * n + k] * {b}[k * n + j];
}}
"""
FLAT = PRODUCT.format(head=SIGNATURE, a="a", b="b")


def pair_of(path, source, techniques=("loops",), **keys):
    codelet = codelet_of(path / "codelet", source, **keys)
    return Pair.of(path, codelet, cooked(codelet, *techniques))


def require_guarded(pair, name="kernel"):
    assert not pair.falls_back((N, M), APART, 3 * SIZE, name), pair.text
    assert not pair.falls_back((N, M), APART[::-1], 3 * SIZE, name), pair.text
    assert not pair.falls_back((N, M), (0, 0, SIZE), 3 * SIZE, name), "reads may overlap"
    for starts in OVERLAPPING:
        assert pair.falls_back((N, M), starts, 3 * SIZE, name), pair.text
    for n in (0, 1, 2):
        pair.call((n, M), APART, 3 * SIZE, name)


@pytest.fixture(scope="module")
def kernels(tmp_path_factory):
    return pair_of(tmp_path_factory.mktemp("guards"), KERNELS, ("unfold", "boundaries", "loops"))


@pytest.mark.parametrize("style", STYLES)
def test_only_calls_with_overlapping_arrays_run_the_original_loops(kernels, style):
    require_guarded(kernels, style)


def test_guards_bring_no_warnings(kernels):
    assert not kernels.warnings
    for compiler in filter(shutil.which, ("gcc", "clang")):
        require_clean(kernels.text, compiler, "-xc", "-std=c99")
    for compiler in filter(shutil.which, ("g++", "clang++")):
        require_clean(kernels.text.replace("restrict", ""), compiler, "-xc++", "-std=c++11")


def require_clean(text, compiler, *flags):
    command = [compiler, *flags, "-Wall", "-Werror", "-fopenmp-simd", "-fsyntax-only", "-"]
    subprocess.run(command, input=text, text=True, check=True)


def test_the_helpers_are_c89():
    blocks = writing.helpers(
        "CTI_APART CTI_USES CTI_MIN CTI_MAX CTI_MODEST cti_range cti_scan_int32"
    )
    for compiler in filter(shutil.which, ("gcc", "clang")):
        require_clean("".join(blocks.values()) * 2, compiler, "-xc", "-std=c89", "-pedantic")


def test_the_test_is_short_and_is_explained(kernels):
    test = "if (n > 0 && CTI_APART(c[0], c[(long)n * n - 1], a[0], a[(long)n * n - 1])\n"
    assert test in kernels.text
    assert (
        "A test at run time keeps the original loops of `flat` for calls in which `c` overlaps "
        "`a` or `b`."
    ) in kernels.result.notes


def test_rows_may_come_in_any_order_but_not_twice(kernels):
    order = [5, 2, 9, 0, 11, 7, 1, 12, 3, 10, 4, 8, 6]
    tables = [[3 * N * row + N * table for row in order] for table in range(3)]
    assert not kernels.falls_back((N,), tables, 3 * SIZE, "by_rows")
    tables[2][4] = tables[2][9]
    assert kernels.falls_back((N,), tables, 3 * SIZE, "by_rows")


def test_the_rows_of_a_triangle_are_as_long_as_the_loops_make_them(kernels):
    rows = [row * (row + 1) // 2 for row in range(N)]
    assert not kernels.falls_back((N,), (rows, SIZE), 2 * SIZE, "by_triangle"), kernels.text
    rows[5] -= 1
    assert kernels.falls_back((N,), (rows, SIZE), 2 * SIZE, "by_triangle")


def test_an_index_that_runs_past_its_row_is_noticed(kernels):
    assert not kernels.falls_back((N, N), APART, 4 * SIZE, "strided")
    assert kernels.falls_back((N, N + 1), APART, 4 * SIZE, "strided")


def test_indices_from_data_are_searched_for_their_range(kernels):
    assert not kernels.falls_back((N, 5), (SIZE, 0, 0), 2 * SIZE, "gathered")
    assert not kernels.falls_back((N, N), (N, 0, 0), 2 * SIZE, "gathered"), "one row is written"
    assert kernels.falls_back((N, 5), (SIZE - 1, 0, 0), 2 * SIZE, "gathered")


def test_a_global_scalar_may_lie_in_an_array_that_is_written(kernels):
    assert "scale, scale)" in kernels.text


@pytest.mark.parametrize("name", ["restricted", "in_globals"])
def test_what_the_language_keeps_apart_needs_no_test(kernels, name):
    text = kernels.text.partition(f"void {name}(")[2].partition("\n}\n")[0]
    assert "omp simd" in text
    assert "CTI_APART" not in text


def test_an_edit_that_cannot_be_guarded_is_left_out(kernels):
    assert KERNELS.partition("void unbounded(")[2].partition("\n}\n")[0] in kernels.text
    assert re.fullmatch(
        r"The original code stays in `unbounded` at line \d+: an index depends on data .*",
        kernels.result.notes[-1],
    )


def test_restrict_goes_to_a_copy_of_the_function(tmp_path):
    source = f"""{SIGNATURE}
{{
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            c[i * n + j] += a[i * n + row[j] % (unsigned)n] * b[i * n + j];
}}
"""
    pair = pair_of(tmp_path, f"unsigned row[300] = {{3, 12}};\n{source}", ["restrict"])
    assert SIGNATURE in pair.text
    require_guarded(pair)


@needs_program("g++")
def test_a_method_is_guarded_where_a_pointer_leads_into_its_vector(tmp_path):
    method = PRODUCT.format(head="void add(const double *a)", a="a", b="b")
    source = f"""#include <vector>
namespace {{
struct Matrix {{
int n;
const double *b;
std::vector<double> c;
{method}}};
}}
extern "C" void other(int n, int m, double *a, double *b, double *c)
{{
    Matrix x = {{n, b, std::vector<double>(c, c + n * n)}};
    x.add(m ? x.c.data() : a);
    std::copy(x.c.begin(), x.c.end(), c);
}}
extern "C" void kernel(Matrix &x, double *a) {{ x.add(a); }}
"""
    pair = pair_of(tmp_path, source, language="c++", arguments=[])
    assert not pair.falls_back((N, 0), APART, 3 * SIZE, "other")
    assert pair.falls_back((N, 1), APART, 3 * SIZE, "other")


@needs_program("g++")
def test_private_members_are_tested_by_their_getters_and_owners(tmp_path):
    source = """#include <vector>
class Grid {
    int width_;
    std::vector<double> cells_;
public:
    Grid(int width, double *first, int count) : width_(width), cells_(first, first + count) {}
    int width() const { return width_; }
    double &operator()(int i, int j) { return cells_[i * width_ + j]; }
    double operator()(int i, int j) const { return cells_[i * width_ + j]; }
};
static void shift(int n, const Grid &from, Grid &to)
{
    for (int j = 1; j < to.width(); j++)
        for (int i = 0; i < n - 1; i++)
            to(i, j) = from(i + 1, j - 1) + 1;
}
extern "C" void kernel(int n, const Grid &from, Grid &to) { shift(n, from, to); }
extern "C" void other(int n, int m, double *a, double *b, double *c)
{
    Grid x(n, a, n * n), y(n, b, n * n);
    shift(n, m ? x : y, x);
    for (int i = 0; i < n * n; i++)
        c[i] = x(0, i);
}
"""
    pair = pair_of(tmp_path, source, language="c++", arguments=[])
    assert "CTI_APART(to, to, from, from)" in pair.text
    assert not pair.falls_back((N, 0), APART, 3 * SIZE, "other")
    assert pair.falls_back((N, 1), APART, 3 * SIZE, "other")


@needs_program("g++")
def test_references_to_vectors_are_not_taken_to_be_apart(tmp_path):
    source = """#include <vector>
struct Views { std::vector<double> &to, &from; };
extern "C" void kernel(int n, Views &v)
{
    for (int j = 1; j < n; j++)
        for (int i = 0; i < n - 1; i++)
            v.to[i * n + j] = v.from[(i + 1) * n + j - 1] + 1;
}
extern "C" void other(int n, int m, double *a, double *b, double *c)
{
    std::vector<double> x(a, a + n * n), y(b, b + n * n);
    Views v = {x, m ? x : y};
    kernel(n, v);
    std::copy(x.begin(), x.end(), c);
}
"""
    pair = pair_of(tmp_path, source, language="c++", arguments=[])
    assert [pair.falls_back((N, m), APART, 3 * SIZE, "other") for m in (0, 1)] == [False, True]


def test_another_plugins_assumption_is_refused(tmp_path):
    codelet = codelet_of(tmp_path, FLAT)
    advice = Advice("sort", "", exact=True, assumes=("The input is sorted.",), edits_source=True)
    candidate = dataclasses.replace(cooked(codelet), advice=(advice,))
    with pytest.raises(NotPortableError, match="The input is sorted"):
        guarded(codelet, candidate)


FORTRAN = """subroutine kernel(n, m, a, b, c) bind(c)
  integer, value :: n, m
  real(8){} :: a(n, n), b(n, n), c(n, n)
  integer :: i, j, k
  do 10 i = 1, m
    do j = 1, n
      do k = 1, n
        c(i, j) = c(i, j) + a(i, k) * b(k, j)
      end do
    end do
10 continue
  do 20 i = 1, n
20 a(i, i) = a(i, i) * &
     20
  rows: do i = 1, n
    b(i, 1) = 0
  end do rows
  do i = 1, m
    do j = 1, n
      do k = 1, n
        a(i, j) = a(i, j) + c(i, k) * b(k, j)
      end do
    end do
  end do
end subroutine
"""


@needs_program("gfortran")
def test_fortran_needs_only_its_sizes_tested(tmp_path):
    pair = pair_of(tmp_path, FORTRAN.format(""), language="fortran")
    assert "if (m >= 1) then" in pair.text
    for sizes in ((N, M), (N, 0), (1, 1)):
        pair.call(sizes, APART, 3 * SIZE)


@needs_program("gfortran")
def test_fortran_targets_are_refused(tmp_path):
    codelet = codelet_of(tmp_path, FORTRAN.format(", target"), language="fortran")
    with pytest.raises(NotPortableError, match="`a` is a target"):
        guarded(codelet, cooked(codelet, "loops"))


MODULE = """module fields
  integer :: nx, ny
  real(8), allocatable :: u(:, :), v(:, :)
contains
  subroutine kernel(n, m, a, b, c) bind(c)
    integer, value :: n, m
    real(8) :: a(n, n), b(n, n), c(n, n)
    integer :: i, j
    do i = 1, {bound}
      do j = 1, ny
        u(i, j) = u(i, j) + v(i, j)
      end do
    end do
    {between}
    do i = 1, {bound}
      do j = 1, ny
        v(i, j) = 2 * u(i, j)
      end do
    end do
  end subroutine
end module
"""


def needing_a_pass(codelet):
    """Its loop recipe, as if that relied on the first loop's running."""
    function = outsiders.as_globals(reading.read(codelet)).functions["kernel"]
    size = tree.find(tree.find(function, For)[0].stop, Name)[0].name
    candidate = cooked(codelet, "loops")
    premise = Premise("always", margin=Polynomial.of(size) - 1)
    advice = dataclasses.replace(candidate.advice[0], premises=(premise,))
    return dataclasses.replace(candidate, advice=(advice,))


@needs_program("gfortran")
@pytest.mark.parametrize(("bound", "change"), [("nx", "nx = m"), ("size(u, 1)", "u = a")])
def test_a_modules_sizes_are_tested_unless_they_change(tmp_path, bound, change):
    steady, changing = (
        codelet_of(tmp_path / name, MODULE.format(bound=bound, between=code), language="fortran")
        for name, code in (("steady", ""), ("changing", change))
    )
    assert f"if ({bound} >= 1) then" in Pair.of(tmp_path, steady, needing_a_pass(steady)).text
    with pytest.raises(NotPortableError, match=re.escape(f"`{bound}`")):
        guarded(changing, needing_a_pass(changing))


FRESH = """#include <stdlib.h>
#include <string.h>
typedef struct { double *z; } Grid;
void smooth(int n, Grid *grid)
{
    double *old = malloc(sizeof(double) * n * n);
    if (!old) return;
    %s
    memcpy(old, grid->z, sizeof(double) * n * n);
    for (int i = 0; i < n; i++)
        for (int j = 1; j < n; j++)
            grid->z[j * n + i] = old[j * n + i] + old[(j - 1) * n + i];
    free(old);
}
void kernel(int n, int m, double *a, double *b, double *c) { Grid g = {a}; smooth(n, &g); }
"""


@pytest.mark.parametrize(
    ("use", "is_tested"), [("", False), ("double *alias = old; *alias = 0;", True)]
)
def test_fresh_memory_is_tested_only_if_its_address_is_handed_on(tmp_path, use, is_tested):
    text = pair_of(tmp_path, FRESH % use).text
    assert bool(re.search(r"CTI_APART\(.*old\[", text)) == is_tested
