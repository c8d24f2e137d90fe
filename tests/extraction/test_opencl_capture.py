"""Capturing OpenCL programs, and what becomes of their kernels."""

import json
import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import pytest

from cti.codelet import folder as codelet_folder
from cti.extraction.gpu import changes
from cti.plugin import devices, discovery
from cti.tuning.recipe import Cookbook
from tests.driver import require_runtime
from tests.extraction import folders

pytestmark = pytest.mark.skipif(
    not Path("/usr/include/CL/cl.h").exists(), reason="OpenCL's headers are not installed"
)


@pytest.fixture(scope="module")
def captured(new_cti, tmp_path_factory):
    require_runtime("opencl")
    cti, folder = new_cti(), folders.copy_of("filters", tmp_path_factory.mktemp("opencl"))
    return cti, folder, folders.run_in(folder, cti, "extract", "make", "./filters")


def exported(cti, name, parent):
    cti("export", name, parent / name)
    return codelet_folder.read(parent / name)


def test_each_kernel_replays_or_is_listed_with_its_reason(captured):
    cti, _, report = captured
    found, left_out = (folders.by_function(report[key]) for key in ("codelets", "left_out"))
    assert found.keys() == {"smooth", "totals", "amplify", "count", "copy"}
    assert sorted(cti.names()) == sorted(one["name"] for one in found.values())
    assert {(one["status"], one["language"]) for one in found.values()} == {("ok", "opencl")}
    times = [one["device_seconds"] for one in report["codelets"]]
    assert times == sorted(times, reverse=True)
    assert report["coverage"] == pytest.approx(sum(times) / report["seconds"])
    assert (found["smooth"]["calls"], found["smooth"]["lines"]) == (6, [8, 17])
    assert found["count"]["file"] == "main.c"
    assert "image2d_t" in left_out["sample"]["reason"]
    assert "change no data" in left_out["idle"]["reason"]


def test_a_codelet_holds_the_launch_with_the_programs_own_outputs(captured, tmp_path):
    cti = captured[0]
    totals = exported(cti, "filters-totals", tmp_path)
    assert (totals.flags, totals.launch()) == (("-DTAPS=24",), ((1024,), (64,)))
    assert totals.code.keys() == {"filters.cl", "weights.h"}
    assert [(a.name, a.role, a.shape[0]) for a in totals.arrays] == [
        ("values", "in", 65536),
        ("sums", "inout", 65536),
        ("part", "scratch", 64),
    ]
    data = tmp_path / "filters-totals" / "data"
    sums = np.load(data / "values.npy")[:1024].reshape(16, 64).sum(axis=1)
    assert np.load(data / "sums.expected.npy")[:16] == pytest.approx(sums, rel=1e-5)

    source = tmp_path / "filters-totals" / "filters.cl"
    source.write_text(source.read_text().replace("= part[0]", "= part[1]"))
    manifest = source.with_name("codelet.toml")
    manifest.write_text(manifest.read_text().replace('"filters-totals"', '"broken"'))
    other = type(cti)(tmp_path / "home")
    other("init", "--empty")
    assert other.json("run", source.parent, code=1)["status"] == "wrong-output"


def test_a_recipe_says_which_lines_of_the_program_to_change(captured, tmp_path):
    smooth = exported(captured[0], "filters-smooth", tmp_path)
    origin = tomllib.loads(smooth.written.decode())["origin"]
    assert origin["launch"].startswith("main.c:50: clEnqueueNDRangeKernel(queue, smooth")
    assert origin["macros"] == {
        "TAPS": 'main.c:37: cl_program program = built(source, "-D TAPS=24 -I.");',
        "CENTRE": "weights.h:1: #define CENTRE 0.5f",
    }
    offered = Cookbook(discovery.techniques.working).candidates(smooth, devices.choose(smooth))
    said = {one.title: changes.sentences(smooth, one.codelet) for one in offered}
    assert said["Launch work-groups of 64×4"] == [
        "Launch groups of 64×4 in place of 4×2. Change main.c:46 "
        "(`size_t group[2] = {GROUP_WIDTH, 2};`), main.c:5 (`#define GROUP_WIDTH 4`)."
    ]
    assert "main.c:19 (`clBuildProgram(" in said["Add -cl-fast-relaxed-math"][0]
    assert said["Declare the pointers restrict, give each work-item 2 values of y"] == [
        "Edit the kernel at filters.cl:8-17 as `cti patch` shows.",
        "At this size, launch 256×128 work-items in place of 256×256. See main.c:45 "
        "(`size_t total[2] = {SIDE, SIDE};`).",
    ]


def test_a_captured_kernel_is_profiled_and_gets_hints(captured):
    cti = captured[0]
    assert cti.json("profile", "filters-smooth")["features"]["flops"] == 256 * 256 * (24 + 2)
    (tried,) = (
        h for h in cti.json("hints", "filters-smooth", "--try", "1")["hints"] if h["status"]
    )
    assert tried["status"] == "ok"
    assert any("main.c:" in line or "filters.cl:" in line for line in tried["in_program"])


def test_a_buffer_that_is_passed_twice_stays_one_and_is_not_restrict(captured, tmp_path):
    amplify = exported(captured[0], "filters-amplify", tmp_path)
    assert {array.block for array in amplify.arrays[:2]} == {("from_block", 0)}
    assert amplify.manifest.launch.offset == (64,)
    folders.shell("make", tmp_path / "filters-amplify")  # It checks its outputs.
    found = captured[0].json("hints", "filters-amplify", "--explain")
    assert found["hints"]
    assert not any("restrict" in hint["title"] for hint in found["hints"])
    assert any("one allocation" in objection for objection in found["objections"])


def test_one_kernel_can_be_named_and_a_large_one_is_left_out(captured):
    cti, folder, _ = captured
    options = ["--function", "smooth", "--max-capture", "0.3"]
    report = folders.run_in(folder, cti, "extract", "make", "./filters", options=options)
    (left_out,) = report["left_out"]
    assert (report["codelets"], left_out["function"]) == ([], "smooth")
    assert "--max-capture" in left_out["reason"]


def test_rewritten_outputs_and_overlapping_buffers_are_kept(captured, tmp_path):
    cti, folder = type(captured[0])(tmp_path / "home"), folders.copy_of("repeats", tmp_path)
    cti("init", "--empty")
    folders.run_in(folder, cti, "extract", "cc main.c -o app -lOpenCL", "./app")
    pairs, gather = (exported(cti, f"app-{name}", tmp_path) for name in ("pairs", "gather"))
    assert [array.role for array in pairs.arrays] == ["in", "out", "scratch"]
    assert [(array.role, array.block) for array in gather.arrays] == [
        ("in", ("all_block", 0)),
        ("inout", ("all_block", 16384)),
        ("inout", None),
    ]
    origin = gather.manifest.origin
    assert origin.build.startswith("main.c:40: if (chdir(")
    assert "kernels/factor.h" in gather.code
    assert origin.local == ("main.c:58: run(gather, COUNT / 2, 32);",)

    *passed, part = pairs.manifest.arguments
    larger = pairs.with_keys(arguments=(*passed, part.model_copy(update={"shape": (128,)})))
    (said,) = changes.sentences(pairs, larger)
    assert said.startswith("Give the __local argument part 512 bytes in place of 256.")


def test_a_block_of_python_gives_pyopencls_kernels(cti, opencl, tmp_path):
    command = [sys.executable, "pyopencl_script.py"]
    done = subprocess.run(command, env=cti.environment, cwd=folders.PROGRAMS, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    found = json.loads(done.stdout)
    assert sorted(found["codelets"]) == ["script-add", "script-scale"]
    assert found["last"] == -(4095 * 3 + 2 + 1)
    add = exported(cti, "script-add", tmp_path)
    assert [array.block for array in add.arrays] == [("all_block", 0), ("all_block", 8192)]
    assert "before the capture began" in found["left_out"]["negate"]
    scale = exported(cti, "script-scale", tmp_path)
    assert (scale.flags, scale.launch()) == (("-DSHIFT=2",), ((4096,), (32,)))
    assert [argument.value for argument in scale.manifest.arguments] == [None, 3.0, 4096]
    assert scale.manifest.origin.launch.startswith("pyopencl_script.py:35: scale(queue, (128,)")
