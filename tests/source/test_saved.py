"""Sources as editors save them give the same model, with spans that fit the bytes."""

import codecs
import dataclasses

import pytest
from cti_plugins.profilers.structure import StructureProfiler
from cti_plugins.profilers.vectorization import VectorizationProfiler
from cti_plugins.profilers.work import WorkProfiler

from cti.codelet import folder
from cti.codelet.files import File
from cti.errors import InputError
from cti.source import entry, reading, tree
from cti.source import model as m
from tests.driver import array, needs_program, scalar, write_codelet

C = """/* Größe */
#include "HEADER"
void kernel(int n, const double *restrict x, double *restrict y) { // né
    if (n < 0) __builtin_printf("été // \\" /*");
#pragma omp \\
    simd
    for (int i = 0; i < n; i++) /* à la
        y[i] = 0; */
        y[i] = SCALE * x[i];
}
"""
FREE = """! Größe
subroutine kernel(n, x, y)
    include 'HEADER'
    real(8) x(n), y(n) ! né
    if (n < 0) print *, 'été'
    !$omp simd
    do i = 1, n
        y(i) = scale * &
            x(i)
    end do
end
"""
FIXED = """C Größe
      SUBROUTINE KERNEL(N, X, Y)
      INCLUDE 'HEADER'
      REAL*8 X(N), Y(N)
      IF (N .LT. 0) PRINT *, 'été'
C$OMP SIMD
      DO I = 1, N
          Y(I) = SCALE *
     &        X(I)
      END DO
      END
"""
SOURCES = {"a.C": C, "a.f90": FREE, "a.F90": FREE, "a.f": FIXED, "a.FOR": FIXED}
HEADERS = {"c": "#define SCALE 3.0\n", "fortran": "      parameter (scale = 3.0)\n"}


def numbered(text):
    lines = enumerate(text.splitlines(), 1)
    return b"".join(b"%-72b%08d\n" % (line, 10 * number) for number, line in lines)


SAVINGS = {
    "BOM and CRLF": lambda text: codecs.BOM_UTF8 + text.replace(b"\n", b"\r\n"),
    "CR": lambda text: text.replace(b"\n", b"\r"),
    "tabs, form feeds and no last line end": lambda text: (
        text.replace(b"\n      ", b"\n\t").replace(b"e\n", b"e\f\n", 1).rstrip()
    ),
    "sequence numbers": numbered,
}


def saved(path, file, save=bytes, name="", encoding="utf-8"):
    language, header = "c" if file.endswith(".C") else "fortran", f"{name}sizes.h"
    text = SOURCES[file].encode(encoding).replace(b"HEADER", header.encode())
    arguments = [scalar("n", "n"), array("x", "in"), array("y", "out")]
    keys = {"language": language, "sizes": {"n": 99}, "arguments": arguments}
    write_codelet(path, "", file=name + file, **keys)
    (path / (name + file)).write_bytes(save(text))
    (path / header).write_bytes(save(HEADERS[language].encode()))
    codelet = folder.read(path)
    return dataclasses.replace(codelet, files={**codelet.files, header: File.at(path / header)})


def loop_of(codelet):
    program = reading.read(codelet)
    assert not program.problems
    (loop,) = tree.find(program.functions[program.entry], m.For)
    return loop


@pytest.mark.parametrize(
    ("file", "saving"),
    [(f, s) for f in SOURCES for s in SAVINGS if SOURCES[f] == FIXED or SAVINGS[s] != numbered],
)
def test_the_model_and_its_places_are_those_of_the_clean_file(tmp_path, file, saving):
    encoding = "utf-8" if "BOM" in saving else "latin-1"
    clean = saved(tmp_path / "clean", file)
    other = saved(tmp_path / "other", file, SAVINGS[saving], "mon été ", encoding)
    loop = loop_of(other)
    assert (loop, loop.pragmas) == (loop_of(clean), ("omp simd",))
    content = other.files[loop.span.file].read()
    places = [content[e.span.start : e.span.end].lower() for e in tree.find(loop, m.Element)]
    assert places in ([b"y[i]", b"x[i]"], [b"y(i)", b"x(i)"])
    nests = [StructureProfiler().profile(codelet).nests[0] for codelet in (clean, other)]
    assert len({(n.first_line, n.last_line, repr(n.features)) for n in nests}) == 1


@pytest.mark.parametrize("file", ["a.C", pytest.param("a.FOR", marks=needs_program("gfortran"))])
def test_the_compiler_and_the_counts_agree_with_it(tmp_path, file):
    codelet = saved(tmp_path / "one", file, SAVINGS["BOM and CRLF"], "mon été ", "latin-1")
    assert VectorizationProfiler().profile(codelet).features["vectorized_native_share"] == 1
    assert WorkProfiler().profile(codelet).features["flops"] == 99


def test_line_ends_that_gfortran_cannot_read_are_named(tmp_path):
    with pytest.raises(InputError, match=r"a\.f90 end in CR alone"):
        entry.check(saved(tmp_path / "one", "a.f90", SAVINGS["CR"]), "codelet.toml")


def test_a_file_that_includes_itself_is_a_problem(tmp_path):
    saved(tmp_path / "one", "a.f90")
    (tmp_path / "one/sizes.h").write_text("include 'sizes.h'\n" * 3)
    problems = reading.read(folder.read(tmp_path / "one")).problems
    assert [problem.text for problem in problems][-1] == "sizes.h:3: 'sizes.h' includes itself"
