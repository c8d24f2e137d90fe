import pytest

from tests.driver import EXAMPLES, array, scalar, write_codelet

# REPEATS sets the time, so which configuration wins does not hang on the machine.
REPEATING = """
void kernel(int n, const double *x, double *y)
{
    for (volatile int r = 0; r < REPEATS; r++)
        for (int i = 0; i < n; i++)
            y[i] = CHEATS ? 2 * x[0] : x[i] + x[i];
}
"""


def repeating(folder, fill="random", constraints=(), **parameters):
    return write_codelet(
        folder / "repeating",
        REPEATING,
        sizes={"n": 2000},
        arguments=[scalar("n", "n"), array("x", "in", fill=fill), array("y", "out")],
        tuning={"constraints": list(constraints), "parameters": {"CHEATS": [False]} | parameters},
    )


def test_each_kind_of_failure_is_a_trial(cti):
    tuned = cti.json("tune", EXAMPLES / "faulty-configurations", "--timeout", "5")
    statuses = ["ok", "compile-error", "crashed", "timeout", "wrong-output"]
    assert [(t["parameters"], t["status"]) for t in tuned["trials"]] == [
        ({"MODE": mode}, status) for mode, status in enumerate(statuses)
    ]
    assert [trial["seconds"] is None for trial in tuned["trials"]] == [False, *[True] * 4]
    assert tuned["trials"][1]["message"].startswith("kernel.c:5")
    assert (tuned["best"]["parameters"], tuned["best"]["speedup"]) == ({"MODE": 0}, 1)


def test_run_takes_a_configuration_and_fails_with_it(cti):
    trial = cti.json("run", EXAMPLES / "faulty-configurations", "--set", "MODE=4", code=1)
    assert (trial["status"], trial["parameters"]) == ("wrong-output", {"MODE": 4})


def test_the_winner_is_confirmed_in_pairs_that_are_not_listed_as_trials(cti, tmp_path):
    codelet = repeating(tmp_path, constraints=["REPEATS < n"], REPEATS=[400, 1, 100, 9000])
    tuned = cti.json("tune", codelet)
    assert (tuned["space_size"], len(tuned["trials"])) == (3, 3)
    assert tuned["best"]["parameters"] == {"CHEATS": False, "REPEATS": 1}
    untried = [hint for hint in cti.json("hints", codelet)["hints"] if not hint["status"]]
    assert [h["parameters"]["REPEATS"] for h in untried if h["timed_seconds"]] == [100]
    assert 1 < tuned["best"]["interval"][0] <= tuned["best"]["speedup"]


def test_a_winner_that_is_right_only_on_the_stock_data_does_not_win(cti, tmp_path):
    only_a_cheat_is_fast = ["CHEATS == (REPEATS == 1)"]
    codelet = repeating(tmp_path, 3, only_a_cheat_is_fast, REPEATS=[400, 1], CHEATS=[0, 1])
    tuned = cti.json("tune", codelet)
    assert [trial["status"] for trial in tuned["trials"]] == ["ok", "wrong-output"]
    assert tuned["best"]["parameters"]["CHEATS"] == 0


def test_a_seed_repeats_a_random_search_within_its_budget(cti, tmp_path):
    codelet = repeating(tmp_path, REPEATS=list(range(1, 50)))

    def order(*options):
        trials = cti.json("tune", codelet, "--budget", "3", *options)["trials"]
        return [trial["parameters"]["REPEATS"] for trial in trials]

    assert order("--strategy", "exhaustive") == [1, 2, 3]
    assert order("--seed", "1") == order("--seed", "1") != order("--seed", "2")


@pytest.mark.parametrize("strategy", ["exhaustive", "random"])
def test_a_space_of_one_point_ends_with_a_result(cti, tmp_path, strategy):
    tuned = cti.json("tune", repeating(tmp_path, REPEATS=[1]), "--strategy", strategy)
    assert [trial["status"] for trial in (tuned["best"], *tuned["trials"])] == ["ok", "ok"]


def test_with_no_working_configuration_there_is_no_best(cti, tmp_path):
    tuned = cti.json("tune", repeating(tmp_path, REPEATS=["undeclared"]), code=1)
    assert (tuned["best"], tuned["trials"][0]["status"]) == (None, "compile-error")


def test_a_codelet_without_parameters_is_tuned_over_flags(cti):
    cti("import", EXAMPLES / "column-sum", "--size", "rows=200", "--size", "columns=100")
    tuned = cti.json("tune", "column-sum", "--strategy", "exhaustive", "--budget", "3")
    builds = [tuple(trial["parameters"].values()) for trial in tuned["trials"]]
    assert builds[0] == ("gcc", "-O2")
    assert len(set(builds)) == 3 < tuned["space_size"]


def test_a_configuration_that_was_wrong_once_never_wins(cti, tmp_path):
    codelet = repeating(tmp_path, REPEATS=[400, 1])
    flaky = f'(REPEATS == 1 && !access("{tmp_path}/mark", F_OK))'
    (codelet / "kernel.c").write_text(
        "#include <unistd.h>\n"
        + REPEATING.replace("CHEATS", flaky).replace("REPEATS == 1 &&", "REPEATS == 1 && i == 1 &&")
    )
    assert cti.json("tune", codelet)["best"]["confirmed"]
    (tmp_path / "mark").touch()
    cti("run", codelet, "--set", "REPEATS=1", code=1)
    (tmp_path / "mark").unlink()
    assert cti.json("tune", codelet)["best"]["parameters"]["REPEATS"] == 400
    assert cti("patch", codelet).stdout == ""
