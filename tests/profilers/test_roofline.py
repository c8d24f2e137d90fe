"""Which roof bounds a codelet, and how the roofs are kept."""

import dataclasses

import pytest
from cti_plugins.profilers.roofline import RooflineProfiler, keeping, probes
from cti_plugins.profilers.roofline.placing import Work, places
from cti_plugins.profilers.roofline.roofs import Roofs, Sweep

from cti import cache, host
from cti.confinement import methods
from cti.plugin import discovery
from tests.profilers.staging import doubling, staged

MB = 10**6
ROOFS = Roofs(
    100,
    50,
    {1: MB, 2: 100 * MB},
    [
        Sweep(1, MB // 2, 200, 200, 200),
        Sweep(2, 4 * MB, 60, 50, 100),
        Sweep(2, 8 * MB, 58, 0, 0),
        Sweep(2, 16 * MB, 22, 0, 0),
        Sweep(0, 500 * MB, 20, 24, 36),
    ],
)
N = 4000


def expected(moved, written=0, updated=0, cold=False):
    return next(places(Work(1, moved, written, updated, True), ROOFS, cold=cold))


@pytest.mark.parametrize(
    ("traffic", "level", "rate"),
    [
        ({"moved": MB}, 1, 200),
        ({"moved": MB, "cold": True}, 0, 20),
        ({"moved": 2 * MB, "updated": MB}, 1, 200),
        ({"moved": 2 * MB, "written": MB}, 2, 60),
        ({"moved": 50 * MB}, 0, 20),  # The cache that claims 100 MB held no 16.
        ({"moved": 400 * MB, "written": 200 * MB}, 0, 24),
        ({"moved": 400 * MB, "updated": 100 * MB}, 0, 28),
        ({"moved": 400 * MB, "updated": 200 * MB}, 0, 36),
    ],
)
def test_the_bandwidth_follows_the_footprint_and_the_kind_of_traffic(traffic, level, rate):
    place = expected(**traffic)
    assert (place.level, place.bound.rate, place.peak.rate) == (level, rate, 50)


def test_a_cache_that_holds_half_of_the_data_is_the_next_roof_up():
    _, both, nearer, *_ = places(Work(1, 24 * MB, 0, 0, False), ROOFS, cold=False)
    assert (both.bound.name, both.bound.rate) == ("L2 and memory", pytest.approx(30))
    assert both.bound in both.bandwidths
    assert nearer.bound.name == "L2"


def test_a_codelet_is_placed_under_roofs_that_a_cell_shares(tmp_path):
    codelet = doubling(tmp_path, N)
    with staged(codelet, flops=N, bytes=16 * N) as stage:
        profile = RooflineProfiler().measure(stage)
        (plot,), features = profile.exhibits, profile.features
        assert (plot.intensity, plot.flops_per_second) == (1 / 16, N / stage.seconds)
    assert features["roof_share"] == pytest.approx(plot.flops_per_second / plot.ceiling)
    assert features["headroom"] == pytest.approx(1 / features["roof_share"])
    assert plot.peak.name == "float64"
    assert len(plot.bandwidths) > len(host.data_caches())
    assert "memory" in profile.report
    if not methods.problem():
        roofs = keeping.kept(stage.device, 1)
        with cache.confined():
            assert keeping.kept(stage.device, 1) == roofs


def test_without_flops_there_is_only_a_bandwidth_share(tmp_path):
    with staged(doubling(tmp_path, N), flops=0, bytes=16 * N) as stage:
        profile = RooflineProfiler().measure(stage)
    assert set(profile.features) == {"bandwidth_share", "cache_level"}
    assert not profile.exhibits


def test_beaten_roofs_are_measured_again_and_impossible_flops_get_no_place(tmp_path):
    with staged(doubling(tmp_path, N), flops=1e15, bytes=16 * N) as stage:
        before = keeping.kept(stage.device, 1)
        profile = RooflineProfiler().measure(stage)
    after = keeping.kept(stage.device, 1)
    assert after.surveys > before.surveys or before.surveys >= 4
    assert after.float32 >= before.float32
    assert not profile.features
    assert "compiler has removed" in profile.notes[0]


def test_the_gpus_probes_run_as_opencl(opencl, monkeypatch):
    small = {"GPU_MEMORY_BYTES": 1 << 20, "GPU_SAMPLE_BYTES": 1 << 21, "GPU_PEAK_ITEMS": 256}
    for name, value in small.items():
        monkeypatch.setattr(probes, name, value)
    roofs = probes.of_gpu(discovery.backends.named("opencl").devices()[0])
    assert roofs.float32 > 0
    assert all(dataclasses.astuple(roofs.sweeps[-1])[1:])
