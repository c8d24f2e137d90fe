"""Each way in which wrong code has slipped past a check. VARIANT=1 is the recipe under test."""

import contextlib

import numpy as np
import pytest

from cti.codelet import folder
from cti.execution import runner
from cti.execution.bench import Settings
from cti.plugin import devices
from tests.driver import array, scalar, write_codelet

X, Y = array("x", "in"), array("y", "out")
LOOP = "for (int i = 0; i < n; i++)"


@pytest.fixture
def start(tmp_path):
    with contextlib.ExitStack() as stack:

        def start(body, x=X, y=Y, returns="void", settings=Settings(), n=1000):  # noqa: B008
            source = (
                "#include <math.h>\n#include <stdio.h>\n#include <stdlib.h>\n#include <string.h>\n"
                f"{returns} kernel(int n, double *x, double *y) {{ {body} }}"
            )
            keys = {"sizes": {"n": n}, "arguments": [scalar("n", "n"), x, y]}
            codelet = folder.read(write_codelet(tmp_path, source, flags=["-DVARIANT=0"], **keys))
            backend, device = devices.backend_for(codelet), devices.choose(codelet)
            return stack.enter_context(runner.start(codelet, backend, device, settings))

        yield start


def variant(started):
    assert started.baseline.ok, started.baseline.message
    changed = started.codelet.with_keys(flags=("-DVARIANT=1",))
    return started.recheck(changed, started.measure(changed))


@pytest.mark.parametrize(
    ("body", "keys", "words"),
    [
        (f"{LOOP} y[i] = x[i] * (1 + VARIANT * 1e-7);", {}, "y[0] is"),
        (f"n -= VARIANT; {LOOP} y[i] = x[i];", {}, "y[999] is unwritten"),
        (f"n -= !VARIANT; {LOOP} y[i] = x[i];", {}, "should be unwritten"),
        (f"{LOOP} y[i] = x[i]; y[n - 1 + VARIANT] = x[n - 1];", {}, "outside y"),
        (f"n += VARIANT; {LOOP} y[i] = x[i];", {}, "outside y"),
        (f"{LOOP} y[i] = x[i]; x[0] += VARIANT;", {}, "changed the input x"),
        (f"{LOOP} y[i] = VARIANT ? NAN : x[i];", {}, "is nan"),
        (f"{LOOP} y[i] = x[i]; return VARIANT;", {"returns": "int"}, "(returned)"),
        (f"{LOOP} y[i] = x[VARIANT ? 0 : i];", {"x": X | {"fill": 2}}, "On perturbed data"),
        (f"static int calls; if (!calls++ || !VARIANT) {LOOP} y[i] = x[i];", {}, "a second call"),
        (f"n -= VARIANT * n % 4; {LOOP} y[i] = x[i];", {}, "On other sizes"),
    ],
)
def test_a_wrong_recipe_is_caught(start, body, keys, words):
    measurement = variant(start(body, **keys))
    assert (measurement.status, measurement.seconds) == ("wrong-output", None)
    assert words in measurement.message


def test_rounding_passes_but_is_not_called_identical(start):
    measurement = variant(start(f"{LOOP} y[i] = VARIANT ? x[i] * (1 / 3.0) : x[i] / 3;"))
    assert (measurement.status, measurement.identical) == ("ok", False)
    assert len(measurement.checks) == 4


STEP = {"y": array("y", "inout", fill=1.5)}


@pytest.mark.parametrize("count", ["n * !VARIANT", "n - VARIANT"])
def test_a_step_smaller_than_the_tolerance_must_not_be_left_out(start, count):
    body = f"for (int i = 0; i < {count}; i++) y[i] += 1e-11;"
    assert variant(start(body, **STEP)).status == "wrong-output"
    assert variant(start(body, y=STEP["y"] | {"rtol": 1e-9})).ok


def test_a_value_may_stay_where_the_change_is_rounding_noise(start):
    assert variant(start(f"{LOOP} y[i] += (i + VARIANT) % 3 * 1e-12;", **STEP)).ok


def test_a_value_near_zero_is_judged_by_the_scale_of_its_array(start):
    assert variant(start(f"{LOOP} y[i] = i ? x[i] : VARIANT * 1e-15;")).ok


def test_an_array_may_set_its_own_tolerance(start):
    assert variant(start(f"{LOOP} y[i] = x[i] * (1 + VARIANT * 1e-7);", y=Y | {"rtol": 1e-6})).ok


def test_a_check_whose_reference_is_not_finite_is_not_counted(start):
    measurement = variant(start(f"{LOOP} y[i] = acos(x[i] == 1 ? 0 : 2);", x=X | {"fill": 1}))
    assert measurement.ok
    assert "perturbed data" not in measurement.checks


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("", "changes no output"),
        (f"{LOOP} y[i] = sqrt(-1 - x[i]);", "NaN or infinite"),
        (f"{LOOP} y[i] += x[i];", 'role = "inout"'),
    ],
)
def test_a_baseline_that_could_prove_nothing_is_flagged(start, body, words):
    baseline = start(body).baseline
    assert baseline.status == "wrong-output"
    assert words in baseline.message


@pytest.mark.parametrize(("factor", "status"), [(2, "ok"), (3, "wrong-output")])
def test_the_baseline_is_checked_against_an_expected_file(start, tmp_path, factor, status):
    np.save(tmp_path / "y.npy", np.full(1000, 8.0))
    started = start(f"{LOOP} y[i] = {factor} * x[i];", X | {"fill": 4}, Y | {"expected": "y.npy"})
    assert started.baseline.status == status


def test_data_are_restored_before_every_call(start):
    baseline = start(f"if (y[0] >= 1) abort(); {LOOP} y[i] += 1;", y=array("y", "inout")).baseline
    assert baseline.ok
    assert len(baseline.samples) >= 3


def test_a_kernel_may_print_and_read(start):
    assert start(f'puts("ok\\t1"); fflush(stdout); getchar(); {LOOP} y[i] = x[i];').baseline.ok


def test_a_kernel_that_exits_has_crashed(start):
    baseline = start('fputs("no convergence", stderr); exit(0);').baseline
    assert (baseline.status, baseline.log) == ("crashed", "no convergence")


@pytest.mark.parametrize("before", ["", "int fork(void); if (fork()) for (;;) {}"])
def test_a_kernel_is_stopped_at_the_memory_limit(start, monkeypatch, before):
    monkeypatch.setenv("CTI_MEMORY_LIMIT_MB", "400")
    body = "for (int i = 0; i < 200; i++) memset(malloc(1 << 22), 1, 1 << 22); for (;;) {}"
    baseline = start(before + body).baseline
    assert baseline.status == "crashed"
    assert "400 MB" in baseline.message


def test_a_far_slower_recipe_is_cut_short_long_before_the_timeout(start):
    body = f"while (VARIANT) {{}} {LOOP} y[i] = x[i];"
    measurement = variant(start(body, settings=Settings(timeout_seconds=3600)))
    assert measurement.status == "timeout"
    assert "after 2 s" in measurement.message


def test_a_hopeless_recipe_gets_only_a_few_samples(start):
    slow = "for (volatile int k = 0; k < VARIANT * 100000; k++) {}"
    assert len(variant(start(f"{slow} {LOOP} y[i] = x[i];")).samples) <= 6


def test_a_kernel_that_keeps_state_is_compared_call_by_call(start):
    assert variant(start(f"static int calls; calls++; {LOOP} y[i] = x[i] * calls;")).identical


def test_a_long_double_result_is_checked(start):
    measurement = variant(start("return x[0] + VARIANT;", returns="long double"))
    assert measurement.status == "wrong-output"
