"""A small codelet on a device, ready for a profiler."""

import contextlib

from cti.codelet import folder
from cti.execution import runner
from cti.execution.bench import Settings
from cti.mining.features import Profile
from cti.plugin import devices
from cti.plugin.stage import Stage
from tests.driver import array, scalar, write_codelet

LOOP = "for (int i = 0; i < n; i++) y[i] = 2 * x[i];"


def doubling(path, n, body=LOOP, **keys):
    source = f"void kernel(int n, const double *x, double *y) {{\n{body}\n}}"
    keys.setdefault("arguments", [scalar("n", "n"), array("x", "in"), array("y", "out")])
    return folder.read(write_codelet(path / "doubling", source, sizes={"n": n}, **keys))


@contextlib.contextmanager
def staged(codelet, **features):
    backend, device = devices.backend_for(codelet), devices.choose(codelet)
    with runner.start(codelet, backend, device, Settings()) as started:
        assert started.baseline.ok, started.baseline.message
        yield Stage(started, {"work": Profile(features)})
