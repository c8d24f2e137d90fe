"""A loop rewrite as text: its layout, its recipe and its patch."""

import shutil
import subprocess

import pytest

from cti.codelet import folder
from cti.errors import UnavailableError
from cti.plugin import discovery
from cti.tuning.recipe import Cookbook
from tests.driver import EXAMPLES, ROOT, needs_program
from tests.rewrites.loop_kernels import (
    PRODUCT,
    SIGNATURE,
    codelet_of,
    column_sum,
    rewrites,
    text_of,
)


def test_a_rewrite_keeps_comments_tabs_line_ends_and_other_bytes(tmp_path):
    body = (
        "\t// Über alle Spalten\n\tfor (int j = 0; j < n; j++) // columns\n\t{\n"
        "\t\t/* down */\n\t\tfor (int i = 0; i < n; i++)\n\t\t\tc[j] += a[i * n + j]; // add\n\t}"
    )
    codelet_of(tmp_path, body)
    source = tmp_path / "kernel.c"
    source.write_bytes(source.read_text().replace("\n", "\r\n").encode("latin-1"))
    swapped = (
        "\t// Über alle Spalten\n\tfor (int i = 0; i < n; i++)\n\t{\n"
        "\t\t/* down */\n\t\t#pragma omp simd\n"
        "\t\tfor (int j = 0; j < n; j++) // columns\n\t\t\tc[j] += a[i * n + j]; // add\n\t}"
    )
    rewritten = rewrites(folder.read(tmp_path))["swap"].codelet.files["kernel.c"].read()
    assert rewritten == f"\n{SIGNATURE}\n{{\n{swapped}\n}}\n".replace("\n", "\r\n").encode(
        "latin-1"
    )


def test_the_manual_shows_what_is_really_written():
    text = text_of(rewrites(column_sum())["swap"])
    diff = (ROOT / "docs/reference/rewrites.md").read_text().split("```diff\n")[1].split("```")[0]
    assert "".join(line[1:] for line in diff.splitlines(keepends=True) if line[0] != "-") in text


def test_a_recipe_whose_text_would_now_differ_is_not_applied():
    codelet, cookbook = column_sum(), Cookbook(discovery.techniques.working)
    choice = rewrites(codelet)["swap"].recipe.steps[-1].choice
    with pytest.raises(UnavailableError, match="another way"):
        cookbook.cook(codelet, cookbook.recipe("loops", {**choice, "result": "0" * 12}))


@needs_program("patch")
def test_the_first_hint_for_a_strided_sum_is_a_rewrite_that_patches_its_source(
    cti_with_starters, tmp_path
):
    cti, codelet = cti_with_starters, shutil.copytree(EXAMPLES / "column-sum", tmp_path / "sum")
    best = cti.json("hints", codelet, "--try", "1", "--exact")["hints"][0]
    assert best["title"].startswith("Swap loops at kernel.c:3-7")
    assert (best["confirmed"], best["exact"], bool(best["evidence"])) == (True, True, True)
    cti("export", codelet, tmp_path / "best", "--best")
    subprocess.run(
        ["patch", "-p1"], input=cti("patch", codelet).stdout, text=True, cwd=codelet, check=True
    )
    assert folder.read(codelet).digest == folder.read(tmp_path / "best").digest
    subprocess.run(["make", "-s"], cwd=tmp_path / "best", check=True)


def test_a_sum_that_moves_into_its_store_is_not_copied_onto_itself(tmp_path):
    swapped = rewrites(codelet_of(tmp_path, PRODUCT % ("0", "=")))["swap"]
    assert "c[i * n + j] += " in text_of(swapped)
    assert "c[i * n + j] = c[i * n + j]" not in text_of(swapped)
