import subprocess

import numpy as np
import pytest

from tests.driver import array, needs_program, scalar, write_codelet

X = np.arange(6.0).reshape(2, 3)
FORTRAN_BODY = "real(8) :: x(rows, 3), y(rows)\ny = x(:, 1) + 10 * x(:, 3)\n"
ROW_SUM = "for (int i = 0; i < rows; i++) y[i] = x[3 * i] + 10 * x[3 * i + 2];"
INDEXED = "for (int i = 0; i < rows; i++) y[i] = x[i][0] + 10 * x[i][2];"
C_PARAMETERS = "(int rows, const double *x, double *y)"
KERNELS = {
    "static.c": f"static int kernel{C_PARAMETERS} {{ {ROW_SUM} return 7; }}",
    "rows.c": f"void kernel(int rows, double **x, double y[rows]) {{ {INDEXED} }}",
    "program.c": f"void kernel{C_PARAMETERS} {{ {ROW_SUM} }} void lost(); int main() {{ lost(); }}",
    "mangled.cpp": f"static void kernel(int rows, double x[][3], double *y) {{ {INDEXED} }}",
    "plain.f90": f"subroutine kernel(rows, x, y)\ninteger rows\n{FORTRAN_BODY}end\n",
    "bound.f90": "subroutine kernel(rows, x, y) bind(C)\ninteger, value :: rows\n"
    f"{FORTRAN_BODY}end\n",
    "module.f90": "module m\ncontains\nsubroutine kernel(rows, x, y)\ninteger rows\n"
    f"{FORTRAN_BODY.replace('rows, 3', ':, :')}end subroutine\nend module\n",
}
LANGUAGES = {"c": ("c", "gcc"), "cpp": ("c++", "g++"), "f90": ("fortran", "gfortran")}
EVERY_KERNEL = [
    pytest.param(file, marks=needs_program(LANGUAGES[file.partition(".")[2]][1]))
    for file in KERNELS
]


def checked_by_numpy(folder, file, source=None, **keys):
    arguments = [
        scalar("rows", 2),
        array("x", "in", [2, 3], file="x.npy"),
        array("y", "out", [2], expected="y.npy"),
    ]
    language = LANGUAGES[file.partition(".")[2]][0]
    source = source or KERNELS[file]
    write_codelet(folder, source, file=file, language=language, arguments=arguments, **keys)
    np.save(folder / "x.npy", X)
    np.save(folder / "y.npy", X[:, 0] + 10 * X[:, 2])
    return folder


def make(folder):
    return subprocess.run(["make", "-s"], cwd=folder, capture_output=True, text=True, check=False)


@pytest.mark.parametrize("file", EVERY_KERNEL)
def test_each_kind_of_entry_runs_in_cti_and_once_exported(cti, tmp_path, file):
    assert cti.json("run", checked_by_numpy(tmp_path / "k", file))["status"] == "ok"
    cti("export", "k", tmp_path / "with space")
    done = make(tmp_path / "with space")
    assert done.returncode == 0, done.stderr
    assert "ok y: all values agree (2)" in done.stdout


def test_an_exported_wrapper_catches_a_wrong_edit_and_imports_as_the_same_codelet(cti, tmp_path):
    cti("export", checked_by_numpy(tmp_path / "k", "static.c"), exported := tmp_path / "out")
    assert not cti.json("import", exported)["codelets"][0]["new"]
    (exported / "static.c").write_text(KERNELS["static.c"].replace("10", "11"))
    done = make(exported)
    assert done.returncode != 0
    assert "WRONG y" in done.stdout


def test_a_codelet_may_bring_its_own_wrapper(cti, tmp_path):
    source = (
        "struct table { int rows; double *x; };\n"
        "void kernel(struct table t, double *y)\n"
        f"{{ int rows = t.rows; double *x = t.x; {ROW_SUM} }}"
    )
    codelet = checked_by_numpy(tmp_path / "k", "k.c", source, wrapper="own.c")
    (codelet / "own.c").write_text(
        "struct table { int rows; double *x; }; void kernel(struct table, double *);\n"
        "void cti_call(void **a) { kernel((struct table){*(int *)a[0], a[1]}, a[2]); }"
    )
    assert cti.json("run", codelet)["status"] == "ok"


@pytest.fixture
def site_compiler(tmp_path):
    def write(before_compiling):
        script = tmp_path / "site-cc"
        script.write_text(
            f'#!/bin/sh\ncase "$*" in *cti-run*) {before_compiling};; esac\nexec gcc "$@"\n'
        )
        script.chmod(0o755)
        return checked_by_numpy(tmp_path / "k", "static.c", compiler=str(script))

    return write


def test_a_compiler_wrapper_is_used_and_its_build_is_cached(cti, tmp_path, site_compiler):
    codelet = site_compiler(f"echo built >> {tmp_path}/log")
    assert [cti.json("run", codelet)["status"] for _ in range(2)] == ["ok", "ok"]
    assert (tmp_path / "log").read_text() == "built\n"


def test_a_compile_that_does_not_end_is_cut_short(cti, site_compiler):
    assert (
        cti.json("run", site_compiler("sleep 500"), "--timeout", "1", code=1)["status"] == "timeout"
    )


def test_a_missing_compiler_is_named(cti, tmp_path):
    codelet = checked_by_numpy(tmp_path / "k", "static.c", compiler="absent-cc")
    assert '"absent-cc" is not on the PATH' in cti.refuses("run", codelet)


@needs_program("clang")
def test_clang_builds_too(cti, tmp_path):
    trial = cti.json("run", checked_by_numpy(tmp_path / "k", "rows.c", compiler="clang"))
    assert "clang" in trial["provenance"]["compiler"]


def test_a_cold_run_is_checked_and_stored_as_cold(cti, tmp_path):
    trial = cti.json("run", checked_by_numpy(tmp_path / "k", "static.c"), "--cache", "cold")
    assert (trial["status"], trial["cache"]) == ("ok", "cold")


@pytest.mark.parametrize(
    ("file", "language", "source"),
    [
        pytest.param(
            "k.cpp", "c++", "void kernel(double &s) { s += MODE; }", marks=needs_program("g++")
        ),
        pytest.param(
            "k.f90",
            "fortran",
            "subroutine kernel(s)\nreal(8) s\ns = s + MODE\nend\n",
            marks=needs_program("gfortran"),
        ),
    ],
)
def test_a_scalar_that_is_passed_by_reference_is_an_output(cti, tmp_path, file, language, source):
    keys = {"arguments": [scalar("s", 0.5, "float64")], "tuning": {"parameters": {"MODE": [1, 2]}}}
    codelet = write_codelet(tmp_path / "k", source, file=file, language=language, **keys)
    assert (
        "is 2.5 and should be 1.5" in cti.json("run", codelet, "--set", "MODE=2", code=1)["message"]
    )


def test_a_changed_header_outside_the_folder_is_noticed(cti, tmp_path):
    (outside := tmp_path / "site").mkdir()
    source = "#include <site.h>\n" + KERNELS["static.c"].replace("10", "TEN")
    codelet = checked_by_numpy(tmp_path / "k", "k.c", source, includes=[str(outside)])
    for ten, code in ((10, 0), (11, 1)):
        (outside / "site.h").write_text(f"#define TEN {ten}\n")
        cti("run", codelet, code=code)
