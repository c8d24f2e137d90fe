"""A manifest against the signature of its entry."""

import pytest

from cti.codelet import folder
from cti.errors import InputError
from cti.source import entry
from tests.driver import array, scalar, write_codelet

SOURCE = "void kernel(int n, const double x[n], double *y) { y[0] = x[0]; }"
COUNT, X, Y = scalar("n", "n"), array("x", "in"), array("y", "out")


def written(tmp_path, source=SOURCE, arguments=(COUNT, X, Y), **keys):
    path = write_codelet(tmp_path / "one", source, sizes={"n": 8}, arguments=arguments, **keys)
    return folder.read(path)


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"entry": "kernal"}, 'not defined in kernel.c. Did you mean "kernel"?'),
        (
            {"arguments": [COUNT, X]},
            "the manifest has 2, but kernel at kernel.c:1 takes 3 (n, x, y)",
        ),
        ({"arguments": [COUNT, array("x", "in", type="float32"), Y]}, 'the type "float64"'),
        ({"arguments": [scalar("n", 8, "int64"), X, Y]}, 'the type "int32"'),
        ({"arguments": [COUNT, scalar("x", 1, "float64"), Y]}, "it is a scalar, but"),
        ({"arguments": [array("n", "in", type="int32"), X, Y]}, "it is an array, but"),
        ({"arguments": [COUNT, array("x", "out"), Y]}, "is read-only"),
        ({"arguments": [COUNT, array("x", "in", [5]), Y]}, "declared as [n], which is [8]"),
    ],
)
def test_a_mismatch_names_the_place_and_the_fix(tmp_path, keys, words):
    with pytest.raises(InputError, match=r"^codelet\.toml: ") as raised:
        entry.check(written(tmp_path, **keys), "codelet.toml")
    assert words in str(raised.value)


def test_a_name_in_a_comment_or_a_declaration_is_no_definition(tmp_path):
    codelet = written(tmp_path, "/* kernel */ void kernel(int, double *, double *);")
    with pytest.raises(InputError, match="is not defined"):
        entry.check(codelet, "codelet.toml")


def test_a_syntax_error_is_left_to_the_compiler(cti, tmp_path):
    broken = SOURCE.replace("x[0];", "x[0] +;")
    path = write_codelet(tmp_path / "one", broken, sizes={"n": 8}, arguments=[COUNT, X, Y])
    assert cti.json("run", path, code=1)["status"] == "compile-error"


def test_the_arguments_choose_among_overloads(tmp_path):
    source = """int kernel(int n, const float *x, float *y) { return 1; }
    long kernel(int n, const double *x, double *y) { return 2; }"""
    codelet = written(tmp_path, source, file="kernel.cpp", language="c++")
    assert entry.signature(codelet).returns == "int64"


def test_a_device_function_is_no_kernel(tmp_path):
    source = "void kernel_part(int n) {}\n__kernel void whole(int n) { kernel_part(n); }"
    keys = {"language": "opencl", "entry": "kernel_part", "launch": {"global": [1]}}
    with pytest.raises(InputError, match="Mark it __kernel, or choose among: whole"):
        entry.check(written(tmp_path, source, [COUNT], file="a.cl", **keys), "codelet.toml")


def test_a_fortran_signature_tells_how_to_call_it(tmp_path):
    source = """module tools
    contains
      real(8) function Kernel(n, x, y) bind(C, name="from_c")
        use iso_c_binding
        integer(c_int), value :: n
        real(c_double), intent(in) :: x(n)
        real(c_double) :: y(:)
        kernel = x(1)
      end function
    end module
    """
    found = entry.signature(written(tmp_path, source, file="a.f90", language="fortran"))
    assert (found.module, found.binding, found.returns) == ("tools", "from_c", "float64")
    assert [(p.element, p.passing, p.is_const) for p in found.parameters] == [
        ("int32", "value", False),
        ("float64", "pointer", True),
        ("float64", "assumed-shape", False),
    ]
