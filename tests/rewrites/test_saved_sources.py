"""Sources as people save them get the rewrites of the clean ones, and keep their bytes."""

import re
import shutil
import subprocess

import pytest
from cti_plugins.techniques.boundaries import Boundaries
from cti_plugins.techniques.editing import spelling
from cti_plugins.techniques.kernels import coarsening, restrict, unrolling
from cti_plugins.techniques.loops import Loops
from cti_plugins.techniques.statements.arithmetic import Arithmetic
from cti_plugins.techniques.unfolding import Unfold
from hypothesis import given, settings
from hypothesis import strategies as st

from cti.codelet import folder
from cti.source.loops import written
from cti.source.loops.fortran import layout
from cti.source.loops.macros import Macros
from cti.tuning import diffs
from cti.tuning.recipe import Cookbook
from tests.driver import ROOT, needs_program
from tests.rewrites.loop_kernels import NATIVE, STRIDED_SUM, J, codelet_of, rewrites

REMARK = "Ångström, voilà"
"""In UTF-8 it has the bytes 85 and A0, which Python takes for a line end and a space."""
STARTERS = {
    "nearest-centroid": {"unfold": Unfold(), "loops": Loops()},
    "seam-energy": {"boundaries": Boundaries()},
    "dam-break": {"arithmetic": Arithmetic()},
    "storm-runoff": {"loops": Loops()},
    "trade-flows-opencl": {
        "restrict": restrict.Restrict(),
        "coarsen": coarsening.Coarsening(),
        "unroll": unrolling.Unrolling(),
    },
}


def from_windows(text, mark):
    remarked = re.sub(r"(?m)^([^#/!*\n]{1,50}[;{)])$", rf"\1 {mark} {REMARK}", text)
    return remarked.rstrip().replace("\n", "\r\n").encode("utf-8-sig")


def from_an_old_editor(text, mark):
    tabbed = re.sub(r"(?m)^ {6}" if mark == "!" else r"(?m)(?:^|(?<=    ))    (?= *\S)", "\t", text)
    return f"{mark} {REMARK}\n{tabbed}".encode("latin-1")


def offered(path, techniques):
    codelet = folder.read(path)
    flags = (*NATIVE, "-fno-math-errno")
    built = codelet.with_keys(flags=flags) if codelet.manifest.is_native else codelet
    return codelet, Cookbook(techniques).candidates(built, None)


def code_of(candidate):
    (file,) = candidate.codelet.code.values()
    is_fortran = candidate.codelet.language == "fortran"
    text = file.read().decode("latin-1")
    if not is_fortran:
        return "".join(written.blanked(text).split())
    code = "".join(entry.code for entry in layout.entries(text, layout.Form(True, 72)))
    return re.sub(r"(?<=do) *\d+|end *do|continue| ", "", code)


@needs_program("patch")
@pytest.mark.parametrize("save", [from_windows, from_an_old_editor])
@pytest.mark.parametrize("name", STARTERS)
def test_a_source_gets_the_same_rewrites_however_it_was_saved(tmp_path, name, save):
    clean, expected = offered(ROOT / "codelets" / name, STARTERS[name])
    path, (old,) = shutil.copytree(ROOT / "codelets" / name, tmp_path / name), clean.code
    source, manifest = path / f"größe {old}", path / "codelet.toml"
    source.write_bytes(save((path / old).read_text(), "!" if clean.language == "fortran" else "//"))
    (path / old).unlink()
    manifest.write_text(manifest.read_text().replace(old, source.name), encoding="utf-8")
    saved, found = offered(path, STARTERS[name])

    assert list(map(code_of, found)) == list(map(code_of, expected)) != []
    patch = diffs.of_source(saved, found[-1].codelet)
    subprocess.run(["patch", "-s", "-p1"], input=patch, cwd=path, check=True)
    patched = source.read_bytes()
    assert patched == found[-1].codelet.files[source.name].read()
    text = patched.decode("utf-8" if save is from_windows else "latin-1")
    assert text.count(REMARK) == text.count("ngstr") > 0
    assert text.startswith("\ufeff") == (save is from_windows)
    assert text.count("\r\n") == text.count("\r") == text.count("\n") * (save is from_windows)


def test_a_comment_that_loses_its_statement_keeps_its_letters(tmp_path):
    inner = STRIDED_SUM.replace("c[j] +=", "sum +=")
    body = f"{J} {{\n double sum; // {REMARK}\n sum = 0;\n {inner}\n c[j] = sum;\n}}"
    text = rewrites(codelet_of(tmp_path, body))["swap"].codelet.files["kernel.c"].read().decode()
    assert REMARK in text


def test_a_macro_is_seen_behind_a_byte_order_mark():
    text = written.Text("a.c", "#define LAST n - 1\r\n".encode("utf-8-sig"))
    assert Macros([text]).loose == {"LAST"}


PIECES = [
    *"()[]{}'\"\\!&;,#\t\n\r ax1.",
    *("//", "/*", "*/", "\r\n", "     &", "\xef\xbb\xbf", "\x85", "\xa0", "10 ", "!$omp", "do "),
    *("\n#define A", "\n#define F(x)", "\n#if", "\n#ifndef A", "\n#else", "\n#endif", " A", " F("),
]


@settings(max_examples=100, derandomize=True, database=None, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=40).map("".join))
def test_any_text_can_be_scanned(typed):
    text = written.Text("a.c", typed.encode("latin-1"))
    assert len(text.code) == len(typed)
    assert all(new in (old, " ") for old, new in zip(typed, text.code, strict=True))
    macros = Macros([text])
    assert macros.loose | macros.unsure <= macros.defined.keys()
    assert all(name in macros.defined for name, _, _ in macros.uses(text, 0, len(typed)))
    assert spelling.bound(typed) in (typed, f"({typed})")
    for form in (layout.Form(True, 72), layout.Form(False, 132)):
        starts = [entry.start for entry in layout.entries(typed, form)]
        assert starts == sorted(starts)
