"""docs/tasks/walk-through.md, with a smaller space: from capture to a program that tunes itself."""

import json
import re
import shutil
from pathlib import Path

import pytest

from tests.driver import ROOT, needs_program
from tests.extraction.folders import shell


@needs_program("g++")
@pytest.mark.skipif(not Path("/usr/include/CL/cl.h").exists(), reason="OpenCL has no headers here")
def test_the_example_settles_on_its_fastest_configuration(cti, opencl, tmp_path):
    folder = Path(shutil.copytree(ROOT / "examples" / "nbody", tmp_path / "nbody"))
    cti("extract", "--build", "make CXXFLAGS=", "--", "./nbody", "512", "4", cwd=folder)
    tuned = cti.json("tune", "nbody-advance", "--param", "TILE=64", "--param", "WORK=4")
    assert [trial["status"] for trial in tuned["trials"]] == ["ok", "ok"]
    assert "ceil(512 / WORK)" in json.dumps(cti.json("show", "nbody-advance")["manifest"])
    assert ("main.cpp:" in "".join(tuned["changes"])) == bool(tuned["best"]["confirmed"])

    cti("export", "nbody-advance", "--header", cwd=folder)
    printed = shell("make -s CXXFLAGS= self_tuning && ./self_tuning 512 20", folder).decode()
    results = json.loads((folder / "results.json").read_text())["results"]
    times = {one["configuration"]["WORK"]: one["measurements"][0]["value"] for one in results}
    settled = int(re.search(r"settled on -DTILE=64 -DWORK=(\d+)", printed)[1])
    assert sorted(times) == [1, 4]
    assert times[settled] <= 1.0201 * min(times.values())
    imported = cti.json("results", "import", folder / "results.json", "--codelet", "nbody-advance")
    assert imported["imported"] == 2
