"""`cti tune CODELET --param`: a macro, constant or template argument becomes a parameter."""

import contextlib
import dataclasses
import random
import tomllib

import pytest

from cti.codelet import folder, schedule
from cti.codelet.files import File
from cti.errors import InputError
from cti.source import draft
from cti.tuning import definitions, following, promoting
from tests.driver import (
    THOROUGH,
    array,
    needs_program,
    require_runtime,
    sample,
    scalar,
    write_codelet,
)
from tests.extraction.folders import shell

ARGUMENTS = [scalar("n", "n"), array("x", "in"), array("y", "out")]
KERNEL = """
void kernel(int n, const double *x, double *y)
{
    for (int i = 0; i < n; i++)
        y[i] = STEP == 3 ? 0 : 2 * x[i];
}
"""


def written(parent, before, **keys):
    return write_codelet(parent / "k", before + KERNEL, sizes={"n": 8}, arguments=ARGUMENTS, **keys)


@pytest.mark.parametrize(
    ("before", "keys"),
    sample(
        [
            ("#define STEP 2u /* of the loop */", {"flags": ["-Werror"]}),
            ("#ifndef STEP\n#define STEP 1\n#endif", {"flags": ["-DSTEP=2", "-Werror"]}),
            ("enum { OTHER = 1, STEP = 2 };", {}),
            pytest.param(
                "template <class T, int STEP>",
                {"language": "c++", "file": "kernel.cpp", "entry": "kernel<float, 2>"},
                marks=needs_program("g++"),
            ),
        ],
        2,
    ),
)
def test_its_own_value_is_the_baseline_and_the_others_reach_it(cti, tmp_path, before, keys):
    tuned = cti.json("tune", written(tmp_path, before, **keys), "--param", "STEP=3")
    assert [(trial["parameters"], trial["status"]) for trial in tuned["trials"]] == [
        ({"STEP": 2}, "ok"),
        ({"STEP": 3}, "wrong-output"),
    ]


def test_the_name_of_the_folder_then_means_the_tuned_codelet(cti, tmp_path):
    written(tmp_path, "#define STEP 2")
    cti("tune", "k", "--param", "STEP=2,3", cwd=tmp_path)
    assert cti.json("run", "k", cwd=tmp_path)["parameters"] == {"STEP": 2}
    assert "STEP" not in cti.json("run", "./k", cwd=tmp_path)["parameters"]


def test_a_cuda_kernels_template_argument_may_be_a_default(tmp_path):
    source = "template <class T, unsigned STEP = 4>\n__global__ __launch_bounds__(64)"
    keys = {"language": "cuda", "entry": "kernel<float>", "launch": {"global": [8], "local": [4]}}
    codelet = promoting.promoted(
        folder.read(written(tmp_path, source, **keys)), "STEP", [8]
    ).codelet
    (launch,) = schedule.of(next(following.launches(codelet, "STEP")).with_parameters({"STEP": 8}))
    assert (launch.entry, launch.group) == ("kernel<float, 8>", (8,))
    assert b"unsigned STEP_ = 4" in codelet.files["kernel.c"].read()


@pytest.mark.parametrize(
    ("name", "words"),
    [("STEPS", 'Did you mean "STEP"'), ("n", "Set it with --size"), ("STEP", "different values")],
)
def test_a_name_that_cannot_be_a_parameter_is_refused(tmp_path, name, words):
    before = "#if A\n#define STEP 1\n#else\n#define STEP 2\n#endif"
    with pytest.raises(InputError, match=words):
        promoting.promoted(folder.read(written(tmp_path, before)), name, [1])


@pytest.mark.parametrize(
    ("before", "listed", "values", "text"),
    [
        ("#ifdef STEP\n#endif", [1, 0], (0, 1), "#if STEP\n"),
        ("#define STEP\n#if !defined(STEP)\n#endif", [0], (1, 0), "#if !STEP\n"),
        ("#if STEP > 1\n#endif", [2, 4], (0, 2, 4), "#if STEP > 1\n"),
    ],
)
def test_the_baseline_of_a_condition_is_the_source_as_it_stands(
    tmp_path, before, listed, values, text
):
    source = f"{before}\nvoid kernel(int n, const double *x, double *y) {{}}"
    path = write_codelet(tmp_path / "k", source, sizes={"n": 8}, arguments=ARGUMENTS)
    codelet = promoting.promoted(folder.read(path), "STEP", listed).codelet
    assert codelet.manifest.tuning.parameters["STEP"] == values
    assert text in codelet.files["kernel.c"].read().decode()


@pytest.mark.parametrize(
    ("before", "tunable", "alone"),
    [
        (
            "#define STEP 2 /* é */",
            "#ifndef STEP\n#define STEP 8 /* é */\n#endif",
            "#define STEP 8 /* é */",
        ),
        ("#ifndef STEP\n#define STEP 2\n#endif", *["#ifndef STEP\n#define STEP 8\n#endif"] * 2),
        (
            "enum { STEP = 2 };",
            "#ifndef STEP\n#define STEP 8\n#endif\nenum { STEP_ = STEP };",
            "enum { STEP = 8 };",
        ),
    ],
)
@pytest.mark.parametrize(("mark", "encoding"), [("\ufeff", "utf-8"), ("", "latin-1")])
def test_the_winner_goes_back_into_the_source_as_it_was_saved(
    tmp_path, before, tunable, alone, mark, encoding
):
    def saved(text):
        return (mark + text).replace("\n", "\r\n").encode(encoding)

    (written(tmp_path, "") / "kernel.c").write_bytes(saved(before + KERNEL))
    original = folder.read(tmp_path / "k")
    won = promoting.promoted(original, "STEP", [8]).codelet.with_parameters({"STEP": 8})
    kept, plain = (
        promoting.standing_alone(original, won, stays_tunable=stays).files["kernel.c"].read()
        for stays in (True, False)
    )
    assert kept.startswith(saved(tunable + "\n"))
    assert plain == saved(alone + KERNEL)


def test_no_text_takes_long_to_search_for_a_name_or_ends_in_another_error(tmp_path):
    """Each piece is also repeated, which is what makes a pattern backtrack."""
    pieces = [
        *(
            "#define STEP ",
            "#ifndef STEP",
            "#if ",
            "#endif",
            "const int ",
            "enum {",
            "STEP",
            " = 2",
        ),
        *("template <int STEP>", "template <", "kernel", "()", "using ", "-DSTEP=1e999", "\ufeff"),
        *("/*", "*/", "//", "\\\n", "\r\n", "\n", "0x", "\udce9", *"(){}<>;,=\"' \t"),
    ]
    codelet, draw = folder.read(written(tmp_path, "")), random.Random(0)
    for _ in range(1500 if THOROUGH else 150):
        text = "".join(draw.choice(pieces) * draw.choice([1, 1, 1, 40]) for _ in range(12))
        source = File.of(definitions.encoded(text))
        original = dataclasses.replace(codelet, files={"kernel.c": source})
        with contextlib.suppress(InputError):
            won = promoting.promoted(original, "STEP", draw.choice([[0, 1], [4], ["a"]])).codelet
            assert "STEP" in promoting.standing_alone(original, won, stays_tunable=True).parameters


@needs_program("patch")
def test_the_patch_applies_to_the_folder_that_had_no_parameter(cti, tmp_path):
    source = """#define ROUNDS 200000
    void kernel(int n, const double *x, double *y)
    {
        for (volatile int round = 0; round < ROUNDS; round++) {}
        y[0] = x[0];
    }"""
    path = write_codelet(tmp_path / "k", source, sizes={"n": 8}, arguments=ARGUMENTS)
    cti("tune", path, "--param", "ROUNDS=1", "--size", "n=16")
    alone = cti("patch", path, "--source-only")
    assert "+#define ROUNDS 1\n" in alone.stdout
    assert "It won at n=16." in alone.stderr
    assert alone.stdout.startswith("# Build with: gcc -O2\n")
    (tmp_path / "alone.patch").write_text(alone.stdout)
    shell("patch -p1 --dry-run < ../alone.patch", path)
    (tmp_path / "won.patch").write_text(cti("patch", path).stdout)
    shell("patch -p1 < ../won.patch", path)
    patched = folder.read(path)
    assert (patched.parameters, patched.manifest.sizes) == ({"ROUNDS": 1}, {"n": 8})
    assert "#define ROUNDS 1" in (path / "kernel.c").read_text()


@pytest.mark.parametrize(
    ("before", "keys", "held"),
    [
        ("#define STEP 2", {}, ["STEP"]),
        ("const int STEP = 2;", {}, ["STEP"]),
        ("#ifndef STEP\n#define STEP 2u\n#endif", {}, []),
        ("", {"flags": ["-DSTEP=2"]}, []),
    ],
)
def test_a_source_that_would_ignore_the_macro_is_told_apart(tmp_path, before, keys, held):
    original = folder.read(written(tmp_path, before, **keys))
    tuned = promoting.promoted(original, "STEP", [8]).codelet
    assert promoting.held_by_source(original, tuned) == held


def test_a_parameter_may_be_the_launchs_alone(tmp_path):
    keys = {"language": "opencl", "launch": {"global": [8], "local": [4]}}
    codelet, added = folder.read(written(tmp_path, "", **keys)), promoting.Additions(local=["side"])
    tuned = promoting.promoted(codelet, "side", [2, 8], added).codelet
    assert (tuned.manifest.tuning.parameters, tuned.files) == ({"side": (4, 2, 8)}, codelet.files)


def test_options_under_which_the_baseline_fails_replace_nothing(cti, tmp_path):
    source = "void kernel(int n, const double *x, double *y) { if (n < 9) *y = *x; }"
    cti("import", write_codelet(tmp_path / "k", source, sizes={"n": 8}, arguments=ARGUMENTS))
    assert "stays as it was" in cti.json("tune", "k", "--size", "n=9", code=1)["error"]
    assert cti.json("run", "k")["status"] == "ok"
    assert "imported as k" in cti.refuses("tune", tmp_path / "k" / "kernel.c")
    assert "commas" in cti.refuses("tune", "k", "--param", "A=8", "16")
    assert "add --header" in cti.refuses("export", "k", tmp_path / "k.hpp")


TILED = """#define TILE 4
#define WORK 2
__kernel void sums(int rows, int depth, __global const float *x, __global float *y)
{
    for (int w = 0; w < WORK; w++) {
        const int row = get_group_id(0) * TILE + w * (TILE / WORK) + get_local_id(0);
        float sum = 0;
        for (int t = 0; t < depth / TILE; t++)
            for (int k = 0; k < TILE; k++)
                sum += x[row * depth + t * TILE + k];
        y[row] = sum;
    }
}
"""
TILED_SIZES = ["--size", "rows=48", "--size", "depth=16"]


def test_constraints_and_the_launch_follow_a_tile_that_nothing_guards(cti, tmp_path):
    require_runtime("opencl")
    (tmp_path / "sums.cl").write_text(TILED)
    assert "rows % 4 == 0" in cti("import", tmp_path / "sums.cl", *TILED_SIZES).stdout
    tuned = cti.json("tune", "sums", "--param", "TILE=2,6,8")
    assert {t["parameters"]["TILE"]: t["status"] for t in tuned["trials"]} == dict.fromkeys(
        [2, 4, 8], "ok"
    )
    manifest = tomllib.loads(cti.json("show", "sums")["manifest"])
    assert set(manifest["tuning"]["constraints"]) == {"rows % TILE == 0", "depth % TILE == 0"}


def test_a_tile_with_a_loop_for_the_rest_needs_no_constraint(tmp_path):
    source = """#define STEP 2
    void kernel(int n, const double *x, double *y) {
        for (int t = 0; t < n / STEP; t++)
            for (int k = 0; k < STEP; k++) y[t * STEP + k] = x[t * STEP + k];
        REST
    }"""
    rest = "for (int i = n / STEP * STEP; i < n; i++) y[i] = x[i];"
    clamped = """#define STEP 2
    void kernel(int n, const double *x, double *y) {
        for (int t = 0; t < n; t += STEP) {
            int m = n - t < STEP ? n - t : STEP;
            for (int k = 0; k < m; k++) y[t + k] = x[t + k];
        }
    }"""
    for name, text, conditions in (
        ("rest", source.replace("REST", rest), []),
        ("none", source.replace("REST", ""), ["n % STEP == 0"]),
        ("clamped", clamped, []),
    ):
        path = write_codelet(tmp_path / name, text, sizes={"n": 8}, arguments=ARGUMENTS)
        codelet = promoting.promoted(folder.read(path), "STEP", [3]).codelet
        assert draft.tiling(codelet).conditions == conditions


def test_a_run_overrules_the_analysis_and_another_tile_keeps_its_constraint(cti, tmp_path):
    source = """#define T 4
    void f(int n, double *x, double *y) {
        for (int t = 0; t < n; t += T)
            for (int k = 0; k < T; k++) if (((t + k) | 0) * 0.5 < n * 0.5) x[t + k] = 1;
        for (int t = 0; t < n; t += 4)
            for (int k = 0; k < 4; k++) y[t + k] = 2;
    }"""
    (tmp_path / "f.c").write_text(source)
    for listed, constraints in (("2", {"n % 4 == 0", "n % T == 0"}), ("3", {"n % 4 == 0"})):
        cti("import", tmp_path / "f.c", "--size", "n=64")
        assert len(cti.json("tune", "f", "--param", f"T={listed}")["trials"]) == 2
        manifest = tomllib.loads(cti.json("show", "f")["manifest"])
        assert set(manifest["tuning"]["constraints"]) == constraints


def test_a_parameter_that_the_source_defines_anew_is_not_imported_in_silence(cti, tmp_path):
    (tmp_path / "sums.cl").write_text(TILED)
    told = cti.refuses("import", tmp_path / "sums.cl", *TILED_SIZES, "--param", "TILE=4,8")
    assert "sums.cl:1 sets TILE itself" in told
    guarded = TILED.replace("#define TILE 4", "#ifndef kernel_tuner\n#define TILE 4\n#endif")
    (tmp_path / "sums.cl").write_text(guarded)
    cti("import", tmp_path / "sums.cl", *TILED_SIZES, "--param", "TILE=4,8", "-D", "kernel_tuner")
    path = written(tmp_path, "#define STEP 2", tuning={"parameters": {"STEP": [2, 4]}})
    assert "kernel.c:1 defines STEP anew" in cti("import", path).stdout
