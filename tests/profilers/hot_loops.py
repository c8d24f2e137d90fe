"""Small native codelets on a stage, for the profilers of hot loops."""

import contextlib
import platform

import pytest

from cti.codelet import folder
from cti.execution import runner
from cti.execution.bench import Settings
from cti.plugin import devices
from cti.plugin.stage import Stage
from tests.driver import array, scalar, write_codelet

needs_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="only x86-64 is read")


def looping(path, statement, *, n=1000, rounds=500, **keys):
    """`statement` is line 7, and runs `rounds * (n - 1)` times."""
    source = f"""#include <math.h>
    double kernel(int n, int rounds, int lag, const double *x, double *y) {{
        double sum = 0;
        unsigned at = 0;
        for (int r = 0; r < rounds; r++)
            for (int i = 1; i < n; i++)
                {statement};
        return sum + at;
    }}"""
    arguments = [scalar("n", n), scalar("rounds", rounds), scalar("lag", 1)]
    arguments += [array("x", "in", (n,)), array("y", "inout", (n,))]
    keys = {"flags": ["-O1"], **keys}
    return folder.read(write_codelet(path / "loop", source, arguments=arguments, **keys))


@contextlib.contextmanager
def staged(codelet):
    backend, device = devices.backend_for(codelet), devices.choose(codelet)
    with runner.start(codelet, backend, device, Settings()) as started:
        assert started.baseline.ok, started.baseline.message
        yield Stage(started)
