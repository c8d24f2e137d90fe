"""What a recipe's options become in C, and that the compiler acts on them."""

import pytest

from cti.patching import NotPortableError
from cti.patching.options import carried
from tests.driver import needs_program
from tests.patching.options_kit import (
    FAST,
    FUSED,
    NATIVE,
    WIDE_VECTORS,
    carry,
    compile_in,
    functions,
    having,
    needs_avx2,
    output,
    program,
)

pytestmark = needs_avx2
with_both = pytest.mark.parametrize(
    "compiler", ["gcc", pytest.param("clang", marks=needs_program("clang"))]
)
DISPATCHED = r"\.arch_x86_64_v[34]|[._]avx"

SAXPY = """#include <stdio.h>

static double scaled(double x, double by) { return x * by; }

double hot(int n, double *restrict y, const double *restrict x)
{
    double sum = 0;
    for (int i = 0; i < n; i++) {
        y[i] = scaled(x[i], 1.1) + y[i];
        sum += y[i] * x[i];
    }
    return sum;
}
"""
MAIN = """#include <stdio.h>
double hot(int n, double *y, const double *x);
int main(void)
{
    static double x[999], y[999];
    volatile double tiny = 1e-310;
    for (int i = 0; i < 999; i++)
        x[i] = 1. / (i + 1), y[i] = -1.1 / (i + 1.0001);
    printf("%a %d", hot(999, y, x), tiny * 2 > 0);
}
"""
SUM = """double hot(int n, const double *x)
{
    double sum = 0;
    for (int i = 0; i < n; i++)
        sum += x[i];
    return sum;
}
"""
SCATTER = """double hot(int n, double *y, const double *x, int k)
{
    double sum = 0;
    for (int i = 0; i < n; i++) {
        y[i] += y[i + k] * x[i];
        sum += x[i];
    }
    return sum;
}
"""


def saxpy(compiler="gcc", flags="-O2"):
    return program({"hot.c": SAXPY, "main.c": MAIN}, flags, compiler=compiler)


def dispatched(names):
    return having(DISPATCHED, {name: name for name in names})


@with_both
def test_new_instructions_run_only_behind_dispatch(tmp_path, compiler):
    result = carry(saxpy(compiler), FAST)
    listing = functions(tmp_path, result.codelet)
    assert having(WIDE_VECTORS, listing) & having(FUSED, listing)
    assert having(r"\tv\w+\t", listing) == dispatched(having(r"\tv\w+\t", listing))
    assert result.build_flags == ()
    assert output(tmp_path, result.codelet).endswith(" 1"), "subnormal numbers were flushed"


@with_both
def test_a_native_target_has_one_version(tmp_path, compiler):
    listing = functions(tmp_path, carry(saxpy(compiler), FAST, target="native").codelet)
    assert having(WIDE_VECTORS, listing) == {"hot"}


@with_both
def test_exact_keeps_every_bit(tmp_path, compiler):
    before = saxpy(compiler)
    result = carry(before, FAST, exact=True)
    assert "bit for bit" in result.notes[0]
    assert not having(FUSED, functions(tmp_path, result.codelet))
    assert output(tmp_path, result.codelet) == output(tmp_path, before)


def test_exact_sees_what_the_vectorizer_fuses_unasked(tmp_path):
    source = """void hot(int n, double *restrict c, const double *a, const double *b)
    {
        for (int i = 0; i < 2 * n; i += 2) {
            c[i] = a[i] * b[i] - a[i + 1] * b[i + 1];
            c[i + 1] = a[i] * b[i + 1] + a[i + 1] * b[i];
        }
    }"""
    listing = functions(tmp_path, carry(program({"hot.c": source}), NATIVE, exact=True).codelet)
    assert having(WIDE_VECTORS, listing)
    assert not having(FUSED, listing)


@pytest.mark.parametrize(("flags", "fuses"), [(FAST, True), ("-O3 -march=native", False)])
def test_iso_c_fuses_only_if_the_recipe_did(tmp_path, flags, fuses):
    result = carry(saxpy(flags="-O2 -std=c99 -pedantic"), flags)
    assert bool(having(FUSED, functions(tmp_path, result.codelet))) == fuses


@with_both
def test_fast_math_reorders_sums(tmp_path, compiler):
    result = carry(program({"hot.c": SUM}, compiler=compiler), "-O3 -ffast-math")
    assert having("addpd", functions(tmp_path, result.codelet))


@pytest.mark.parametrize(
    ("compiler", "test"),
    [("gcc", "x[i] != x[i]"), pytest.param("clang", "isnan(x[i])", marks=needs_program("clang"))],
)
def test_fast_math_leaves_tests_for_nan_working(tmp_path, compiler, test):
    source = f"""#include <math.h>
    #include <stdio.h>
    int hot(int n, const double *x)
    {{
        int count = 0;
        for (int i = 0; i < n; i++)
            count += {test};
        return count;
    }}
    volatile double zero;
    int main(void) {{ double x[2] = {{zero / zero}}; printf("%d", hot(2, x)); }}
    """
    result = carry(program({"hot.c": source}, compiler=compiler), FAST)
    assert output(tmp_path, result.codelet) == "1"
    assert any("NaN" in note for note in result.notes)


@with_both
def test_a_simd_pragma_works_without_openmp(tmp_path, compiler):
    edited = SCATTER.replace("    for", "    #pragma omp simd reduction(+:sum)\n    for")
    before = program({"hot.c": SCATTER}, compiler=compiler)
    result = carry(before, "-O3 -fopenmp-simd", {"hot.c": edited})
    assert having("mulpd", functions(tmp_path, result.codelet))
    assert result.build_flags == ()


@with_both
def test_square_roots_are_vectorized_without_errno(tmp_path, compiler):
    source = """#include <math.h>
    void hot(int n, double *x) { for (int i = 0; i < n; i++) x[i] = sqrt(x[i]); }"""
    result = carry(program({"hot.c": source}, compiler=compiler), "-O3 -fno-math-errno")
    assert having("sqrtpd", functions(tmp_path, result.codelet))


def test_fast_math_reaches_the_vector_library(tmp_path):
    source = """#include <math.h>
    void hot(int n, double *x) { for (int i = 0; i < n; i++) x[i] = sin(x[i]) * cos(x[i]); }
    int main(void) { return 0; }"""
    result = carry(program({"hot.c": source}), f"{FAST} -fno-builtin-cos -fno-builtin-cosf")
    assert having("(?s)_ZGV.N.v_sin.*_ZGV.N.v_cos", functions(tmp_path, result.codelet))
    output(tmp_path, result.codelet)


def test_parallel_regions_and_other_files_get_their_own_versions(tmp_path):
    files = {
        "hot.c": """#include "far.h"
        static void near(int n, float *x)
        {
            #pragma omp parallel for
            for (int i = 0; i < n; i++)
                x[i] *= 3;
        }
        void hot(int n, float *x) { near(n, x); far(n, x); }""",
        "far.h": "void far(int, float *);",
        "far.c": '#include "far.h"\nvoid\nfar(n, x)\nint n; float *x;\n{ while (n--) *x++ += 1; }',
    }
    result = carry(program(files, "-O2 -fopenmp"), NATIVE)
    wide = having(WIDE_VECTORS, functions(tmp_path, result.codelet))
    assert {name.partition(".")[0] for name in wide} == {"near", "far"}
    assert wide == dispatched(wide)


def test_a_driver_without_arithmetic_hands_its_freedom_on(tmp_path):
    source = """static void add(int n, double *restrict x, double *restrict sum)
    { for (int i = 0; i < n; i++) *sum += x[i]; }
    void hot(int n, double *x) { add(n, x, x + n); add(n, x + n, x); }"""
    result = carry(program({"hot.c": source}), "-O3 -ffast-math")
    assert having("addpd", functions(tmp_path, result.codelet))


def test_a_function_that_cannot_be_cloned_keeps_its_other_options(tmp_path):
    source = """void hot(int n, float *x)
    {
        static void *next[] = {&&start, &&end};
        goto *next[n < 0];
    start:
        for (int i = 0; i < n; i++) x[i] *= 3;
    end:;
    }"""
    result = carry(program({"hot.c": source}), NATIVE)
    assert having("mulps", functions(tmp_path, result.codelet))
    assert "-march=native" in result.notes[0]


@needs_program("clang")
@pytest.mark.parametrize(("own", "other"), [("gcc", "clang"), ("clang", "gcc")])
def test_another_compiler_still_builds_the_file(tmp_path, own, other):
    compile_in(tmp_path, carry(saxpy(own), FAST).codelet, "-o", "app", compiler=other)


def test_the_block_follows_the_includes_and_keeps_line_endings():
    head = "#include <stdio.h>\n#ifdef _OPENMP\n#include <omp.h>\n#endif\n"
    before = program({"hot.c": (head + SUM).replace("\n", "\r\n")})
    text = carry(before, "-O3").codelet.files["hot.c"].text()
    assert text.replace("\r\n", "\n").startswith(head + "\n/* Compiler options")
    assert text.count("\n") == text.count("\r\n")


def test_the_wrapper_is_left_alone():
    before = program({"hot.c": SAXPY, "main.c": MAIN}, wrapper="main.c")
    assert carry(before, FAST).codelet.files["main.c"] == before.files["main.c"]


def test_an_unoptimized_program_gets_its_level_from_the_build_file(tmp_path):
    result = carry(saxpy(flags="-g"), NATIVE, has_build_file=True)
    assert result.build_flags == ("-O3",)
    assert having(WIDE_VECTORS, functions(tmp_path, result.codelet))


def test_an_unoptimized_program_without_a_build_file_is_optimized_function_by_function(tmp_path):
    result = carry(program({"hot.c": SUM}, "-g"), FAST)
    assert having(WIDE_VECTORS, functions(tmp_path, result.codelet))
    assert "inlines no calls" in result.notes[0]


@needs_program("clang")
def test_what_no_pragma_says_goes_to_the_build_file_or_is_dropped():
    before, flags = program({"hot.c": SUM}, compiler="clang"), "-O3 -mllvm -unroll-count=2"
    assert carry(before, flags, has_build_file=True).build_flags == tuple(flags.split())
    (note,) = carry(before, flags).notes
    assert note.startswith(f"Left out {flags}, which only a command line can give")


def test_another_compiler_and_a_missing_macro_are_refused():
    before = program({"hot.c": SUM})
    after = before.with_keys(compiler="clang")
    with pytest.raises(NotPortableError, match="builds with clang"):
        carried(before, after, target="native", exact=False, has_build_file=True)
    with pytest.raises(NotPortableError, match="needs -DTILE=4"):
        carry(before, "-O2 -DTILE=4")


def test_a_source_that_needs_the_instructions_everywhere_is_refused():
    source = "#ifndef __AVX2__\n#error\n#endif\n" + SUM
    with pytest.raises(NotPortableError, match="does not build"):
        carry(program({"hot.c": SUM}), NATIVE, {"hot.c": source})
