import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cti.codelet.expressions import ExpressionError
from cti.codelet.manifest import Tuning
from cti.codelet.space import Space
from cti.codelet.t1 import values

OPERATORS = ["+", "-", "*", "/", "//", "%", "<", "<=", "==", "!=", "and", "or"]
CONSTRAINTS = st.recursive(
    st.sampled_from(["a", "b", "c", "flag", "0", "3", "2.5", "2**61", "(word == 'x')"]),
    lambda inner: st.one_of(
        st.builds("({} {} {})".format, inner, st.sampled_from(OPERATORS), inner),
        st.builds("({} < {} <= {})".format, inner, inner, inner),
        st.builds("({} if {} else {})".format, inner, inner, inner),
        st.builds("({} not in [{}, {}])".format, inner, inner, inner),
        st.builds("(not {})".format, inner),
        st.builds("min({}, -{})".format, inner, inner),
    ),
    max_leaves=6,
)


def space_of(constraints, sizes=None, **parameters):
    return Space.of(Tuning(constraints=constraints, parameters=parameters), sizes or {})


@pytest.mark.parametrize(
    ("constraint", "count"),
    [("2 <= a*b < 8", 9), ("not a > b", 10), ("n % a == 0", 12), ("n < 0", 0)],
)
def test_constraints_leave_the_right_number_of_configurations(constraint, count):
    space = space_of([constraint], {"n": 6}, a=[1, 2, 3, 4], b=[1, 2, 3, 4])
    assert space.size == len(list(space)) == count


@given(st.lists(CONSTRAINTS, max_size=3))
def test_pruning_gives_the_same_space_as_filtering_every_combination(constraints):
    lists = {
        "a": [3, 0, -1],
        "c": [1, 2**31],
        "b": [1, 2, 0],
        "flag": [True, False],
        "word": ["x", "y"],
    }
    everything = [dict(zip(lists, v, strict=True)) for v in itertools.product(*lists.values())]
    try:
        expected = [c for c in everything if all([eval(text, dict(c)) for text in constraints])]  # noqa: C419
    except ZeroDivisionError:
        return
    space = space_of(constraints, **lists)
    assert [space.configuration(point) for point in space] == expected
    assert not expected or space.configuration(space.first) == expected[0]


def test_a_constraint_without_a_value_names_the_configuration():
    assert space_of(["b and a % b == 0"], a=[4], b=[2, 0, 3]).size == 1
    with pytest.raises(ExpressionError, match="b = 0"):
        _ = space_of(["a % b == 0"], a=[4], b=[2, 0]).size


def test_a_huge_space_is_sampled_and_its_size_estimated():
    names = [f"p{n}" for n in range(16)]
    tied = [f"{a} != {b}" for a, b in itertools.pairwise(names)]
    space = space_of(tied, **{name: list(range(10)) for name in names})
    assert (space.listed, space.is_counted) == (None, False)
    assert space.size == pytest.approx(10 * 9**15, rel=0.1)
    points = np.vstack([space.sample(np.random.default_rng(1), 500), space.neighbours(space.first)])
    assert np.diff(points).all()
    assert len(np.unique(points[:, 0])) == len(np.unique(points[:, -1])) == 10


@pytest.mark.parametrize(
    "text",
    ["[1, 2] + list(range(32, 128+1, 32))", "[2**i for i in range(6) if i != 2]", "['a', 0.5]"],
)
def test_a_list_of_values_means_what_it_does_in_python(text):
    assert values.listed(text) == eval(text)


@pytest.mark.parametrize(
    "text",
    [
        "__import__('os').getpid()",
        "[open('x')]",
        "range(10**12)",
        "[0 for a in range(999) for b in range(999) if a < 0]",
        "[9**9**9]",
        "[1] * 10**9",
    ],
)
def test_any_other_list_is_refused(text):
    with pytest.raises(ExpressionError):
        values.listed(text)


@pytest.mark.parametrize(
    ("constraint", "names", "most", "least"),
    [("a*b*c*d*e*f <= 4", "abcdef", 32, 34), ("a*b*c*d*e == 64", "abcde", 256, 150)],
)
def test_a_tight_constraint_on_a_huge_space_leaves_its_few_points(constraint, names, most, least):
    space = space_of([constraint], **dict.fromkeys(names, tuple(range(1, most + 1))))
    points = np.array([space.first, *space])
    assert len(space.allowed(points)) == len(points) > least


def test_a_huge_space_whose_draws_all_fail_is_not_called_empty():
    space = space_of(["a*b*c*d*e == 251**5"], **dict.fromkeys("abcde", tuple(range(1, 257))))
    with pytest.raises(ExpressionError, match="too large to list"):
        _ = space.first
