"""`cti export --header`: the header is compiled, and asked as a program asks it."""

import itertools
import json
import shutil
import subprocess
from pathlib import Path

import pytest

from cti.codelet import expressions
from cti.codelet import folder as codelet_folder
from cti.tuning.header import conditions, launching
from cti.tuning.recipe import Candidate, Recipe
from tests.cli.test_tune import repeating
from tests.driver import array, needs_program, require_runtime, scalar, write_codelet
from tests.extraction.folders import shell

pytestmark = needs_program("g++")

DEVICE, MODEL, FALLBACK, NONE = range(4)
ODD = 'a "b" \\ ??/ */ é'
A100, HOSTILE = "NVIDIA A100-SXM4-40GB", 'X9 "pro" \\ */ µ'
MILLISECONDS = {
    (A100, 1024): {8: 4, 16: 1, 32: 1.2, 64: 3, 128: None},
    (A100, 65536): {8: 9, 16: 8, 32: 5, 64: 4, 128: 2},
    (HOSTILE, 1024): {8: 1, 16: 5, 32: 1.1, 64: 6},
}
STRICT = "-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Werror"


def t4(path, device, size, times):
    results = [
        {
            "configuration": {"TILE": tile, "kind": ODD},
            "invalidity": "correct" if time else "runtime",
            "measurements": [{"name": "time", "value": time, "unit": "ms"}] * bool(time),
        }
        for tile, time in times.items()
    ]
    metadata = {"device_name": device, "problem_size": [size]}
    path.write_text(json.dumps({"metadata": metadata, "results": results}))
    return path


@pytest.fixture(scope="module")
def shipped(new_cti, tmp_path_factory):
    cti, folder = new_cti(), tmp_path_factory.mktemp("header")
    tuning = {
        "constraints": ["n % TILE == 0"],
        "parameters": {"TILE": [8, 16, 32, 64, 128], "kind": [ODD]},
    }
    source = "void kernel(int n, double *y) { y[0] = n; }"
    arguments = [scalar("n", "n"), array("y", "out")]
    codelet = write_codelet(
        folder / "sweep", source, sizes={"n": 128}, arguments=arguments, tuning=tuning
    )
    manifest = codelet / "codelet.toml"
    manifest.write_text(manifest.read_text(), newline="\r")  # Any line ends will do.
    cti("import", codelet)
    for (device, size), times in MILLISECONDS.items():
        cti("results", "import", t4(folder / "in.json", device, size, times), "--codelet", "sweep")
    cti("export", "sweep", folder, "--header", "--top", "4")
    shutil.copy(Path(__file__).with_name("programs") / "asking.cpp", folder)
    shell(f"g++ -std=c++11 {STRICT} asking.cpp -o asking", folder)
    return cti, folder


def asked(folder, *words):
    done = subprocess.run([folder / "asking", *map(str, words)], capture_output=True, check=True)
    return done.stdout.decode().split(" ", 2)


@pytest.mark.parametrize(
    ("device", "size", "match", "tile"),
    [
        (A100, 1024, DEVICE, 16),
        # Nearer to 65,536 by ratio. There, 128 did best; but it has failed.
        (A100, 16384, DEVICE, 64),
        (A100, 65536 + 32, DEVICE, 32),
        ("nvidia a100 80GB PCIe", 1024, MODEL, 16),
        (HOSTILE, 65536, DEVICE, 8),
        ("NVIDIA A1000", 1024, FALLBACK, 32),
        ("", 1024, FALLBACK, 32),
        (A100, 1001, NONE, 32),
    ],
)
def test_it_picks_by_device_and_size_within_the_constraints(shipped, device, size, match, tile):
    assert asked(shipped[1], device, size) == [str(match), str(tile), ODD]


def test_the_tuner_settles_on_the_fastest_and_its_results_come_back(shipped):
    cti, folder = shipped
    tile, calls = asked(folder, HOSTILE, 2048, folder / "out.json")
    assert (tile, calls) == ("64", str(1 + 3 * 4))  # One is rejected, and two lose clearly.
    imported = cti.json("results", "import", folder / "out.json", "--codelet", "sweep")
    assert (imported["imported"], imported["files"][0]["device"]) == (4, HOSTILE)
    entries = cti.json("export", "sweep", folder / "again.h", "--header")["entries"]
    (learned,) = [e for e in entries if (e["device"], e["sizes"]) == (HOSTILE, {"n": 2048})]
    assert learned["candidates"][0]["TILE"] == 64
    assert 8 not in [one["TILE"] for one in learned["candidates"]]


@needs_program("nvcc")
def test_it_compiles_in_cuda_and_gives_a_kernel_its_template_arguments(shipped):
    (shipped[1] / "main.cu").write_text(
        '#include "sweep_tuning.hpp"\n'
        "template <int Tile> __global__ void fill(int *out) { *out = Tile; }\n"
        "void launch(sweep_tuning::Configuration chosen, int *out) {\n"
        "  dispatch(chosen, [&](auto f) { fill<decltype(f)::tile><<<1, chosen.tile>>>(out); });\n"
        "}\n"
    )
    shell("nvcc -Werror all-warnings main.cu -ptx", shipped[1])
    assert (shipped[1] / "main.ptx").read_text().count(".entry") == 4


def test_a_file_that_cti_did_not_write_is_kept(shipped):
    cti, folder = shipped
    (own := folder / "own.h").write_text("int mine;")
    assert "CTI did not write it" in cti.refuses("export", "sweep", own, "--header")
    assert own.read_text() == "int mine;"


def test_constraints_mean_in_cpp_what_they_mean_in_python(shipped):
    texts = [
        "(n - 20) % T == 1 or (n - 20) // T == -3",
        "2 < n / T <= 4 and not n & 1",
        "(n or 5) * 2 in (10, T ** 2 - 1)",
        "(min(n, T, 2) if n >> 1 else max([n, 7])) == 2",
        "ceil(log2(n + 1)) << 1 not in [T + 1] and KIND == 'a'",
    ]
    cases = list(itertools.product(texts, range(14)))
    values = {"T": 3, "KIND": "a"}
    lines = (f'size[0] = {n}; printf("%d", {conditions.of([t], values, ["n"])});' for t, n in cases)
    helpers = (shipped[1] / "sweep_tuning.hpp").read_text().splitlines()
    source = [
        "#include <cmath>\n#include <cstdio>",
        *(line for line in helpers if line.startswith("inline double") and line.endswith("}")),
        "int main() { double size[1];",
        *lines,
        "}",
    ]
    (shipped[1] / "conditions.cpp").write_text("\n".join(source))
    wanted = "".join(str(int(bool(expressions.evaluate(t, {**values, "n": n})))) for t, n in cases)
    assert shell("g++ conditions.cpp && ./a.out", shipped[1]).decode() == wanted


def test_a_runner_up_is_checked_on_other_inputs_before_it_is_shipped(cti, tmp_path):
    cheats = ["CHEATS == (REPEATS == 40)"]
    codelet = repeating(tmp_path, 3, cheats, REPEATS=[400, 1, 40], CHEATS=[0, 1])
    assert "Tune it first" in cti.refuses("export", codelet, tmp_path, "--header")
    assert {trial["status"] for trial in cti.json("tune", codelet)["trials"]} == {"ok"}
    cti("tune", "repeating", "--size", "n=500", "--budget", "1")
    entries = cti.json("export", codelet, tmp_path, "--header")["entries"]
    found = {e["sizes"]["n"]: [one["REPEATS"] for one in e["candidates"]] for e in entries}
    assert found == {500: [400], 2000: [1, 400]}


def test_a_rewritten_kernel_is_shipped_with_its_headers_and_its_launch(tmp_path):
    (tmp_path / "k").mkdir()
    (tmp_path / "k" / "one.h").write_text("#pragma once\nint one = 1;")
    keys = {"language": "opencl", "launch": {"global": [100, 10]}}
    source = '#include "one.h"\n#include "one.h"\n#include <stdio.h>\nint main() { return !one; }'
    before = codelet_folder.read(write_codelet(tmp_path / "k", source, **keys))
    launch = before.manifest.launch.model_copy(update={"global_": (100, "(10 + 3) // 4")})
    after = Candidate(Recipe(), before.with_keys(launch=launch), (), {})
    found = launching.values(before, after, with_source=True)
    assert (found["work_x"], found["work_y"], found["local_x"]) == (1, 4, 0)
    (tmp_path / "whole.c").write_text(launching.source(before))
    shell("gcc -Werror whole.c && ./a.out", tmp_path)


@needs_program("patch")
def test_a_source_that_sets_its_own_parameter_gets_an_edit_and_the_launch(cti, tmp_path):
    require_runtime("opencl")
    source = """#define WORK 1
    __kernel void twice(int n, __global const float *x, __global float *y) {
        for (int i = get_global_id(0) * WORK; i < min(n, (int)(get_global_id(0) + 1) * WORK); i++)
            y[i] = 2 * x[i];
    }"""
    arguments = [
        scalar("n", "n"),
        array("x", "in", type="float32"),
        array("y", "out", type="float32"),
    ]
    keys = {"language": "opencl", "entry": "twice", "launch": {"global": ["n"], "local": [8]}}
    path = write_codelet(tmp_path / "k", source, sizes={"n": 64}, arguments=arguments, **keys)
    cti("tune", path, "--param", "WORK=4", "--global", "ceil(n / WORK)")
    made = cti.json("export", "k", tmp_path, "--header")
    assert "Your source sets WORK itself" in made["warnings"][0]
    assert "WARNING" in (tmp_path / "k_tuning.hpp").read_text()
    (tmp_path / "edit.patch").write_text(made["patch"])
    shell("patch -p1 < ../edit.patch", path)
    assert "#ifndef WORK\n#define WORK 1\n#endif" in (path / "kernel.c").read_text()

    assert not cti.json("export", "k", tmp_path, "--header", "--sources")["patch"]
    (tmp_path / "main.cpp").write_text("""#include "k_tuning.hpp"
    int main() {
        const auto four = k_tuning::configuration(1);
        const auto grid = k_tuning::launch(four, {100});
        const bool is_open = std::string(four.source).find("#define WORK") == std::string::npos;
        return !(is_open && four.work == 4 && grid.dimensions == 1 && grid.global[0] == 32
                 && grid.local[0] == 8 && grid.groups[0] == 4 && grid.groups[1] == 1);
    }""")
    shell(f"g++ -std=c++11 {STRICT} main.cpp && ./a.out", tmp_path)
