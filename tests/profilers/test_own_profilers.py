"""The very examples of docs/reference/own-profiler.md, and what goes wrong with such profilers."""

import re
import subprocess
import sys

import pytest

from cti.plugin.contracts import ProfilerContract
from tests.driver import ROOT, needs_program
from tests.web.client import SCALE, codelet

BLOCKS = re.findall(
    r"```(?:toml|python)\n(.*?)```", (ROOT / "docs/reference/own-profiler.md").read_text(), re.S
)
HEAP, PLUGIN, PROJECT, ITS_TEST = BLOCKS
LINES = "command = 'wc -l {sources}'\nfeatures.lines = '^ *(\\d+) '\n"


def declare(cti, name, text):
    (cti.home / "profilers").mkdir(exist_ok=True)
    (cti.home / "profilers" / f"{name}.toml").write_text(text)


def only(cti, profiler, *words, code=0):
    return cti.json("profile", "--all", *words, "--profiler", profiler, code=code)


def test_the_guides_plugin_installs_passes_the_contract_and_profiles(cti, tmp_path):
    assert len((PLUGIN + PROJECT + ITS_TEST).splitlines()) < 40
    (project := tmp_path / "project").mkdir()
    files = {"cti_unoptimized.py": PLUGIN, "pyproject.toml": PROJECT, "test_it.py": ITS_TEST}
    for name, text in files.items():
        (project / name).write_text(text)
    python, site = [sys.executable, "-m"], tmp_path / "site"
    installing = ["install", "-q", "--no-index", "--no-build-isolation", "--target", site, project]
    subprocess.run([*python, "pip", *installing], check=True, capture_output=True)
    cti.environment["PYTHONPATH"] = str(site)
    cti.forks = False
    environment = {**cti.environment, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    tested = subprocess.run(
        [*python, "pytest", "-q"], cwd=project, env=environment, capture_output=True, text=True
    )
    assert re.search(r"\b[56] passed", tested.stdout), tested.stdout
    assert tested.returncode == 0
    cti("import", codelet(tmp_path / "scale"))
    assert only(cti, "unoptimized")["profiled"] == ["scale"]
    assert cti("profile", "scale", "--report", "unoptimized").stdout.endswith(" s\n")


@needs_program("valgrind")
def test_the_guides_command_and_pattern_count_a_kernels_allocations(cti, tmp_path):
    declare(cti, "heap", HEAP)
    taking = "for (int k = 0; k < 1500; k++) { void *volatile p = malloc(8); free(p); } for ("
    cti(
        "import",
        codelet(tmp_path / "taking", "#include <stdlib.h>\n" + SCALE.replace("for (", taking)),
    )
    only(cti, "heap")
    report = cti("profile", "taking", "--report", "heap").stdout
    (saved := tmp_path / "saved.txt").write_bytes(report.replace("\n", "\r\n").encode("utf-16"))
    attached = cti.json("attach", "taking", saved, "--device", "the old node")
    assert (attached["profiler"], attached["device"]) == ("heap", "the old node")
    assert 1500 <= attached["features"]["allocations"] < 1600


def test_a_survey_goes_on_past_a_failure_and_resumes(cti, tmp_path):
    declare(cti, "lines", LINES)
    crashing = SCALE.replace("for (", "*(volatile int *)0 = 1; for (")
    cti("import", codelet(tmp_path / "a-bad", crashing), codelet(tmp_path / "b-good"))
    first = only(cti, "lines", code=1)
    assert (first["profiled"], list(first["failed"])) == (["b-good"], ["a-bad"])
    assert only(cti, "lines", "good")["already"] == ["b-good"]
    declare(cti, "lines", LINES.replace("-l", "-c"))
    assert only(cti, "lines", "good")["profiled"] == ["b-good"]
    assert str(len(SCALE)) in cti("profile", "b-good", "--report", "lines").stdout


def test_a_missing_or_crashing_tool_says_why_and_the_others_go_on(cti, tmp_path):
    declare(cti, "absent", LINES.replace("wc", "no-such-tool"))
    declare(
        cti,
        "crashing",
        LINES.replace("'wc -l {sources}'", '["sh", "-c", "kill -SEGV $$", "{sources}"]'),
    )
    declare(cti, "lines", f"usual = true\n{LINES}")
    named = ("--profiler", "absent", "--profiler", "crashing")
    found = cti.json("profile", codelet(tmp_path / "scale"), *named, code=1)
    assert (found["features"]["lines"], found["features"]["flops"]) == (SCALE.count("\n"), 5000)
    assert "no-such-tool is not on the PATH" in found["notes"][0]
    assert "signal 11" in found["notes"][1]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (LINES.replace(" {sources}", ""), "{program}"),
        (LINES.replace("(\\d+)", "(\\d+"), "features.lines.pattern: not a regular expression"),
        (LINES.replace("'^ *(\\d+) '", '"(\\d+)"'), "single quotes"),
    ],
)
def test_a_faulty_declaration_is_explained(cti, text, words):
    declare(cti, "lines", text)
    assert words in cti.refuses("profile", "--all", "--profiler", "lines")


def test_a_report_that_nothing_reads_is_kept_only_when_its_tool_is_named(cti, tmp_path):
    folder, file = codelet(tmp_path / "scale"), tmp_path / "notes.txt"
    file.write_text("Elapsed: a while\n")
    assert "--profiler" in cti.refuses("attach", folder, file)
    assert cti.names() == []
    assert cti.json("attach", folder, file, "--profiler", "vtune")["features"] == {}
    assert cti("profile", "scale", "--report", "vtune").stdout == "Elapsed: a while\n"
    cti("attach", "scale", file, "--remove")
    assert "no report" in cti.refuses("profile", "scale", "--report", "vtune")


class TestAStaticProfiler(ProfilerContract):
    name = "work"


class TestADeviceProfiler(ProfilerContract):
    name = "machine-code"
