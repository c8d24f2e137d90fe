import csv
import shutil
import subprocess

import pytest

from cti.codelet import folder
from tests.driver import EXAMPLES, array, needs_program, scalar, write_codelet

# Slow at -O0 on any machine, and much faster under every recipe, since each has -O3.
UNOPTIMIZED = """
void kernel(int n, const double *x, double *y)
{
    for (int i = 0; i < n; i++) {
        for (int idle = 0; idle < 100; idle++) {}
        y[i] = x[i] / %s;
    }
}
"""


def unoptimized(path, divisor=3):
    arguments = [scalar("n", "n"), array("x", "in"), array("y", "out")]
    return write_codelet(
        path, UNOPTIMIZED % divisor, flags=["-O0"], sizes={"n": 5000}, arguments=arguments
    )


def tried(hints):
    return [hint for hint in hints["hints"] if hint["status"]]


@pytest.fixture(scope="module")
def taught(new_cti, tmp_path_factory):
    """A repository in which two recipes were tried on one codelet."""
    cti, codelet = new_cti(), unoptimized(tmp_path_factory.mktemp("hints") / "first")
    return cti, codelet, cti.json("hints", codelet), cti.json("hints", codelet, "--try", "2")


def test_without_history_hints_are_offered_and_say_so(taught):
    _, _, before, _ = taught
    assert any("no evidence" in note for note in before["notes"])
    assert len(before["hints"]) >= 4
    for hint in before["hints"]:
        assert hint["evidence"] == []
        assert [hint[key] for key in ("predicted", "status", "speedup", "confirmed")] == [None] * 4


def test_try_runs_that_many_and_lists_the_best_first(taught):
    cti, _, _, after = taught
    first, second = tried(after)
    assert after["hints"][:2] == [first, second]
    assert first["confirmed"]
    assert first["speedup"] >= second["speedup"] > 1
    assert len(cti.json("show", "first")["trials"]) == 3


def test_what_worked_becomes_evidence_for_a_similar_codelet(taught, tmp_path):
    cti, _, _, after = taught
    top = cti.json("hints", unoptimized(tmp_path / "second", divisor=7))["hints"][0]
    (evidence,) = top["evidence"]
    measured = {hint["title"]: hint["speedup"] for hint in tried(after)}
    assert (evidence["codelet"], evidence["device"]) == ("first", after["device"])
    assert evidence["speedup"] == measured[top["title"]]
    assert (top["predicted"] > 1, top["speedup"]) == (True, None)


def test_exact_hints_keep_every_bit(cti, tmp_path):
    found = cti.json("hints", unoptimized(tmp_path / "exact"), "--exact", "--try", "1")
    assert found["hints"][0]["confirmed"]
    assert all(hint["exact"] for hint in found["hints"])
    assert not any("fast" in hint["parameters"]["flags"] for hint in found["hints"])


@needs_program("patch")
def test_the_patch_applies_and_gives_what_export_best_gives(taught, tmp_path):
    cti, codelet, _, after = taught
    patched = shutil.copytree(codelet, tmp_path / "patched")
    subprocess.run(
        ["patch", "-p1"], input=cti("patch", "first").stdout, text=True, cwd=patched, check=True
    )
    cti("export", "first", tmp_path / "best", "--best")
    assert " ".join(folder.read(patched).flags) == after["hints"][0]["parameters"]["flags"]
    assert folder.read(patched).digest == folder.read(tmp_path / "best").digest


def test_there_is_no_patch_until_a_recipe_has_won(cti):
    assert cti("patch", EXAMPLES / "column-sum").stdout == ""


def test_trials_are_exported_as_text_that_no_spreadsheet_runs(taught, tmp_path):
    cti, *_ = taught
    assert cti.json("results", "export", "first", tmp_path / "t.csv", "--format", "csv") == {
        "exported": 3
    }
    rows = list(csv.DictReader((tmp_path / "t.csv").read_text().splitlines()))
    assert [row["status"] for row in rows] == ["ok"] * 3
    assert rows[0]["flags"] == "'-O0"


def test_only_what_this_machine_can_build_is_offered(cti_with_starters, tmp_path):
    for program in ("gcc", "as", "ld"):
        (tmp_path / program).symlink_to(shutil.which(program))
    cti_with_starters.environment["PATH"] = str(tmp_path)
    found = cti_with_starters.json("hints", EXAMPLES / "column-sum")
    assert {hint["parameters"]["compiler"] for hint in found["hints"]} == {"gcc"}
    assert len(found["hints"][0]["evidence"]) >= 3


def test_nothing_is_tried_on_a_baseline_that_fails(cti, tmp_path):
    error = cti.json("hints", unoptimized(tmp_path / "broken", "?"), "--try", "1", code=1)["error"]
    assert "compile-error" in error


def test_the_demo_ends_in_a_confirmed_gain(cti_with_starters):
    assert "waves-density" not in cti_with_starters.names()
    shown = cti_with_starters("demo").stdout
    for words in ("waves-density", "+++ b/density.c", "The patched program is"):
        assert words in shown
