"""What the slicer cannot translate or cannot prove, it says, with the place and a way out."""

import re

import pytest

from cti.errors import InputError
from cti.slicer.refusal import RefusalError
from cti.slicer.slicing import slice_class
from tests.slicer.writing import BODY_LINE, EACH, GRID, slice_body, write_class

DOUBLING = "int f0(int k) { return 1; }" + "".join(
    f"int f{level + 1}(int k) {{ f{level}(k); return f{level}(k); }}" for level in range(20)
)
REFUSED = [
    (EACH + "{ int k[2], &j = k[1]; for (j = 0; j < w; j++) a[i] += j; }", "cannot count a loop"),
    (EACH + "a[i] = a[i - 1] + in[i];", r"writes a\[i\], which another reads as a\[i - 1\]"),
    (EACH + "a[n - 1 - i] = a[i];", "carries a dependence"),
    (EACH + "a[i / 2] = in[i];", "the same element"),
    (EACH + "{ float* p = a + i; p[1] = *p; }", r"writes p\[1\]"),
    (EACH + "{ m_x += in[i]; a[i] = m_x; }", "uses the value so far.*exclusive_scan"),
    (EACH + "{ m_x += in[i]; m_x *= 2; }", "depends on their order"),
    (EACH + "if (in[i] > m_x) { m_x = in[i]; m_i = i; }", "depends on their order"),
    ("float last = 0; " + EACH + "{ a[i] = last; last = in[i]; }", "write last"),
    ("for (int i = 2; i < n; i += 2) a[i] = a[i - 2];", "carries a dependence"),
    ("for (int i = -1; i < unsigned(n); i++) a[i + 1] = 0;", "starts below zero"),
    (EACH + "*a++ = in[i];", "the address in a changes"),
    (EACH + "if (in[i] < 0) break;", "`break` would cancel"),
    (EACH + "if (in[i] < 0) return;", "`return` would cancel"),
    ("for (int i = 1; i < n; i *= 2) a[i] = 0;", "count is not known"),
    (EACH + "{ if (i) goto end; a[i] = 0; end:; }", "no `goto`"),
    (EACH + "{ static int calls; a[i] = calls++; }", "calls is static"),
    (EACH + "a[i] = *new float;", "cannot allocate"),
    (EACH + "if (i < 0) throw 1;", "cannot throw"),
    (EACH + "{ float row[w]; row[0] = 1; a[i] = row[0]; }", "not a constant"),
    (EACH + "{ long double x = in[i]; a[i] = x; }", "long double"),
    (EACH + "{ float x = in[i]; a[i] = *(int*)&x; }", "as another type"),
    (EACH + "{ auto keep = [&] { m_x = in[i]; }; keep(); }", "depends on their order"),
    ("int k = 0; auto f = [k]() mutable { return ++k; }; " + EACH + "a[i] = f();", "write k"),
    (EACH + "{ auto f = [k = i] { return k; }; a[i] = f(); }", "plain captures"),
    (EACH + "if ((i - 9) % 2 == -1) m_i = i;", "depends on their order"),
    ("for (int i = 0; i < n; i += 2) a[(i - 1) / 2] = i;", "the same element"),
    (EACH + "if (unsigned(i - 2) > 1u << 31 && i < 9) m_i = i;", "depends on their order"),
    (EACH + "{ float row[300][300]; row[i][w] = 1; a[i] = row[w][i]; }", "holds over 65,536"),
    pytest.param(EACH + "a[i] = w" + " + w" * 520 + ";", "over 500 operators", id="long sum"),
    (EACH + "a[i] = (__int128)i;", "__int128, and a device has no such type"),
    (EACH + "a[i] = undeclared;", "undeclared identifier"),
]


@pytest.mark.parametrize(("body", "reason"), REFUSED)
def test_a_kernel_is_refused_at_its_line_and_nothing_is_written(tmp_path, body, reason):
    with pytest.raises(RefusalError, match=rf"sample\.h:{BODY_LINE}: .*{reason}") as refused:
        slice_body(tmp_path, body)
    assert re.search(r"\. [A-Z].*\.$", str(refused.value)), "A second sentence tells what to do."
    assert not (tmp_path / "output").exists()


@pytest.mark.parametrize(
    ("before", "body", "line", "reason"),
    [
        ("int g(int); int f(int k) { return k ? g(k - 1) : 0; } int g(int k) { return f(k); }",
         "a[i] = f(i);", 2, "no recursion .f calls g calls f"),
        ("void shift(float* p, int k) { p[k + 1] = p[k]; }", "shift(a, i);", 2, "11 carries"),
        pytest.param(DOUBLING, "a[i] = f20(i);", 2, "over 20,000 calls", id="calls"),
        ("int f(int k, ...) { return k; }", "a[i] = f(1, 2);", BODY_LINE, "any number of arg"),
        ("int total;", "a[i] = total;", BODY_LINE, "total is a global variable"),
        ("float far(float);", "a[i] = far(in[i]);", BODY_LINE, "the body of far"),
        ("union U { int i; float f; };", "{ U u; a[i] = u.f; }", BODY_LINE, "union"),
        ("#include <stdlib.h>", "a[i] = rand();", BODY_LINE, "rand keeps a state"),
        ("#include <stdio.h>", 'printf("%d", i);', BODY_LINE, "cannot print"),
        ('#include "LiteMath.h"', ";", 2, "with -I.*cti_math.h"),
    ],
)  # fmt: skip
def test_what_a_kernel_reaches_is_checked_too(tmp_path, before, body, line, reason):
    with pytest.raises(RefusalError, match=rf"sample\.h:{line}: .*{reason}"):
        slice_body(tmp_path, EACH + body, before=before)


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        (GRID + "a[y * w + x] = a[y * w + (x > 0 ? x - 1 : 0)];", "carries a dependence"),
        (GRID + "if (y > 0) a[y * w + x] += a[(y - 1) * w + x];", "carries a dependence"),
        (GRID + "a[y] = in[x];", "the same element"),
        (GRID + "a[(y * 1920 + x) / 32] = in[x];", "the same element"),
        (EACH + "a[i] = 0;", "Name it kernel1D_Step"),
        (EACH + "{ float s = 0; for (int x = 0; x < w; x++) a[i * w + x] = s += 1; }", "s passes"),
    ],
)
def test_both_loops_of_a_2d_kernel_must_be_parallel(tmp_path, body, reason):
    with pytest.raises(RefusalError, match=reason):
        slice_body(tmp_path, body, depth=2)


@pytest.mark.parametrize(
    ("body", "depth"),
    [
        ("for (int i = 0; i < n / 2; i++) { float x = a[i]; a[i] = a[n-1-i]; a[n-1-i] = x; }", 1),
        ("for (int i = 0; i < w; i++) a[i] += a[i + w];", 1),
        ("for (int i = 2; i < n; i += 2) a[i] = a[i - 1];", 1),
        (EACH + "if (i == 0) a[3] = a[4] = in[i];", 1),
        (EACH + "if (in[i] > 0) m_i = 1;", 1),
        (EACH + "a[int(in[i])] += 1;", 1),
        ("for (int i = n; --i >= 0;) a[i] = (*this).m_x;", 1),
        ("for (unsigned i = 1; i < unsigned(n); i++) if (i - 1 < 1u) m_i = i;", 1),
        pytest.param(EACH + "a[i] = w" + " + w" * 480 + ";", 1, id="long sum"),
        (EACH + "{ int x = i % w, y = i / w; a[y * w + x] *= 2; }", 1),
        (GRID + "if (x > 0 && y > 0 && (x + y) % 2) a[y*w+x] = a[y*w+x-1] + a[(y-1)*w+x];", 2),
        (GRID + "a[x * n + y] = in[y * w + x];", 2),
    ],
)
def test_a_parallel_loop_passes_without_a_word(tmp_path, body, depth):
    assert slice_body(tmp_path, body, depth=depth).warnings == ()


def unrolled(statement):
    return EACH + "{" + " ".join(statement.format(k=k) for k in range(200)) + "}"


def test_one_clash_among_hundreds_of_stores_is_found(tmp_path):
    body = unrolled("a[i * 200 + {k}] = in[i];")
    assert slice_body(tmp_path, body).warnings == ()
    with pytest.raises(RefusalError, match="the same element"):
        slice_body(tmp_path, body.replace("+ 199]", "+ 207]"))


def test_past_the_solvers_limit_updates_are_atomic_and_stores_are_doubted(tmp_path):
    assert slice_body(tmp_path, unrolled("a[i + {k}] += in[i];")).warnings == ()
    assert (tmp_path / "output/kernels/Step.ispc").read_text().count("foreach_active") == 200
    assert slice_body(tmp_path, unrolled("a[{k} * n + i] = in[i];")).unproven


def test_emplace_back_calls_the_constructor(tmp_path):
    before = "#include <vector>\nstruct Hit { float at; Hit(int k, float x) : at(k * x) {} };"
    body = EACH + "m_hits.emplace_back(i, in[i]);"
    slice_body(tmp_path, body, before=before, members="std::vector<Hit> m_hits;")
    assert "new_Hit(i, " in (tmp_path / "output/kernels/Step.ispc").read_text()


def test_the_start_of_a_loop_is_read_once(tmp_path):
    slice_body(tmp_path, "for (int i = int(a[0]); i < n; i++) a[i] += 1;")
    assert (tmp_path / "output/kernels/Step.ispc").read_text().count("a[0]") == 1


def test_a_warning_is_given_once_for_a_line(tmp_path):
    body = EACH + "{ m_v.push_back(1); m_v.push_back(2); }"
    sliced = slice_body(tmp_path, body, before="#include <vector>", members="std::vector<int> m_v;")
    assert len(sliced.warnings) == 1


def test_a_loop_over_a_vector_may_write_to_it_and_not_append_to_it(tmp_path):
    parts = {"before": "#include <vector>", "members": "std::vector<float> m_v;"}
    loop = "for (std::size_t i = 0; i < m_v.size(); i++) "
    assert slice_body(tmp_path, loop + "m_v[i] *= 2;", **parts).warnings == ()
    with pytest.raises(RefusalError, match="the size of a vector that the loop appends to"):
        slice_body(tmp_path, loop + "m_v.push_back(1);", **parts)


@pytest.mark.parametrize(
    "body",
    ["a[int(in[i])] = i;", "a[i] = a[i + w];", "a[i] = a[i ^ w];", "a[i * 1664525u >> 16] = i;"],
)
def test_where_the_analysis_cannot_tell_it_says_so(tmp_path, body):
    (warning,) = slice_body(tmp_path, EACH + body).unproven
    assert f"sample.h:{BODY_LINE}: cannot tell whether" in warning


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("virtual ", "", "5: Run calls kernels and is not virtual"),
        (' [[size("n")]])', ")", r'5: Run gives a to a kernel.*float\* a \[\[size\("n"\)\]\]'),
        ("(n, w, in, a);", "(n, w, a, a);", "11: the loop at line 11 carries a dependence"),
        ("(n, w, in, a);", "(n, w, new float[n], a);", "7: the size of what new float"),
        ("kernel1D_", "", "1: no class here has a kernel"),
    ],
)
def test_a_control_function_is_checked(tmp_path, old, new, reason):
    path = write_class(tmp_path, EACH + "a[i] = in[i + 1];")
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(RefusalError, match=rf"sample\.h:{reason}"):
        slice_class(path, "vulkan", tmp_path / "output")


@pytest.mark.parametrize(
    "call",
    [
        "kernel1D_Step(n, w, in, m_rows[w].data());",
        "float* row = &m_rows.back()[0]; kernel1D_Step(n, w, in, row + 1);",
        "for (auto& row : m_rows) kernel1D_Step(n, w, in, row.data());",
    ],
)
def test_a_row_of_a_vector_of_vectors_goes_to_ispc_alone(tmp_path, call):
    parts = {"before": "#include <vector>", "members": "std::vector<std::vector<float>> m_rows;"}
    path = write_class(tmp_path, EACH + "a[i] = in[i];", **parts)
    path.write_text(path.read_text().replace("kernel1D_Step(n, w, in, a);", call))
    with pytest.raises(RefusalError, match=r"sample\.h:7: .* a vector that another object holds"):
        slice_class(path, "vulkan", tmp_path / "output")
    assert slice_class(path, "ispc", tmp_path / "output").kernels == ("Step",)


def test_a_reduction_may_not_decide_whether_a_helper_stores(tmp_path):
    parts = {"before": "bool mark(float* p) { return *p = 1; }", "members": "bool m_any;"}
    with pytest.raises(RefusalError, match="write m_any"):
        slice_body(tmp_path, EACH + "m_any = m_any || mark(a + i);", **parts)


def test_data_under_a_second_name_in_the_control_function_are_noticed(tmp_path):
    path = write_class(tmp_path, "m_i = 1; " + EACH + "a[i] = in[i + 1] + w;")
    text, call = path.read_text(), "kernel1D_Step(n, w, in, a);"
    path.write_text(text.replace(call, "float* same = a; kernel1D_Step(n, w, same, a);"))
    assert slice_class(path, "ispc", tmp_path / "output").unproven
    text = text.replace("Step(int n, int w", "Step(int n, const int& w")
    path.write_text(text.replace(call, call.replace("w,", "m_i,")))
    with pytest.raises(RefusalError, match="w refers to m_i, which the kernel changes"):
        slice_class(path, "ispc", tmp_path / "output")


def test_a_mistyped_class_or_file_gets_a_suggestion(tmp_path):
    path = write_class(tmp_path, EACH + "a[i] = 0;")
    with pytest.raises(InputError, match='Did you mean "Sample"'):
        slice_class(path, "ispc", tmp_path / "output", class_name="Simple")
    with pytest.raises(InputError, match=r'Did you mean "sample\.h"'):
        slice_class(tmp_path / "simple.h", "ispc", tmp_path / "output")
