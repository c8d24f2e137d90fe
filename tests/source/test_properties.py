"""Generated inputs for the parsers and the formulas."""

import itertools
import math

from hypothesis import given, settings
from hypothesis import strategies as st

from cti.codelet import expressions
from cti.codelet.files import File
from cti.source import reading, serial
from cti.source.polynomial import Polynomial
from cti.source.program import Program
from cti.source.request import Request
from tests.source.kernels import codelet_of

SIZES = {"n": 7, "m": 5}
polynomials = st.recursive(
    (st.integers(-9, 9) | st.sampled_from(list(SIZES))).map(Polynomial.of),
    lambda inner: st.builds(lambda a, b, c: a * b - c, inner, inner, inner),
    max_leaves=6,
)


def value(formula):
    return expressions.evaluate(str(formula), SIZES)


@given(polynomials, polynomials)
def test_a_polynomial_is_written_as_an_expression_of_the_same_value(a, b):
    assert value(a * b - a) == value(a) * value(b) - value(a)


@given(polynomials, polynomials.filter(bool))
def test_division_leaves_the_rest(a, b):
    quotient, rest = divmod(a, b)
    assert quotient * b + rest == a


loops = st.tuples(
    st.integers(0, 2), st.sampled_from(["n", "m", "n - 1", "m + 2"]), st.integers(1, 3)
)
factors = st.sampled_from(["1", "3", "n", "m", "n * m"])


@settings(max_examples=12)
@given(st.lists(st.tuples(loops, factors), min_size=1, max_size=3), st.integers(0, 4))
def test_a_drafted_shape_holds_every_index(tmp_path_factory, levels, offset):
    heads = (
        f"for (int i{at} = {first}; i{at} < {end}; i{at} += {step})"
        for at, ((first, end, step), _) in enumerate(levels)
    )
    index = " + ".join(f"i{at} * {factor}" for at, (_, factor) in enumerate(levels))
    source = f"void f(int n, int m, float *x) {{ {' '.join(heads)} x[{index} + {offset}] = 1; }}"
    codelet = codelet_of(tmp_path_factory.mktemp("nest"), source, **SIZES)
    terms = (
        [i * value(factor) for i in range(first, value(end), step)]
        for (first, end, step), factor in levels
    )
    largest = max(map(sum, itertools.product(*terms))) + offset
    assert largest < math.prod(codelet.shape(codelet.arrays[0]))


SOURCES = {
    (
        "c",
        "f.c",
    ): "double f(int n, double *x) { for (int i = 0; i < n; i++) x[i] += i; return *x; }",
    ("fortran", "f.f90"): "subroutine f(n, x)\nreal x(n)\ndo i = 1, n\nx(i) = i\nend do\nend\n",
}


@settings(max_examples=16)
@given(st.sampled_from(list(SOURCES)), st.integers(0, 70), st.integers(0, 9), st.binary(max_size=3))
def test_damaged_text_never_brings_the_parser_down(key, at, lost, noise):
    (language, file), whole = key, SOURCES[key].encode()
    files = {file: File.of(whole[:at] + noise + whole[at + lost :])}
    program = reading.answer(Request(language, (file,), "f"), files)
    assert not [problem for problem in program.problems if problem.message.startswith("the parser")]
    assert serial.loads(serial.dumps(program), Program) == program
