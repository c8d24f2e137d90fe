from types import SimpleNamespace

import pytest

from cti.extraction.results import Place
from cti.workflows.programs.changes import Change, side_by_side
from tests.driver import needs_program
from tests.extraction.folders import copy_of, run_in, shell, written

BUILD = "gcc -O2 main.c -o app"
HOPELESS = """
#include <stdio.h>
unsigned long hash(unsigned long x) {
    for (int i = 0; i < 1000000; i++) x = x * x + 12345;
    return x;
}
int main(void) {
    unsigned long x = 1;
    for (int i = 0; i < 200; i++) x = hash(x + i);
    printf("%lu\\n", x);
}
"""


def optimized(cti, folder, *options, build=BUILD, code=0):
    patch = folder.parent / "faster.patch"
    options = ("--output", patch, "--try", "1", *options)
    return run_in(folder, cti, "optimize", build, "./app", options=options, code=code), patch


@needs_program("patch")
def test_the_patch_keeps_every_bit_even_in_calls_that_overlap(cti_with_starters, tmp_path):
    folder = copy_of("overlap", tmp_path)
    report, patch = optimized(cti_with_starters, folder, "--exact")
    (change,) = report["changes"]
    assert change["rewrites"]
    assert change["exact"]
    assert "overlap" in " ".join(change["notes"])
    assert report["speedup"] == pytest.approx(report["flags_speedup"] * report["rewrite_speedup"])
    results = f"{BUILD} && for mode in '' in-place; do ./app $mode >/dev/null; cat sum.txt; done"
    before = shell(results, folder)
    shell(f"patch -p1 < {patch}", folder)
    assert shell(results, folder) == before


def test_a_program_that_prints_no_result_is_checked_from_inside(cti_with_starters, tmp_path):
    report, patch = optimized(
        cti_with_starters, copy_of("overlap", tmp_path), build=f"{BUILD} -DSILENT"
    )
    assert "function's outputs" in report["checked_by"]
    assert patch.read_bytes()


def test_a_check_that_objects_to_every_change_leaves_the_patch_empty(cti_with_starters, tmp_path):
    folder = copy_of("overlap", tmp_path)
    report, patch = optimized(
        cti_with_starters, folder, "--check", "test -s sum.txt && ! grep CTI_ main.c"
    )
    assert (report["speedup"], patch.read_bytes()) == (1, b"")
    assert "--check fails" in " ".join(report["notes"])


RELAXATION = """
#include <stdio.h>
enum { N = 512 };
static double old[N][N], next[N][N];
__attribute__((noinline)) double sweep(void) {
    double change = 0;
    for (int j = 1; j < N - 1; j++)
        for (int i = 1; i < N - 1; i++) {
            next[i][j] = (old[i - 1][j] + old[i + 1][j] + old[i][j - 1]) / 3.3;
            change += next[i][j] * old[i][j];
        }
    return change;
}
int main(void) {
    double change = 0;
    for (int i = 0; i < N * N; i++) old[i / N][i % N] = 1.0 / (1 + i % 977);
    for (int round = 0; round < 50; round++) { old[5][5] += 1; change += sweep(); }
    printf("%.6g\\n", change);
    fwrite(next, sizeof next[0], 9, fopen("field.bin", "wb"));
}
"""


def test_edits_stay_where_their_options_would_change_a_binary_file(cti_with_starters, tmp_path):
    report, patch = optimized(cti_with_starters, written(tmp_path, RELAXATION))
    (change,) = report["changes"]
    assert (change["rewrites"], change["exact"]) == (True, False)
    assert "fast-math" not in patch.read_text()


def test_a_function_is_not_called_exact_beside_one_whose_flags_change_rounding():
    def change(function, file, flag):
        spot = SimpleNamespace(place=Place(function, file, 1, 2))
        candidate = SimpleNamespace(exact=flag == "-O3")
        return Change(spot, candidate, None, {}, {file: [flag]}, (), is_identical=True)

    step, energy, apart = side_by_side(
        [change("step", "a.f", "-O3"), change("energy", "a.f", "-Ofast"), change("f", "b.f", "-O3")]
    )
    assert [one.is_exact for one in (step, energy, apart)] == [False, False, True]
    assert "shares a.f with energy" in step.notes[0]


def test_without_a_gain_it_says_so(cti, tmp_path):
    report, patch = optimized(cti, written(tmp_path, HOPELESS), "--exact")
    assert (report["speedup"], report["changes"], patch.read_bytes()) == (1, [], b"")
    assert report["notes"]


def test_an_output_that_cannot_be_written_is_refused_first(cti, tmp_path):
    options = ("--output", tmp_path / "absent" / "faster.patch")
    report = run_in(
        written(tmp_path, HOPELESS), cti, "optimize", "false", "./app", options=options, code=2
    )
    assert "--output" in report["error"]


WASTING_PAGES = """
#include <stdio.h>
#include <stdlib.h>
double step(int pages, double x) {
    volatile double *work = malloc(4096L * pages);
    for (long i = 0; i < 512L * pages; i += 512) work[i] = x;
    x = work[512] * 1.01;
    free((void *)work);
    return x;
}
int main(void) {
    double x = 1;
    for (int i = 0; i < 8; i++) x = step(10000, x);
    printf("%.9f\\n", x);
}
"""


def test_a_program_that_frees_and_retakes_large_blocks_keeps_them(cti, tmp_path):
    report, patch = optimized(cti, written(tmp_path, WASTING_PAGES), "--exact")
    assert "Keep freed memory" in [change["title"] for change in report["changes"]]
    assert b"mallopt" in patch.read_bytes()


FIELDS = """module fields
  integer :: n = 400
  real(8), allocatable :: a(:, :), b(:, :)
contains
  subroutine start()
    allocate(a(n, n), b(n, n))
    a = 1
    b = 0.3d0
  end subroutine
end module
"""
STEPPING = """program main
  use fields
  call start()
  do k = 1, 300
    call step()
  end do
  print *, sum(a)
end
subroutine step()
  use fields
  do i = 1, n
    do j = 1, n
      a(i, j) = 0.99d0 * a(i, j) + b(i, j)
    end do
  end do
end
"""
MAKEFILE = "app: fields.o main.o\n\tgfortran $^ -o $@\n%.o: %.f90\n\tgfortran -O2 -c $<\n"


@needs_program("gfortran")
def test_flags_stay_away_from_a_module_that_only_lends_data(cti_with_starters, tmp_path):
    folder = written(tmp_path, STEPPING, "main.f90")
    (folder / "fields.f90").write_text(FIELDS)
    (folder / "Makefile").write_text(MAKEFILE)
    report, patch = optimized(cti_with_starters, folder, "--exact", build="make")
    assert report["changes"]
    assert "fields.f90" not in patch.read_text()
    assert "+++ b/main.f90" in patch.read_text()
