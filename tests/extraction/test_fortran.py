import shutil
import tomllib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cti.extraction.sources import Sources
from cti.program import units, workspace
from cti.program.commands import Commands
from tests.driver import needs_program
from tests.extraction.folders import by_function, copy_of, run_in, shell, written

pytestmark = needs_program("gfortran")
PLAIN = "gfortran -O2 main.f90 -o app"


def extracted(cti, tmp_path, program, build, *run, options=()):
    """The report and the codelets' names. The program is gone by then."""
    folder = copy_of(f"fortran-{program}", tmp_path)
    report = run_in(folder, cti, "extract", build, *(run or ["./app"]), options=options)
    shutil.rmtree(folder)
    return report, {codelet["name"].removeprefix("app-") for codelet in report["codelets"]}


def exported(cti, name, parent):
    cti("export", f"app-{name}", folder := parent / name)
    manifest = tomllib.loads((folder / "codelet.toml").read_text())
    source = "".join((folder / file).read_text() for file in manifest["sources"])
    return manifest, {argument["name"]: argument for argument in manifest["arguments"]}, source


def test_fixed_form_with_common_blocks_saved_variables_and_procedure_arguments(cti, tmp_path):
    _, names = extracted(cti, tmp_path, "fixed", "gfortran -O2 main.f kernels.f -o app")
    assert names >= {"matvec", "relax", "quad", "main-20"}

    manifest, arguments, source = exported(cti, "matvec", tmp_path)
    assert "image" not in manifest
    assert manifest["origin"]["lines"] == [2, 19]
    assert [arguments[name]["value"] for name in ("m", "n", "lda")] == [280, 279, 300]
    assert arguments["info"]["role"] == "inout"
    assert arguments["y"]["shape"] == [280]
    a, x, y = (np.load(tmp_path / f"matvec/data/{name}.npy") for name in ("a", "x", "y.expected"))
    assert a.flags.f_contiguous
    assert np.allclose(a[:280, :279] @ x[:279], y)
    assert "ROW BY ROW" in source
    assert "REPORT" not in source
    assert "NOTHING HOT" not in source

    assert exported(cti, "relax", tmp_path)[1].keys() >= {"mesh_w", "ncalls", "mode"}
    assert "FUNCTION WAVE" in exported(cti, "quad", tmp_path)[2]
    for name in ("relax", "quad"):
        shell("make FLAGS='-O3 -flto'", tmp_path / name)


def test_modules_with_private_parts_descriptors_and_macros(cti, tmp_path):
    _, names = extracted(cti, tmp_path, "modules", "make")
    assert names >= {"diffuse", "norm", "paths"}

    _, arguments, source = exported(cti, "diffuse", tmp_path)
    assert [arguments[name]["role"] for name in ("g_u", "source")] == ["inout", "in"]
    assert any(a.get("role") == "out" for name, a in arguments.items() if name.startswith("g_flux"))
    assert "Spreads the heat" in source
    assert "SQUARE(x)" in source
    assert "logging" not in source
    assert "set_up" not in source
    shell("make FLAGS='-O3 -DDAMPED -DPASSES=6'", tmp_path / "diffuse")

    manifest, arguments, _ = exported(cti, "norm", tmp_path)
    assert "image" not in manifest
    assert "returned" in manifest
    assert arguments["a"]["shape"] == [200, 200]
    assert arguments["power"]["value"] == 2


def test_loops_leave_the_main_program_and_its_internal_procedures(cti, tmp_path):
    report, names = extracted(cti, tmp_path, "main", PLAIN)
    assert names >= {"main-22", "main-33", "attract-41"}
    assert any(
        "replay has none of the program's files" in one["reason"] for one in report["left_out"]
    )

    manifest, arguments, source = exported(cti, "main-22", tmp_path)
    assert "image" not in manifest
    assert arguments["a"]["shape"] == [501, 500]
    assert arguments.keys() == {"i", "step", "m", "largest", "a", "sums"}
    assert "a(0:, :)" in source
    assert "program" not in source
    assert "function pull" in exported(cti, "attract-41", tmp_path)[2]


def test_polymorphic_objects_operators_and_array_results(cti, tmp_path):
    options = ("--function", "Shapes::Measure", "--function", "fold")
    _, names = extracted(cti, tmp_path, "objects", PLAIN, options=options)
    assert names == {"measure", "fold-72"}
    source = exported(cti, "measure", tmp_path)[2]
    assert "wave_height" in source
    assert "save_to" not in source
    shell("make FLAGS=-O0", tmp_path / "measure")


@needs_program("mpif90")
def test_a_rank_gives_codelets_that_need_no_mpi(cti, tmp_path):
    cti.environment |= {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
    run = ("mpirun", "--oversubscribe", "-n", "2", "./app")
    report, names = extracted(cti, tmp_path, "ranks", "mpif90 -O2 main.f90 -o app", *run)
    assert names >= {"sweep", "residual-29"}
    for name in ("sweep", "residual-29"):
        manifest, _, source = exported(cti, name, tmp_path)
        assert manifest["compiler"] == "gfortran"
        assert "mpi" not in source.lower()
    name = by_function(report["codelets"])["sweep"]["name"]
    assert any("Swap loops" in hint["title"] for hint in cti.json("hints", name)["hints"])


def sites_in(copy, file, *flags):
    """For each line, its procedure and the loops around it."""
    sources = Sources.read(copy, units.parse(copy.root, ["gfortran", *flags, file]).units)
    lines = range(1, (copy.root / file).read_text().count("\n") + 1)
    return sources, {line: sources.sites_at(copy.root / file, line) for line in lines}


@pytest.mark.parametrize(
    ("statement", "words"),
    [
        ("call random_number(x(i))", "uses random_number"),
        ("write (n, *) x(i)", "uses the write statement"),
        ("call reads(x)", "Through reads, it uses the read statement"),
        ("if (x(i) > 0) call MPI_Barrier(0, n)", "uses mpi_barrier"),
        ("if (x(i) > 0) return", "it returns"),
        ("if (x(i) > 0) go to 9", "it jumps out"),
        ("x(i) = f(x(i))", "Move inner into a module"),
        ("print *, 'call random_number(x)' ! read (5, *) x", None),
        ("write (text, *) x(i)", None),
    ],
)
def test_what_keeps_a_loop_from_being_replayed_is_named(tmp_path, statement, words):
    source = f"""subroutine work(n, x, f)
      real x(n); character(20) text
      do i = 1, n
        {statement}
      end do
    9 print *, n
    end
    subroutine reads(x); read *, x; end
    program main
      call work(1, [2.0], inner)
    contains
      real function inner(x); inner = x; end function
    end
    """
    with workspace.copied(Commands(written(tmp_path, source, "main.f90"), "", ())) as copy:
        _, loop = sites_in(copy, "main.f90")[1][4]
        assert words in loop.obstacle if words else loop.obstacle is None


NAMES = st.sampled_from(["ia", "ib", "ic", "kept", "list(2)", "next(ia)", "inner()"])
SIMPLE = st.builds(
    lambda target, value: [f"{target} = mod({value} + 3*{target} + 1, 97)"],
    st.sampled_from(["ia", "ib", "ic", "kept", "list(2)"]),
    NAMES,
) | st.builds(lambda target, value: [f"{target} = {value}"], st.sampled_from(["ia", "ib"]), NAMES)


def compound(inner):
    body = st.lists(inner, min_size=1, max_size=3).map(lambda parts: [r for p in parts for r in p])
    return st.one_of(
        st.builds(lambda n, rows: [f"do # = 1, {n}", *rows, "end do"], st.integers(0, 3), body),
        st.builds(
            lambda rows, name, word: ["do # = 1, 3", f"if ({name} > 50) {word}", *rows, "end do"],
            *(body, NAMES, st.sampled_from(["exit", "cycle"])),
        ),
        st.builds(
            lambda name, one, other: [f"if ({name} > 20) then", *one, "else", *other, "end if"],
            *(NAMES, body, body),
        ),
    )


STATEMENTS = st.lists(st.recursive(SIMPLE, compound, max_leaves=8), min_size=6, max_size=10)
PROCEDURE = """subroutine s{number}(ic)
common /block/ kept
integer list(2)
next(m) = m + ib
ia = 1; ib = 2; list = 4
{body}
print *, ia, list(2), kept
contains
function inner()
inner = ib + other()
end function
end"""
OTHER = "function other()\ncommon /block/ kept\nother = kept\nend"


@pytest.mark.parametrize("file", ["main.f90", "main.f"])
@settings(max_examples=3)
@given(bodies=st.lists(STATEMENTS, min_size=8, max_size=8), depth=st.integers(1, 2))
def test_outlined_loops_compute_the_same(tmp_path_factory, file, bodies, depth):
    parts = [OTHER, *(f"n = {n}; call s{n}(n)" for n in range(len(bodies))), "end"]
    for number, body in enumerate(bodies):
        rows = (row for statement in body for row in statement)
        counted = "\n".join(row.replace("#", f"i{n}") for n, row in enumerate(rows))
        parts.append(PROCEDURE.format(number=number, body=counted))
    source = "".join(f"      {row}\n" for row in "\n".join(parts).splitlines())
    folder = written(tmp_path_factory.mktemp("outlining"), source, file)
    with workspace.copied(Commands(folder, "", ())) as copy:
        run = f"gfortran -O1 {file} -o app && ./app"
        before = shell(run, copy.root)
        sources, sites = sites_in(copy, file)
        loops = {site for around in sites.values() for site in around[depth : depth + 1]}
        assert not any(loop.obstacle for loop in loops)
        sources.outlined(loops)
        assert (copy.root / file).read_text().count("end subroutine") == len(loops)
        assert shell(run, copy.root) == before


@pytest.mark.parametrize("file", ["free.F90", "fixed.f"])
def test_a_loop_with_a_trap_computes_the_same_or_stays(tmp_path, file):
    """Also in a build with another macro."""
    folder = copy_of("fortran-traps", tmp_path)
    with workspace.copied(Commands(folder, "", ())) as copy:
        run = f"gfortran -O1 -fopenmp -finit-local-zero -DOTHER {file} -o app && ./app"
        before = shell(run, copy.root)
        sources, sites = sites_in(copy, file, "-fopenmp")
        leaving = []
        for line, text in enumerate((folder / file).read_text().splitlines(), start=1):
            if text.endswith("! leaves"):
                leaving.append(loop := sites[line][-1])
                assert (loop.place.first_line, loop.obstacle) == (line, None)
            elif reason := text.partition("! stays: ")[2]:
                assert reason in sites[line][-1].obstacle
        sources.outlined(leaving)
        assert shell(run, copy.root) == before


def test_modules_that_all_use_each_other_and_types_that_name_each_other_are_read(tmp_path):
    layers = "".join(
        f"module m{n}; {''.join(f'use m{k}; ' for k in range(max(n - 5, 0), n))}end\n"
        for n in range(40)
    )
    source = f"""{layers}module links
      type chain; type(ring), pointer :: next; end type
      type ring; type(chain), pointer :: next; end type
      interface chain; module procedure new_chain; end interface
      interface ring; module procedure new_ring; end interface
    contains
      type(chain) function new_chain(k); end function
      type(ring) function new_ring(k); end function
      subroutine work(c); use m39; type(chain) c; c = chain(abs(1)); end subroutine
    end
    """
    with workspace.copied(Commands(written(tmp_path, source, "main.f90"), "", ())) as copy:
        (site,) = sites_in(copy, "main.f90")[0].named("work")
        assert site.obstacle is None


def test_the_other_sources_are_read_if_the_build_has_deleted_a_header(tmp_path):
    folder = written(tmp_path, "subroutine work; end", "main.f90")
    (folder / "made.F90").write_text('#include "deleted.h"\n')
    with workspace.copied(Commands(folder, "", ())) as copy:
        compiled = units.parse(copy.root, ["gfortran", "made.F90", "main.f90"]).units
        assert Sources.read(copy, compiled).named("work")
