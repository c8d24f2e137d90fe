"""From measured figures to a bound. benchmarks/verdicts.py judges real kernels."""

import pytest
from cti_plugins.profilers.verdict import verdict

from tests.driver import EXAMPLES


def loop(cycles, memory=None, arithmetic=None, chain=None, **more):
    left = {"memory": memory, "arithmetic": arithmetic, "chain": chain}
    timed = {f"without_{part}_share": share for part, share in left.items() if share}
    return {"loop_cycles": cycles, "loop_share": 1, "loop_instructions": 6, **timed, **more}


@pytest.mark.parametrize(
    ("features", "bound"),
    [
        (loop(4, 0.3, 1), "bandwidth"),
        (loop(15, 1, 0.1, 1, chain_cycles=3), "arithmetic"),
        (loop(3, 1, 0.4, 0.4, chain_cycles=3), "dependence"),
        (loop(15, 0.1, 0.6, 0.1, chain_cycles=14, chain_through_memory=1), "dependence"),
        (loop(8, 0.3, chain_cycles=7, chain_chases=1), "dependence"),
        (loop(300, chain_cycles=5, chain_chases=1, scattered_share=1), "latency"),
        (loop(40, 0.1, 1, 1, chain_cycles=3, scattered_share=0.9), "latency"),
        (loop(12, erratic_branches=0.5), None),
        ({"dram_busy_share": 0.9, "sm_busy_share": 0.2}, "bandwidth"),
        ({"bandwidth_share": 0.1, "peak_share": 0.7}, "arithmetic"),
        ({"bandwidth_share": 0.1, "indirect_share": 0.5, "bytes": 1e8}, "latency"),
        ({"peak_share": 0.02, "recurrence_share": 1, "inner_trip_count": 1e6}, "dependence"),
        ({}, None),
    ],
)
def test_the_figures_decide_the_bound(features, bound):
    found = verdict(features)
    assert found.bound == bound
    assert found.verdict.count(". ") in (1, 2)


def test_it_gives_the_evidence_and_the_headroom():
    text = verdict(loop(4, 0.25, 0.98, headroom=1.5), "kernel.c:3-4").verdict
    assert text.startswith("Bound by bandwidth: the loop at kernel.c:3-4")
    assert "25% of its time without its memory traffic, 98% without its arithmetic" in text
    assert "a headroom of 1.50×" in text
    assert "4.00× as fast" in text


def test_the_command_gives_one(cti):
    assert cti.json("profile", EXAMPLES / "column-sum")["verdict"]
