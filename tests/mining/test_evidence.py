from cti.mining.evidence import Witnesses
from cti.mining.features import Nest
from cti.tuning.technique import Site
from tests.mining.made_up import history, outcomes, question


def evidence(recipe, trials, start="", known=None, sites=()):
    known = known or history({"new": 0, "p": 0}, trials)
    asked = question([recipe], known, start)
    return Witnesses(asked).on(asked.candidates[0], known.population.distances("new", sites), 8)


def test_evidence_from_this_device_is_preferred():
    (item,) = evidence("a", outcomes("p", {"a": 9, "b": 9}, "there") + outcomes("p", {"a": 2}))
    assert (item.outcome.device, item.gain, item.is_loose) == ("here", 2, False)


def test_a_failure_is_evidence_too():
    (item,) = evidence("a", outcomes("p", {"a": "crashed"}))
    assert (item.outcome.status, item.gain) == ("crashed", None)


def test_a_codelet_that_starts_further_on_is_promised_only_the_rest():
    (item,) = evidence("b", outcomes("p", {"a": 4, "a+b": 6}), start="a")
    assert (item.outcome.speedup, item.gain) == (6, 1.5)


def test_a_codelet_that_starts_further_back_gets_the_speedup_that_was_measured():
    (item,) = evidence("O3+swap", outcomes("p", {"swap": 4, "jam": 2}, start="O3"))
    assert (item.outcome.title, item.outcome.speedup) == ("swap", 4)


def test_a_recipe_that_is_only_alike_is_marked_and_an_unlike_one_is_no_evidence():
    trials = outcomes("p", {"a+b+c": 4, "d": 1})
    assert [item.is_loose for item in evidence("a+b", trials)] == [True]
    assert evidence("a", trials) == []


def test_a_rewrites_gain_is_not_credited_to_its_flags():
    assert evidence("-a+-b", outcomes("p", {"-a+-b+swap": 4})) == []
    assert [item.gain for item in evidence("-a+-b", outcomes("p", {"-a+-b": 2}))] == [2]


def test_threads_are_no_evidence_for_a_serial_recipe():
    assert evidence("a+b+c", outcomes("p", {"a+b+c+threads": 8})) == []
    assert [item.is_loose for item in evidence("a+threads", outcomes("p", {"a": 2}))] == [True]


def test_a_rewrites_evidence_comes_from_nests_like_the_one_that_it_edits():
    nests = [
        Nest("k.c", 1, 5, {"work_share": 0.7, "stride": 0}),
        Nest("k.c", 7, 9, {"work_share": 0.3, "stride": 1}),
    ]
    trials = outcomes("flat", {"a": 2}) + outcomes("strided", {"a": 3})
    known = history({"new": 0.3, "flat": 0, "strided": 1}, trials, {"new": nests})
    assert evidence("a", trials, known=known)[0].codelet == "flat"
    assert evidence("a", trials, known=known, sites=[Site("k.c", 8, 9)])[0].codelet == "strided"
