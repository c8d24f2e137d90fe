"""Each move is made where it pays, and keeps the result."""

import pytest
from cti_plugins.techniques.loops import Loops

from cti.execution import runner
from cti.execution.bench import Settings
from cti.plugin import devices
from cti.tuning.recipe import Cookbook
from tests.rewrites.loop_kernels import (
    NATIVE,
    TWO_LOOPS,
    I,
    J,
    K,
    assert_identical,
    codelet_of,
    objections,
    rewrites,
    text_of,
)

INNER = "for (int i = 1; i < n - 1; i++) for (int j = 1; j < n - 1; j++)"
STEP = "{}[i * n + j] = ({y}[(i - 1) * n + j] + {y}[(i + 1) * n + j] + {y}[i * n + j + 1]) / 3;"
DOT = f"{I} {J} {K} c[i * n + j] += a[i * n + k] * b[j * n + k];"


@pytest.mark.parametrize(
    ("move", "n", "body"),
    [
        ("pack", 131, DOT),
        ("tile", 411, f"{I} {K} {J} c[i * n + j] += a[i * n + k] * b[k * n + j];"),
        ("tile", 611, f"{I} {J} c[j * n + i] = a[i * n + j];"),
        (
            "fuse",
            411,
            f"{I} {J} b[i * n + j] = a[i * n + j] + 1; {I} {J} c[i * n + j] *= b[i * n + j];",
        ),
        (
            "skew",
            611,
            f"for (int t = 0; t < 19; t++) {{ {INNER} {STEP.format('c', y='a')}"
            f"{J} c[j] = t; {INNER} {STEP.format('a', y='c')} }}",
        ),
        (
            "stagger",
            131,
            f"{INNER} c[i * n + j] += c[i * n + j - 1] / 4 + c[(i - 1) * n + j + 1] / 4;",
        ),
        ("split", 131, f"{K} {I} {J} c[i * n + j] = (c[i * n + k] + c[k * n + j]) / 2;"),
        (
            "jam",
            131,
            f"{I} {{ for (int j = 0; j < i; j++) c[i] -= a[i * n + j] * c[j] / n; c[i] /= 2; }}",
        ),
        (
            "swap",
            131,
            f"{J} {{ for (int k = 0; k < j; k++) c[j] -= a[k * n + j] * c[k] / n; c[j] /= 2; }}",
        ),
    ],
)
def test_each_move_is_made_where_an_expert_would_and_keeps_every_bit(tmp_path, move, n, body):
    codelet = codelet_of(tmp_path, body, sizes={"n": n})
    found = [one for moves, one in rewrites(codelet).items() if move in moves.split()]
    assert found, objections(codelet)
    assert_identical(codelet, found)


@pytest.mark.parametrize(
    ("move", "body"),
    [
        ("accumulate", "double s = 0; for (int i = 1; i < n * n; i++) s += a[i] * b[i]; c[0] = s;"),
        ("swap", f"double s = 0; {TWO_LOOPS} s += a[i * n + j]; c[0] = s;"),
        (
            "jam",
            "for (int i = n - 1; i >= 0; i--) { double s = b[i];"
            " for (int j = i + 1; j < n; j++) s -= a[i * n + j] * c[j] / n; c[i] = s; }",
        ),
    ],
)
def test_sums_are_reordered_only_with_fast_math(tmp_path, move, body):
    strict = codelet_of(tmp_path, body)
    assert not any(move in moves for moves in rewrites(strict))
    found = rewrites(strict.with_keys(flags=(*NATIVE, "-ffast-math")))
    (reordered, *_) = (one for moves, one in found.items() if move in moves)
    assert not reordered.exact
    with runner.start(
        strict, devices.backend_for(strict), devices.choose(strict), Settings()
    ) as run:
        assert run.recheck(reordered.codelet, run.measure(reordered.codelet)).ok


def test_threads_go_to_the_outermost_loop_without_a_race(tmp_path):
    body = f"int j; for (int t = 0; t < 3; t++) {DOT}".replace("int j =", "j =")
    codelet = codelet_of(tmp_path, body)
    cookbook, device = Cookbook({"loops": Loops()}), devices.choose(codelet)
    assert not any(one.threads for one in cookbook.candidates(codelet, device))
    threaded = [one for one in cookbook.candidates(codelet, device, threads=True) if one.threads]
    assert "#pragma omp parallel for private(j)" in text_of(threaded[0])
    assert text_of(threaded[0]).index("int t = 0") < text_of(threaded[0]).index("#pragma")
    assert_identical(codelet, threaded)


def test_a_recipe_has_variations_with_other_numbers(tmp_path):
    codelet, cookbook = codelet_of(tmp_path, DOT), Cookbook({"loops": Loops()})
    recipes = cookbook.variations(codelet, rewrites(codelet)["jam"].recipe)
    (by_six,) = (
        cookbook.cook(codelet, recipe)
        for recipe in recipes
        if (recipe.steps[0].choice.get("jam"), recipe.steps[0].choice.get("inner_jam")) == (6, 2)
    )
    assert "i += 6" in text_of(by_six)
    assert by_six.parameters["jam"] == 6
    assert_identical(codelet, [by_six])


@pytest.mark.parametrize(
    ("test", "element", "is_loaded_early"),
    [
        ("a[i * n + j] > 0.5", "b[i]", True),
        ("a[i * n + j] > 0.5 && i > 0", "b[i - 1]", False),
        ("a[i * n + j] > 2", "b[n * n + i]", False),
        ("b && a[i * n + j] > 0.5", "b[i]", False),
    ],
)
def test_a_load_leaves_its_condition_only_if_that_cannot_be_its_guard(
    tmp_path, test, element, is_loaded_early
):
    codelet = codelet_of(tmp_path, f"{I} {J} if ({test}) c[i * n + j] += {element};")
    found = list(rewrites(codelet).values())
    assert (
        any(f"= {element};" in text_of(one).replace("+=", "") for one in found) == is_loaded_early
    )
    assert any("b can be read" in " ".join(one.assumes) for one in found) == is_loaded_early
    assert_identical(codelet, found)
