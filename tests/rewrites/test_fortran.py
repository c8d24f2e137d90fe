"""Fortran as people write it, through the loop moves and gfortran."""

import dataclasses
import textwrap

import pytest
from cti_plugins.techniques.loops import Loops, plan, rewriting

from cti.codelet import folder
from cti.execution import runner
from cti.execution.bench import Settings
from cti.plugin import devices
from cti.source import edits
from cti.source.loops import finding
from tests.driver import array, needs_program, scalar, write_codelet

pytestmark = needs_program("gfortran")

SWAP, FULL = plan.Plan(swap=True), plan.FULL
THREADS = dataclasses.replace(FULL, threads=True)
FLAGS = ["-O2", "-ffp-contract=off", "-fopenmp"]
ACROSS = "do i = 1, n\n  do j = 1, n\n    {}\n  end do\nend do"
COPY = ACROSS.format("a(i, j) = b(i, j)")
SUMS = """\
do i = 1, n
  s = 0
  do j = 1, n
    s = s + b(i, j) * c(j, 1)
  end do
  a(i, 1) = a(i, 1) + sqrt(s)
end do"""
PRODUCT = """\
do j = 1, n
  do i = 1, n
    do k = 1, n
      a(i, j) = a(i, j) + {}
    end do
  end do
end do"""


def source_of(body, declarations="", prefix="", below=""):
    heading = "integer, intent(in) :: n\nreal(8), intent(inout) :: a(n, n), b(n, n), c(n, n)"
    parts = filter(None, [heading, "integer :: i, j, k\nreal(8) :: s", declarations, body, below])
    inside = textwrap.indent("\n".join(parts), "  ")
    return f"{prefix}subroutine kernel(n, a, b, c)\n{inside}\nend subroutine\n"


def codelet_of(path, source, file="kernel.f90", flags=FLAGS):
    arguments = [scalar("n", "n"), *(array(name, "inout", ["n", "n"]) for name in "abc")]
    keys = {"language": "fortran", "sizes": {"n": 151}, "arguments": arguments, "flags": flags}
    return folder.read(write_codelet(path, source, file=file, **keys))


def checked(path, source, chosen, move, file="kernel.f90"):
    """The new text, which must give the same bits."""
    codelet = codelet_of(path, source, file)
    outcome = rewriting.rewrite(finding.find(codelet), chosen)
    assert move in outcome.kinds, outcome.refusals
    changed = edits.apply(codelet, outcome.edits)
    text = changed.files[file].read().decode()
    backend, device = devices.backend_for(codelet), devices.choose(codelet)
    with runner.start(codelet, backend, device, Settings()) as started:
        trial = started.measure(changed)
    assert trial.identical, f"{trial.message}\n{trial.log}\n{text}"
    return text


EXAMPLES = {
    "a sum becomes an array": (source_of(SUMS), SWAP, "swap", "real(8), dimension(0:511) :: s_of"),
    "a pure procedure": (source_of(SUMS, prefix="pure "), FULL, "jam", "!$omp simd"),
    "threads": (source_of(PRODUCT.format("b(i, k) * c(k, j)")), THREADS, "threads", "parallel do"),
    "a transposed copy": (
        source_of(PRODUCT.format("b(k, i) * c(k, j)")),
        dataclasses.replace(FULL, pack=True),
        "pack",
        "allocate(",
    ),
    "named loops and cycle": (
        source_of(
            "rows: do i = 1, n\n  cells: do j = 1, n\n    if (b(i,j).lt.0.5) cycle cells\n"
            "    a(i,j) = b(i,j); c(i,j) = 1.d0\n  end do cells\nend do rows"
        ),
        SWAP,
        "swap",
        "if (.not. (b(i,j) .lt. 0.5)) then",
    ),
    "flat indices": (
        source_of(ACROSS.format("k = i + (j - 1) * n\n    a(k) = a(k) + b(i, j)")).replace(
            "a(n, n)", "a(n * n)"
        ),
        SWAP,
        "swap",
        "do i = 1, n\n      k =",
    ),
    "components": (
        source_of(
            "allocate(p(n, n))\np%s = b\n"
            + SUMS.replace("b(i, j)", "p(i, j) % s")
            + "\nc(1, 1) = p(2, 2)%s",
            "type cell\n  real(8) :: s\nend type\ntype(cell), allocatable :: p(:, :)",
        ),
        FULL,
        "swap",
        "s_of",
    ),
    "a contained function": (
        source_of(
            ACROSS.format("a(i, j) = twice(b(i, j))"),
            below="contains\nreal(8) function twice(s)\n  real(8) :: s\n  twice = 2 * s\nend",
        ),
        SWAP,
        "swap",
        "twice(b(i, j))",
    ),
    "an array statement": (
        source_of(SUMS.replace("s = 0", "s = 0\n  a(i, 2:4) = sum(c(1:3, i))")),
        SWAP,
        "swap",
        "a(i, 2:4) = sum(c(1:3, i))",
    ),
    "a dot product": (
        source_of(ACROSS.format("a(i, j) = dot_product(b(i, :), c(:, j)) ! Row by column.")),
        FULL,
        "swap",
        "! Row by column.",
    ),
    "sections with other bounds": (
        source_of(
            "w = b(:, 1)\ndo k = 1, n\n  a(k, 2:) = w(:n-2) - 2 * c(k, 1:n-1)\nend do",
            "real(8) :: w(0:n-1)",
        ),
        SWAP,
        "swap",
        "w(i1 - 2)",
    ),
    "an array statement that stays": (
        source_of(ACROSS.format("a(i, j) = b(i, j)").replace("  do j", "  c(:, i) = 1\n  do j")),
        SWAP,
        "swap",
        "\n    c(:, i) = 1\n",
    ),
    "sections that overlap": (
        source_of(SUMS.replace("s = 0", "s = 0\n  a(i, 2:n) = a(i, 1:n-1)")),
        SWAP,
        "swap",
        "a(i, 2:n) = a(i, 1:n-1)",
    ),
    "the person's own threads": (
        source_of(
            f"!$omp parallel do &\n!$omp private(s)\n{PRODUCT}\n!$omp end parallel do"
        ).format("b(i, k) * c(k, j)"),
        FULL,
        "jam",
        "end block",
    ),
    "threads around the nest": (
        source_of(
            "!$omp parallel do private(s) default(none) shared(a, b, c, n)\ndo k = 1, n\n"
            f"if (k > 2) then\n{SUMS.replace(', 1)', ', k)')}\nend if\nend do"
        ),
        FULL,
        "swap",
        "end block",
    ),
}


@pytest.mark.parametrize("name", EXAMPLES)
def test_examples_are_rewritten_and_give_the_same_bits(tmp_path, name):
    source, chosen, move, expected = EXAMPLES[name]
    assert expected in checked(tmp_path, source, chosen, move)


@pytest.mark.parametrize(("line_end", "indent"), [("\n", "  "), ("\r\n", "  "), ("\n", "\t")])
def test_a_swap_changes_only_the_headers(tmp_path, line_end, indent):
    step = "! Both halves.\n    A(i,j) = b(i, j) & \n      + C(i,j)  ! it's a sum"
    source = source_of(ACROSS.format(step).replace("& ", "&"))
    source = source.replace("\n", line_end).replace("  ", indent)
    swapped = source.replace("do i", "do _").replace("do j", "do i").replace("do _", "do j")
    lines = checked(tmp_path, source, SWAP, "swap").splitlines(keepends=True)
    assert "".join(line for line in lines if "!$omp simd" not in line) == swapped


def test_fixed_form_keeps_its_columns_and_its_case(tmp_path):
    source = """\
      SUBROUTINE KERNEL(N, A, B, C)
      IMPLICIT DOUBLE PRECISION (A-H, O-Z)
      DIMENSION A(N,N), B(N,N), C(N,N)
      DO 10 I = 1, N                                                    KER00040
      DO 10 J = 1, N
C     THE INNER PRODUCT
      DO 10 K = 1, N
   10 A(I,J) = A(I,J) + B(I,K)*C(K,J)*1.0D-3*B(I,K)*C(K,J)*B(I,K)*C(K,J)
     1         + 1.D0
      END
"""
    text = checked(tmp_path, source, FULL, "jam", "kernel.f")
    assert text == text.upper()
    assert "C     THE INNER PRODUCT" in text
    assert max(map(len, text.splitlines())) <= 72


REFUSALS = {
    "line 8 writes a(i, j)": source_of(
        "do i = 2, n\n  do j = 1, n - 1\n    a(i, j) = a(i - 1, j + 1)\n  end do\nend do"
    ),
    "i is used after its loop": source_of(f"{COPY}\nprint *, i"),
    "j is used after its loop": source_of(
        f"{COPY}\ncall last", below="contains\nsubroutine last\n  c(1, 1) = j\nend subroutine"
    ),
    "has a jump": source_of(f"{COPY}\ngo to (10), n\n10 continue"),
    "has an equivalence": source_of(COPY, "real(8) :: t\nequivalence (s, t)"),
    "has aliases": source_of(f"associate (p => a)\n{COPY}\nend associate"),
    "data statement": source_of(COPY, "real(8) :: t\ndata s, t / 2*0d0 /"),
    "variables that others see": source_of(COPY, "save"),
    "compiled on a condition": source_of(f"!$ k = 1\n{COPY}"),
    "under the directive": source_of(f"!$omp parallel do collapse(2)\n! All.\n{COPY}"),
    "no plain `do` loop": source_of("do concurrent (i = 1:n, j = 1:n)\n  a(j, i) = 0\nend do"),
    "f uses j without": source_of(ACROSS.format("a(i, j) = f(s)"), "real(8) :: f\nf(s) = s + j"),
    "min is not the intrinsic": source_of(f"min = 1\n{SUMS}", "integer :: min"),
    "shares its last statement": source_of(
        "do 10 k = 1, n\nprint *, k\ndo 10 i = 1, n\ndo 10 j = 1, n\n10 a(i, j) = b(i, j)"
    ),
}


@pytest.mark.parametrize("reason", REFUSALS)
def test_what_is_in_doubt_is_refused_with_its_reason(tmp_path, reason):
    outcome = rewriting.rewrite(finding.find(codelet_of(tmp_path, REFUSALS[reason])), SWAP)
    assert not outcome.edits
    assert reason in " ".join(outcome.refusals)


def test_a_pure_procedure_gets_no_threads(tmp_path):
    codelet = codelet_of(tmp_path, source_of(COPY, prefix="pure "))
    assert not rewriting.rewrite(finding.find(codelet), THREADS).edits


def test_the_technique_offers_its_choices_for_fortran(tmp_path):
    codelet = codelet_of(tmp_path, source_of(SUMS), flags=["-O3", "-march=native"])
    first, *_ = Loops().choices(codelet, devices.choose(codelet))
    assert "-fopenmp-simd" in Loops().apply(codelet, first).flags
    assert "`b(i, j)`" in str(Loops().explain(codelet, first))
