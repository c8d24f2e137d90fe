import pytest

from tests import toy

TUNABLE = toy.SLOW % "/* other: passes = 70; */ /* tunable: passes = PASSES; */"


@pytest.fixture
def cti(cti):
    return toy.install(cti)


@pytest.fixture
def codelet(tmp_path):
    return toy.codelet(tmp_path / "tunable", TUNABLE)


def order(tuned):
    return [
        t["parameters"]["passes"] if t["title"] == "Tunable" else t["title"]
        for t in tuned["trials"]
    ]


def test_a_search_takes_the_recipes_and_then_the_variations_of_the_fastest(cti, codelet):
    tuned = cti.json("tune", codelet)
    assert order(tuned) == ["Baseline", "Other", 20, 40, 1, 30]
    assert tuned["space_size"] == 6
    assert tuned["best"]["parameters"]["passes"] == 1
    assert "passes = 1;" in cti("patch", codelet).stdout
    assert cti.json("hints", codelet)["hints"][0]["parameters"]["passes"] == 1


def test_the_variations_of_a_confirmed_recipe_come_first(cti, codelet):
    cti("hints", codelet, "--try", 2)
    tuned = cti.json("tune", codelet, "--strategy", "exhaustive", "--budget", 4)
    assert order(tuned) == ["Baseline", 20, 40, 1]
    assert tuned["space_size"] > 4


def test_a_small_budget_keeps_a_part_for_variations(cti, tmp_path):
    others = "".join(f"/* other{n}: passes = 9{n}; */" for n in range(5))
    codelet = toy.codelet(tmp_path / "many", toy.SLOW % f"/* tunable: passes = PASSES; */{others}")
    tuned = cti.json("tune", codelet, "--strategy", "exhaustive", "--budget", 4)
    assert order(tuned) == ["Baseline", 20, "Other0", 40]


def test_a_search_that_is_killed_among_the_variations_resumes(cti, tmp_path):
    mark = tmp_path / "mark"
    kills = f'if (passes == 30 && access("{mark}", 0)) creat("{mark}", 0600), kill(getppid(), 9);'
    headers = "".join(f"#include <{name}.h>\n" for name in ("fcntl", "signal", "unistd"))
    source = headers + toy.SLOW % f"/* tunable: passes = PASSES; */ {kills}"
    codelet = toy.codelet(tmp_path / "killed", source)
    cti("tune", codelet, code=-9)
    tuned = cti.json("tune", codelet)
    assert (tuned["resumed"], order(tuned)) == (4, ["Baseline", 20, 40, 1, 30])
