import subprocess

import pytest
from cti_plugins.backends import accelerator
from cti_plugins.backends import cuda as cuda_backend

from cti.codelet import folder
from cti.execution import bench, runner
from cti.execution.measurement import TrialError
from cti.plugin import devices
from tests.driver import EXAMPLES, array, needs_program, require_runtime, scalar, write_codelet

FAULTY = """
%s void kernel_(int n, %s const float *x, %s float *y)
{
    int i = %s;
#if MODE == 1
#error refused
#elif MODE == 2
    y[(long)n << 33] = 1;
#elif MODE == 3
    for (%s volatile const float *p = x; *p >= 0;)
        y[0] = 1;
#elif MODE == 4
    n /= 2;
#elif MODE == 5
    y[n] = x[n];
#endif
    if (i < n)
        y[i] = 2 * x[i];
}
"""
DIALECTS = {
    "opencl": ("__kernel", "__global", "__global", "get_global_id(0)", "__global"),
    "cuda": ("__global__", "", "", "blockIdx.x * blockDim.x + threadIdx.x", ""),
}


def faulty(path, language, modes=(0,), prelude=""):
    return write_codelet(
        path / "faulty",
        prelude + FAULTY % DIALECTS[language],
        file="k.cl" if language == "opencl" else "k.cu",
        language=language,
        entry="kernel_",
        sizes={"n": 1000},
        arguments=[
            scalar("n", "n"),
            array("x", "in", type="float"),
            array("y", "out", type="float"),
        ],
        launch={"global": ["n"], "local": ["65536 if MODE == 6 else 64"]},
        tuning={"parameters": {"MODE": list(modes)}},
    )


@pytest.fixture(params=DIALECTS)
def language(request):
    require_runtime(request.param)
    return request.param


def test_after_any_failure_the_next_configuration_runs(cti, tmp_path, language):
    trials = cti.json("tune", faulty(tmp_path, language, (0, 1, 2, 4, 5, 6, 7)))["trials"]
    assert [trial["status"] for trial in trials] == [
        *("ok", "compile-error", "crashed"),
        *("wrong-output", "wrong-output", "invalid", "ok"),
    ]
    assert "refused" in trials[1]["message"]


def test_after_a_kernel_that_hangs_the_next_one_runs(tmp_path, monkeypatch, language):
    """Only the first calls get less time, so that no slow compiler is taken for the hang."""
    codelet = folder.read(faulty(tmp_path, language, (0, 3, 7)))
    hanging, sound = (codelet.with_parameters({"MODE": mode}) for mode in (3, 7))
    backend, device = devices.backend_for(codelet), devices.choose(codelet)
    monkeypatch.setattr(bench, "FIRST_CALL_SECONDS", 1)
    with runner.start(codelet, backend, device, bench.Settings()) as started:
        assert started.baseline.ok
        started.prepare([hanging, sound])
        with monkeypatch.context() as patch:
            patch.setattr(backend, "first_call_seconds", 0)
            assert started.measure(hanging).status == "timeout"
        assert started.measure(sound).ok


def test_an_exported_kernel_checks_itself(cti, tmp_path, language):
    cti("export", faulty(tmp_path, language), tmp_path / "out")
    done = subprocess.run(
        ["make", "-s"], cwd=tmp_path / "out", capture_output=True, text=True, check=False
    )
    assert "ok y: all values agree (1000)" in done.stdout, done.stderr


def test_a_cold_run_gives_the_right_output(cti, tmp_path, language):
    assert cti.json("run", faulty(tmp_path, language), "--cache", "cold")["status"] == "ok"


@pytest.mark.parametrize(("rounds", "is_warned"), [(3, False), (2, True)])
def test_a_loop_that_runs_out_of_rounds_is_reported(tmp_path, opencl, rounds, is_warned):
    step = {"entry": "go", "arguments": ["in"], "launch": {"global": [1]}}
    write_codelet(
        tmp_path,
        "__kernel void go(__global int *in) { in[0]--; }",
        file="k.cl",
        language="opencl",
        entry="go",
        name="countdown",
        arguments=[array("in", "inout", [1], "int32", fill=3)],
        steps=[step | {"repeat": rounds, "while": "in"}],
    )
    codelet = folder.read(tmp_path)
    backend, device = devices.backend_for(codelet), devices.choose(codelet)
    with runner.start(codelet, backend, device, bench.Settings()) as started:
        assert started.baseline.ok
        assert any("limit of rounds" in w for w in started.baseline.warnings) == is_warned


def test_the_transpose_is_tuned_within_its_constraint(cti, opencl):
    tuned = cti.json("tune", EXAMPLES / "transpose-opencl", "--budget", "4", "--seed", "1")
    assert tuned["space_size"] == 21
    assert [trial["status"] for trial in tuned["trials"]] == ["ok"] * 4


def test_a_new_kernel_gets_evidence_on_its_work_groups_from_both_languages(
    cti_with_starters, opencl
):
    hints = cti_with_starters.json("hints", EXAMPLES / "transpose-opencl")["hints"]
    witnesses = {item["codelet"] for hint in hints for item in hint["evidence"]}
    assert {name.rpartition("-")[2] for name in witnesses} == {"opencl", "cuda"}


def test_saxpy_is_tuned_on_a_gpu(cti, cuda):
    cti("import", EXAMPLES / "saxpy-cuda", "--size", "n=1000003")
    tuned = cti.json("tune", "saxpy-cuda", "--device", "cuda")
    assert [trial["status"] for trial in tuned["trials"]] == ["ok"] * 20


@pytest.mark.parametrize(
    ("body", "builds"),
    [("", 1), ("GROUP;", 2), ("\n#define G GRO ## UP\n", 2), ('\n#include "/elsewhere.h"\n', 2)],
)
def test_configurations_that_differ_only_in_their_launch_share_a_build(tmp_path, body, builds):
    keys = {
        "launch": {"global": [64], "local": ["GROUP"]},
        "tuning": {"parameters": {"GROUP": [8, 16]}},
    }
    source = f"__kernel void go(__global double *y) {{ {body} }}"
    arguments = [array("y", "out", [64])]
    write_codelet(
        tmp_path, source, file="k.cl", language="opencl", entry="go", arguments=arguments, **keys
    )
    both = (folder.read(tmp_path).with_parameters({"GROUP": group}) for group in (8, 16))
    assert len({accelerator.lay_out(one, "wrapper/unit.cl") for one in both}) == builds


def compile_cuda(path):
    """Needs no GPU."""
    pytest.importorskip("cupy")
    from cti_plugins.backends.cuda import compiling as cuda_compiling

    program = accelerator.lay_out(folder.read(path), cuda_backend.UNIT)
    return cuda_compiling.compile_kernel(program, "sm_80")


def test_nvrtc_compiles_a_plain_kernel():
    binary = compile_cuda(EXAMPLES / "saxpy-cuda")
    assert binary.compiler.startswith("NVRTC")
    assert all(name.encode() in binary.path.read_bytes() for name in binary.symbols.values())


@pytest.mark.parametrize("encoding", ["utf-8-sig", "latin-1"])
def test_nvrtc_takes_a_source_as_an_editor_saved_it(tmp_path, encoding):
    source = faulty(tmp_path, "cuda") / "k.cu"
    warned = "__device__ void f() { int unused; /* café */ }"
    source.write_text(warned + source.read_text(), encoding, newline="\r\n")
    assert compile_cuda(source.parent).compiler.startswith("NVRTC")


@needs_program("nvcc")
def test_nvcc_takes_over_where_there_is_host_code(tmp_path):
    prelude = "#include <vector>\nint main() { return std::vector<int>().size(); }\n"
    binary = compile_cuda(faulty(tmp_path, "cuda", prelude=prelude))
    assert binary.compiler.startswith("nvcc")
    assert all(name.encode() in binary.path.read_bytes() for name in binary.symbols.values())


def test_a_cuda_compile_error_quotes_the_compiler(tmp_path):
    with pytest.raises(TrialError, match="refused"):
        compile_cuda(faulty(tmp_path, "cuda", modes=[1]))


def test_device_variables_start_over_for_each_trial(cti, tmp_path, cuda):
    codelet = faulty(tmp_path, "cuda", modes=[0, 7], prelude="__device__ int calls[1000];\n")
    source = (codelet / "k.cu").read_text()
    (codelet / "k.cu").write_text(source.replace("2 * x[i]", "++calls[i] * x[i]"))
    trial = cti.json("run", codelet, "--set", "MODE=7")
    assert "a second call" in trial["checks"]
