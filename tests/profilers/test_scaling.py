"""Time over sizes and threads."""

import numpy as np
import pytest
from cti_plugins.profilers.scaling import ScalingProfiler, resizing

from cti import host
from tests.driver import array, scalar
from tests.profilers.staging import LOOP, doubling, staged


def test_sizes_and_threads_are_varied(tmp_path):
    codelet = doubling(tmp_path, 1024, f"#pragma omp parallel for\n{LOOP}", flags=["-fopenmp"])
    with staged(codelet) as stage:
        profile = ScalingProfiler().measure(stage)
    sizes, *counts = profile.exhibits
    assert [x for x, _ in sizes.points] == [16 * 64 << n for n in range(9)]
    assert "size_exponent" in profile.features
    if host.cpu_count() > 1:
        (one, *_, (most, speedup)) = counts[0].points
        assert (one, most) == ((1, 1), host.cpu_count())
        assert profile.features["parallel_efficiency"] == pytest.approx(speedup / most)


def test_a_size_that_crashes_is_named_and_left_out(tmp_path):
    with staged(doubling(tmp_path, 64, f"if (n > 128) __builtin_trap(); {LOOP}")) as stage:
        profile = ScalingProfiler().measure(stage)
    assert profile.notes == ["It failed at 4 times its n."]
    assert profile.exhibits[0].points[-1][0] == 16 * 128


@pytest.mark.parametrize(
    ("x", "y", "free"), [({"file": "a.npy"}, {}, []), ({}, {"expected": "a.npy"}, ["n"])]
)
def test_an_inputs_file_fixes_a_size_and_an_expected_output_does_not(tmp_path, x, y, free):
    (tmp_path / "doubling").mkdir()
    np.save(tmp_path / "doubling" / "a.npy", np.ones(64))
    arguments = [scalar("n", "n"), array("x", "in", **x), array("y", "out", **y)]
    codelet = doubling(tmp_path, 64, arguments=arguments)
    assert resizing.free_sizes(codelet) == free
    assert (resizing.scaled(codelet, ["n"], 2) is not None) == bool(free)
