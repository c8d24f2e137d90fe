"""Tuning ahead of time, from Python."""

import inspect
import re
import subprocess
import sys

import numpy as np
import pytest

import cti as api
from tests.driver import ROOT
from tests.tuning.dialects import PRELUDES, on_device, on_host

SCALE = """
void scale(int n, float a, const float *x, float *y)
{
    for (volatile int pass = 0; pass < PASSES; pass++)
        for (int i = 0; i < n; i++)
            y[i] = a * x[i] + (PASSES == 3);
}
"""
X = np.linspace(1, 2, 5000, dtype=np.float32)


def test_a_search_is_saved_with_its_gain_and_without_django(cti, tmp_path):
    program = f"""
import sys, numpy, cti
x = numpy.ones(64, "f4")
cti.Kernel("scale", {SCALE!r}, {{"PASSES": [5000, 1, 3]}}).tune(64, 2, x, 0 * x).save("scaled")
assert "django" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], env=cti.environment, check=True)
    assert cti.json("patch", "scaled")["trial"]["parameters"] == {"PASSES": 1}
    entry = cti.json("export", "scaled", tmp_path, "--header")["entries"][0]
    assert (entry["sizes"], entry["candidates"]) == ({"n": 64}, [{"PASSES": 1}, {"PASSES": 5000}])
    assert cti.json("run", "scaled")["status"] == "ok"


def test_constraints_see_variables_and_a_reference_function_decides_what_is_right():
    most, y = 100, np.zeros_like(X)  # noqa: F841
    passes = {"PASSES": np.array([3, 90, 1, 2, 500, 4000])}
    constraints = ["PASSES <= most or PASSES > n", lambda PASSES: PASSES != 2]  # noqa: N803
    kernel = api.Kernel("scale", SCALE, passes, constraints=constraints)
    tuned = kernel.tune(len(X), 2, X, y, reference=lambda n, a, x, y: [None, None, None, a * x])
    assert tuned.table[["PASSES", "status"]].values.tolist() == [
        [3, "wrong-output"],
        [90, "ok"],
        [1, "ok"],
    ]
    assert tuned.best.parameters == {"PASSES": 1}
    assert not y.any()


def test_a_reference_kernel_options_as_parameters_and_an_objective_of_ones_own():
    plain = api.Kernel("scale", SCALE, flags="-DPASSES=1")
    options = {"LEVEL": ["-O1", "-O2"], "COUNT": [1, 3]}
    kernel = api.Kernel("scale", SCALE, options, flags=["{LEVEL}", "-DPASSES={COUNT}"])
    tuned = kernel.tune(len(X), 2, X, 0 * X, reference=plain, maximize=lambda p: int(p["LEVEL"][2]))
    assert tuned.table.status.tolist() == ["ok", "wrong-output"] * 2
    assert tuned.best.parameters == {"LEVEL": "-O2", "COUNT": 1}


def test_an_interrupted_call_resumes():
    seen = []

    def interrupting(seconds, PASSES):  # noqa: N803
        seen.append(PASSES)
        if PASSES == 2 and seen.count(2) == 1:
            raise KeyboardInterrupt
        return seconds

    kernel = api.Kernel("scale", SCALE, {"PASSES": [1, 2, 4]})
    options = {"minimize": interrupting, "strategy": "exhaustive", "budget": np.int64(3)}
    with pytest.raises(KeyboardInterrupt):
        kernel.tune(len(X), 2, X, 0 * X, **options)
    assert kernel.tune(len(X), 2, X, 0 * X, **options).resumed == 2
    assert kernel.tune(len(X), 2, X, 0 * X, **options).resumed == 0


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ((5, 2, X), "takes 4 arguments"),
        ((5.5, 2, X, X), "does not fit in int"),
        ((5, 2, X.astype(float), X), "float64"),
        ((5, 2, X[::2], X), "view with gaps"),
        ((5, 2, [1.0], X), "x is a list"),
        ((5, 2, {}, X), "x is a dict"),
        ((5, 2, memoryview(X), X), "x is a memoryview"),
        ((5, 2, X.astype(">f4"), X), "byte order"),
    ],
)
def test_bad_arguments_are_named(arguments, words):
    with pytest.raises(api.InputError, match=words):
        api.Kernel("scale", SCALE, {"PASSES": [1]}).tune(*arguments)


def test_a_source_is_taken_as_people_save_it_or_refused_with_the_cause(tmp_path):
    path, text = tmp_path / "mise à l'échelle.CPP", f"// déjà\n{SCALE}".replace("\n", "\r\n")
    path.write_bytes(text.encode("latin-1"))
    assert api.Kernel("scale", path, {"PASSES": [1]}).tune(9, 2, X, 0 * X).best.status == "ok"
    path.write_bytes(text.encode("utf-16"))
    with pytest.raises(api.InputError, match="UTF-16"):
        api.Kernel("scale", path)
    with pytest.raises(api.InputError, match=r"could not be read: kernel\.c:1"):
        api.Kernel("scale", "int a = {; /* void scale(int n) {} */ void (scale").tune(9)


@pytest.mark.parametrize(
    ("method", "options", "words"),
    [
        ("tune", {"budget": 2.5}, "a whole number"),
        ("tune", {"until": "1 ms"}, "a finite number"),
        ("tune", {"seed": -1}, "0 or more"),
        ("tune", {"timeout": 0}, "above 0"),
        ("tune", {"answer": [None]}, "reference=lambda"),
        ("dynamic", {"overhead": None}, "math.inf"),
    ],
)
def test_bad_options_are_named(method, options, words):
    with pytest.raises(api.InputError, match=words):
        getattr(api.Kernel("scale", SCALE, {"PASSES": [1]}), method)(**options)


@pytest.mark.parametrize(
    ("name", "page"),
    [
        *((name, "python") for name in ("Kernel", "DynamicKernel", "Local", "Step", "Tuned")),
        ("SparseOperator", "spmv"),
    ],
)
def test_every_public_member_and_keyword_is_in_the_reference(name, page):
    kind = getattr(api, name)
    names = {*dir(kind), *inspect.get_annotations(kind)}
    for member in (getattr(kind, one, None) for one in names if not one.startswith("_")):
        names = names | set(inspect.signature(member).parameters if callable(member) else ())
    if name not in ("DynamicKernel", "Tuned"):
        names |= set(inspect.signature(kind).parameters)
    code = re.findall(r"`([^`\n]+)`", (ROOT / f"docs/reference/{page}.md").read_text())
    documented = {"self", *re.findall(r"\w+", " ".join(code))}
    assert {one for one in names if not one.startswith("_")} <= documented


def test_a_slow_configuration_and_an_endless_compile_are_cut_short():
    compiler = """sh -c 'case "$*" in *PASSES=2*) sleep 600;; esac; gcc "$@"' gcc"""
    kernel = api.Kernel("scale", SCALE, {"PASSES": [1, 2, 10**9]}, compiler=compiler)
    table = kernel.tune(len(X), 2, X, 0 * X, timeout=4).table
    assert table.status.tolist() == ["ok", "timeout", "timeout"]
    assert "compiler" in table.message[1]


STRUCTS = """
typedef struct { char tag; float mass; int id; } Body;
typedef struct { float gain; int offset; } Law;
KERNEL void weigh(Law law, float4 shift, GLOBAL Body *bodies)
{
    bodies[ID].mass = bodies[ID].mass * law.gain + shift.w + ERROR;
    bodies[ID].id += law.offset;
}
"""


def test_structs_and_vectors_are_passed_and_compared_by_field(language):
    bodies = np.ones(64, np.dtype([("tag", "i1"), ("mass", "f4"), ("id", "i4")], align=True))
    law = np.array((2, 5), [("gain", "f4"), ("offset", "i4")])

    def reference(law, shift, bodies):
        bodies["mass"], bodies["id"] = 6, 6

    errors = {"ERROR": [0.0, 1e-5, 0.5]}
    kernel = api.Kernel(
        "weigh", PRELUDES[language] + STRUCTS, errors, global_size=64, local_size=32
    )
    table = kernel.tune(law, np.float32([1, 2, 3, 4]), bodies, reference=reference).table
    assert table.status.tolist() == ["ok", "ok", "wrong-output"]
    assert table.message[2].startswith("bodies[0].mass is 6.5")


HALVING = """
KERNEL void clear(GLOBAL int *more) { more[0] = 0; }
KERNEL void halve(float by, GLOBAL const float *from, GLOBAL float *to, GLOBAL int *more)
{
    to[ID] = from[ID] / by;
    if (to[ID] > 1)
        more[0] = 1;
}
"""


def halving(language):
    """Halves twice a round, or quarters once, until no value is above 1."""
    size = {"global_size": 64, "local_size": "GROUP"}
    pair = ["by", "b if i else a", "a if i else b", "more"]
    inner = [
        api.Step("halve", pair, **size, when="not FUSED", repeat=2, counter="i"),
        api.Step("halve", "by a a more", **size, values={"by": 4}, when="FUSED"),
        api.Step("clear", "more", global_size=1, local_size=1),
        api.Step("halve", "by a a more", **size, values={"by": 1}),
    ]
    return api.Kernel(
        [api.Step(steps=inner, repeat=50, while_="more")],
        PRELUDES[language] + HALVING,
        {"FUSED": [False, True], "GROUP": [32]},
        arguments="by a b more",
        scratch="b",
    )


def test_steps_run_in_loops_and_on_conditions_ahead_of_time_and_in_place(language):
    given = [2, np.full(64, 64, "f4"), np.zeros(64, "f4"), np.ones(1, "i4")]
    tuned = halving(language).tune(*given, reference=lambda *_: {"a": np.ones(64)})
    assert tuned.table.status.tolist() == ["ok", "ok"]
    arrays = [on_device(language, array) for array in given[1:]]
    halving(language).dynamic()(2, *arrays)
    assert (on_host(arrays[0]) == 1).all()


def test_local_memory_follows_the_parameters(opencl):
    source = """
    __kernel void flip(__global float *x, __local float *held) {
        held[get_local_id(0)] = x[get_global_id(0)];
        barrier(CLK_LOCAL_MEM_FENCE);
        x[get_global_id(0)] = held[get_local_id(0) ^ 1];
    }"""
    kernel = api.Kernel("flip", source, {"GROUP": [2, 8]}, global_size=64, local_size="GROUP")
    x = on_device("opencl", X[:64])
    flipped = X[:64].reshape(-1, 2)[:, ::-1]
    tuned = kernel.tune(x, api.Local("float32", "GROUP"), reference=lambda *_: flipped)
    assert tuned.table.status.tolist() == ["ok", "ok"]


def test_cudas_templates_halves_shared_and_constant_memory_and_metrics(cuda):
    source = """
    #include <cuda_fp16.h>
    __constant__ float weights[2];
    template <int ways> __global__ void mix(__half gain, const __half *x, float *y) {
        extern __shared__ float held[];
        held[threadIdx.x * ways] = __half2float(gain * x[threadIdx.x]);
        y[threadIdx.x] = held[threadIdx.x * ways] * weights[1];
    }"""
    kernel = api.Kernel(
        "mix<WAYS>", source, {"WAYS": [1, 200, 9000]}, global_size=128, local_size=128,
        shared_bytes="4 * 128 * WAYS", constants={"weights": np.float32([0, 3])},
    )  # fmt: skip
    given = np.float16(2), np.ones(128, np.float16), np.zeros(128, np.float32)
    tuned = kernel.tune(*given, reference=lambda *_: np.full(128, 6), minimize=["time", "energy"])
    table = tuned.table
    assert table.status.tolist() == ["ok", "ok", "invalid"]
    assert table.shared_bytes[1] == 102400
    assert table.occupancy[0] > table.occupancy[1] > 0
    assert min(table.registers[0], table.energy[0], len(tuned.pareto)) > 0
    y = on_device("cuda", given[2])
    kernel.dynamic()(given[0], on_device("cuda", given[1]), y)
    assert (on_host(y) == 6).all()


@pytest.mark.parametrize("name", ["gemm", "smoothing"])
def test_the_examples_are_right_in_every_configuration_tried(cti, cuda, name):
    cti("import", ROOT / "examples" / name, "--size", "n=512")
    trials = cti.json("tune", name, "--budget", "8", "--strategy", "random")["trials"]
    assert [trial["status"] for trial in trials] == ["ok"] * 8


def test_kernel_tuners_habits_are_answered():
    with pytest.raises(api.InputError, match="constraints="):
        api.Kernel("scale", SCALE, restrictions=[])
    kernel = api.Kernel("scale", SCALE, {"PASSES": [1]})
    with pytest.raises(api.InputError, match="Unpack the list"):
        kernel.tune([9, 2, X, 0 * X])
    with pytest.raises(api.InputError, match="no tuning parameter"):
        kernel.tune(9, 2, X, 0 * X, reference=lambda n, a, x, y, passes: x)
