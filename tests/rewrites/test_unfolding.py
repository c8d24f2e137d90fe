import ctypes
import itertools
import subprocess

import numpy as np
import pytest
from cti_plugins.techniques.loops import Loops
from cti_plugins.techniques.unfolding import Unfold, gains

from cti.codelet import folder
from cti.errors import UnavailableError
from cti.plugin import devices
from tests.driver import array, needs_program, scalar, write_codelet
from tests.patching.guards_kit import cooked

pytestmark = needs_program("gcc")

SIGNATURE = "void kernel(int n, int m, const double *a, const double *b, double *c)"
HEADERS = "#include <stddef.h>\n#include <string.h>\n"
IJ = "for (int i = 0; i < n; i++)\n        for (int j = 0; j < m; j++)"
DOT = """static double dot(const double *x, const double *y, int count, int stride)
{
    double sum = 0;
    for (int k = 0; k < count; k++)
        sum += x[k] * y[k * stride];
    return sum;
}
"""
CALL = "dot(a + i * n, b + j, n, m)"
PRODUCT = f"{IJ}\n            c[i * m + j] = {CALL};"
SCALE = """static double scale(double *x, int count)
{
    for (int k = 0; k < count; k++)
        x[k] *= 0.5;
    return x[0];
}
"""


def source_of(helpers, body, cpp=False):
    head = "#include <algorithm>\n" * cpp + f"{HEADERS}\n{helpers}\n" + 'extern "C" ' * cpp
    return f"{head}{SIGNATURE}\n{{\n    {body}\n}}\n"


def codelet_of(path, source, flags=(), **keys):
    cpp = 'extern "C"' in source
    file = "kernel.cpp" if cpp else "kernel.c"
    roles = {"a": "in", "b": "in", "c": "inout"}
    arguments = [scalar("n", "n"), scalar("m", "m")]
    arguments += [array(name, role, ["n", "n"]) for name, role in roles.items()]
    keys |= {"language": "c++", "compiler": "g++"} if cpp else {"compiler": "gcc"}
    flags, sizes = ["-O3", "-march=native", *flags], {"n": 300, "m": 290}
    write_codelet(path, "", file=file, sizes=sizes, arguments=arguments, flags=flags, **keys)
    (path / file).write_bytes(source.encode("latin-1"))
    return folder.read(path)


def text_of(codelet):
    return codelet.files[codelet.manifest.sources[0]].read().decode("latin-1")


def offered(codelet):
    technique = Unfold()
    assert not technique.objections(codelet)
    choices = technique.choices(codelet, devices.choose(codelet))
    return technique.apply(codelet, choices[0]) if choices else None


def assert_same_bits(path, old, new):
    kernels = []
    for name, source in (("old", old), ("new", new)):
        cpp = 'extern "C"' in source
        (written := path / f"{name}.{'cpp' if cpp else 'c'}").write_bytes(source.encode("latin-1"))
        command = ["g++" if cpp else "gcc", "-shared", "-fPIC", "-fopenmp", written]
        built = subprocess.run([*command, "-o", path / f"{name}.so"], capture_output=True)
        assert built.returncode == 0, f"{built.stderr.decode('latin-1')}\n{source}"
        kernels.append(ctypes.CDLL(str(path / f"{name}.so")).kernel)
    data = np.random.default_rng(1).random((3, 3000))
    is_signed = not any(word in old for word in ("size_t ", "mem", "std::", "--)", "!="))
    sizes = (-2,) * is_signed + (0, 1, 2, 5, 13)
    for n, m in itertools.product(sizes, sizes):
        results = [data.copy(), data.copy()]
        for kernel, all_three in zip(kernels, results, strict=True):
            kernel(n, m, *(ctypes.c_void_p(one[1000:].ctypes.data) for one in all_three))
        assert results[0].tobytes() == results[1].tobytes(), f"{n=} {m=}\n{old}\n{new}"


COLUMNS = "for (int j = 0; j < m; j++)"
GAINS = {
    "value": (DOT, PRODUCT),
    "in a sum": (DOT, f"{IJ} c[i * m + j] = 0.5 * c[i * m + j] + 2 * {CALL};"),
    "clash": (DOT, f"int k, sum;\n    {IJ} {{ k = 2; sum = 3; c[i * m + j] = k * sum * {CALL}; }}"),
    "nested": (
        DOT + "static void row(int n, int m, const double *a, const double *b, double *out)\n"
        f"{{\n    {COLUMNS}\n        out[j] = dot(a, b + j, n, m);\n}}\n",
        "for (int i = 0; i < n; i++)\n        row(n, m, a + i * n, b, c + i * m);",
    ),
    "axpy": (
        "static void axpy(int n, double f, const double x[], double *y)\n"
        "{\n    for (int i = 0; i < n; i++)\n        y[i] += f * x[i];\n}\n",
        "for (int i = 0; i < n; i++)\n        for (int k = 0; k < n; k++)\n"
        "            axpy(m, a[i * n + k], b + k * m, c + i * m);",
    ),
    "helper that walks": (
        "static double dot(const double *x, const double *y, int count, int stride)\n{\n"
        "    double sum = 0;\n    while (count-- > 0) {\n        sum += *x++ * *y;\n"
        "        y += stride;\n    }\n    return sum;\n}\n",
        PRODUCT,
    ),
    "threads": (DOT, f"#pragma omp parallel for\n    {PRODUCT}"),
    "macro": (
        "#define HERE(f) (f[i * m + j])\n",
        f"{COLUMNS} for (int i = 0; i < n; i++) HERE(c) = -HERE(a) - HERE(b);",
    ),
    "header macro": (
        "#define EACH(v, count) for (int v = 0; v < (count); v++)\n",
        "EACH(j, m) EACH(i, n) c[i * m + j] += a[i * m + j];",
    ),
    "running index": (
        "",
        f"int k = 0;\n    {IJ}\n            c[j * n + i] = a[j * n + i] + b[k++];",
    ),
    "pointer": ("", f"{IJ}\n            c[j * n + i] = a[j * n + i] + *b++;"),
    "C89": (
        "",
        "int i, j, at;\n    const double *row;\n    for (j = 0; j < m; j++)\n"
        "        for (i = 0; i < n; i++) {\n            at = i * m + j;\n"
        "            row = a + i * m;\n            c[at] = row[j] + b[at];\n        }",
    ),
    "while": (
        "",
        "int j = 0;\n    while (j < m) {\n        int i = 0;\n        while (i < n) {\n"
        "            c[i * m + j] += a[i * m + j];\n"
        "            i++;\n        }\n        j++;\n    }",
    ),
    "down": ("", f"{COLUMNS} for (int i = n; i-- > 0;) c[i * m + j] += a[i * m + j];"),
    "unsigned down": (
        "",
        f"size_t h = n;\n    {COLUMNS} for (size_t i = h; i-- > 0;) c[i * m + j] += a[i * m + j];",
    ),
    "steps in the header": (
        "",
        f"const double *p;\n    int i;\n    {COLUMNS}\n"
        "        for (i = 0, p = a + j; i < n; i++, p += m)\n            c[j] += *p;",
    ),
    "to an end": (
        "",
        f"{IJ} {{\n            const double *row = a + i * n, *end = row + n, *q = b + j;\n"
        "            double sum = 0;\n            for (const double *p = row; p < end; p++) {\n"
        "                sum += *p * *q;\n                q += m;\n            }\n"
        "            c[i * m + j] = sum;\n        }",
    ),
    "memset": (
        "",
        "for (int i = 0; i < n; i++) {\n        memset(&c[i * m], 0, m * sizeof *c);\n"
        f"        for (int k = 0; k < 200; k++)\n            {COLUMNS}\n"
        "                c[i * m + j] += a[i + k] * b[k * 3 + j];\n    }",
    ),
    "elem": (
        "static double *elem(double *p, int w, int i, int j) { return p + i * w + j; }\n",
        f"{IJ} for (int k = 0; k < n; k++) *elem(c, m, i, j) += a[i * n + k] * b[j * n + k];",
    ),
    "reference C++": (
        "static double &at(double *p, long w, long i, long j) { return p[i * w + j]; }\n",
        f"{IJ} for (int k = 0; k < n; k++) at(c, m, i, j) += a[i * n + k] * b[j * n + k];",
    ),
}
NEST = f"{IJ} {{ %s }}"
SKIP = "static void skip(const double *&p, int by) { p += by; }\n"
TREACHEROUS = {
    "a pointer that a callee moves C++": (
        SKIP + DOT.replace("sum = 0;", "sum = 0;\n    skip(x, 1);"),
        f"{IJ} c[i * m + j] = dot(a, b + j, n, m);",
    ),
    "a macro that is switched off": (
        "#if 0\n#define at(f) (f[j])\n#else\nstatic double at(const double *f) { return *f; }\n"
        "#endif\n",
        f"{IJ} c[i * m + j] = at(a);",
    ),
    "a member after a space": (
        "struct size { int n, m; };\n"
        "static void add(const struct size *s, int n, double *x)\n"
        "{ for (int k = 0; k < n; k++) x[k] += s -> n; }\n",
        "struct size s = {2, 3}; for (int i = 0; i < n; i++) add(&s, m, c + i);",
    ),
    "a bare macro for an accessor": (
        "#define last n - 1\n"
        "static double *at(double *x, int m, int i, int j) { return &x[i * m + j]; }\n",
        f"{IJ} *at(c, m, last, j) += a[i];",
    ),
    "a bare macro for a count": (
        "#define Half m >> 1\n",
        "for (int i = 0; i < n; i++) for (int j = Half; j-- > 0;) c[j] += a[i];",
    ),
    "a step back": ("", f"const double *p = a; {IJ} {{ c[i] += p[-1 + j] * p[-j / 2]; p++; }}"),
    "short circuit": (SCALE, NEST % "c[500] += j > 2 && scale(c, n) > 0.1;"),
    "stores in an expression": (SCALE, NEST % "c[0] = c[1] + scale(c, n);"),
    "dangling else": (SCALE + DOT, f"{IJ} if (i) if (j) c[j] = {CALL}; else c[i] = 1;"),
    "else if": (DOT, NEST % f"if (i > 2) c[0] += 1; else if ({CALL} > 1) c[j] = 2; else c[j] = 3;"),
    "argument with a step": (DOT, "int k = 0; " + NEST % "c[j] = dot(a + k++, b, n, 1);"),
    "earlier declarator": (DOT, NEST % "int o = j + 1, v = dot(a + o, b, n, 1); c[j] += v;"),
    "conversions": (
        "static int total(float f, char n) { double s = 0; for (int k = 0; k < n; k++) s += f / 2;"
        " return s * 9; }",
        NEST % "c[j] += total(a[j], n + 256) / 2 + total(1, 3);",
    ),
    "shadowed global": (
        "static const double w = 3; static double f(int n) { double s = 0;"
        " for (int k = 0; k < n; k++) s += w; return s; }",
        "double w = 5; " + NEST % "c[j] += w * f(n);",
    ),
    "static": (
        "static double f(int n) { static int calls; for (int k = 0; k < n; k++) calls++;"
        " return calls; }",
        NEST % "c[j] = f(n); c[j + 50] = f(n);",
    ),
    "recursion": (
        "static double f(int n) { double s = 1; for (int k = 0; k < n; k++) s += f(k / 4);"
        " return s; }",
        NEST % "c[j] += f(n);",
    ),
    "early return": (
        "static int f(const double *x, int n) { for (int k = 0; k < n; k++)"
        " if (x[k] > 0.8) return k; return -1; }",
        NEST % "c[j] += f(a + j, n);",
    ),
    "macro redefined": (
        "#define W 2\nstatic double f(int n) { double s = 0; for (int k = 0; k < n; k++) s += W;"
        " return s; }\n#undef W\n#define W 3\n",
        NEST % "c[j] += W * f(n);",
    ),
    "parameter changed": (
        "static double f(int n) { double s = 0; for (; n > 0; n--) s += n; return s; }",
        NEST % "c[j] += f(n);",
    ),
    "argument changed by a store": (
        "static int g; static void f(double *x, int n) { for (int k = 0; k < n; k++)"
        " { g = 0; x[k] += 1; } }",
        NEST % "g = 4; f(c, g);",
    ),
    "swapped names": (
        "static double f(int i, int j) { double s = 0; for (int k = 0; k < i; k++) s += j;"
        " return s; }",
        NEST % "c[j] += f(j, i + 1);",
    ),
    "signs in a macro": ("#define NEG(v) (j-v)\n", NEST % "c[j] += NEG(-1) * NEG(i + 1);"),
    "used after": ("", f"double *p = c; {IJ} *p++ = a[j]; *p = 7;"),
    "step under a condition": ("", f"int k = 0; {IJ} if (a[j] > 0.5) c[k++] = i;"),
    "continue": ("", "int k = 0; " + NEST % "if (j == 1) continue; c[k++] = i;"),
    "used between rows": (
        "",
        f"int k = 0; for (int i = 0; i < n; i++) {{ {COLUMNS} c[k++] = j; c[k] += 1; k++; }}",
    ),
    "triangle": (
        "",
        "int k = 0; for (int i = 0; i < n; i++) for (int j = 0; j < i; j++) c[k++] = j;",
    ),
    "offsets": (
        "",
        "int k = 3; for (int i = 1; i <= n; i++) { for (int j = m; j > 2; j--)"
        " { c[++k] = a[1] * 2 + b[-1 - j]; k += 2; a += 3; b--; } k -= 1; }",
    ),
    "temporary used after": ("", "int at = 0; " + NEST % "at = i + j; c[at] += 1;" + " c[at] = 9;"),
    "temporary from the pass before": (
        "",
        "int at = 0; " + NEST % "c[at] += 1; at = i + j; c[at] *= 2;",
    ),
    "do": ("", f"{COLUMNS} {{ int i = 0; do {{ c[i + j] += 1; i++; }} while (i < n); }}"),
    "while with continue": (
        "",
        f"{COLUMNS} {{ int i = 0, t = 0; while (i < n)"
        " { c[i] += 1; if (!t++) continue; i++; } }",
    ),
    "reference C++": (
        "static void f(double &s, const double *x, int n)"
        " { for (int k = 0; k < n; k++) s += x[k]; }",
        NEST % "f(c[j], c, n); double t = 0; f(t, a, n); c[i] += t;",
    ),
    "algorithms C++": (
        "",
        "for (int i = 0; i < n; i++) { std::fill(c + i, c + i + m, 2.5);"
        " std::copy_n(a + i, m, c + 99); memcpy(c + 200, b + i, sizeof(double) * m);"
        f" {COLUMNS} c[j] += c[99 + j] + c[200 + j]; }}",
    ),
    "method C++": (
        "struct Grid { double *d; int w;"
        " double &operator()(int i, int j) { return d[i * w + j]; } };",
        "Grid g{c, m}; " + NEST % "g(i, j + 1) += a[j];",
    ),
    "assertion": (
        "#include <assert.h>",
        f"int k = 0; {IJ} {{ assert(k == i * m + j); c[k++] = j; }}",
    ),
    "steps of two pointers": ("", NEST % "*c++ = *a++ * *b; b += 2;"),
    "index with a start": ("", "long k = 7; " + NEST % "c[k] = a[k - 1] * k; k += 2;"),
    "unsigned sizes": (
        "",
        "size_t k = 0, w = m, h = n; for (size_t i = 0; i < h; i++)"
        " { for (size_t j = 0; j < w; j++) c[k++] = j; c[k] += 1; k++; }",
    ),
    "bound with an offset": (
        "",
        "for (int i = 0; i < n; i++) for (int j = 0; j + 1 < m; j++) *c++ = j;",
    ),
    "hidden counter": ("", NEST % "{ int i = 3; c[0] = i; } c++;"),
    "counters beside and around": (
        DOT,
        NEST % f"for (int k = 0; k < 3; k++) c[k] += dot(a + k, b, k, 1); c[j] = {CALL} * {CALL};",
    ),
    "count used after": ("", NEST % "int t = 3; while (t--) c[j] += 1; c[i] += t;"),
    "other rows": (
        "static void f(int w, double t[][w], int h) { for (int k = 0; k < h; k++) t[k][0] += 1; }",
        "double (*t)[7] = (void *)c; " + NEST % "f(3, t, n); f(7, t, n);",
    ),
}


@pytest.mark.parametrize("style", GAINS)
def test_code_as_people_write_it_is_unfolded_and_keeps_its_bits(tmp_path, style):
    source = source_of(*GAINS[style], cpp="C++" in style)
    changed = offered(codelet_of(tmp_path / "k", source, ["-fopenmp"] * (style == "threads")))
    assert changed
    assert_same_bits(tmp_path, source, text_of(changed))
    assert not offered(changed)


@pytest.mark.parametrize(
    ("style", "place"), [("elem", "*elem(c, m, i, j)"), ("reference C++", "at(c, m, i, j)")]
)
def test_a_swap_sees_through_an_accessor_and_keeps_its_call(tmp_path, style, place):
    body = f"{COLUMNS} for (int i = 0; i < n; i++) {place} += a[i * m + j];"
    source = source_of(GAINS[style][0], body, cpp="C++" in style)
    changed = text_of(cooked(codelet_of(tmp_path / "k", source), "loops").codelet)
    assert changed.index("int i = 0") < changed.index("int j = 0") < changed.index(place)
    assert_same_bits(tmp_path, source, changed)


@pytest.mark.parametrize("case", TREACHEROUS)
def test_treacherous_code_keeps_its_bits_whether_or_not_it_gains(tmp_path, case):
    source = source_of(*TREACHEROUS[case], cpp="C++" in case)
    changed = text_of(gains._unfolded(codelet_of(tmp_path / "k", source), None).codelet)
    if changed != source:
        assert_same_bits(tmp_path, source, changed)


def test_a_pointer_that_a_callee_has_moved_may_lead_anywhere_in_its_array(tmp_path):
    nest = f"{COLUMNS} for (int i = 0; i < n; i++) c[i * m + j] = p[i * m + j] + 1;"
    for by_reference in (False, True):
        helper = SKIP if by_reference else SKIP.replace("*&", "*")
        source = source_of(helper, f"const double *p = c; skip(p, m - 1); {nest}", cpp=True)
        codelet = codelet_of(tmp_path / str(by_reference), source.partition("\n")[2])
        assert bool(Loops().choices(codelet, devices.choose(codelet))) != by_reference


def test_a_patch_keeps_comments_line_ends_and_bytes(tmp_path):
    helper = "/* Gr\xf6\xdfe */\n" + DOT.replace("sum = 0;", "sum = 0; // d\xe9but")
    source = source_of(helper, PRODUCT + " // done").replace("    ", "\t").replace("\n", "\r\n")
    body = f"""{IJ} {{
            /* Gr\xf6\xdfe */
            const double *x = a + i * n;
            const double *y = b + j;
            double sum = 0; // d\xe9but
            for (int k = 0; k < n; k++)
                sum += x[k] * y[k * m];
            c[i * m + j] = sum; // done
        }}"""
    expected = source_of("", body).replace("\n\n\n", "\n\n").replace("    ", "\t")
    assert text_of(offered(codelet_of(tmp_path, source))) == expected.replace("\n", "\r\n")


def test_only_the_nests_that_gain_are_edited(tmp_path):
    chain = NEST % "c[0] = dot(c, c, n, 1);"
    changed = text_of(offered(codelet_of(tmp_path, source_of(DOT, f"{chain}\n    {PRODUCT}"))))
    assert [part in changed for part in (chain, DOT, CALL)] == [True, True, False]


def test_nothing_is_offered_without_a_later_gain(tmp_path):
    assert not offered(codelet_of(tmp_path, source_of(DOT, NEST % "c[0] = dot(c, c, n, 1);")))


def test_the_advice_names_the_call_and_a_stale_choice_is_refused(tmp_path):
    codelet, technique = codelet_of(tmp_path, source_of(DOT, PRODUCT)), Unfold()
    (choice,) = technique.choices(codelet, devices.choose(codelet))
    advice = technique.explain(codelet, choice)
    assert advice.title == "inline dot at kernel.c:16"
    assert (advice.exact, advice.edits_source, advice.sites[0].first_line) == (True, True, 16)
    assert technique.traits(codelet, choice) == {"unfold": "yes"}
    with pytest.raises(UnavailableError):
        technique.apply(codelet, {"result": "other"})


@pytest.mark.parametrize("file", ["dot.h", "dot.c"])
def test_a_helper_is_inlined_from_a_header_but_not_from_another_source(tmp_path, file):
    is_header = file.endswith("h")
    (tmp_path / file).write_text(DOT if is_header else DOT.removeprefix("static "))
    prototype = DOT.partition("\n")[0].removeprefix("static ") + ";"
    source = source_of('#include "dot.h"' if is_header else prototype, PRODUCT)
    codelet = codelet_of(tmp_path, source, sources=["kernel.c", *[file] * (not is_header)])
    changed = gains._unfolded(codelet, None).codelet
    assert (CALL not in text_of(changed)) == is_header
    assert changed.files[file].digest == codelet.files[file].digest
