"""The runner on machines as they are: odd paths, other locales, and disks that are full."""

import shutil
import subprocess

import numpy as np
import pytest
from cti_plugins.backends.compiling import compile_in
from hypothesis import example, given, settings
from hypothesis import strategies as st

import cti as api
from cti import cache
from cti.codelet import folder
from cti.errors import CtiError, InputError
from cti.execution import runner
from cti.execution.backend import Program
from cti.execution.bench import Settings
from cti.execution.measurement import TrialError
from cti.execution.session import Session
from cti.plugin import devices
from tests.driver import array, needs_program, scalar, write_codelet

HALVING = """#include <locale.h>
void kernel(double a, double *y) { y[0] = setlocale(LC_NUMERIC, "") ? 2 * a : 0; }
"""
WORDS = ["ok", "invalid", "1e-3", "1,5", "nan", "-inf", "transfers=", "metric a=", "=", "", "é"]


def baseline(path, file="kernel.c", **keys):
    arguments = [scalar("a", 0.5, "float64"), array("y", "out", [1], expected="y.npy")]
    write_codelet(path, HALVING, file=file, arguments=arguments, name="k", **keys)
    np.save(path / "y.npy", [1.0])
    codelet = folder.read(path)
    backend, device = devices.backend_for(codelet), devices.choose(codelet)
    with runner.start(codelet, backend, device, Settings()) as started:
        return started.recheck(codelet, started.baseline)


@pytest.fixture
def odd_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("CTI_CACHE", str(tmp_path / "l'été (1)"))


def test_paths_may_have_spaces_and_accents_and_the_cache_may_vanish(tmp_path, odd_cache):
    shutil.rmtree(cache.location())
    assert baseline(tmp_path / "à moi", file="mon noyau é.c").ok


def test_an_opencl_driver_finds_a_cache_with_spaces(opencl, odd_cache):
    import pyopencl.array

    y = pyopencl.array.zeros(pyopencl.CommandQueue(pyopencl.create_some_context(False)), 1, "f4")
    source = "__kernel void fill(__global float *y) { y[0] = 1; }"
    api.Kernel("fill", source, global_size=1).dynamic()(y)
    assert y.get() == 1


@needs_program("localedef")
def test_a_kernel_may_take_on_a_locale_with_decimal_commas(tmp_path, monkeypatch):
    numbers = 'LC_NUMERIC\ndecimal_point ","\nthousands_sep ""\ngrouping -1\nEND LC_NUMERIC\n'
    making = ["localedef", "--force", tmp_path / "commas"]
    subprocess.run(making, input=numbers, text=True, capture_output=True, check=False)
    if not (tmp_path / "commas" / "LC_NUMERIC").exists():
        pytest.skip("localedef has no character maps")
    monkeypatch.delenv("LC_ALL", raising=False)
    monkeypatch.setenv("LOCPATH", str(tmp_path))
    monkeypatch.setenv("LC_NUMERIC", "commas")
    assert "a second call" in baseline(tmp_path / "k").checks


def test_a_full_disk_is_not_held_against_the_codelet(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "FULL_BYTES", 1 << 62)
    with pytest.raises(CtiError, match="No space left on device"):
        baseline(tmp_path, flags=["-MD", "-MF", "/dev/full"])


def test_a_log_that_only_quotes_a_full_disk_is_the_codelets_failure(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "FULL_BYTES", 0)
    with pytest.raises(TrialError, match="No space left on device"):
        compile_in(tmp_path, ["gcc", "No space left on device.c"], 20)


def test_a_folder_for_locks_that_is_not_there_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("CTI_LOCKS", str(tmp_path / "absent"))
    with pytest.raises(InputError, match="Set CTI_LOCKS"):
        baseline(tmp_path)


@settings(max_examples=60)
@given(st.lists(st.lists(st.sampled_from(WORDS), max_size=2).map("".join), max_size=3))
@example(["1,5"])
def test_whatever_a_child_answers_is_a_time_or_a_failed_trial(tmp_path_factory, fields):
    script = 'while read _; do echo "$0"; done'
    here = tmp_path_factory.getbasetemp()
    program = Program(("/bin/sh", "-c", script, "\t".join(["ok", *fields])), here)
    session = Session(program, here, 60, cold=False, environment={})
    try:
        session.load(program, here, 60)
        (seconds,) = session.call(1, 60)
    except TrialError as error:
        assert error.status == "crashed"  # noqa: PT017
    else:
        assert seconds == 1e-3
    finally:
        session.close()
