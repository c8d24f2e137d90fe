import gzip
import json
import shutil

from tests.driver import EXAMPLES, ROOT, array, scalar, write_codelet

SOURCE = """void kernel(int n, const int *x, int *y)
{
    for (int i = 0; i < n; i++)
        y[i] = x[i] * %d + x[i] / 3;
}
"""


def tagged(path, factor, family):
    arguments = [scalar("n", "n"), array("x", "in", type="int32"), array("y", "out", type="int32")]
    keys = {"flags": ["-O0"], "sizes": {"n": 5000}, "tags": [f"family:{family}"]}
    return write_codelet(path, SOURCE % factor, arguments=arguments, **keys)


def test_unrecorded_recipes_are_run_once_and_each_family_is_scored(cti, tmp_path):
    assert "nothing to score" in cti.json("evaluate", code=1)["error"]
    cti("import", tagged(tmp_path / "one", 5, "odd"), tagged(tmp_path / "two", 6, "even"))
    found = cti.json("evaluate")
    assert (found["count"], list(found["families"])) == (2, ["even", "odd"])
    assert found["new_trials"] >= 4
    for name in ("hints", "fixed_list", "random"):
        assert 0 < found[name]["top_1"] <= found[name]["top_3"] <= 1 + 1e-9
    assert cti.json("evaluate") == found | {"new_trials": 0}
    assert "Fixed list" in cti("evaluate").stdout


def test_similar_and_clusters_can_show_nests(cti, tmp_path):
    cti("import", tagged(tmp_path / "one", 5, "odd"), EXAMPLES / "column-sum")
    (nest,) = cti.json("similar", "one", "--nests")["nests"]
    assert nest["nest"] == "kernel.c:3-4"
    assert nest["similar"][0]["name"].startswith("column-sum kernel.c:")
    clusters = cti.json("clusters", "--nests")["clusters"]
    lines = {line.strip() for line in cti("clusters", "--nests").stdout.splitlines()}
    assert lines >= set(clusters[0]["codelets"])
    assert "one kernel.c:3-4" in [name for cluster in clusters for name in cluster["codelets"]]


def test_recording_resumes_and_drops_what_is_no_longer_offered(cti, new_cti, tmp_path):
    """In a copy of the package, since starters are looked for beside it."""
    shutil.copytree(ROOT / "cti", tmp_path / "cti")
    other = new_cti()
    cti.forks = other.forks = False
    (tmp_path / "codelets" / "demo").mkdir(parents=True)
    for name in ("one", "two"):
        tagged(tmp_path / "codelets" / name, 5, name)
    assert (
        'No starter is named "three"' in cti.json("record", "three", code=2, cwd=tmp_path)["error"]
    )
    count = cti.json("record", "one", cwd=tmp_path)["recorded"]
    (file,) = tmp_path.glob("codelets/recorded/native-*.jsonl.gz")
    lines = [json.loads(line) for line in gzip.decompress(file.read_bytes()).splitlines()]
    assert [line["codelet"] for line in lines] == ["one"] * (1 + count)

    lines[-1]["recipe"][0]["version"] = 0
    file.write_bytes(gzip.compress("\n".join(map(json.dumps, lines)).encode()))
    assert other.json("record", "one", cwd=tmp_path) == {"recorded": 1}
    saved = gzip.decompress(file.read_bytes())
    assert (len(saved.splitlines()), b'"version":0' in saved) == (1 + count, False)
