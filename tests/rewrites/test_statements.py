import os
import subprocess

import pytest
from cti_plugins import toolchain
from cti_plugins.techniques.statements import invariants, vector_math
from cti_plugins.techniques.statements.arithmetic import Arithmetic
from cti_plugins.techniques.statements.restrict import Restrict
from cti_plugins.techniques.statements.vector_math import VectorMath

from cti.codelet import folder
from cti.errors import UnavailableError
from cti.execution import runner
from cti.execution.bench import Settings
from cti.plugin import devices
from tests.driver import array, needs_program, scalar, write_codelet
from tests.rewrites import random_statements

EXACT = ["-O3", "-march=native", "-ffp-contract=off", "-fno-math-errno"]
FAST = ["-O3", "-march=native", "-ffast-math"]
FOR = "for (int i = 0; i < n; i++)"
TYPES = {"double": "float64", "float": "float32", "int": "int32"}
CXX = {"language": "c++", "file": "kernel.cpp"}


def whole(path, source, number="double", flags=EXACT, **keys):
    arrays = [array(name, "inout", ["n", "n"], TYPES[number]) for name in "abc"]
    keys |= {"sizes": {"n": 37}, "arguments": [scalar("n", "n"), *arrays], "flags": flags}
    return folder.read(write_codelet(path, source, **keys))


def codelet_of(path, body, number="double", flags=EXACT, prelude="", **keys):
    signature = f"void kernel(int n, {number} *a, {number} *b, {number} *c)"
    source = f"#include <math.h>\n{prelude}\n{signature}\n{{\n{body}\n}}\n"
    return whole(path, source, number, flags, **keys)


def text_of(codelet):
    return codelet.files[codelet.manifest.sources[0]].read().decode("latin-1")


def offers(technique, codelet):
    assert not Arithmetic().objections(codelet)
    return technique.choices(codelet, devices.choose(codelet))


def checked(technique, codelet):
    """The result, which must be right, as exact as it claims, and final."""
    (choice,) = offers(technique, codelet)
    changed = technique.apply(codelet, choice)
    backend, device = devices.backend_for(codelet), devices.choose(codelet)
    with runner.start(codelet, backend, device, Settings()) as started:
        trial = started.recheck(changed, started.measure(changed))
    assert trial.ok, f"{trial.message}\n{trial.log}\n{text_of(changed)}"
    if "-ffast-math" not in codelet.flags:
        assert technique.explain(codelet, choice).exact
        assert trial.identical, text_of(changed)
    assert not offers(technique, changed), text_of(changed)
    return changed


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (f"{FOR} if (b[i] < a[i]) a[i] = b[i];", "a[i] = b[i] < a[i] ? b[i] : a[i];"),
        (
            f"{FOR} if (a[i] < .2) {{ a[i] = 0; }} else if (a[i] > .8) a[i] -= b[i] - 1;",
            "a[i] = a[i] < .2 ? 0 : a[i] > .8 ? a[i] - (b[i] - 1) : a[i];",
        ),
        (
            f"{FOR}\n  if (b[i] < a[i]) {{ // nearer\n    a[i] = b[i];\n  }}",
            "  // nearer\n  a[i] = b[i] < a[i] ? b[i] : a[i];",
        ),
        (f"#define step .1 + .2\n{FOR} if (a[i] > .5) a[i] -= step;", "a[i] - (step) : a[i];"),
        (f"{FOR} c[i] = fmax(a[i], fmin(b[i], 0.5));", "larger(a[i], smaller(b[i], 0.5))"),
        (
            f"{FOR}\n  for (int j = 0; j < i; j++)\n    c[i * n + j] *= log(b[i - 1]); // why",
            f"{FOR} {{\n  const double log_b = 0 < i ? log(b[i - 1]) : 0;\n"
            "  for (int j = 0; j < i; j++)\n    c[i * n + j] *= log_b; // why\n}",
        ),
        (
            f"if (n > 2) {FOR} c[i] *= exp(b[0]); else c[0] = 0;",
            f"{{ const double exp_b = 0 < n ? exp(b[0]) : 0; {FOR} c[i] *= exp_b; }} else",
        ),
    ],
)
def test_exact_edits_read_well_and_keep_every_bit(tmp_path, body, expected):
    assert expected in text_of(checked(Arithmetic(), codelet_of(tmp_path, body)))


@pytest.mark.parametrize(
    ("why", "body"),
    [
        ("a new store", f"{FOR} if (b[i] < .5) a[i] = b[i];"),
        ("a new load", f"{FOR} if (i > 0 && a[i - 1] < .5) a[i - 1] = 1;"),
        ("a side effect", f"int k = 0; {FOR} if (a[i] < b[k++]) a[i] = 1;"),
        ("threads", f"#pragma omp parallel for\n{FOR} if (b[i] < a[i]) a[i] = b[i];"),
        ("a macro", f"#define LOW(x, y) if (y < x) x = y\n{FOR} LOW(a[i], b[i]);"),
        ("gcc selects", f"double m = 0; {FOR} if (a[i] > m) m = a[i]; c[0] = m;"),
        ("gcc hoists", f"double t = b[0]; {FOR} c[i] *= cos(t);"),
        ("not exact", f"{FOR} c[i] = pow(a[i], 3) / b[0];"),
        ("it changes", f"{FOR} c[i] *= cosh(c[3]);"),
        ("an alias changes it", f"double *p = b + 1; {FOR} p[i] *= cosh(b[3]);"),
        ("a pointer changes it", f"double t = 1, *p = &t; {FOR} *p = c[i] * cosh(t);"),
        ("the header sets it", "int i, k = 0; for (k = 2, i = 0; i < n; i++) c[i] *= cosh(k);"),
        ("a guarded load", f"{FOR} if (n > 99) c[i] = cosh(b[99 * n]);"),
        ("a guarded division", f"{FOR} {{ if (n == 37) break; c[i] = cosh(5 / (n - 37)); }}"),
        ("a pragma", f"double t = b[0];\n#pragma GCC unroll 2\n{FOR} c[i] *= cosh(t);"),
        (
            "collapsed loops",
            f"#pragma omp parallel for collapse(2)\n{FOR}\n"
            "for (int j = 0; j < n; j++) c[i * n + j] *= cosh(b[i]);",
        ),
    ],
)
def test_statements_stay_where_an_edit_would_be_wrong_or_idle(tmp_path, why, body):
    codelet = codelet_of(tmp_path, body)
    for flags in (EXACT, EXACT[:-1]):
        assert not offers(Arithmetic(), codelet.with_keys(flags=tuple(flags))), why


@pytest.mark.parametrize(
    ("statement", "keys", "expected"),
    [
        ("c[i] = 0.3 * a[i] + exp(-b[i] / 2);", {}, "0.3f * a[i] + expf(-b[i] / 2);"),
        ("c[i] += sin(2 * M_PI * a[i]);", {}, "sinf(2 * (float)M_PI * a[i]);"),
        ("c[i] = std::pow(a[i], 3) * 0.1;", CXX, "std::pow(a[i], 3.0f) * 0.1f;"),
        ("c[i] = std::max(0.1, a[i] * 0.3);", CXX, "std::max(0.1f, a[i] * 0.3f);"),
        ("c[i + 1] = (c[i] + a[i]) / (b[0] + 2);", {}, "(c[i] + a[i]) * inverse_b;"),
        ("c[i] = 0.25 * (a[i] + b[i]);", {}, None),
        ("c[i] = 0.3 * i * a[i];", {}, None),
        ("c[i] = 0.3 * (double)a[i] + b[i];", {}, None),
        ("c[i] = 1e-50 * a[i] * 1e50;", {}, None),
        ("c[i] = a[i] / b[0];", {}, None),
    ],
)
def test_fast_math_allows_float_literals_and_reciprocals(tmp_path, statement, keys, expected):
    prelude = "#include <algorithm>\n#include <cmath>" if keys else ""
    codelet = codelet_of(tmp_path, f"{FOR} {statement}", "float", FAST, prelude, **keys)
    if expected:
        assert expected in text_of(checked(Arithmetic(), codelet))
    else:
        assert not offers(Arithmetic(), codelet)
    assert not offers(Arithmetic(), codelet.with_keys(flags=tuple(EXACT)))


def test_a_call_is_hoisted_for_errno_only_while_it_sets_it(tmp_path):
    body = f"double t = b[0];\n{FOR}\n  for (int j = 0; j < n; j++)\n    c[i * n + j] *= cosh(-t);"
    codelet = codelet_of(tmp_path, body)
    assert not offers(Arithmetic(), codelet)
    changed = checked(Arithmetic(), codelet.with_keys(flags=tuple(EXACT[:-1])))
    assert f"const double cosh_t = cosh(-t);\n{FOR}\n" in text_of(changed)


def test_the_reciprocal_of_a_float_is_a_double_among_doubles(tmp_path):
    body = f"float s = b[0]; {FOR} c[i + 1] = (c[i] + a[i]) / (s + (float)b[1]);"
    assert "= 0 < n ? 1.0 / (s" in text_of(
        checked(Arithmetic(), codelet_of(tmp_path, body, flags=FAST))
    )


def test_a_template_keeps_its_precision(tmp_path):
    prelude = f"template <class T> void blend(int n, T *x) {{ {FOR} x[i] = 0.3 * x[i] + 0.1; }}"
    codelet = codelet_of(tmp_path, "blend(n, a);", "float", FAST, prelude, **CXX)
    assert not offers(Arithmetic(), codelet)


def test_a_struct_field_is_hoisted_past_stores_to_its_arrays(tmp_path):
    prelude = (
        "struct grid { double rate, *u; };\n"
        f"static void decay(int n, struct grid *g) {{ {FOR} g->u[i] *= exp(g->rate); }}"
    )
    codelet = codelet_of(tmp_path, "struct grid g = {b[0], c}; decay(n, &g);", prelude=prelude)
    assert "g->u[i] *= exp_rate;" in text_of(checked(Arithmetic(), codelet))


def test_line_ends_and_foreign_bytes_stay(tmp_path):
    codelet_of(tmp_path, f"/* GREETING */\n{FOR}\n  c[i] = fmax(c[i], exp(b[0]));")
    file = tmp_path / "kernel.c"
    file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n").replace(b"GREETING", b"gr\xfc\xdf"))
    text = text_of(checked(Arithmetic(), folder.read(tmp_path)))
    assert "/* gr\xfc\xdf */" in text
    assert text.count("\n") == text.count("\r\n")


def test_a_choice_gives_only_the_text_that_it_names(tmp_path):
    codelet = codelet_of(tmp_path, f"{FOR} if (b[i] < a[i]) a[i] = b[i];")
    (choice,) = offers(Arithmetic(), codelet)
    assert Arithmetic().explain(codelet, choice).title.endswith("at kernel.c:5")
    assert Arithmetic().traits(codelet, choice) == {"select": "yes"}
    with pytest.raises(UnavailableError):
        Arithmetic().apply(codelet, {**choice, "result": "another"})


def test_a_failed_analysis_is_only_an_objection(tmp_path, monkeypatch):
    monkeypatch.setattr(invariants, "rewrite", lambda *_: 1 / 0)
    codelet = codelet_of(tmp_path, f"{FOR} c[i] *= exp(b[17]);")
    assert not Arithmetic().choices(codelet, devices.choose(codelet))
    assert "ZeroDivisionError" in Arithmetic().objections(codelet)[0]


@pytest.mark.parametrize("flags", [EXACT, FAST], ids=["exact", "fast"])
@pytest.mark.parametrize("seed", range(int(os.environ.get("CTI_RANDOM_STATEMENTS", 1))))
def test_random_statements_keep_their_results(tmp_path, seed, flags):
    count = 30
    source = random_statements.program(seed, count, finite=flags is FAST)
    arrays = [array(name, "inout", [count, "n"], "float32") for name in "ab"]
    arguments = [scalar("n", "n"), *arrays, array("k", "inout", [count, "n"], "int32")]
    write_codelet(tmp_path, source, sizes={"n": 23}, arguments=arguments, flags=flags)
    checked(Arithmetic(), folder.read(tmp_path))


SUMS = f"{{ {FOR} for (int j = 0; j < n; j++) c[i] += %s * b[j]; }}\n"
FLAT = "void sums(int n, int *a, int *b, int *c) " + SUMS % "a[j]"
ENTRY = "void kernel(int n, int *a, int *b, int *c) { %s }\n"


@pytest.mark.parametrize(
    ("source", "keys", "expected"),
    [
        (
            "void sums(int, int *, int *, int *);\n" + FLAT + ENTRY % "sums(n, a, b, c);",
            {},
            "sums(int n, int *restrict a, int *restrict b, int *restrict c)",
        ),
        (FLAT + ENTRY % "sums(n, a, b, c);", CXX, "int *__restrict c"),
        (FLAT + ENTRY % "sums(n, a, b, c);", {"flags": [*EXACT, "-std=gnu99"]}, "*restrict c"),
        (
            "typedef int *row;\nvoid kernel(int n, int a[n][n], int b[], row c) "
            + SUMS % "a[i][j]",
            {},
            "int a[restrict n][n], int b[restrict], row restrict c",
        ),
    ],
)
def test_pointers_are_marked_as_they_are_declared(tmp_path, source, keys, expected):
    assert expected in text_of(checked(Restrict(), whole(tmp_path, source, "int", **keys)))


@pytest.mark.parametrize(
    "source",
    [
        FLAT + ENTRY % "sums(n, a, c + 1, c); sums(n, c, b, c);",
        FLAT + ENTRY % "if (n < 9) a = b = c; sums(n, a, b, c);",
        FLAT + ENTRY % "sums(n, a, b, c);" + "void other(int *x) { sums(1, x, x, x); }",
        FLAT + ENTRY % "sums(n, a, b, c);" + "void *table[] = {sums};",
        FLAT.replace("sums", "kernel") + "int main(void) { int x[1] = {0}; kernel(1, x, x, x); }",
        ENTRY % f"{FOR} c[i] = a[i] + b[i];",
        "typedef int row[37];\nvoid kernel(int n, row a, row b, row c) " + SUMS % "a[j]",
    ],
    ids=[
        "overlap",
        "set to another",
        "another caller",
        "a pointer to it",
        "main",
        "no obstacle",
        "array type",
    ],
)
def test_restrict_is_not_offered_where_it_is_wrong_or_idle(tmp_path, source):
    assert not offers(Restrict(), whole(tmp_path, source, "int"))


def calls_after_export(codelet, path):
    codelet.write_code(path)
    for name, text in devices.backend_for(codelet).wrapper(codelet).items():
        (path / name).parent.mkdir(exist_ok=True)
        (path / name).write_text(text)
    subprocess.run(["make", "build"], cwd=path, check=True, capture_output=True)
    return (path / "wrapper" / "run").read_bytes()


def require_library(codelet):
    if not vector_math._works(codelet.with_keys(compiler="gcc", language="c"), "apart"):
        pytest.skip("there is no vector math library")


@pytest.mark.parametrize(
    ("family", "number", "keys"),
    [("gcc", "double", {}), ("gcc", "float", CXX), ("clang", "double", {})],
)
def test_sine_and_cosine_reach_the_vector_library(tmp_path, family, number, keys):
    if not (compiler := toolchain.find(family, keys.get("language", "c"))):
        pytest.skip(f"{family} is not installed")
    scope, prelude = ("std::", "#include <cmath>") if keys else ("", "")
    body = f"{FOR} c[i] = {scope}sin(a[i]) + b[i] * {scope}cos(a[i]);"
    codelet = codelet_of(tmp_path, body, number, FAST, prelude, compiler=compiler.command, **keys)
    require_library(codelet)
    assert not VectorMath().choices(codelet.with_keys(flags=tuple(EXACT)), devices.choose(codelet))
    program = calls_after_export(checked(VectorMath(), codelet), tmp_path / "exported")
    assert b"v_cos" in program
    assert b"v_sin" in program


@needs_program("gfortran")
def test_fortran_reaches_the_vector_library(tmp_path):
    source = (
        "subroutine kernel(n, a, b, c)\ninteger n, i\nreal(8) a(n, n), b(n, n), c(n, n)\n"
        "do i = 1, n\nc(i, 1) = sin(a(i, 1)) + b(i, 1) * cos(a(i, 1))\nend do\nend\n"
    )
    codelet = whole(tmp_path, source, flags=FAST, language="fortran", file="kernel.f90")
    require_library(codelet)
    if not vector_math._works(codelet, "apart"):
        pytest.skip("this gfortran has no pass of that name")
    assert b"v_cos" in calls_after_export(checked(VectorMath(), codelet), tmp_path / "exported")
