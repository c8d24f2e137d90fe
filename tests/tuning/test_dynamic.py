"""Tuning inside an application."""

import math
import subprocess
import sys

import numpy as np
import pytest

import cti as api
from tests.driver import require_runtime
from tests.tuning.dialects import PRELUDES, on_device, on_host

# MODE 1 is the fastest that is right. 2 is wrong, 3 does not compile, and 4 leaves work out.
BODY = """
#if MODE == 3
#error refused
#endif
    float idle = z[i];
    for (int wait = 0; wait < (MODE ? 0 : 1500); wait++)
        idle = idle / 2 + 1;
    x[i] += step + (MODE == 2) + (idle < 0);
    if (MODE != 4)
        y[i] = 2 * z[i];
"""
SOURCES = {
    "c": f"void go(int n, float step, float *x, float *y, const float *z)\n"
    f"{{ for (int i = 0; i < n; i++) {{{BODY}}} }}",
    **{
        language: f"{prelude}KERNEL void go(int n, float step, GLOBAL float *x, GLOBAL float *y,"
        f" GLOBAL const float *z)\n{{ int i = ID; if (i >= n) return;{BODY}}}"
        for language, prelude in PRELUDES.items()
    },
}


def kernel_in(language, modes):
    launch = {} if language == "c" else {"global_size": "n", "local_size": 32}
    return api.Kernel("go", SOURCES[language], {"MODE": modes}, **launch)


@pytest.mark.parametrize("language", SOURCES)
def test_every_call_is_right_while_wrong_configurations_are_tried(language):
    require_runtime("native" if language == "c" else language)
    kernel, n = kernel_in(language, [0, 2, 3, 4, 1]), 4000
    go = kernel.dynamic(overhead=math.inf, strategy="exhaustive")
    x, y, z = (on_device(language, np.full(n, start, "f4")) for start in (0, 0, 7))
    for call in range(1, 9):
        go(n, 1, x, y, z)
        assert (on_host(x) == call).all()
        assert (on_host(y) == 14).all()
    assert go.table.status.tolist() == ["ok", "wrong-output", "compile-error", "wrong-output", "ok"]
    assert (go.is_settled, go.parameters) == (True, {"MODE": 1})

    next_run = kernel.dynamic()
    next_run(n, 1, x, y, z)
    assert (next_run.is_settled, next_run.parameters) == (True, {"MODE": 1})
    next_run(32, 1, *(on_device(language, np.ones(32, "f4")) for _ in "xyz"))
    assert (next_run.is_settled, next_run.parameters) == (False, {"MODE": 0})


def test_it_starts_over_when_the_data_change():
    source = """void go(const int *size, double *y) {
        for (volatile int wait = 0; wait < (*size ? 2000000 / (1 + 9 * MODE) : 999 + 99000 * MODE);)
            wait++;
        y[0]++;
    }"""
    go = api.Kernel("go", source, {"MODE": [0, 1]}).dynamic(overhead=math.inf)
    size, y = np.zeros(1, "i4"), np.zeros(1)
    for size[0], calls, mode in ((0, 20, 0), (1, 560, 1)):
        for _ in range(calls):
            go(size, y)
            if go.parameters["MODE"]:
                break
        assert go.parameters == {"MODE": mode}


def test_trials_wait_for_their_share_of_the_time():
    source = "#include <unistd.h>\nvoid go(double *y) { usleep(MODE ? 200000 : 1); y[0]++; }"
    go, y = api.Kernel("go", source, {"MODE": range(9)}).dynamic(overhead=1e-4), np.zeros(1)
    while len(go.table) < 2:
        go(y)
    for _ in range(3000):
        go(y)
    assert len(go.table) == 2


def test_the_next_run_skips_a_configuration_that_took_the_application_down():
    program = """
import math, numpy, cti
source = "#include <stdlib.h>\\nvoid go(double *y) { if (MODE == 1) abort(); y[0]++; }"
go = cti.Kernel("go", source, {"MODE": [0, 1, 2]}).dynamic(overhead=math.inf, strategy="exhaustive")
for _ in range(4):
    go(numpy.zeros(1))
print(*go.table.status)
"""
    runs = [subprocess.run([sys.executable, "-c", program], capture_output=True) for _ in range(2)]
    assert runs[0].returncode < 0
    assert runs[1].stdout.split() == [b"ok", b"crashed", b"ok"]


def test_it_keeps_to_the_applications_stream_and_to_a_graph(cuda):
    import cupy

    go, n = kernel_in("cuda", [0, 1]).dynamic(overhead=math.inf), 1 << 22
    stream = cupy.cuda.Stream(non_blocking=True)
    with stream:
        x, y, z = (cupy.zeros(n, "f4") for _ in "xyz")
    go(n, 1, x, y, z, stream=stream)
    stream.begin_capture()
    go(n, 1, x, y, z, stream=stream)
    stream.end_capture().launch(stream)
    for _ in range(4):
        go(n, 1, x, y, z, stream=stream)
    stream.synchronize()
    assert (x == 6).all()
    assert go.parameters == {"MODE": 1}


SHIFT = """void go(int n, const float *x, float *y) {
    for (int i = 0; i < n - 1; i++) {
        for (volatile int wait = 0; wait < (BACK ? 0 : 50); wait++);
        y[BACK ? n - 2 - i : i] = x[BACK ? n - 1 - i : i + 1];
    }
}"""


@pytest.mark.parametrize(("skip", "statuses"), [(0, ["ok", "wrong-output"]), (1, [])])
def test_views_of_one_array_are_tried_as_they_overlap_or_not_at_all(skip, statuses):
    go, n = api.Kernel("go", SHIFT, {"BACK": [0, 1]}).dynamic(overhead=math.inf), 9000
    for _ in range(3):
        data = np.arange(n + 1, dtype="f4")
        go(n, data[skip:][:n], data[:n])
        assert data[:3].tolist() == [skip + 1, skip + 2, skip + 3]
    assert go.table.status.tolist() == statuses
    data.flags.writeable = False
    with pytest.raises(api.InputError, match="read-only"):
        go(n, data[:n], data[:n])


def test_a_winner_under_loose_tolerances_is_not_recalled_under_tight_ones():
    source = "#include <unistd.h>\nvoid go(float *y) { if (!FAST) usleep(999); *y = 99 + FAST; }"
    for rtol, fast in ((0.1, 1), (1e-6, 0)):
        go = api.Kernel("go", source, {"FAST": [0, 1]}, rtol=rtol).dynamic(overhead=math.inf)
        for _ in range(3):
            go(y := np.zeros(1, "f4"))
        assert y[0] == 99 + fast


def test_it_skips_what_crashed_when_tuned_ahead():
    source = "#include <stdlib.h>\nvoid go(double *y) { if (MODE == 1) abort(); y[0]++; }"
    kernel, y = api.Kernel("go", source, {"MODE": [0, 1, 2]}), np.zeros(1)
    kernel.tune(y)
    go = kernel.dynamic(overhead=math.inf)
    for _ in range(4):
        go(y)
    assert go.table.MODE.tolist() == [0, 2]


def test_it_skips_a_winner_that_tuning_ahead_found_wrong_on_other_inputs():
    source = """void go(const double *x, double *y) {
        for (volatile int wait = 0; wait < (MODE ? 0 : 99999); wait++);
        y[0] = MODE ? 3 : x[0];
    }"""
    kernel, given = api.Kernel("go", source, {"MODE": [0, 1]}), (np.full(1, 3.0), np.zeros(1))
    assert kernel.tune(*given).table.status.tolist() == ["ok", "wrong-output"]
    go = kernel.dynamic(overhead=math.inf)
    for _ in range(3):
        go(*given)
    assert go.table.MODE.tolist() == [0]


@pytest.mark.parametrize("fault", ["abort()", "y[0]++"])
def test_a_baseline_that_failed_when_tuned_ahead_never_does_the_work(fault):
    source = f"#include <stdlib.h>\nvoid go(double *y) {{ if (MODE) {fault}; y[0]++; }}"
    kernel, y = api.Kernel("go", source, {"MODE": [1, 0]}), np.zeros(1)
    kernel.tune(y, reference=lambda y: y + 1)
    go = kernel.dynamic(overhead=math.inf)
    for _ in range(4):
        go(y)
    assert (y[0], go.parameters) == (4, {"MODE": 0})


def test_what_only_agreed_with_a_wrong_baseline_is_not_trusted():
    kernel = api.Kernel("go", "void go(double *y) { y[0] = V == 2 ? 1 : 7; }", {"V": [0, 1, 2]})
    kernel.tune(y := np.zeros(1))
    with pytest.raises(api.CtiError, match="no configuration ran correctly"):
        kernel.tune(y, reference=lambda y: y + 1, budget=1)
    with pytest.raises(api.CtiError, match="nothing else work"):
        kernel.dynamic()(y)


def test_leaving_out_a_small_time_step_does_not_win():
    source = "void go(int n, float *x) { for (int i = 0; i < n / PART; i++) x[i] += 5e-5f; }"
    go = api.Kernel("go", source, {"PART": [1, 2, 10**6]}).dynamic(overhead=math.inf)
    x = np.full(1000, 1.5, "f4")
    for _ in range(4):
        go(x.size, x)
    assert go.table.status.tolist() == ["ok", "wrong-output", "wrong-output"]


def test_opencl_work_goes_to_the_arrays_own_queue(opencl):
    import pyopencl as cl
    import pyopencl.array

    go = kernel_in("opencl", [1]).dynamic()
    first, second = (cl.create_some_context(interactive=False) for _ in range(2))
    for queue in map(cl.CommandQueue, (first, first, second)):
        arrays = [cl.array.zeros(queue, 32, "f4") for _ in "xyz"]
        assert go(32, 1, *arrays).command_queue == queue
        assert (arrays[0].get() == 1).all()
