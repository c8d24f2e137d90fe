import pytest
from cti_plugins.rankers.neighbours import NeighbourRanker

from cti.execution.backend import Device
from cti.mining import evidence
from cti.mining.evidence import Outcome
from cti.mining.ranking import Question
from cti.tuning.recipe import Candidate, Recipe, Step
from cti.tuning.technique import Advice

HERE = Device("cpu", "native", "here", "cpu", "cpu")


def candidate(word):
    return Candidate(Recipe((Step(word, 1, {}),)), None, (Advice(word, "", True),), {"use": word})


def history(codelet, device="here", **speedups):
    return [
        Outcome(
            codelet, word, {"use": word}, device, "cpu", "ok" if s else "crashed", s, word == "none"
        )
        for word, s in ({"none": 1.0} | speedups).items()
    ]


def rank(words, distances, outcomes, start="none", **measured):
    candidates = [candidate(word) for word in words]
    found = evidence.gather(candidate(start), candidates, HERE, distances, outcomes)
    results = {candidate(word).recipe.key: speedup for word, speedup in measured.items()}
    ranked = NeighbourRanker().rank(Question({}, HERE, candidates, found, results))
    return {one.candidate.advice[0].title: one for one in ranked}


def test_a_near_codelet_outweighs_a_far_one():
    outcomes = history("p", a=3, b=1) + history("q", a=1, b=3)
    assert list(rank("ab", {"p": 0.1, "q": 2}, outcomes)) == ["a", "b"]
    assert list(rank("ab", {"q": 0.1, "p": 2}, outcomes)) == ["b", "a"]


@pytest.mark.parametrize("setback", [None, 0.3])
def test_failures_and_slowdowns_count_against_a_recipe_and_are_shown(setback):
    outcomes = history("p", a=2, b=2) + history("q", a=setback, b=1)
    ranked = rank("ab", {"p": 1, "q": 1}, outcomes)
    assert list(ranked) == ["b", "a"]
    assert [item.outcome.speedup for item in ranked["a"].evidence] == [2, setback]


def test_the_second_hint_covers_what_the_first_would_miss():
    outcomes = history("p", a=4, b=3.9, c=1) + history("q", a=1, b=1, c=2)
    assert list(rank("abc", {"p": 1, "q": 1}, outcomes)) == ["a", "c", "b"]


def test_a_measured_result_tells_which_neighbour_to_believe():
    outcomes = history("p", a=5, b=6, c=1) + history("q", a=1, b=1, c=1.2)
    assert next(iter(rank("abc", {"p": 1, "q": 1}, outcomes, a=5))) == "b"
    assert next(iter(rank("abc", {"p": 1, "q": 1}, outcomes, a=1))) == "c"


def test_evidence_from_this_device_is_preferred():
    outcomes = history("p", "elsewhere", a=9, b=9) + history("p", a=2)
    (item,) = rank("a", {"p": 1}, outcomes)["a"].evidence
    assert (item.outcome.device, item.gain) == ("here", 2)


def test_a_codelet_that_starts_further_on_is_promised_only_the_rest():
    (item,) = rank("b", {"p": 1}, history("p", a=4, b=6), start="a")["b"].evidence
    assert (item.outcome.speedup, item.gain) == (6, 1.5)
