"""What a recipe's options become with gfortran, which has no attributes."""

from tests.driver import needs_program
from tests.patching.options_kit import FAST, NATIVE, carry, functions, having, needs_avx2, program

pytestmark = [needs_program("gfortran"), needs_avx2]

SOURCE = """subroutine hot(n, k, x)
  integer :: n, k, i
  real(8) :: x(*), t
  do i = 1, n
    t = x(i + k)
    x(i) = 3 * t
  end do
end subroutine
"""
SIMD = {"hot.f90": SOURCE.replace("  do", "  !$omp simd &\n  !$omp& private(t)\n  do")}


def test_the_build_file_takes_all_but_the_instructions_and_the_unsafe_math():
    result = carry(program({"hot.f90": SOURCE}), f"{FAST} -fopenmp-simd", SIMD, has_build_file=True)
    assert {"-O3", "-fassociative-math", "-fopenmp-simd"} <= set(result.build_flags)
    assert not {"-march=native", "-ffast-math", "-ffinite-math-only"} & set(result.build_flags)
    assert "--target native" in result.notes[0]
    assert result.lacks_instructions


def test_a_native_target_takes_the_instructions_too():
    before = program({"hot.f90": SOURCE})
    result = carry(before, NATIVE, target="native", exact=True, has_build_file=True)
    assert result.build_flags == tuple(NATIVE.split())
    assert not result.lacks_instructions


def test_directives_vectorize_without_a_build_file(tmp_path):
    result = carry(program({"hot.f90": SOURCE}), "-O3 -fopenmp-simd", SIMD)
    assert result.build_flags == ()
    assert having("mulpd", functions(tmp_path, result.codelet))


def test_a_directive_stands_in_for_the_level_in_fixed_form(tmp_path):
    lines = ["subroutine hot(n, x)", "real*8 x(n)", "do 10 i = 1, n"]
    source = "".join(f"      {line}\n" for line in lines) + "   10 x(i) = 3 * x(i)\n      end\n"
    result = carry(program({"hot.f": source}, "-O2 -std=legacy"), NATIVE, exact=True)
    assert having("mulpd", functions(tmp_path, result.codelet))
