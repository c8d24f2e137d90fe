"""Every back end works in a cell, and its compiler is confined too."""

import shutil

import pytest

from cti import cache
from cti.codelet import folder
from cti.execution import runner
from cti.execution.bench import Settings
from cti.plugin import devices
from tests.driver import EXAMPLES, array, needs_program, require_runtime, scalar, write_codelet
from tests.web.client import SCALE, codelet

THREADED = SCALE.replace("    for (", "#pragma omp parallel for\n    for (")
FORTRAN = """
subroutine kernel(n, x, y)
  integer :: n
  real(8) :: x(n), y(n)
  y = FACTOR * x
end subroutine
"""


def measured(path, *, confined=True):
    """The baseline and, compiled ahead, two other configurations if it has them."""
    read = folder.read(path)
    with cache.confined() if confined else cache.scratch():
        backend, device = devices.backend_for(read), devices.choose(read)
        with runner.start(read, backend, device, Settings()) as started:
            if not (started.baseline.ok and read.parameters):
                return [started.baseline]
            points = list(read.space)[1:3]
            others = [read.with_parameters(read.space.configuration(point)) for point in points]
            started.prepare(others)
            return [started.baseline, *map(started.measure, others)]


def assert_runs(path, count=1):
    found = measured(path)
    assert [one.status for one in found] == ["ok"] * count, [(m.message, m.log) for m in found]


def test_openmp_runs(method, tmp_path):
    assert_runs(codelet(tmp_path / "threaded", THREADED, flags=["-O2", "-fopenmp"]))


@needs_program("gfortran")
def test_fortran_runs_with_its_preprocessor(method, tmp_path):
    keys = {"language": "fortran", "sizes": {"n": 100}, "flags": ["-O2", "-cpp", "-DFACTOR=2"]}
    arguments = [scalar("n", "n"), array("x", "in"), array("y", "out")]
    assert_runs(write_codelet(tmp_path / "f", FORTRAN, file="k.F90", arguments=arguments, **keys))


@pytest.mark.parametrize(
    ("runtime", "name", "file"),
    [("opencl", "transpose-opencl", "kernel.cl"), ("cuda", "saxpy-cuda", "kernel.cu")],
)
def test_a_device_is_let_through_and_a_header_outside_is_not(method, tmp_path, runtime, name, file):
    require_runtime(runtime)
    assert_runs(EXAMPLES / name, count=3)
    (secret := tmp_path / "secret.h").write_text("#error the password is swordfish\n")
    source = shutil.copytree(EXAMPLES / name, tmp_path / name) / file
    source.write_text(f'#include "{secret}"\n{source.read_text()}')
    [free], [shut] = (measured(source.parent, confined=confined) for confined in (False, True))
    assert (free.status, shut.status) == ("compile-error", "compile-error")
    assert "swordfish" in free.log
    assert "swordfish" not in shut.log + shut.message


def test_cuda_with_host_code_goes_through_nvcc(method, cuda, tmp_path):
    source = shutil.copytree(EXAMPLES / "saxpy-cuda", tmp_path / "hosted") / "kernel.cu"
    source.write_text(f"#include <vector>\n{source.read_text()}")
    assert_runs(source.parent, count=3)
