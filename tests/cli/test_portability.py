import gzip
import json
import os
import statistics
from pathlib import Path
from xml.etree import ElementTree

import pytest

from tests.driver import EXAMPLES, array, require_runtime, write_codelet
from tests.web.client import codelet, serving, wasteful

FAULTY = EXAMPLES / "faulty-configurations"


def bring(cti, folder, name, device, entries, size=()):
    """Each entry is a configuration, and its milliseconds or how it failed, in T4's words."""
    results = [
        {"configuration": configuration, "invalidity": outcome}
        if isinstance(outcome, str)
        else {"configuration": configuration, "measurements": [{"name": "time", "value": outcome}]}
        for configuration, outcome in entries
    ]
    file = folder / "results.json"
    metadata = {"timeunit": "ms", "problem_size": size}
    file.write_text(json.dumps({"metadata": metadata, "results": results}))
    cti("results", "import", file, "--codelet", name, "--device", device)


def shares(configuration):
    return [cell["efficiency"] for cell in configuration["devices"].values()]


def counts(study):
    return {one["name"]: (one["ok"], one["failed"], one["untried"]) for one in study["devices"]}


@pytest.fixture(scope="module")
def imported(new_cti, tmp_path_factory):
    cti, folder = new_cti(), tmp_path_factory.mktemp("results")
    wide = {(1, 0): 1, (2, 0): 2, (2, 1): 2.5, (4, 0): 8, (8, 0): 1.25, (16, 0): 1.1}
    bring(cti, folder, "k", "<wide>", [({"w": w, "u": u, "c": 7}, t) for (w, u), t in wide.items()])
    # In another order, with other types, without the constant, and with repeats.
    narrow = [(1, 0, "compile"), (2, 0, 11), (2, 0, 40), (2, 1, 20), (4, 0, 10)]
    narrow += [(16, 0, "correctness"), (16, 0, 1)]
    bring(cti, folder, "k", "narrow", [({"u": str(u), "w": float(w)}, t) for w, u, t in narrow])
    return cti


def test_problem_sizes_are_never_mixed(imported, tmp_path):
    for device, size, times in (
        ("A", [8, 8], [1, 2, 3, 4]),
        ("A", [64, 64], [40, 30, 20, 10]),
        ("B", [8, 8], [1, 2, 3, 4]),
    ):
        bring(
            imported, tmp_path, "sized", device, [({"w": w}, t) for w, t in enumerate(times)], size
        )
    study = imported.json("portability", "sized")
    assert (study["best"]["parameters"], study["best"]["portability"]) == ({"w": 0}, 1)
    assert "This takes 8,8 on A, B. Choose with --size among: 8,8; 64,64." in study["notes"][0]
    study = imported.json("portability", "sized", "--size", "64, 64")
    assert (study["best"]["parameters"], list(counts(study))) == ({"w": 3}, ["A"])
    assert "among: 8,8; 64,64" in imported.refuses("portability", "sized", "--size", "9")
    replayed = imported.json("tune", "sized", "--replay", "A", "--size", "8,8")
    assert sorted(trial["seconds"] for trial in replayed["trials"]) == [0.001, 0.002, 0.003, 0.004]
    assert imported.json("tune", "sized", "--replay", "B")["history"] == 2


def test_a_replay_tunes_groups_apart_among_what_was_recorded(imported, tmp_path):
    tuning = {"parameters": {"A": [0, 1, 2], "B": [0, 1, 2]}, "groups": [["A"], ["B"]]}
    source, arguments = "void kernel(double *y) { *y = 1; }", [array("y", "out", shape=[1])]
    imported(
        "import", write_codelet(tmp_path / "apart", source, arguments=arguments, tuning=tuning)
    )
    recorded = [
        ({"A": a, "B": b}, 9 - a - b) for a in range(3) for b in range(3) if (a, b) != (1, 0)
    ]
    bring(imported, tmp_path, "apart", "A", recorded)
    trials = imported.json("tune", "apart", "--replay", "A", "--strategy", "exhaustive")["trials"]
    assert [tuple(t["parameters"].values()) for t in trials] == [(0, 0), (2, 0), (2, 1), (2, 2)]


def test_implausible_times_get_a_warning(imported, tmp_path):
    bring(imported, tmp_path, "odd", "A", [({"w": w}, 10 + w if w else 1) for w in range(20)])
    bring(imported, tmp_path, "odd", "B", [({"w": w}, 0.001 + w / 1e4) for w in range(20)])
    lone, apart = imported.json("portability", "odd")["notes"]
    assert lone.startswith("The best time on A, 1")
    assert "implausibly far apart" in apart
    assert not imported.json("portability", "k")["notes"]


def test_imported_results_give_the_metric_the_matrix_and_the_gaps(imported):
    study = imported.json("portability", "k")
    assert json.dumps(study["best"]["parameters"]) == '{"w": 2, "u": 1, "c": 7}'
    assert study["best"]["portability"] == pytest.approx(2 / (2.5 + 2))
    assert study["best"]["cascade"] == pytest.approx([0.5, 2 / 4.5])
    assert shares(study["matrix"]["narrow"]) == [1 / 8, 1]
    assert study["matrix"]["<wide>"]["devices"]["narrow"]["status"] == "compile-error"
    assert study["matrix"]["<wide>"]["portability"] == 0
    assert counts(study) == {"<wide>": (6, 0, 0), "narrow": (3, 2, 1)}
    assert study["tried_everywhere"] == 5


def test_a_parameter_is_specific_if_no_one_value_suits_every_device(imported):
    found = imported.json("portability", "k")["parameters"]
    assert [(p["name"], p["specific"], p["value"], p["efficiency"]) for p in found] == [
        ("w", True, 2, 0.5),
        ("u", False, 0, 1),
    ]
    assert found[0]["best_values"] == {"<wide>": 1, "narrow": 4}


def test_devices_are_chosen_and_the_plot_stands_alone(imported, tmp_path):
    alone = imported.json("portability", "k", "--device", "nar")
    assert (alone["best"]["parameters"]["w"], alone["best"]["portability"]) == (4, 1)
    shown = imported("portability", "k", "--plot", tmp_path / "k.svg").stdout
    assert "44% of the best speed over 2 devices, and 40% on its worst: w=2, u=1." in shown
    assert "no source to run the gaps" in shown
    words = set(ElementTree.parse(tmp_path / "k.svg").getroot().itertext())
    assert {"Best on <wide>, on narrow: compile-error", "Most portable, on <wide>: 40%"} <= words
    assert "Choose among: <wide>, narrow" in imported.refuses("portability", "k", "--device", "x")
    assert "no source" in imported.refuses("portability", "k", "--run")


def test_without_a_common_configuration_there_is_no_best(cti, tmp_path):
    bring(cti, tmp_path, "k", "a", [({"w": 1}, 1)])
    bring(cti, tmp_path, "k", "b", [({"w": 2}, 1)])
    study = cti.json("portability", "k")
    assert (study["best"], study["matrix"]["a"]["portability"]) == (None, None)
    assert study["matrix"]["a"]["devices"]["b"]["status"] == "untried"
    assert study["parameters"][0]["specific"] is None


def test_gaps_are_run_within_the_budget_and_the_space(cti, tmp_path):
    name = cti.json("import", FAULTY)["codelets"][0]["name"]
    times = {0: 3, 1: 2, 4: 1, 9: 1.5}
    bring(cti, tmp_path, name, "far", [({"MODE": mode}, time) for mode, time in times.items()])
    cti("run", name, "--cache", "cold")
    study = cti.json("portability", name)
    [here] = study["can_run"]
    assert list(counts(study)) == ["far"]

    study = cti.json("portability", name, "--run", "--budget", 2)
    assert counts(study)[here] == (1, 1, 2)
    assert study["matrix"]["far"]["devices"][here]["status"] == "wrong-output"
    done = cti("portability", name, "--run", "--json")
    assert "outside the space" in done.stderr
    study = json.loads(done.stdout)
    assert counts(study)[here] == (1, 2, 1)
    assert study["best"]["parameters"] == {"MODE": 0}
    assert study["best"]["portability"] == pytest.approx(0.5)


def test_without_parameters_recipes_are_compared(cti_with_starters):
    name = "back-projection-opencl"
    study = cti_with_starters.json("portability", name)
    assert len(study["devices"]) > 1
    assert study["baseline"]["portability"] <= study["best"]["portability"] < 1
    assert "local" in [one["name"] for one in study["parameters"]]
    recipes = {trial["title"] for trial in cti_with_starters.json("show", name)["trials"]}
    assert study["configurations"] == len(recipes)


def test_the_page_queues_the_gaps_on_a_worker(cti, tmp_path):
    cti("import", wasteful(tmp_path / "waste"), codelet(tmp_path / "bare"), "--public")
    bring(cti, tmp_path, "waste", "<far>", [({"PASSES": 40}, 2), ({"PASSES": 1}, 1)])
    with serving(cti) as server:
        owner = server.signed_in()
        assert "no trials to compare" in server.stranger().get("/portability/bare/").text
        assert "Run the gaps" in owner.get("/portability/waste/").text
        job = owner.start_job("gaps", codelet="waste", device="all")
        api = server.with_token()
        assert "Tried 2 configurations" in api.finished(job)["outcome"]
        assert api.get("/api/v1/codelets/waste/portability").json["tried_everywhere"] == 2
        page = owner.get("/portability/waste/")
        assert "Best on <far>" in page.text
        assert "<far>" not in page.body
        assert "Run the gaps" not in page.text


def times_in(file):
    """By configuration; None where it failed."""
    document = json.loads(gzip.decompress(file.read_bytes()))
    return {
        frozenset((name, entry[name]) for name in document["tune_params_keys"]): (
            None if isinstance(entry["time"], str) else entry["time"]
        )
        for entry in document["cache"].values()
    }


@pytest.mark.parametrize("family", ["convolution", "convolution_milo", "pnpoly"])
def test_recorded_spaces_give_what_is_calculated_from_their_files(imported, family):
    folder = Path(os.environ.get("CTI_TEST_DATA", "/nowhere"), "spaces", family)
    if not (files := sorted(folder.glob("*.json.gz"))):
        pytest.skip("CTI_TEST_DATA names no folder with recorded spaces")
    share = {}
    for file in files:
        imported("results", "import", file, "--codelet", family, "--device", file.name)
        times = times_in(file)
        least = min(filter(None, times.values()))
        share[file.name] = {key: least / time if time else 0 for key, time in times.items()}
    common = set.intersection(*map(set, share.values()))
    metric = {key: statistics.harmonic_mean([s[key] for s in share.values()]) for key in common}

    study = imported.json("portability", family)
    assert frozenset(study["best"]["parameters"].items()) == max(metric, key=metric.get)
    top = sorted(metric.values(), reverse=True)[:10]
    assert [one["portability"] for one in study["ranking"]] == pytest.approx(top)
    assert study["best"] == study["ranking"][0]
    for device, own in share.items():
        best, row = max(own, key=own.get), study["matrix"][device]
        cells = {name: cell["efficiency"] for name, cell in row["devices"].items()}
        assert cells == pytest.approx({name: other[best] for name, other in share.items()})
        assert row["portability"] == pytest.approx(metric[best])
        failed = list(own.values()).count(0)
        assert counts(study)[device] == (len(own) - failed, failed, 0)
    kept = {}
    for setting in set().union(*common):
        worst = min(max(s[key] for key in s if setting in key) for s in share.values())
        kept.setdefault(setting[0], []).append(worst)
    costs = {one["name"]: one["efficiency"] for one in study["parameters"]}
    assert costs == pytest.approx({name: max(own) for name, own in kept.items() if len(own) > 1})


def test_own_trials_have_the_size_of_their_revision(cti, tmp_path):
    source, tuning = "void kernel(double *y) { *y = W > 0; }", {"parameters": {"W": [1]}}
    keys = {"sizes": {"n": 8}, "arguments": [array("y", "out")], "tuning": tuning}
    cti("tune", write_codelet(tmp_path / "own", source, **keys))
    cti("tune", "own", "--size", "n=16")
    bring(cti, tmp_path, "own", "far", [({"w": 1, "POINTS": 600}, 1)], [8])
    study = cti.json("portability", "own")
    assert (study["size"], len(counts(study)), study["can_run"]) == ("n=8", 2, [])
    assert "cti tune own --size n=8" in cti.refuses("portability", "own", "--run")
    study = cti.json("portability", "own", "--size", "16")
    assert (study["size"], len(counts(study))) == ("n=16", 1)
    assert study["notes"] == ["far has no results of the size n=16, and is left out."]


def test_a_file_that_names_this_device_adds_no_second_one(cti, tmp_path):
    require_runtime("opencl")
    source, arguments = (
        "__kernel void one(__global double *y) { *y = W; }",
        [array("y", "out", shape=[1])],
    )
    keys = {"language": "opencl", "entry": "one", "launch": {"global": [1]}}
    cti(
        "run",
        write_codelet(
            tmp_path / "k",
            source,
            arguments=arguments,
            tuning={"parameters": {"W": [1, 2]}},
            **keys,
        ),
    )
    (name,) = counts(cti.json("portability", "k"))
    bring(cti, tmp_path, "k", name.removesuffix(" (opencl)"), [({"W": 2}, 1)])
    assert counts(cti.json("portability", "k")) == {name: (2, 0, 0)}
