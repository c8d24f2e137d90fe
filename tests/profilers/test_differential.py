"""Variants lose one part of the loop and nothing else."""

import pytest
from cti_plugins.profilers.differential import DifferentialProfiler

from cti import cache
from cti.codelet import folder
from cti.confinement import methods
from tests.driver import array, write_codelet
from tests.profilers.hot_loops import looping, needs_x86, staged

pytestmark = needs_x86


def profile(codelet):
    with staged(codelet) as stage:
        return DifferentialProfiler().measure(stage)


def copy_of(found, name):
    return found.report.partition(f"# {name}\n")[2].partition(f"# {name}, counting")[0]


@pytest.mark.parametrize("flags", ["-O0", "-O2"])
def test_each_variant_keeps_the_rest_and_runs_as_often(tmp_path, flags):
    statement = "y[i] = sqrt(x[i]) / (1 + y[i])"
    found = profile(looping(tmp_path, statement, rounds=100, flags=[flags]))
    assert not found.notes
    assert found.features["loop_iterations"] == pytest.approx(100 * 999, abs=100)
    for name in ("memory", "arithmetic"):
        assert f"# {name}: {found.features['loop_iterations']} iterations" in found.report
    computing, moving = copy_of(found, "memory"), copy_of(found, "arithmetic")
    assert "divsd" in computing
    assert "divsd" not in moving
    assert computing.count("constant(%rip)") == 2
    assert "constant" not in moving


def test_a_load_that_steers_is_never_taken_out(tmp_path):
    found = profile(looping(tmp_path, "if (x[i] > 0.5) y[i] = y[i] * y[i] + 1e-3 * x[i]"))
    assert "without_memory_share" not in found.features
    assert any("decides its branches" in note for note in found.notes)


def test_a_variant_that_changes_the_rest_of_the_call_is_refused(tmp_path):
    source = """void kernel(const double *x, double *y) {
        for (int r = 0; r < 300 && (!r || y[0] > 1.5); r++)
            for (int i = 0; i < 1000; i++)
                y[i] = 2 + x[i] * x[i];
    }"""
    arguments = [array("x", "in", (1000,)), array("y", "inout", (1000,))]
    path = write_codelet(tmp_path / "loop", source, arguments=arguments, flags=["-O1"])
    found = profile(folder.read(path))
    assert found.features.keys() == {"loop_iterations", "loop_cycles"}
    assert all("it then ran 1,000 times, not 300,000" in note for note in found.notes)


def test_a_chain_is_broken_in_confined_code(tmp_path):
    if problem := methods.problem():
        pytest.skip(problem)
    with cache.confined():
        found = profile(looping(tmp_path, "sum += x[i]"))
    assert "without_chain_share" in found.features
    assert "addsd" in copy_of(found, "chain")
