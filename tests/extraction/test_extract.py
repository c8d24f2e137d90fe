import json
import os
import shutil
import signal
import time
import tomllib

import numpy as np
import pytest

from cti.codelet import folder as codelet_folder
from cti.extraction import line_numbers
from tests.driver import needs_program
from tests.extraction.folders import by_function, contents, copy_of, run_in, shell, written

PLAIN = "gcc -O2 main.c -o app -lm"
REPEATS = """
#include <stdio.h>
static double in[1000], out[1000];
void smooth(int n, const double *in, double *out) {
    for (int i = 0; i < n; i++) {
        out[i] = 0;
        for (int j = 0; j < n; j++) out[i] += in[j] / (1 + i + j);
    }
}
void cold(double *in) { for (int i = 0; i < 1000; i++) in[i] = i; }
int main(void) {
    cold(in);
    for (long round = 0; round < ROUNDS; round++) { smooth(1000, in, out); __asm__ volatile("" ::: "memory"); }
    printf("%g\\n", out[5]);
}
"""  # noqa: E501


NEW_ROWS = """
#include <stdio.h>
#include <stdlib.h>
struct table { double **rows, *scratch; };
void fill(struct table *t, int n, int seed) {
    t->scratch = malloc(9 * n);
    for (int i = 0; i < n; i++) {
        t->rows[i] = malloc(n * sizeof(double));
        for (int j = 0; j < n / 2; j++) t->rows[i][j] = i / (1.0 + j) + seed;
    }
    free(t->scratch);
}
int main(void) {
    struct table t = {malloc(300 * sizeof(double *))};
    for (int round = 0; round < 600; round++) {
        fill(&t, 300, round);
        printf("%g\\n", t.rows[9][9]);
        for (int i = 0; i < 300; i++) free(t.rows[i]);
    }
}
"""


def exported(cti, name, target):
    cti("export", name, target)
    manifest = tomllib.loads((target / "codelet.toml").read_text())
    return manifest, {argument["name"]: argument for argument in manifest["arguments"]}


def test_plain_arrays_give_an_ordinary_manifest_and_a_slice(cti, tmp_path):
    folder = copy_of("arrays", tmp_path)
    report = run_in(folder, cti, "extract", "make", "./app")
    found = by_function(report["codelets"])
    assert found.keys() == {"column_sums", "energy"}
    assert report["coverage"] == pytest.approx(sum(one["share"] for one in found.values()))
    shutil.rmtree(folder)

    manifest, arguments = exported(cti, found["column_sums"]["name"], tmp_path / "out")
    assert "image" not in manifest
    assert manifest["origin"]["lines"] == [6, 13]
    assert [arguments[name].get("role") for name in ("n", "image", "sums")] == [None, "in", "inout"]
    image, sums = (np.load(tmp_path / f"out/data/{n}.npy") for n in ("image", "sums.expected"))
    assert (image.reshape(400, 400).sum(axis=0) == sums).all()
    source = (tmp_path / "out/kernels.c").read_text()
    assert "Adds up each column" in source
    assert "squares" not in source
    assert "printf" not in source

    exported(cti, found["energy"]["name"], tmp_path / "energy")
    energy = codelet_folder.read(tmp_path / "energy", "codelet.toml")
    loop = energy.files["kernels.c"].text().partition("for (")[0].count("\n") + 1
    words = f"Unroll kernels.c:{loop}-{loop + 1}. The loop at line {loop} is short."
    assert loop < 19
    assert (
        line_numbers.in_program(words, energy)
        == "Unroll kernels.c:19-20. The loop at line 19 is short."
    )
    np.save(tmp_path / "energy/data/returned.npy", np.array([1.0]))
    assert cti.json("run", tmp_path / "energy", code=1)["status"] == "wrong-output"


@pytest.mark.parametrize("compiler", ["gcc", pytest.param("clang", marks=needs_program("clang"))])
def test_linked_data_replay_elsewhere_and_with_other_flags(cti, tmp_path, compiler):
    folder = copy_of("structures", tmp_path)
    report = run_in(folder, cti, "extract", f"{compiler} -O2 main.c -o app -lm", "./app")
    found = by_function(report["codelets"])
    assert found.keys() >= {"relax", "walk", "ranks"}
    shutil.rmtree(folder)
    for function, output in (("relax", "grid_cells"), ("walk", "node_visits"), ("ranks", "result")):
        _, arguments = exported(cti, found[function]["name"], tmp_path / function)
        assert output in arguments
        flags = "-O3 -no-pie" if compiler == "gcc" else "-O0"
        shown = shell(f"make COMPILER=gcc FLAGS='{flags}'", tmp_path / function)
        assert f"ok {output}".encode() in shown

    source = tmp_path / "walk/main.c"
    source.write_text(source.read_text().replace("visits++", "visits += 2"))
    assert "node_visits" in cti.json("run", tmp_path / "walk", code=1)["message"]
    assert cti.json("profile", found["relax"]["name"])["features"]["seconds"] > 0
    assert cti.json("hints", found["relax"]["name"], "--try", 1)["hints"]


@needs_program("cmake")
def test_classes_and_templates_from_a_configured_cmake_build(cti, tmp_path):
    folder = copy_of("classes", tmp_path)
    shell("cmake -B build -DCMAKE_EXPORT_COMPILE_COMMANDS=ON", folder)
    found = by_function(
        run_in(folder, cti, "extract", "cmake --build build", "build/swarm")["codelets"]
    )
    assert found.keys() >= {"sim::Swarm::pull", "sim::smoothed"}
    _, arguments = exported(cti, found["sim::Swarm::pull"]["name"], tmp_path / "out")
    assert arguments["swarm_particles_speed"]["role"] == "inout"
    assert not any("history" in name for name in arguments)
    assert cti.json("run", tmp_path / "out")["status"] == "ok"

    options = ("--function", "pull")
    described = run_in(folder, cti, "extract", None, "build/swarm", options=options)
    assert [one["function"] for one in described["codelets"]] == ["sim::Swarm::pull"]


def test_a_loop_in_main_is_outlined_and_input_reaches_every_run(cti, tmp_path):
    (tmp_path / "input").write_text("290\n")
    with (tmp_path / "input").open() as stdin:
        report = run_in(copy_of("in-main", tmp_path), cti, "extract", PLAIN, "./app", stdin=stdin)
    hottest = report["codelets"][0]
    assert (hottest["function"], hottest["lines"], hottest["calls"]) == ("main", [28, 33], 12)


def test_each_spot_that_is_left_out_gets_its_reason(cti, tmp_path):
    cti.environment["OMP_NUM_THREADS"] = "3"
    build, options = "gcc -O2 -fopenmp main.c -o app", ("--max-capture", "10")
    report = run_in(copy_of("awkward", tmp_path), cti, "extract", build, "./app", options=options)
    reasons = {name: left["reason"] for name, left in by_function(report["left_out"]).items()}
    assert "I/O" in reasons["write_log"]
    assert "rand_r" in reasons["throw_dice"]
    assert "--max-capture" in reasons["stir"]
    del cti.environment["OMP_NUM_THREADS"]
    manifest, _ = exported(cti, by_function(report["codelets"])["mix"]["name"], tmp_path / "out")
    assert manifest["threads"] == 3


def test_a_repeated_computation_in_an_endless_run_is_captured_where_it_changes(cti, tmp_path):
    folder = written(tmp_path, REPEATS)
    build, options = f"{PLAIN} -DROUNDS=1e15", ("--stop-after", "0.5")
    (found,) = run_in(folder, cti, "extract", build, "./app", options=options)["codelets"]
    assert (found["function"], found["call"]) == ("smooth", 1)


def test_a_function_can_be_named_even_if_it_is_cold(cti, tmp_path):
    folder, build = written(tmp_path, REPEATS), f"{PLAIN} -DROUNDS=50"
    report = run_in(folder, cti, "extract", build, "./app", options=("--function", "cold"))
    assert [one["function"] for one in report["codelets"]] == ["cold"]
    report = run_in(folder, cti, "extract", build, "./app", options=("--function", "smoth"), code=2)
    assert 'Did you mean "smooth"' in report["error"]


def test_blocks_that_the_call_allocates_are_outputs_and_freed_ones_are_not(cti, tmp_path):
    folder, options = written(tmp_path, NEW_ROWS), ("--function", "fill")
    (found,) = run_in(folder, cti, "extract", PLAIN, "./app", options=options)["codelets"]
    _, arguments = exported(cti, found["name"], tmp_path / "out")
    assert (arguments["t_rows"]["role"], arguments["t_rows"]["shape"]) == ("out", [300, 150])


def test_repeated_replays_do_not_pile_up_what_the_call_allocates(cti, tmp_path):
    source = """
#include <malloc.h>
#include <stdlib.h>
double *ramp(int n) {
    struct mallinfo2 held = mallinfo2();
    if (held.uordblks + held.hblkhd > 40 << 20) abort();
    double *values = malloc(n * sizeof *values);
    for (int i = 0; i < n; i++) values[i] = 1.0 / (1 + i);
    return values;
}
int main(void) { for (int round = 0; round < 80; round++) free(ramp(1 << 20)); }
"""
    build, options = "gcc -O1 -fno-inline main.c -o app", ("--function", "ramp")
    report = run_in(written(tmp_path, source), cti, "extract", build, "./app", options=options)
    assert list(by_function(report["codelets"])) == ["ramp"], report["left_out"]


def test_time_in_a_library_without_source_is_named(cti, tmp_path):
    library = written(tmp_path, REPEATS.replace("int main", "int work"))
    shell("gcc -O2 -DROUNDS=200 -shared -fPIC main.c -o libclosed.so", library)
    (folder := tmp_path / "user").mkdir()
    (folder / "main.c").write_text("int work(void); int main(void) { work(); }")
    build = f"gcc main.c -o app -L{library} -Wl,-rpath,{library} -lclosed"
    report = run_in(folder, cti, "extract", build, "./app")
    assert report["coverage"] == 0
    assert "without source" in by_function(report["left_out"])["libclosed.so"]["reason"]


@pytest.mark.parametrize(
    ("source", "build", "program", "code", "words"),
    [
        ("int main(void) { oops; }", PLAIN, "./app", 1, "oops"),
        ("int main(void) { return *(volatile int *)0; }", PLAIN, "./app", 1, "Segmentation"),
        ("int main(void) { return 0; }", PLAIN, "./app", 1, "too short"),
        ("int main(void) { return 0; }", PLAIN, "./other", 2, "is no program"),
        ("int main(void) { return 0; }", "true", "./app", 1, "compiled no"),
        (
            "int main(void) { return 0; }",
            "D=beside; gcc main.c -o ../$D/app",
            "./app",
            1,
            "writes to",
        ),
    ],
)
def test_a_bad_build_or_run_is_explained(cti, tmp_path, source, build, program, code, words):
    (tmp_path / "beside").mkdir()
    assert (
        words
        in run_in(written(tmp_path, source), cti, "extract", build, program, code=code)["error"]
    )
    assert cti.names() == []
    assert not any((tmp_path / "beside").iterdir())


def test_a_name_that_is_not_utf8_is_refused(cti, tmp_path):
    folder = written(tmp_path, "int main(void) { return 0; }", os.fsdecode(b"mod\xe8le.c"))
    error = run_in(folder, cti, "extract", "gcc *.c -o app", "./app", code=2)["error"]
    assert error.startswith("modèle.c: this name is not saved as UTF-8")


def test_a_built_folder_behind_a_link_and_its_neighbours_stay_as_they_were(cti, tmp_path):
    (real := tmp_path / "real").mkdir()
    (tmp_path / "link").symlink_to(real)
    (real / "bin").mkdir()
    folder, logical = (
        written(real, REPEATS.replace("int main", "int work"), "work.c"),
        tmp_path / "link/program",
    )
    (folder / "main.c").write_text("int work(void); int main(void) { work(); }")
    (folder / "Makefile").write_text(
        f"all: libwork.a\n\tgcc main.c libwork.a -o {logical}/app\n\tcp app ../bin\n"
        "libwork.a:\n\tgcc -O2 -DROUNDS=200 -c work.c && ar rc $@ work.o\n"
    )
    shell("make", folder)
    before, cti.environment["PWD"] = contents(real), str(logical)
    assert "smooth" in by_function(run_in(logical, cti, "extract", "make", "./app")["codelets"])
    assert contents(real) == before


def test_an_interruption_leaves_the_folder_as_it_was(cti, tmp_path):
    folder, mark = written(tmp_path, REPEATS), tmp_path / "built"
    before, build = contents(folder), f"{PLAIN} -DROUNDS=100000000 && touch {mark}"
    with cti.start("extract", "--json", "--build", build, "--", "./app", cwd=folder) as process:
        while not mark.exists() and process.poll() is None:
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        assert "Interrupted" in json.loads(process.communicate(timeout=60)[0])["error"]
    assert contents(folder) == before


@needs_program("mpirun")
def test_one_rank_is_captured_and_its_codelet_needs_no_mpi(cti, tmp_path):
    cti.environment |= {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
    run = ("mpirun", "--oversubscribe", "-n", "2", "./app")
    folder, build = copy_of("ranks", tmp_path), "mpicc -O2 main.c -o app"
    report = run_in(folder, cti, "extract", build, *run, options=("--rank", "1"))
    manifest, arguments = exported(
        cti, by_function(report["codelets"])["diffuse"]["name"], tmp_path / "out"
    )
    assert arguments["rank"]["value"] == 1
    assert manifest["compiler"] == "gcc"
    assert "mpi.h" not in (tmp_path / "out/main.c").read_text()
