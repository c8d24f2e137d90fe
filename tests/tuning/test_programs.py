"""`cti tune --build`: a program's macros and variables, through its own build."""

import re
import shutil
import signal
import time
from pathlib import Path

import pytest

from cti.errors import InputError
from cti.program import workspace
from cti.program.commands import Commands
from cti.program.running import Run
from cti.program.varying.copies import Copy
from cti.program.varying.knobs import Knobs
from cti.program.varying.printed import Metric, Reader
from tests.driver import needs_program, sample
from tests.extraction.folders import contents, run_in, shell

SOURCE = Path(__file__).with_name("programs") / "costs.c"
GCC = "gcc -Werror costs.c -o app"
GUARDED = "#ifndef TILE\n#define TILE 2\n#endif\n"


def program(parent, config="#define TILE 2 /* an edge */\n", **files):
    (folder := parent / "my program").mkdir()
    shutil.copy(SOURCE, folder)
    for name, text in {"config.h": config, **files}.items():
        (folder / name).write_text(text)
    return folder


def tune(cti, folder, build, *options, run=("./app",), code=0):
    return run_in(folder, cti, "tune", build, *run, options=options, code=code)


def costs(tuned, name="TILE"):
    return {trial["parameters"][name]: trial["metrics"].get("cost") for trial in tuned["trials"]}


def test_each_kind_of_failure_is_a_trial_and_the_winner_is_confirmed(cti, tmp_path):
    options = ["--param", "TILE=2,3,6,12,48,64", "--minimize", "cost", "--timeout", "3"]
    tuned = tune(cti, program(tmp_path), GCC, *options)
    statuses = ["ok", "crashed", "timeout", "compile-error", "ok", "wrong-output"]
    assert [trial["status"] for trial in tuned["trials"]] == statuses
    assert "no dozens" in tuned["trials"][3]["message"]
    assert "sum" in tuned["trials"][5]["message"]
    best = tuned["best"]
    assert (best["parameters"], best["confirmed"]) == ({"TILE": 48}, True)
    assert best["speedup"] == pytest.approx(24)
    assert tuned["changes"] == ["config.h:1: change TILE from 2 to 48."]
    (entry, _) = cti.json("export", tuned["codelet"], tmp_path, "--header")["entries"]
    assert entry["candidates"] == [{"TILE": 48}, {"TILE": 2}]


RULE = "app:\n\t$(CC) -Werror $(DEFINES) costs.c -o app\n"
CMAKE = """cmake_minimum_required(VERSION 3.13)
set(CMAKE_C_COMPILER_WORKS 1)
set(CMAKE_C_ABI_COMPILED 1)
project(costs C)
set(TILE 2 CACHE STRING "")
add_executable(app costs.c)
target_compile_definitions(app PRIVATE TILE=${TILE})
"""
WAYS = {
    "guarded": (GUARDED, GCC, {}, "config.h:2: change TILE from 2 to 8."),
    "constant": ("static const int TILE = 2;\n", GCC, {}, "config.h:1: change"),
    "variable": ("static int TILE = 2;\n", GCC, {}, "config.h:1: change"),
    "windows": ("\ufeff#define TILE (2) // edge\r\n", GCC, {}, "config.h:1: change"),
    "included": ('#include "edge.cfg"\n', GCC, {"edge.cfg": "#define TILE 2\n"}, "edge.cfg:1"),
    "undefined": ("", GCC, {}, "Compile with -DTILE=8."),
    "option": (GUARDED.replace("2", "1"), f"{GCC} -DTILE=2", {}, "In the build command, change"),
    "placeholder": ("#define TILE EDGE\n", f"{GCC} '-DEDGE={{TILE}}'", {}, "Give TILE as 8"),
    "make": ("", "make", {"Makefile": "TILE = 2\nDEFINES = -DTILE=$(TILE)\n" + RULE}, "Makefile:1"),
    "built": (GUARDED, "make", {"Makefile": RULE}, "config.h:2"),
    "cmake": (
        "",
        "mkdir build && cd build && cmake .. && make && cp app ..",
        {"CMakeLists.txt": CMAKE},
        "CMakeLists.txt:5: change TILE from 2 to 8.",
    ),
}


def outputs(folder, build, *run, values=(2, 8)):
    """The cost at each value, and the advice for 8. The folder must stay."""
    before, printed = contents(folder), []
    with workspace.copied(Commands(folder, build, run)) as own:
        knobs = Knobs(own, {"TILE": values})
        knobs.give_undefined()
        copy = Copy(own, knobs)
        for value in values:
            copy.build({"TILE": value})
            printed.append(copy.run({"TILE": value}, {}, None, None).output.read_text())
    assert contents(folder) == before
    return [int(re.search(r"cost: (\d+)", text)[1]) for text in printed], [
        *knobs.advice({"TILE": 8})
    ]


@pytest.mark.parametrize("way", WAYS)
def test_a_value_reaches_the_program_wherever_it_was_defined(tmp_path, way):
    config, build, files, change = WAYS[way]
    if way == "cmake" and not shutil.which("cmake"):
        pytest.skip("cmake is not installed")
    folder = program(tmp_path, config, **files)
    if way == "built":  # Its rule names no source, so make would leave this one alone.
        shell("make", folder)
    found, advice = outputs(folder, build, "./app")
    assert found == [480, 120]
    assert [sentence[: len(change)] for sentence in advice] == [change]


def test_a_value_in_the_place_of_a_string_is_a_string(tmp_path):
    folder = program(tmp_path, '#define MODE "slow"\n')
    with workspace.copied(Commands(folder, GCC, ("./app",))) as own:
        knobs = Knobs(own, {"MODE": ["fast", "slow"]})
    assert knobs.baseline == {"MODE": "slow"}
    assert knobs.files({"MODE": "fast"}) == {"config.h": '#define MODE "fast"\n'}
    assert [*knobs.advice({"MODE": "fast"})] == ['config.h:1: change MODE from "slow" to "fast".']


def test_a_value_that_would_not_be_written_is_refused(tmp_path):
    commands = Commands(program(tmp_path), "make OPT=-O2", ("./app",))
    with workspace.copied(commands) as own, pytest.raises(InputError, match="needs quoting"):
        Knobs(own, {"OPT": ["-O2", "-O3 -funroll-loops"]})


def test_a_header_follows_the_latest_check_and_the_greatest_gain(cti, tmp_path):
    folder = program(tmp_path, **{"app.sh": "echo cost $((96 / TILE)); echo $((8 / TILE)) blocks"})

    def search(values, *more, code=0):
        options = ["--param", f"TILE={values}", "--minimize", "cost", "--name", "p", *more]
        return tune(cti, folder, "true", *options, run=("sh", "app.sh"), code=code)

    def shipped():
        (entry, _) = cti.json("export", "p", tmp_path, "--header")["entries"]
        return [one["TILE"] for one in entry["candidates"]]

    assert search("4,8", code=1)["trials"][1]["status"] == "wrong-output"
    search("4,8", "--ignore", "blocks")
    search("3", "--ignore", "blocks")
    assert shipped()[0] == 8
    search("3", "--ignore", "blocks", "--constraint", "TILE < 8")
    assert sorted(shipped()) == [2, 3, 4]


def test_a_configured_build_that_names_its_folder_in_options_writes_to_the_copy(tmp_path):
    """So does CMake's rule that regenerates build.ninja."""
    folder = program(tmp_path)
    (folder / "build.sh").write_text(f'set -- "-B{folder}"; {GCC}; touch "${{1#-B}}/stamp"')
    assert outputs(folder, "sh build.sh", "./app", values=[8])[0] == [120]


@needs_program("nvcc")
def test_another_compilers_source_gets_the_value_too(tmp_path):
    """It is asked only to preprocess, since it takes seconds to compile."""
    folder = program(tmp_path, "", **{"main.cu": "echo cost: $((960 / TILE ))\n"})
    build = "E=2; nvcc -DTILE=$E -E main.cu | grep ^echo > app.sh"
    assert outputs(folder, build, "sh", "app.sh", values=[8]) == ([120], ["Compile with -DTILE=8."])


def test_variables_share_a_build_and_the_own_value_is_the_baseline(cti, tmp_path):
    log = tmp_path / "builds"
    options = ["--param", "CHUNK=1,2,5", "--param", "TILE=8,16", "--minimize", "cost"]
    options += ["--constraint", "TILE * CHUNK < n", "--size", "n=50"]
    tuned = tune(cti, program(tmp_path), f"{GCC}; echo >> {log}", *options)
    assert (tuned["space_size"], len(tuned["trials"])) == (5, 5)
    assert tuned["baseline"]["parameters"] == {"CHUNK": 1, "TILE": 2}
    assert tuned["best"]["parameters"] == {"CHUNK": 5, "TILE": 8}
    assert "Run with CHUNK=5 in the environment." in tuned["changes"]
    assert "as it stands, the winner measured 20.0×, a confirmed gain" in tuned["notes"][0]
    assert len(log.read_text()) == 5  # As it stands, once for each TILE, and the winner.


def test_without_a_gain_the_baseline_stays(cti, tmp_path):
    options = ["--param", "TILE=48,96", "--maximize", "items/s", "--ignore", "^cost"]
    tuned = tune(cti, program(tmp_path), GCC, *options)
    assert [trial["status"] for trial in tuned["trials"]] == ["ok", "ok"]
    assert (tuned["best"]["parameters"], tuned["best"]["speedup"]) == ({"TILE": 2}, 1)
    assert tuned["changes"] == []


def test_wall_time_is_the_usual_objective_and_a_value_stays_text(cti, tmp_path):
    script = 'if [ "$MODE" = slow ]; then sleep 0.2; fi; echo 1.23456'
    odd = "$(touch made); it's"
    folder = program(tmp_path, **{"app.sh": script})
    build = 'test "{MODE}" = "$MODE" && test {MODE} = \'{MODE}\''
    tuned = tune(cti, folder, build, "--param", f"MODE=slow,{odd}", run=("sh", "app.sh"))
    assert [trial["status"] for trial in tuned["trials"]] == ["ok", "ok"]
    assert tuned["trials"][0]["seconds"] >= 0.2
    assert tuned["trials"][1]["parameters"] == {"MODE": odd}


def test_a_macro_that_is_only_asked_for_is_switched(cti, tmp_path):
    config = "#ifdef WIDE\n#define TILE 8\n#else\n#define TILE 2\n#endif\n#if IDLE\n#endif\n"
    options = ["--param", "WIDE=1,0", "--param", "IDLE=0,1", "--minimize", "cost"]
    tuned = tune(cti, program(tmp_path, config), GCC, *options, "--check", "grep 'sum 5.1'")
    assert costs(tuned, "WIDE") == {0: 480, 1: 120}
    assert tuned["changes"][0] == "Compile with -DWIDE=1."
    assert [note for note in tuned["notes"] if "same machine code" in note] == [
        "Every value of IDLE gave the same machine code. Is it used in this build?"
    ]


def test_an_interrupted_search_resumes(cti, tmp_path):
    folder, gate = program(tmp_path), tmp_path / "gate"
    before = contents(folder)
    build = f"if [ {{TILE}} = 16 -a ! -e {gate} ]; then touch {gate}; sleep 600; fi; {GCC}"
    options = ["--param", "TILE=2,8,16", "--minimize", "cost"]
    with cti.start("tune", "--build", build, *options, "--", "./app", cwd=folder) as process:
        while not gate.exists() and process.poll() is None:
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        assert process.wait() == 130
    assert contents(folder) == before
    tuned = tune(cti, folder, build, *options)
    assert (tuned["resumed"], costs(tuned)) == (2, {2: 480, 8: 120, 16: 60})


@pytest.mark.parametrize(
    ("options", "code", "words"),
    sample(
        [
            ([], 2, "nothing to vary"),
            (["--param", "TILES=1,2"], 2, 'Did you mean "TILE"'),
            (["--param", "given=1,2"], 2, "not as a macro or with a plain value"),
            (["--param", "TILE"], 2, "Write TILE=16,32,64"),
            (["--param", "TILE=2,4", "--constraint", "TILE > n"], 2, "Give it with --size"),
            (["--param", "TILE=2,4", "--metric", r"t=(\d+"], 2, "no regular expression"),
            (["--param", "TILE=2,4", "--minimize", "joules"], 2, 'no number for "joules"'),
            (["--param", "TILE=2,4", "--build", "exit 3"], 1, "exited with status 3"),
        ],
        2,
    ),
)
def test_what_cannot_be_tuned_stores_nothing(cti, tmp_path, options, code, words):
    assert words in tune(cti, program(tmp_path), GCC, *options, code=code)["error"]
    assert cti.names() == []


def printing(folder, text):
    run = Run(folder, 0, 0)
    run.written.mkdir(parents=True)
    run.output.write_text(text)
    run.errors.touch()
    return run


@pytest.mark.parametrize(
    ("typed", "output", "value"),
    [
        ("GFLOP/s", "n=5: 12.5 GFLOP/s, checksum: 7", 12.5),
        ("time", "step time 3\nTime (ms): 1.5e-2\nsometimes 9", 0.015),
        ("GPU Time in seconds", "GPU Time in seconds:\n0.25\n", 0.25),
        ("elapsed", "elapsed wall clock was 4 s", 4),
        ("GFLOP/s", "3.2 ms 41.5 GFLOP/s 9 GB/s\n", 41.5),
        ("GFLOP/s", "ms 3.2 GFLOP/s 41.5 GB/s 9\n", 41.5),
        ("MB/s", "Throughput: 1,250.5 MB/s", 1250.5),
        ("ms", "run,64,128.5 ms", 128.5),
        (r"time=(\S+)", "size=3 time=0.5s sum=2", 0.5),
        (r"rate=at ([\d.]+)", "ran 4 at 2.5", 2.5),
    ],
)
def test_a_printed_number_is_found_by_its_label_or_a_pattern(tmp_path, typed, output, value):
    assert [*Reader([Metric.typed(typed)]).read(printing(tmp_path, output)).values()] == [value]


@pytest.mark.parametrize(
    ("line", "old", "new", "is_echo"),
    [
        ("Using {} threads", 0, 1, True),
        ("thread count: {}, done", 0, 1, True),
        ("workers {}", 2, 4, True),
        ("workers {}", 3, 4, False),
        ("passed: {}", 2, 0, False),
        ("checksum {}", 2, 4, False),
        ("thread errors {}", 0, 1, False),
        ("left {} threads 9", 0, 1, False),
    ],
)
def test_only_an_echo_of_a_parameter_may_differ(tmp_path, line, old, new, is_echo):
    reader = Reader(ignored=[re.compile("^note")])
    first = printing(tmp_path / "first", "note\n" + line.format(old))
    second = printing(tmp_path / "second", line.format(new))
    reader.scrub(first, {"OMP_NUM_THREADS": "2"}, is_reference=True)
    reader.scrub(second, {"OMP_NUM_THREADS": str(new)}, is_reference=False)
    assert (first.output.read_text() == second.output.read_text()) == is_echo


def test_a_time_in_another_unit_is_converted_and_is_no_wrong_output(tmp_path):
    reader = Reader([Metric.typed("took")])
    runs = [printing(tmp_path / n, f"took {t}") for n, t in [("a", "1.5 ms"), ("b", "750 us")]]
    assert [reader.read(run)["took"] for run in runs] == [1.5, pytest.approx(0.75)]
    for run in runs:
        reader.scrub(run, {}, is_reference=run is runs[0])
    assert [run.output.read_text() for run in runs] == ["took #", "took #"]
