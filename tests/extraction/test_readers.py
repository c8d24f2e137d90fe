"""What reads a program's commands, statements and output ends quickly, whatever it is given."""

import contextlib
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cti.errors import InputError, UnavailableError
from cti.extraction.sources import Sources
from cti.program import building, database, running, units, workspace
from cti.program.commands import Commands
from cti.program.tokens import Standard, Text
from cti.program.varying.printed import Metric
from tests.driver import THOROUGH
from tests.extraction.folders import PROGRAMS, written

EXAMPLES = settings(max_examples=500 if THOROUGH else 25)


def made_of(listed, *more):
    return st.lists(st.sampled_from([*listed.split(), *more]), max_size=14).map("".join)


WORDS = made_of("-I -o -c -x -l -D -optf -include @ more a.c b.cu .. / = , ' \" \\ é", " ")
JSON = st.recursive(
    st.none() | st.integers() | WORDS | st.just("\0"),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["directory", "command", "arguments"]), inner)
    ),
)
OUTPUT = made_of("1 0 . e D - + , 1e999 nan t ( ) ms : é", " ", "\n", "\r", "9" * 400)


@pytest.fixture(scope="module")
def copy(tmp_path_factory):
    commands = Commands(tmp_path_factory.mktemp("empty"), database.FILE_NAME, ("./app",))
    with workspace.copied(commands) as made:
        yield made


@EXAMPLES
@given(st.sampled_from(["gcc", "nvcc"]), WORDS, WORDS)
def test_any_command_line_is_read(copy, compiler, line, more):
    (copy.root / "more").write_text(f"@more -optf more {more}")
    command = units.parse(copy.root, [compiler, "@more", "-optf", "more", *line.split()])
    assert all(units.language_of(unit.source) for unit in command.units)


@EXAMPLES
@given(JSON | st.lists(st.fixed_dictionaries({"directory": WORDS | JSON, "arguments": JSON})))
def test_any_compilation_database_gives_a_build_or_a_message(copy, content):
    (copy.commands.folder / database.FILE_NAME).write_text(json.dumps(content))
    with contextlib.suppress(InputError):
        assert "build.sh" in database.command(copy)


def test_a_compilation_database_may_be_longer_than_a_command_line(tmp_path):
    folder = written(tmp_path, "int main(void) { return 0; }")
    (folder / "other.c").write_text("int other;")
    flags = " ".join(f"-DOPTION_{n}_{'x' * 200}" for n in range(400))
    entries = [
        {"directory": str(folder), "command": f"ccache gcc {flags} -c {file}"}
        for file in ("main.c", "other.c")
    ]
    (folder / database.FILE_NAME).write_text(json.dumps(entries), "utf-16")
    with workspace.copied(Commands(folder, database.FILE_NAME, ("./app",))) as copy:
        assert len(building.build(copy).units) == len(entries)
        assert running.run(copy).code == 0


@EXAMPLES
@given(st.lists(OUTPUT, min_size=1, max_size=3), OUTPUT, st.sampled_from([0, 1e-6]))
def test_any_output_is_compared_and_the_first_run_passes(runs, other, tolerance):
    standard = Standard([Text(run.encode()) for run in runs], tolerance)
    assert standard.difference(Text(runs[0].encode())) is None
    assert standard.difference(Text(other.encode())) != ""
    assert standard.shows_results in (True, False)


@EXAMPLES
@given(OUTPUT, OUTPUT)
def test_any_metric_finds_numbers_or_is_refused(typed, output):
    with contextlib.suppress(InputError):
        assert all(found[1] for found in Metric.typed(typed).matches(output))


FORTRAN = sorted(p for p in PROGRAMS.glob("fortran-*/*") if p.suffix in (".f", ".f90"))
DAMAGE = st.tuples(
    st.floats(0, 1),
    st.integers(0, 40),
    made_of("( ) , ' & ; :: = => / * ! % 10 do end contains use if é", "\n", "\t"),
)


@settings(max_examples=300 if THOROUGH else 15)
@given(st.sampled_from(FORTRAN), st.lists(DAMAGE, max_size=3))
def test_damaged_fortran_gives_sites_or_a_note(copy, original, damage):
    text = original.read_text()
    for where, length, new in damage:
        at = int(where * len(text))
        text = text[:at] + new + text[at + length :]
    (path := copy.root / original.name).write_text(text)
    sources = Sources.read(copy, units.parse(copy.root, ["gfortran", path.name]).units)
    sites = {site for line in range(text.count("\n")) for site in sources.sites_at(path, line)}
    assert all(site.place.first_line <= site.place.last_line for site in sites)
    assert sites or damage or "kinds" in path.name


def test_a_build_that_lacks_a_tool_says_how_to_install_it(tmp_path, monkeypatch):
    with workspace.copied(Commands(tmp_path, "PATH=/absent; cmake .", ())) as copy:
        with pytest.raises(building.BuildError) as raised:
            building.rebuild(copy, {}, 60)
        monkeypatch.setenv("PATH", "/absent")
        with pytest.raises(UnavailableError, match=r"(?s)apt install cmake.*cmake: .*not found"):
            raised.value.require_tools()


def test_a_source_that_ends_the_parser_leaves_the_others(tmp_path):
    folder = written(tmp_path, "void hot(void) {}")
    (folder / "deep.c").write_text(f"int deep(int x) {{ return {'-~' * 30_000}x; }}")
    with workspace.copied(Commands(folder, "", ())) as copy:
        sources = Sources.read(copy, units.parse(copy.root, ["gcc", "deep.c", "main.c"]).units)
        assert sources.named("hot")
        assert "deep.c counts as code without source" in sources.notes[0]
