import codecs
import subprocess

import pytest

from cti.codelet import folder
from tests import toy
from tests.driver import EXAMPLES, needs_program

SLOW = toy.SLOW % "// Twice x."
QUICK = SLOW.replace("100", "1")


@pytest.fixture
def codelet(tmp_path):
    return toy.codelet(tmp_path / "slow", SLOW)


@pytest.fixture
def mine(tmp_path):
    def write(content):
        (path := tmp_path / "mine.txt").write_bytes(
            content.encode() if isinstance(content, str) else content
        )
        return path

    return write


@needs_program("patch")
def test_a_winning_variant_is_the_codelets_best_recipe(cti, codelet, mine, tmp_path):
    file = mine(codecs.BOM_UTF8 + QUICK.replace("\n", "\r\n").encode())
    added = cti.json("variant", "add", codelet, file, "--note", "One pass.", "--flags", "-O3")
    assert (added["status"], added["confirmed"], added["exact"]) == ("ok", True, False)
    assert "perturbed data" in added["checks"]
    [listed] = cti.json("variant", "list", "slow")["variants"]
    assert (listed["note"], listed["speedup"]) == ("One pass.", added["speedup"])

    best = cti.json("hints", "slow")["hints"][0]
    assert best["confirmed"]
    assert "One pass." in best["title"]
    assert not cti("patch", "slow", "--exact").stdout
    cti("export", "slow", tmp_path / "out", "--best")
    subprocess.run(
        ["patch", "-p1"], input=cti("patch", "slow").stdout, cwd=codelet, text=True, check=True
    )
    for place in (codelet, tmp_path / "out"):
        assert (place / "kernel.c").read_bytes() == QUICK.encode()
        assert folder.read(place).flags == ("-O2", "-O3")
    assert cti.json("check")["ok"]


@pytest.mark.parametrize(
    ("old", "new", "status"),
    [
        ("2 * x", "3 * x", "wrong-output"),
        ("i < n", "i < n / 4 * 4", "wrong-output"),
        ("x[i];", "x[i]", "compile-error"),
        ("kernel(", "faster(", "compile-error"),
        ("const double", "const float", "compile-error"),
        ("void", "int", "compile-error"),
    ],
)
def test_a_faulty_variant_fails_with_its_status(cti, codelet, mine, old, new, status):
    file = mine(QUICK.replace(old, new))
    assert cti.json("variant", "add", codelet, file, "--note", "No.", code=1)["status"] == status
    assert not cti("patch", codelet).stdout


@pytest.mark.parametrize(
    ("content", "note", "words"),
    [
        (SLOW.replace("\n", "\r\n"), "Same.", "same as kernel.c"),
        (QUICK, " ", "needs a note"),
        (b"\x7fELF\x02\x01\x00", "Built.", "binary"),
        (QUICK.encode("utf-16"), "Wide.", "UTF-16"),
        (QUICK + " " * 2**20, "Huge.", "1 MiB"),
        ("--- a/kernel.c\n+++ b/kernel.c\n", "Patch.", "is a diff"),
    ],
    ids=["identical", "no-note", "binary", "utf-16", "huge", "diff"],
)
def test_bad_input_is_refused_and_stores_nothing(cti, codelet, mine, content, note, words):
    assert words in cti.refuses("variant", "add", codelet, mine(content), "--note", note)
    assert not cti.names()


def test_the_replaced_file_is_recognized_or_asked_for(cti, tmp_path, mine):
    codelet = toy.codelet(tmp_path / "two", '#include "k.h"\n' + SLOW.replace("100", "COUNT"))
    (codelet / "k.h").write_text("#define COUNT 100\n")
    add = ("variant", "add", codelet, mine("enum { COUNT = 1 };\n"), "--note", "One.")
    assert "--replaces" in cti.refuses(*add)
    assert "k.h" in cti.refuses(*add, "--replaces", "k.hh")
    assert cti.json(*add, "--replaces", "k.h")["confirmed"]
    mine(QUICK)
    assert cti.json(*add)["replaces"] == "kernel.c"


def test_a_variant_that_starts_threads_needs_the_option(cti, codelet, mine):
    source = QUICK.replace("        for (int i", "#pragma omp parallel for if (n < 0)\nfor (int i")
    cti("variant", "add", codelet, mine(source), "--note", "OpenMP.", "--flags", "-fopenmp")
    assert not cti("patch", codelet).stdout
    assert "omp parallel" in cti("patch", codelet, "--threads").stdout


def test_only_similar_codelets_get_a_winning_variant_as_a_hint(cti, codelet, mine, tmp_path):
    note = "One pass [bold]is enough\x1b[2J."
    added = cti.json("variant", "add", codelet, mine(QUICK), "--note", note)
    twin = toy.codelet(tmp_path / "twin", SLOW.replace("2 *", "7 *").replace("100", "60"), n=9001)

    hints = cti.json("hints", twin, "--try", 1)["hints"]
    [hint] = [hint for hint in hints[:5] if not hint["applicable"]]
    assert hint.keys() >= hints[0].keys()
    assert [(e["codelet"], e["speedup"]) for e in hint["evidence"]] == [("slow", added["speedup"])]
    assert (hint["status"], hint["speedup"], hint["confirmed"]) == (None, None, None)
    assert (hint["author"], hint["diff"]) == (added["author"], added["diff"])
    assert sum(hint["status"] is not None for hint in hints) == 1

    shown = cti("hints", twin).stdout
    assert all(part in shown for part in ("CTI cannot apply", "[bold]", "+    int passes = 1;"))
    assert "\x1b" not in shown
    for words in ([EXAMPLES / "column-sum"], [twin, "--exact"], [codelet]):
        assert all(hint["applicable"] for hint in cti.json("hints", *words)["hints"])
