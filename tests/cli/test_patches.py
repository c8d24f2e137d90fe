import codecs
import subprocess

import pytest

from cti.codelet import folder
from cti.workflows.codelets import patches
from tests import toy
from tests.driver import needs_program, write_codelet

pytestmark = needs_program("patch")

SOURCE = (toy.SLOW % "/* quick: passes = 1; */ // Größe").replace("}\n", "} /* quick: // end */\n")


@pytest.fixture
def cti(cti):
    return toy.install(cti)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("kernel.c", SOURCE.replace("\n", "\r\n").encode("latin-1")),
        ("kernel.c", codecs.BOM_UTF8 + SOURCE.rstrip().encode()),
        ("my kernel.c", SOURCE.replace("\n", "\r\n", 3).rstrip().encode()),
    ],
    ids=["crlf-latin-1", "bom-unended", "mixed-spaced"],
)
def test_an_untried_hint_gives_a_patch_that_applies(cti, tmp_path, name, content):
    codelet = toy.codelet(tmp_path / "odd", "", file=name)
    (codelet / name).write_bytes(content)
    done = cti("patch", codelet, "--hint", 1, text=False)
    assert b"Unchecked" in done.stderr
    subprocess.run(["patch", "-p1"], input=done.stdout, cwd=codelet, check=True)
    wanted = toy.EDIT.sub(lambda found: found[2], content)
    assert (codelet / name).read_bytes() == wanted


def test_a_manifest_with_crlf_is_patched_too(cti, tmp_path):
    codelet = toy.codelet(tmp_path / "odd", toy.SLOW % "/* threaded: ; */", flags=["-O2"])
    manifest = codelet / "codelet.toml"
    manifest.write_bytes(manifest.read_bytes().rstrip().replace(b"\n", b"\r\n"))
    diff = cti("patch", codelet, "--hint", 1, "--threads", text=False).stdout
    subprocess.run(["patch", "-p1"], input=diff, cwd=codelet, check=True)
    assert folder.read(codelet).flags == ("-O2", "-fopenmp")


def test_source_only_leaves_the_manifest_out(cti, tmp_path):
    codelet = toy.codelet(tmp_path / "bare", toy.SLOW % "/* threaded: ; */", flags=["-O2"])
    asked = ("patch", codelet, "--hint", 1, "--threads")
    sources, manifest, _ = cti(*asked).stdout.partition("--- a/codelet.toml")
    assert manifest
    assert cti(*asked, "--source-only").stdout == sources


def test_source_only_tells_the_values_of_a_winner_that_edits_no_source(tmp_path):
    codelet = folder.read(write_codelet(tmp_path, "", tuning={"parameters": {"TILE": [4, 8]}}))
    found = patches.between(
        codelet, codelet, codelet.with_parameters({"TILE": 8}), source_only=True
    )
    assert found.diff == b""
    assert found.instructions == [
        "The recipe changes no source, so the patch is empty.",
        "Build with: gcc -O2",
        "Define its parameters: -DTILE=8",
    ]


def test_a_hints_patch_says_what_became_of_it(cti, tmp_path):
    codelet = toy.codelet(tmp_path / "wrong", toy.SLOW % "/* wrong: n--; */")
    assert "diff" not in cti.json("hints", codelet, "--try", 1)["hints"][0]
    assert "Do not apply" in cti("patch", codelet, "--hint", 1).stderr
    assert not cti.json("patch", codelet, "--hint", 1)["checked"]
    assert "no hint 2" in cti.refuses("patch", codelet, "--hint", 2)


def test_source_only_moves_a_default_and_tells_the_launch(tmp_path):
    keys = {
        "language": "opencl",
        "launch": {"global": [64, "64 // WORK"], "local": [8, 2]},
        "tuning": {"parameters": {"WORK": [1, 4]}},
    }
    codelet = folder.read(write_codelet(tmp_path, "#ifndef WORK\n#define WORK 1\n#endif", **keys))
    best = codelet.with_parameters({"WORK": 4})
    found = patches.between(codelet, codelet, best, source_only=True)
    assert b"-#define WORK 1\n+#define WORK 4\n" in found.diff
    formula, change = found.instructions
    assert formula == "Launch it as (64, 64 // WORK) work-items in groups of (8, 2)."
    assert change.startswith("This launches 64×16 work-items in groups of 8×2,")
