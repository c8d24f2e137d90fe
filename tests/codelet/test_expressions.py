import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cti.codelet import space
from cti.codelet.expressions import ExpressionError, evaluate
from cti.codelet.manifest import Tuning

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


@pytest.mark.parametrize(
    ("constraint", "count"), [("2 <= a*b < 8", 9), ("not a > b", 10), ("n % a == 0", 12)]
)
def test_constraints_leave_the_right_number_of_configurations(constraint, count):
    tuning = Tuning(constraints=[constraint], parameters={"a": [1, 2, 3, 4], "b": [1, 2, 3, 4]})
    assert len(list(space.configurations(tuning, {"n": 6}))) == count


@given(st.lists(expressions.filter(lambda text: not set("/%") & set(text)), max_size=3))
def test_pruning_gives_the_same_space_as_filtering_every_combination(constraints):
    lists = {"a": [3, 0, -1], "c": [1, 2], "b": [1, 2, 0]}
    everything = (dict(zip(lists, v, strict=True)) for v in itertools.product(*lists.values()))
    expected = [c for c in everything if all(eval(text, dict(c)) for text in constraints)]
    tuning = Tuning(constraints=constraints, parameters=lists)
    assert list(space.configurations(tuning, {})) == expected
