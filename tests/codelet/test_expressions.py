import pytest
from hypothesis import given
from hypothesis import strategies as st

from cti.codelet.expressions import ExpressionError, evaluate

OPERATORS = ["+", "-", "*", "/", "//", "%", "<", "<=", "==", "!=", ">", "and", "or"]
expressions = st.recursive(
    st.sampled_from(["a", "b", "0", "1", "3", "2.5"]),
    lambda inner: st.one_of(
        st.builds("({} {} {})".format, inner, st.sampled_from(OPERATORS), inner),
        st.builds("({} < {} <= {})".format, inner, inner, inner),
        st.builds("({} if {} else {})".format, inner, inner, inner),
        st.builds("({} in [{}, {}])".format, inner, inner, inner),
        st.builds("(not {})".format, inner),
        st.builds("min({}, -{})".format, inner, inner),
    ),
    max_leaves=10,
)


@given(expressions, st.integers(-9, 9), st.integers(-9, 9))
def test_an_expression_means_what_it_does_in_python(text, a, b):
    try:
        expected = eval(text, {"a": a, "b": b})
    except ZeroDivisionError:
        with pytest.raises(ExpressionError, match="has no value"):
            evaluate(text, {"a": a, "b": b})
    else:
        assert repr(evaluate(text, {"a": a, "b": b})) == repr(expected)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("open('x')", "not allowed"),
        ("n.real", "not allowed"),
        ("[i for i in n]", "not allowed"),
        ("9 ** 9 ** 9", "too large"),
        ("'x' * n", "needs numbers"),
        ("n > 1 && n < 4", 'Write "and"'),
        ("nn + 1", 'Did you mean "n"'),
        ("(" * 900 + "n", "not an expression"),
    ],
)
def test_anything_else_is_refused_with_a_reason(text, words):
    with pytest.raises(ExpressionError, match=words):
        evaluate(text, {"n": 2})
