import pytest
from cti_plugins.rankers.neighbours import NeighbourRanker

from tests.mining.made_up import history, outcomes, question

NOTHING = history({"new": 0}, [])


def order(recipes, known, **options):
    asked = question(recipes, known, **options)
    names = {one.recipe.key: name for one, name in zip(asked.candidates, recipes, strict=True)}
    return [names[one.candidate.recipe.key] for one in NeighbourRanker().rank(asked)]


def alike(*results, **options):
    trials = [o for n, found in enumerate(results) for o in outcomes(f"k{n}", found, **options)]
    return history({"new": 0} | {f"k{n}": 0 for n in range(len(results))}, trials)


@pytest.mark.parametrize(("stride", "first"), [(0, "a"), (1, "b")])
def test_a_near_codelet_outweighs_a_far_one(stride, first):
    trials = outcomes("p", {"a": 3, "b": 1}) + outcomes("q", {"a": 1, "b": 3})
    assert order("ab", history({"new": stride, "p": 0, "q": 1}, trials))[0] == first


@pytest.mark.parametrize("setback", ["crashed", 0.3])
def test_failures_and_slowdowns_count_against_a_recipe(setback):
    assert order("ab", alike({"a": 2, "b": 2}, {"a": setback, "b": 1.5})) == ["b", "a"]


def test_gains_carry_over_to_a_combination_that_nobody_has_tried():
    known = alike({"swap": 3, "idle": 1}, {"jam": 2, "idle": 1})
    assert order(["idle+swap", "jam", "swap+jam"], known)[0] == "swap+jam"


def test_the_second_hint_covers_what_the_first_would_miss():
    known = alike(*[{"a": 4, "a+x": 3.9, "c": 1}, {"a": 1, "a+x": 1, "c": 3.5}] * 2)
    assert "c" in order(["a", "a+x", "c"], known)[:2]


def test_a_measured_result_steers_the_next_hint():
    recipes, known = ["a", "a+x", "c"], alike({"a": 3, "a+x": 4, "c": 2})
    assert order(recipes, known, tried={"a": 3})[0] == "a+x"
    assert order(recipes, known, tried={"a": 0.5})[0] == "c"


def test_after_a_wrong_output_from_changed_rounding_an_exact_recipe_is_next():
    results = {"swap": 2.5, "swap+~fast": 5, "swap+~sums": 4}
    assert order(results, alike(results), tried={"swap+~fast": "wrong-output"})[0] == "swap"


def test_a_crash_is_held_against_what_has_not_passed():
    results = {"a": 2, "a+b": 5, "a+b+c": 5, "a+d": 3}
    assert order(results, alike(results), tried={"a": 2, "a+b": "crashed"})[0] == "a+d"


def test_of_equal_recipes_the_exact_one_is_first():
    assert order(["~fast", "swap"], alike(*[{"~fast": 2, "swap": 2}] * 3))[0] == "swap"


def test_a_baseline_that_starts_further_back_learns_from_those_further_on():
    known = alike(*[{"swap": 4, "small": 1}] * 3, start="O3")
    assert order(["O3", "O3+small", "O3+swap"], known)[0] == "O3+swap"


def test_without_history_rules_of_thumb_decide():
    assert order(["idle", "small", "big"], NOTHING) == ["big", "small", "idle"]
    assert order([], NOTHING) == []
