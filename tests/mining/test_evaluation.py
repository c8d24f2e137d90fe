import itertools
import statistics

import numpy as np
import pytest
from cti_plugins.rankers.neighbours import NeighbourRanker

from cti.mining import evaluation
from cti.mining.evaluation import Case, Shares
from cti.mining.ranking import Ranked
from tests.mining.made_up import HERE, candidate, history, outcomes, verdict


class AsOffered:
    def __init__(self):
        self.questions = []

    def rank(self, question):
        self.questions.append(question)
        return [Ranked(one, None) for one in question.candidates]


def evaluate(ranker, strides=None, **results):
    """A codelet's family is its name's first letter."""
    cases = [
        Case(
            *(name, name[0], HERE, candidate("")),
            [candidate(recipe) for recipe in found],
            {candidate(recipe).recipe.key: verdict(one) for recipe, one in found.items()},
        )
        for name, found in results.items()
    ]
    trials = [outcome for name, found in results.items() for outcome in outcomes(name, found)]
    known = history(dict.fromkeys(results, 0) | (strides or {}), trials)
    families = {name: name[0] for name in results}
    return {score.codelet: score for score in evaluation.scores(cases, families, known, ranker)}


def test_the_ranker_sees_nothing_of_the_family_and_only_the_verdicts_that_it_asked_for():
    spy, results = AsOffered(), {"a": 2, "b": 3, "c": 4, "d": 5}
    evaluate(spy, x1=results, x2=results, y1=results)
    seen = [[precedent.name for precedent in asked.precedents] for asked in spy.questions]
    assert seen == [["y1"]] * 6 + [["x1", "x2"]] * 3
    assert [[v.speedup for v in q.verdicts.values()] for q in spy.questions[:3]] == [
        [],
        [2],
        [2, 3],
    ]


def test_the_family_has_no_part_in_the_scaling():
    spies = {stride: AsOffered() for stride in (1, 1000)}
    for stride, spy in spies.items():
        evaluate(spy, {"x1": 1, "x2": stride, "y1": 2}, x1={"a": 2}, x2={"a": 2}, y1={"a": 2})
    assert np.array_equal(*(spy.questions[0].footprint.points for spy in spies.values()))


def test_what_only_its_own_family_knows_helps_neither_the_hints_nor_the_fixed_list():
    secret, usual = {"a": 1.5, "b": 6}, {"a": 2, "b": 1}
    score = evaluate(NeighbourRanker(), x1=secret, x2=secret, x3=secret, y1=usual)["x1"]
    assert score.hints == score.fixed_list == Shares(0.25, 1)


def test_a_failed_or_unconfirmed_hint_leaves_the_baseline_and_small_gains_are_not_scored():
    found = evaluate(AsOffered(), x1={"a": "crashed", "b": 1.04, "c": 0.2, "d": 4}, y1={"a": 1.19})
    assert {name: score.hints for name, score in found.items()} == {"x1": Shares(0.25, 0.25)}


def test_the_fixed_list_skips_what_does_not_apply():
    usual = {"a": 1, "b": 2, "c": 4}
    found = evaluate(AsOffered(), x1={"a": 1, "b": 2}, y1=usual, y2=usual)
    assert found["x1"].fixed_list.top_1 == 1


def test_random_choice_is_its_exact_expectation():
    speedups = [1, 1.5, 2, 2, 8]
    score = evaluate(AsOffered(), x1=dict(zip("abcde", speedups, strict=True)))["x1"]
    for tries, share in ((1, score.random.top_1), (3, score.random.top_3)):
        draws = itertools.combinations(speedups, tries)
        assert share == pytest.approx(statistics.geometric_mean(map(max, draws)) / 8)
