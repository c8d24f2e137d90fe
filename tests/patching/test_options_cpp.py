"""What a recipe's options become in C++, where most of a loop's body is calls."""

import pytest

from tests.driver import needs_program
from tests.patching.options_kit import (
    FAST,
    NATIVE,
    WIDE_VECTORS,
    carry,
    functions,
    having,
    needs_avx2,
    output,
    program,
)

pytestmark = [needs_avx2, needs_program("g++")]

MESH = """#pragma once
#include <algorithm>
#include <cmath>
#include <vector>
struct Mesh {
    std::vector<double> values;
    double &at(int i) { return values[i]; }
    double doubled(int i) { return 2 * at(i); }
};
"""
LOOP = "{ for (int i = 0; i < n; i++) x[i] *= 3; }"


@pytest.mark.parametrize("target", ["portable", "native"])
def test_accessors_and_the_library_are_still_inlined(tmp_path, target):
    source = """#include "mesh.h"
    double hot(Mesh &mesh, int n)
    {
        double sum = 0;
        for (int i = 0; i < n; i++)
            sum += std::max(std::abs(mesh.doubled(i)), 0.5) + std::sqrt(float(i));
        return sum;
    }"""
    result = carry(program({"hot.cpp": source, "mesh.h": MESH}), FAST, target=target)
    listing = functions(tmp_path, result.codelet)
    assert having(r"vaddpd.*%[yz]mm", listing)
    assert not having(r"call\t_Z", listing)


HOT = "void hot(int n, float *x)"
KINDS = {
    "template": ("hot<float>", f"template <class T>\nvoid hot(int n, T *x) {LOOP}", ""),
    "inline": ("hot", f"inline {HOT} {LOOP}", ""),
    "method in its class": ("A::hot", f"struct A {{\npublic:\n  {HOT} const {LOOP} }};", ""),
    "method": ("A::hot", f"struct A {{ {HOT}; }};", f"void A::hot(int n, float *x) {LOOP}"),
    "C linkage": ("hot", f'extern "C" {HOT};', f'extern "C" {HOT} {LOOP}'),
}


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_function_is_cloned_and_links_from_two_files(tmp_path, kind):
    entry, header, source = KINDS[kind]
    call = entry.replace("::", "().")
    include = '#include "hot.h"\n'
    files = {
        "hot.cpp": f"{include}{source}\nvoid use(int n, float *x) {{ {call}(n, x); }}",
        "main.cpp": f"{include}int main(int n, char **) {{ float x[9] = {{}}; {call}(n, x); }}",
        "hot.h": header,
    }
    result = carry(program(files, entry=entry), NATIVE)
    assert having(WIDE_VECTORS, functions(tmp_path, result.codelet))
    output(tmp_path, result.codelet)


def test_an_exception_leaves_a_cloned_function(tmp_path):
    source = f"""extern "C" int puts(const char *);
    void hot(int n, float *x) {{ if (n < 2) throw 1; {LOOP} }}
    int main(int n, char **) {{ try {{ hot(n, 0); }} catch (int) {{ puts("caught"); }} }}"""
    result = carry(program({"hot.cpp": source}), FAST)
    assert having(WIDE_VECTORS, functions(tmp_path, result.codelet))
    assert result.notes == ()
    assert output(tmp_path, result.codelet) == "caught\n"


def test_math_goes_to_the_build_file_where_the_library_would_not_be_inlined(tmp_path):
    source = """#include <numeric>
    double hot(int n, double *x) { return x[n] * std::accumulate(x, x + n, 0.0); }"""
    result = carry(program({"hot.cpp": source}), FAST, has_build_file=True)
    assert "-fassociative-math" in result.build_flags
    assert having(r"vaddpd.*%[yz]mm", functions(tmp_path, result.codelet))


def test_a_stand_in_for_the_library_keeps_the_types_of_other_instances(tmp_path):
    source = """#include <cmath>
    #include <cstdio>
    template <class T> T root(T x) { return std::pow(std::abs(x), T(1) / 2); }
    void hot(int n, float *x) { for (int i = 0; i < n; i++) x[i] = root(x[i]); }
    int main(int n, char **) { std::printf("%.12f %d", root(-2. * n), root(-n)); }"""
    result = carry(program({"hot.cpp": source}), FAST)
    assert "cti_pow(cti_abs(x)" in result.codelet.files["hot.cpp"].text()
    assert output(tmp_path, result.codelet) == "1.414213562373 1"
