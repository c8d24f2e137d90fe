"""Searchers and the loop around them, on made-up results."""

import math
import statistics

import pytest

from cti.codelet.expressions import parse
from cti.codelet.space import Space
from cti.plugin import discovery
from cti.tuning.goals import Goal, Objective, Stop
from cti.tuning.results import Result
from cti.tuning.search import Task
from cti.tuning.searching import Searching

STRATEGIES = ["annealing", "exhaustive", "genetic", "local", "model", "random"]
BOWL = Space({name: [1, 2, 4, 8, 16, 32] for name in "abcd"}, [parse("a * b <= 256")])


def bowl(c, centre=(4, 8, 2, 16)):
    if c["c"] == 32:
        return Result(c, "crashed")
    distance = sum(
        math.log2(c[name] / best) ** 2 for name, best in zip("abcd", centre, strict=True)
    )
    return Result(c, "ok", 1 + distance / 5, {"bytes": c["a"]})


def searched(strategy, space=BOWL, measure=bowl, goal=None, seed=0, history=(), groups=(), **stop):
    stop = Stop(**stop)
    searching = Searching(
        discovery.searchers.named(strategy), seed, goal or Goal(), stop,
        stop.most_trials(space.size, 200), measure, history=history,
    )  # fmt: skip
    searching.run(space, groups)
    return searching


def count(strategy, **options):
    runs = (searched(strategy, seed=seed, until=1, **options) for seed in range(3))
    return statistics.median(len(run.trials) for run in runs)


@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize("values", [[1], [1, 2], ["x", 0.5, True], list(range(20))])
def test_a_searcher_asks_for_each_point_once_and_then_ends(strategy, values):
    search = discovery.searchers.named(strategy).start(Task(Space({"p": values, "q": [7]}), 1))
    search.tell((0, 0), 1.0)
    asked = []
    while batch := [point for point in (search.ask(), search.ask()) if point]:
        asked += batch
        for point in batch:
            search.tell(point, None if point[0] % 3 == 1 else point[0] / 10)
    assert sorted(asked) == [(place, 0) for place in range(1, len(values))]


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_a_seed_repeats_a_search_within_the_constraints_of_a_huge_space(strategy):
    values = {f"p{n}": list(range(1, 11)) for n in range(15)}
    space = Space(values, [parse("p0 * p1 <= 20"), parse("p2 != p14")])

    def order():
        trials = searched(
            strategy, space, lambda c: Result(c, "ok", sum(c.values())), budget=20
        ).trials
        return [trial.parameters for trial in trials]

    first = order()
    assert first == order()
    assert len({str(c) for c in first}) == 20
    assert all(c["p0"] * c["p1"] <= 20 and c["p2"] != c["p14"] for c in first)


@pytest.mark.parametrize("strategy", ["annealing", "genetic", "local", "model"])
def test_following_the_results_beats_chance(strategy):
    assert count(strategy) < BOWL.size / 8


def test_history_leads_straight_to_the_best_and_is_left_where_it_misleads():
    everything = [BOWL.configuration(point) for point in BOWL]
    assert count("model", history=[[bowl(c) for c in everything]]) == 1
    misleading = [[bowl(c, (32, 1, 16, 1)) for c in everything]]
    assert count("model", history=misleading) <= 2 * count("model")


def test_history_serves_in_a_space_too_large_to_weigh_whole():
    space = Space({name: list(range(1, 8)) for name in "abcdef"})

    def measure(c):
        return Result(c, "ok", 1 + sum((value - 3) ** 2 for value in c.values()))

    earlier = [measure(space.configuration(point)) for point in space.listed[::999]]
    run = searched("model", space, measure, history=[earlier], budget=26)
    assert len(run.trials) == 26
    assert run.best.seconds < min(result.seconds for result in earlier)


def test_a_few_results_of_a_codelet_with_fewer_parameters_still_help():
    some = [bowl(BOWL.configuration(point)) for point in list(BOWL)[::17]]
    fewer = [Result({n: r.parameters[n] for n in "abd"}, r.status, r.seconds) for r in some]
    (first,) = searched("model", history=[fewer], budget=1).trials
    assert [first.parameters[name] for name in "ab"] == pytest.approx([4, 8], rel=1)


@pytest.mark.parametrize(
    ("stop", "ending", "trials"),
    [
        ({"budget": 3}, "budget", 3),
        ({"fraction": 0.5}, "budget", 5),
        ({"seconds": 1e-9}, "seconds", 1),
        ({"until": 2}, "until", 3),
        ({"patience": 2}, "patience", 6),
    ],
)
def test_each_stop_condition(stop, ending, trials):
    space = Space({"p": list(range(10))})
    run = searched("exhaustive", space, lambda c: Result(c, "ok", 1 + abs(c["p"] - 3)), **stop)
    assert (run.ending, len(run.trials)) == (ending, trials)


def test_a_failure_is_never_the_best_of_a_maximized_objective():
    goal = Goal([Objective.parse("c - 100 * seconds", is_maximized=True)])
    assert searched("exhaustive", goal=goal, fraction=1).best.parameters["c"] == 2


def test_two_objectives_give_the_configurations_that_none_beats_in_both():
    goal = Goal([Objective.parse("time"), Objective.parse("bytes")])
    front = goal.front(searched("model", goal=goal, budget=120).trials)
    assert [tuple(r.parameters.values()) for r in front] == [(a, 8, 2, 16) for a in (4, 2, 1)]


def test_groups_are_tuned_apart():
    run = searched("exhaustive", groups=[["a", "b"], ["c"]], fraction=1)
    assert run.best.seconds == 1
    assert len(run.trials) == 6 + (33 - 1) + (6 - 1)
