import random

import pytest

from cti.execution.comparison import Comparison, compare


def noisy(seconds, source):
    """Each process has a speed of its own, which its samples share."""

    def timer():
        level = seconds * source.lognormvariate(0, 0.2)
        return [level * source.uniform(1, 1.01) for _ in range(5)]

    return timer


def test_noise_between_processes_is_seldom_called_a_gain():
    timer = noisy(1e-3, random.Random(1))
    assert sum(compare(timer, timer).is_gain for _ in range(2000)) <= 40


def test_a_real_gain_is_found_through_the_same_noise():
    source = random.Random(2)
    found = [compare(noisy(2e-3, source), noisy(1e-3, source)) for _ in range(200)]
    assert sum(comparison.is_gain for comparison in found) >= 195
    assert sum(c.interval[0] <= 2 <= c.interval[1] for c in found) >= 190


def test_a_steady_gain_under_five_percent_is_none():
    comparison = compare(lambda: [1.04e-3], lambda: [1e-3])
    assert comparison.speedup == pytest.approx(1.04)
    assert not comparison.is_gain


def test_one_disturbed_pair_does_not_move_the_estimate():
    assert Comparison([[2.0]] * 9 + [[90.0]], [[1.0]] * 10).speedup == pytest.approx(2)


def test_either_side_may_run_first():
    order = []
    for _ in range(10):
        compare(lambda: order.append("baseline") or [1], lambda: order.append("recipe") or [1])
    assert set(order[::2]) == {"baseline", "recipe"}
