"""Programs as people save them: with marks, CRLF, Latin-1, and accents and spaces in names."""

import codecs
import re

import pytest

from cti.extraction.front import applied
from cti.extraction.sources import Sources
from cti.extraction.tree import Tree
from cti.patching import merging
from cti.program import building, running, units, workspace
from cti.program.commands import Commands
from cti.program.varying.knobs import Knobs
from tests.driver import needs_program
from tests.extraction.folders import shell

C = """/* Größe */
#include "mes données.h"
static int cold(void) { return 1; }

// Résumé
int hot(int n)
{
    int sum = 0;
    for (int i = 0; i < n; i++)
        sum += STEP;
    return sum;
}
int main(void) { return hot(3) + cold() - 7; }"""
FIRST = "int hot(int n) {\n    while (n) n--;\n    return n;\n}\nint main(void) { return hot(3); }"
FORTRAN = """module constants
  include 'mes données.h'
end module
subroutine cold() ! Größe
end subroutine
subroutine hot(n)
  use constants
  do i = 1, 3
    n = n + step
  end do
end subroutine
n = 0
call hot(n)
if (n /= 6) stop 1
end"""
IN_C, IN_FORTRAN = "#define STEP 2\n", "integer, parameter :: step = 2\n"
PREPROCESSED = FORTRAN.replace("  include 'mes données.h'", '#include "mes données.h"')


def as_saved(text):
    """Its comments are Latin-1, and the names of files are the file system's."""
    content = re.sub(rb"Gr.*e|R.*sum\S*", b"Gr\xf6\xdfe", text.encode())
    return codecs.BOM_UTF8 + content.replace(b"\n", b"\r\n")


def as_clean(content):
    return content.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n")


@pytest.mark.parametrize(
    ("compiler", "file", "source", "header", "line"),
    [
        ("gcc", "mon modèle.c", C, IN_C, 10),
        pytest.param("g++", "模型.cpp", FIRST, IN_C, 2, marks=needs_program("g++")),
        pytest.param(
            "gfortran", "é a.f90", FORTRAN, IN_FORTRAN, 9, marks=needs_program("gfortran")
        ),
        pytest.param(
            "gfortran", "é a.F90", PREPROCESSED, IN_FORTRAN, 9, marks=needs_program("gfortran")
        ),
    ],
    ids=["c", "c++", "fortran", "preprocessed"],
)
def test_a_slice_is_the_same_and_edits_keep_the_bytes(
    tmp_path, compiler, file, source, header, line
):
    def cut(folder, saved):
        folder.mkdir()
        (folder / file).write_bytes(saved(source))
        (folder / "mes données.h").write_bytes(saved(header))
        with workspace.copied(Commands(folder, "", ())) as copy:
            sources = Sources.read(copy, units.parse(copy.root, [compiler, file]).units)
            function, *loops = sources.sites_at(copy.root / file, line)
            sliced = next(sources.front_of(function).slices(function, (), ""))
            files = Tree(copy.root, copy.mirror, sliced.units, sliced.texts).contents
            outlining = (e for loop in loops for e in sources.front_of(loop).outlining(loop))
            whole = applied(outlining).get(copy.root / file, saved(source))
            copy.edit({copy.root / file: whole})
            shell(f"{compiler} '{file}' -o app && ./app", copy.root)
            return {path.name: content for path, content in files.items()}, whole

    clean, clean_whole = cut(tmp_path / "clean", lambda text: as_clean(as_saved(text)))
    files, whole = cut(tmp_path / "mon été", as_saved)
    assert {name: content.replace(b"\r\n", b"\n") for name, content in files.items()} == clean
    assert b"cold" not in clean[file]
    assert whole == codecs.BOM_UTF8 + clean_whole.replace(b"\n", b"\r\n")

    top = b"#ifndef CTI_TOP\r\n#endif\r\n"
    patched = merging.carried_over(files[file], top + files[file], as_saved(source))
    assert patched.startswith(codecs.BOM_UTF8)
    assert patched.replace(top, b"") == as_saved(source)


def test_a_build_that_names_its_folder_works_from_a_cache_with_any_name(tmp_path, monkeypatch):
    monkeypatch.setenv("CTI_CACHE", str(tmp_path / "ma mémoire: 2"))
    (folder := tmp_path / "program").mkdir()
    (folder / "main.c").write_text("int main(void) { return 0; }")
    with workspace.copied(Commands(folder, f"gcc {folder}/main.c -o $PWD/app", ("./app",))) as copy:
        assert list(building.build(copy).units) == [copy.root / "main.c"]
        assert running.run(copy).code == 0


@pytest.mark.parametrize("space", [" ", "\\ ", "$ "])
def test_the_folders_path_is_moved_however_a_build_file_spells_it(tmp_path, space):
    (folder := tmp_path / "my program").mkdir()
    with workspace.copied(Commands(folder, "", ())) as copy:
        spelled = [str(path / "main.c").replace(" ", space) for path in (folder, copy.root)]
        assert copy.moved(spelled[0]) == spelled[1]


def test_a_neighbour_of_any_name_is_not_written_to(tmp_path):
    for name in ("program", "résultats de mai"):
        (tmp_path / name).mkdir()
    run = ("touch", "../résultats de mai/new")
    with workspace.copied(Commands(tmp_path / "program", "", run)) as copy:
        assert running.run(copy).code == 0
    assert not list(tmp_path.rglob("new"))


def test_a_parameter_on_the_first_line_is_found_behind_a_mark(tmp_path):
    (tmp_path / "Makefile").write_bytes(as_saved("A = 2\napp:\n\tcc -DA=$(A) 'é a.c' # Größe"))
    (tmp_path / "é a.c").write_bytes(as_saved("#define B 2 // Größe\nint n = A * B;"))
    with workspace.copied(Commands(tmp_path, "make", ())) as copy:
        assert Knobs(copy, {"A": [1, 2], "B": [1, 2]}).baseline == {"A": 2, "B": 2}
