import gzip
import json
import tomllib
from collections import Counter, defaultdict

import pytest

from cti.codelet import folder
from cti.errors import UnavailableError
from cti.execution import runner
from cti.execution.bench import Settings
from cti.plugin import devices, discovery, profilers
from cti.tuning.recipe import Cookbook
from tests.driver import EXAMPLES, ROOT, needs_program, sample
from tests.parsing import forked_parser  # noqa: F401

STARTERS = {path.parent.name: path.parent for path in sorted(ROOT.glob("codelets/*/codelet.toml"))}


def some_of_each_language():
    by_language = defaultdict(list)
    for name, path in STARTERS.items():
        by_language[tomllib.loads((path / "codelet.toml").read_text())["language"]].append(name)
    return [name for names in by_language.values() for name in sample(names, 4)]


@pytest.mark.parametrize("name", some_of_each_language())
def test_a_starter_runs_cleanly(name):
    """The others ran when their history was recorded, and the next test finds them unchanged."""
    codelet = folder.read(STARTERS[name])
    try:
        device = devices.choose(codelet)
    except UnavailableError as error:
        pytest.skip(str(error))
    with runner.start(codelet, devices.backend_for(codelet), device, Settings()) as started:
        baseline = started.baseline
    assert (baseline.status, baseline.message, baseline.warnings) == ("ok", "", ())


def test_the_recorded_history_is_of_the_starters_as_they_are():
    """If this fails after a change to a starter or a profiler, run `cti record`."""
    digests = {name: folder.read(path).digest for name, path in STARTERS.items()}
    compared, profiled = Counter(), set()
    for file in ROOT.glob("codelets/recorded/*.jsonl.gz"):
        for record in map(json.loads, gzip.decompress(file.read_bytes()).splitlines()):
            assert digests[record["codelet"]].startswith(record["digest"])
            compared[record["codelet"]] += "pairs" in record
            profiled.add((record["codelet"], record.get("profiler"), record.get("version")))
    assert min(compared[name] for name in STARTERS) >= 3
    static = profilers.static().items()
    assert {(s, name, p.version) for s in STARTERS for name, p in static} <= profiled


@pytest.mark.parametrize("name", ["layer-forward", "orbital-overlap", "population-flow"])
def test_the_recorded_rewrites_are_those_that_are_written_now(name):
    """If this fails after a change to the rewriter, record the native history anew."""
    files = ROOT.glob("codelets/recorded/native-*.jsonl.gz")
    records = (
        json.loads(r) for file in files for r in gzip.decompress(file.read_bytes()).splitlines()
    )
    steps = (step for record in records if record["codelet"] == name for step in record["recipe"])
    recorded = {step["choice"]["result"] for step in steps if step["technique"] == "loops"}
    codelet = folder.read(STARTERS[name])
    offered = Cookbook(discovery.techniques.working).candidates(codelet, devices.choose(codelet))
    now = {s.choice["result"] for c in offered for s in c.recipe.steps if s.technique == "loops"}
    assert now == recorded != set()


def test_clusters_hold_every_codelet_once_under_distinct_labels(cti_with_starters):
    clusters = cti_with_starters.json("clusters")["clusters"]
    assert sorted(name for c in clusters for name in c["codelets"]) == sorted(STARTERS)
    assert len({cluster["label"] for cluster in clusters}) == len(clusters) > 3


def test_a_strided_reduction_is_near_other_strided_kernels(cti_with_starters):
    similar = cti_with_starters.json("similar", EXAMPLES / "column-sum")["similar"]
    assert [one["distance"] for one in similar] == sorted(one["distance"] for one in similar)
    assert "strided" in similar[0]["reason"]
    assert "column-sum" not in [one["name"] for one in similar]


@needs_program("clang")
def test_a_gain_on_an_absent_device_is_named_and_can_be_taken(cti_with_starters):
    cti = cti_with_starters
    assert "-ffast-math" in cti.json("patch", "droplet-density", "--device", "family 26")["patch"]
    here = cti.json("patch", "droplet-density")
    assert here["patch"] or "--device" in here["notes"][0]
