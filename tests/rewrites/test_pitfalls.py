"""Code that invites a wrong rewrite. What is offered must agree at every size, within bounds."""

import subprocess

import pytest
from cti_plugins.techniques.editing.names import Names
from cti_plugins.techniques.loops import plan, rewriting
from cti_plugins.techniques.loops.work import NOT_EMPTY

from cti.source import edits
from cti.source.loops import finding
from tests.rewrites.loop_kernels import I, J, K, codelet_of

MAIN = r"""
#include <stdio.h>
#include <stdlib.h>
int main(int count, char **sizes) {
    while (--count) {
        int n = atoi(sizes[count]);
        double *x[3];
        for (int m = 0; m < 3; m++) {
            x[m] = malloc(sizeof(double) * n * n);
            for (int at = 0; at < n * n; at++) x[m][at] = (at * 7 + m * 3) % 11;
        }
        kernel(n, x[0], x[1], x[2]);
        for (int m = 0; m < 3; m++) fwrite(x[m], sizeof(double), n * n, stdout), free(x[m]);
    }
}
"""
PRELUDE = """#include <stddef.h>
static double either(const double *pair, int k) { double x = pair[k % 2]; return x; }"""
DOT = "c[i * n + j] += a[i * n + k] * b[j * n + k];"
SWEEP = (
    "for (size_t i = 1; i + 1 < m; i++) for (size_t j = 0; j < m + !m; j++)"
    " {}[i * m + j] = ({y}[(i - 1) * m + j] + {y}[(i + 1) * m + j]) / 2;"
)
CASES = {
    "a comment that takes in the next line": (
        131,
        f"{J} {{\n{I} {{\nc[j] += a[i * n + j]; // C:\\\n\n}}\n}}",
    ),
    "a field that is changed through a pointer": (
        601,
        "struct { int d; } s = {0}; const int m = s.d; int *p = &s.d; *p = 2;"
        " for (int j = 1; j < n; j++) for (int i = 0; i < n - 2; i++)"
        " c[(i + m) * n + j] = c[(i + s.d) * n + j - 1] / 2 + 1;",
    ),
    "a member that is named like a counter": (
        131,
        f"struct {{ double j; }} s = {{2}}; {J} {I} c[j] += a[i * n + j] * s. j;",
    ),
    "a limit that is no integer": (
        131,
        f"for (int j = 0; j < n * 0.5; j++) {{ double s = 0; {I} s += a[i * n + j]; c[j] += s; }}",
    ),
    "a start that is no integer": (
        1001,
        "double s = 0; for (int j = 0.5 * n; j < n; j++) s += a[j]; if (n) c[0] = s;",
    ),
    "a macro without brackets": (
        131,
        f"#define LAST n - 1\n{I} {J} for (int k = 0; k < LAST; k++) {DOT}",
    ),
    "names that end in an underscore": (
        131,
        f"double *a_ = a; {I} {K} {J} c[i * n + j] += a_[i * n + k] * b[k * n + j];",
    ),
    "a copy between unknown elements": (
        131,
        f"{J} {{ double s = 0; {I} s += a[i * n + j]; c[j] = s; b[j / 2] = b[j / 3]; }}",
    ),
    "counters declared further inside": (
        131,
        f"{I} {{ int j, k; for (k = 0; k < n; k++) for (j = 0; j < n; j++) {DOT} }}",
    ),
    "a band": (
        131,
        f"{I} {J} for (int k = j; k < n; k++) c[i * n + j] += a[i * n + k] * b[j * n + k - 2 * j];"
        f"{I} {J} for (int k = j; k < n; k++) c[i * n + j] += a[i * n + k] * b[(k - j) * n + j];",
    ),
    "a band that is read in order": (
        131,
        f"{I} {J} for (int k = 0; k <= j; k++) c[i * n + j] += a[i * n + k] * b[(j - k) * n + k];",
    ),
    "a counter that is read before its loop": (
        1001,
        f"int j = 0; {I} {K} c[i * n + k] += a[i * n + k] + b[j];"
        f"{I} for (j = 0; j < n; j++) c[i * n + j] *= a[i * n + j];",
    ),
    "unsigned rows, skewed": (
        1001,
        "size_t m = n; for (int t = 0; t < 3; t++) {"
        f" {SWEEP.format('b', y='a')} {SWEEP.format('a', y='b')} }}",
    ),
    "a pointer to an array of each pass": (
        131,
        f"{I} {{ double t[2] = {{0, 0}}; double *p = t;"
        f" {K} {{ p[0] += a[i * n + k] * b[k]; t[1] += t[0]; }} c[i] = t[0] - t[1]; }}",
    ),
    "a function that reads an array of each pass": (
        131,
        f"{I} {{ double t[2] = {{0, 0}};"
        f" {K} {{ t[0] += a[i * n + k] * b[k]; c[i] += either(t, k); }} }}",
    ),
    "a type that is taken from a variable": (
        131,
        f"{I} {J} {{ double s = 0; {K} s += a[i * n + k] * b[k * n + j];"
        " __typeof__(s) t = s; t += 1; c[i * n + j] += s * t; }",
    ),
    "an unsigned start of a signed counter": (
        131,
        f"unsigned m = n; {I} {{ unsigned w = i % m; for (int j = w - 1; j >= 0; j--)"
        " c[i * n + i - 1] += a[j]; }",
    ),
    "a value that each thread has for itself": (
        1001,
        f"static _Thread_local double w; w = n; {I} {J} c[i * n + j] = w * a[i * n + j];",
    ),
    "a counter that is declared in one loop only": (
        301,
        f"int j; {I} {{ for (int k = 0; k < 9; k++) {{ int j; for (j = 0; j < n; j++)"
        " c[i * n + j] += 1; } for (j = 0; j < n; j++) b[i * n + j] += 1; }",
    ),
}


def output_of(folder, source, sizes):
    (folder / "main.c").write_text(source + MAIN)
    build = ["gcc", "-fsanitize=address", "-fopenmp", "main.c", "-o", "main"]
    subprocess.run(build, cwd=folder, check=True)
    run = ["./main", *map(str, sizes)]
    threads = {"OMP_NUM_THREADS": "2", "OMP_WAIT_POLICY": "passive"}
    return subprocess.run(run, cwd=folder, env=threads, check=True, stdout=subprocess.PIPE).stdout


@pytest.mark.parametrize("case", CASES)
def test_a_rewrite_agrees_at_every_size(tmp_path, case):
    n, body = CASES[case]
    codelet = codelet_of(tmp_path / "codelet", body, PRELUDE, sizes={"n": n})
    found, original = finding.find(codelet), codelet.files["kernel.c"].text()
    sizes = (0, 1, 2, 7, 67)
    expected = output_of(tmp_path, original, sizes)
    plans = (plan.offered(sums=True, threads=threads)[0] for threads in (False, True))
    patched = (edits.apply(codelet, rewriting.rewrite(found, one).edits) for one in plans)
    for source in {one.files["kernel.c"].text() for one in patched} - {original}:
        is_same = output_of(tmp_path, source, sizes) == expected
        assert is_same, source


def test_a_range_that_would_wrap_around_outside_its_loop_is_an_assumption(tmp_path):
    body = "for (size_t j = 0; j < m; j++) for (size_t i = 0; i < m - 1; i++) c[j] += a[i * m + j];"
    found = finding.find(codelet_of(tmp_path, f"size_t m = n; {body}", PRELUDE))
    assert NOT_EMPTY in rewriting.rewrite(found, plan.Plan(swap=True)).assumes


def test_a_macro_from_the_flags_is_kept_whole_and_its_name_is_not_reused(tmp_path):
    body = f"for (int i = 0; i < LAST; i++) {J} {K} {DOT}"
    codelet = codelet_of(tmp_path, body, flags=["-DLAST=n - 1", "-D", "c_0=1"])
    (edit,) = rewriting.rewrite(finding.find(codelet), plan.FULL).edits
    assert "i + 3 < (LAST)" in edit.text
    assert "c_1" in edit.text
    assert "c_0" not in edit.text


def test_a_refusal_speaks_of_what_the_person_wrote(tmp_path):
    body = f"{I} {J} {{ double s = 0; {K} s += c[i * n + k] * b[k * n + j]; a[i * n + j] += s; }}"
    refusals = " ".join(
        rewriting.rewrite(finding.find(codelet_of(tmp_path, body)), plan.FULL).refusals
    )
    assert "s would need a copy" in refusals
    assert "_" not in refusals


def test_a_name_that_ends_in_an_underscore_is_numbered():
    names = Names(["data", "data_"])
    assert [names.numbered("data_"), names.numbered("data_")] == ["data_0", "data_1"]


@pytest.mark.parametrize(
    ("declared", "used", "is_refused"),
    [
        ("volatile int stop; union { double x[9]; float y[9]; } u;", "1", False),
        ("struct { unsigned on : 1; double gain; } s;", "s.gain", False),
        ("struct { unsigned on : 1; double gain; } s;", "s.on", True),
        ("volatile int stop;", "stop", True),
        ("typedef volatile int flag; flag stop;", "stop", True),
        ("union { double x[9]; float y[9]; } u;", "u.y[1]", True),
        ("struct { union { double x; float y; }; } s;", "s.y", True),
    ],
)
def test_hidden_memory_matters_only_where_the_entry_reaches_it(
    tmp_path, declared, used, is_refused
):
    body = f"{J} {I} c[i * n + j] += {used} * a[i * n + j];"
    found = finding.find(codelet_of(tmp_path, body, prelude=declared))
    assert bool(found.nests.get("kernel")) != is_refused
