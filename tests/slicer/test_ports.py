"""`cti slice` on a codelet, and its ports among the hints."""

import itertools
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.driver import ROOT, THOROUGH, array, scalar, write_codelet
from tests.slicer.needs import require_target

STARTERS = sorted({file.parent.name for file in ROOT.glob("codelets/*/*.c")} - {"demo"})
ESCAPE = """
void kernel(int n, int most, const float *start, int *count)
{
    for (int i = 0; i < n; i++) {
        float x = start[i], y = 0;
        int k = 0;
        while (k < most && x * x + y * y < 4) { /* Neighbours leave at different times. */
            float next = x * x - y * y + SHIFT;
            y = 2 * x * y + 0.1f;
            x = next;
            k++;
        }
        count[i] = k;
    }
}
"""
RELAX = """
#include <math.h>
#include <stdlib.h>
double kernel(int n, int steps, double grid[n][n], const int *order)
{
    double *change = malloc(n * n * sizeof *change), total = 0, worst = 0;
    int i, j;
    for (int step = 0; step < steps; step++) {
        for (i = 1; i < n - 1; i++)
            for (j = 1; j <= n - 2; j++)
                change[i * n + j] = 0.1 * (grid[i - 1][j] + grid[i][j + 1] - 2 * grid[i][j]);
        for (i = n - 2; i > 0; i--)
            for (j = 1; j < n - 1; j++)
                grid[i][j] += change[i * n + j];
    }
    for (i = 1; i < n; i++)
        grid[0][i] += grid[0][i - 1];
    for (i = 0; i < n; i++) {
        total += pow(grid[i][i] - order[2 * i], 2);
        if (grid[i][0] > worst)
            worst = grid[i][0];
    }
    free(change);
    return total + 1000 * worst;
}
"""


def escape(folder, shift):
    sizes = [scalar("n", "n"), scalar("most", 100)]
    arrays = [array("start", "in", type="float32"), array("count", "out", type="int32")]
    source = ESCAPE.replace("SHIFT", shift)
    return write_codelet(folder, source, sizes={"n": 2001}, arguments=[*sizes, *arrays])


def without(program, cti, tmp_path):
    """Its folder on the PATH gives way to one with all else that is there."""
    folders = cti.environment["PATH"].split(os.pathsep)
    for at, folder in enumerate(map(Path, folders)):
        if (folder / program).exists():
            (others := tmp_path / f"bin{at}").mkdir()
            for file in (file for file in folder.iterdir() if file.name != program):
                (others / file.name).symlink_to(file)
            folders[at] = str(others)
    cti.environment["PATH"] = os.pathsep.join(folders)


def ports_among_hints(cti, codelet, *words):
    return [hint for hint in cti.json("hints", codelet, *words)["hints"] if "ISPC" in hint["title"]]


def test_a_port_to_ispc_is_tuned_stored_and_then_a_hint_for_a_like_codelet(cti, tmp_path):
    require_target("ispc")
    first, second = escape(tmp_path / "first", "0.2f"), escape(tmp_path / "second", "0.25f")
    assert not ports_among_hints(cti, second)

    output = tmp_path / "output"
    ported = cti.json("slice", first, "--target", "ispc", "--output", output, "--budget", 2)
    assert (ported["status"], ported["exact"]) == ("ok", True)
    assert "perturbed data" in ported["checks"]
    assert ported["speedup"] > 0
    assert len({trial["parameters"]["isa"] for trial in ported["trials"]}) == 2
    (kernel,) = (Path(file) for file in ported["files"] if file.endswith(".ispc"))
    assert "Neighbours leave at different times" in kernel.read_text()
    assert "while" not in (output / "kernel.c").read_text()

    (hint,) = ports_among_hints(cti, second)
    assert [evidence["codelet"] for evidence in hint["evidence"]] == ["first"]
    assert any("ISPC" in words for words in hint["assumes"])

    (output / "kernel.c").write_text("/* mine */")
    assert "has been edited" in cti.refuses("slice", first, "--target", "ispc", "--output", output)
    assert (output / "kernel.c").read_text() == "/* mine */"

    without("ispc", cti, tmp_path)
    assert not ports_among_hints(cti, second)
    refusal = cti.refuses("slice", second, "--target", "ispc", "--output", tmp_path / "other")
    assert "conda-forge ispc" in refusal
    assert "conda-forge ispc" in cti("doctor").stdout


def test_a_port_is_a_patch_like_any_other_recipe(cti, tmp_path):
    from cti.codelet import folder
    from cti.plugin import discovery
    from cti.tuning import diffs
    from cti.tuning.recipe import Cookbook

    cpu, path = require_target("ispc"), escape(tmp_path / "escape", "0.2f")
    codelet = folder.read(path)
    (port,) = Cookbook(discovery.techniques.working).ports(codelet, cpu, ["ispc"])
    subprocess.run(["patch", "-p1"], input=diffs.whole(codelet, port.codelet), cwd=path, check=True)
    assert folder.read(path).manifest.parts == port.codelet.manifest.parts
    assert cti.json("run", path)["status"] == "ok"
    assert "as a port does" in cti.refuses(
        "slice", path, "--target", "ispc", "--output", tmp_path / "o"
    )


@pytest.mark.parametrize("target", ["ispc", "vulkan"])
def test_parallel_loops_go_and_the_rest_stays_in_a_folder_that_make_checks(cti, tmp_path, target):
    device = require_target(target)
    arguments = [scalar("n", "n"), scalar("steps", 3), array("grid", "inout", ("n", "n"))]
    arguments.append(array("order", "in", ("m",), "int32"))
    path = write_codelet(tmp_path / "relax", RELAX, sizes={"n": 37, "m": 74}, arguments=arguments)
    output = tmp_path / "output"
    ported = cti.json("slice", path, "--target", target, "--output", output, "--budget", 1)
    assert ported["status"] == "ok"
    assert device.name in ported["device"]
    assert (ported["transfer_seconds"] > 0) == (target == "vulkan")
    assert any("kernel.c:16: it carries a dependence" in note for note in ported["notes"])
    source = (output / "kernel.c").read_text()
    assert "grid[0][i] += grid[0][i - 1]" in source
    assert source.count("port_kernel_") == {"ispc": 3, "vulkan": 2}[target]
    if target == "ispc" or THOROUGH:
        made = subprocess.run(["make", "-C", output], capture_output=True, text=True, check=False)
        assert (made.returncode, "fastest of" in made.stdout) == (0, True), made.stderr


def test_a_port_that_computes_something_else_is_a_failed_trial(cti, tmp_path):
    """The sum is all rounding, so its order shows."""
    require_target("ispc")
    source = """float kernel(int n, const float *x)
    {
        float sum = 0;
        for (int i = 0; i < n; i++)
            sum += i == 0 ? 1e10f : i == n - 1 ? -1e10f : x[i];
        return sum;
    }"""
    arguments = [scalar("n", 65), array("x", "in", (65,), "float32")]
    path = write_codelet(
        tmp_path / "cancel", source.replace("return sum", "return sum + 1"), arguments=arguments
    )
    words = ("slice", path, "--target", "ispc", "--output", tmp_path / "output", "--budget", 1)
    assert cti.json(*words, code=1)["status"] == "wrong-output"


def test_what_cannot_be_ported_is_refused_and_nothing_is_stored_or_written(cti, tmp_path):
    require_target("ispc")
    words = ("--target", "ispc", "--output", tmp_path / "output")
    refusal = cti.refuses("slice", ROOT / "codelets" / "envelope-follower", *words)
    assert "envelope.c:9: it carries a dependence: level" in refusal
    assert "only C and C++" in cti.refuses("slice", ROOT / "examples" / "gemm", *words)
    assert "is for a class" in cti.refuses("slice", ROOT / "examples" / "gemm", *words, "-I", ".")
    assert cti.names() == []
    assert not (tmp_path / "output").exists()


@pytest.mark.parametrize(
    ("name", "target"),
    itertools.product(STARTERS, ["ispc", "vulkan"]) if THOROUGH else [("terrain-gradient", "ispc")],
)
def test_a_starter_is_ported_correctly_or_refused(cti, tmp_path, name, target):
    require_target(target)
    words = ("--target", target, "--output", tmp_path / "output", "--budget", 1 + THOROUGH)
    with cti.start("slice", ROOT / "codelets" / name, *words) as process:
        output, log = process.communicate()
    assert process.returncode == 0 or "no loop can be ported" in log, output + log
    shutil.rmtree(tmp_path / "output", ignore_errors=True)
