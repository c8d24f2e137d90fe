"""Plugins from another distribution, found as pip would leave them."""

import pytest

from tests.driver import EXAMPLES

ENTRY_POINTS = """
[cti.searchers]
backwards = outside:Backwards
broken = absent_module:Searcher
[cti.commands]
greet = outside:Greet
[cti.profilers]
lines = outside:Lines
"""
OUTSIDE = """
class Backwards:
    def start(self, task):
        from cti.plugin.api import InOrder
        return InOrder(list(task.space)[::-1])

class Lines:
    from cti.plugin.api import Feature

    version = 1
    features = (Feature("lines", "Lines of code", weight=0.5, logarithmic=True),)

    def profile(self, codelet):
        from cti.plugin.api import Profile
        return Profile({"lines": sum(f.text().count("\\n") for f in codelet.code.values())})

class Greet:
    def run(self, name: str):
        print(f"Hello, {name}.")
"""


@pytest.fixture
def extended(cti, tmp_path):
    (information := tmp_path / "outside-1.0.dist-info").mkdir()
    (information / "METADATA").write_text("Name: outside\nVersion: 1.0\n")
    (information / "entry_points.txt").write_text(ENTRY_POINTS)
    (tmp_path / "outside.py").write_text(OUTSIDE)
    cti.environment["PYTHONPATH"] = f"{tmp_path}:{cti.environment.get('PYTHONPATH', '')}"
    cti.forks = False
    return cti


def test_an_outside_searcher_drives_a_search(extended):
    codelet = EXAMPLES / "faulty-configurations"
    trials = extended.json("tune", codelet, "--strategy", "backwards", "--budget", "2")["trials"]
    assert [trial["parameters"]["MODE"] for trial in trials] == [0, 4]


def test_an_outside_profiler_adds_its_feature(extended):
    lines = (EXAMPLES / "column-sum" / "kernel.c").read_text().count("\n")
    assert extended.json("profile", EXAMPLES / "column-sum")["features"]["lines"] == lines


def test_an_outside_command_runs(extended):
    assert extended("greet", "Ada").stdout == "Hello, Ada.\n"


def test_a_broken_plugin_is_named_and_stops_no_other(extended):
    found = {plugin["name"]: plugin for plugin in extended.json("plugins")["plugins"]}
    assert (found["broken"]["works"], found["backwards"]["works"]) == (False, True)
    assert "absent_module" in found["broken"]["problem"]
    assert "absent_module" in extended.refuses(
        "tune", EXAMPLES / "column-sum", "--strategy", "broken"
    )


def test_doctor_says_what_to_install(cti, tmp_path):
    cti.environment |= {"PATH": str(tmp_path), "OCL_ICD_VENDORS": str(tmp_path)}
    cti.environment.pop("OCL_ICD_FILENAMES", None)
    details = {c["subject"]: c["detail"] for c in cti.json("doctor", code=1)["checks"]}
    assert "apt install gcc" in details["C codelets"]
    assert "pocl-opencl-icd" in details["Device opencl"]
