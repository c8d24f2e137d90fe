"""Fortran whose names, bounds and kinds are not what they seem at first sight."""

import dataclasses

import pytest
from cti_plugins.techniques.loops import rewriting

from cti.source.loops import finding
from tests.driver import needs_program
from tests.rewrites.test_fortran import (
    ACROSS,
    COPY,
    FULL,
    PRODUCT,
    SUMS,
    SWAP,
    THREADS,
    checked,
    codelet_of,
    source_of,
)

pytestmark = needs_program("gfortran")

ROWS = "do i = 1, n\n  {}\nend do"


def with_module(specification, body, declarations=""):
    kernel = source_of(body, declarations).replace("c)\n", "c)\n  use state\n", 1)
    return f"module state\n{specification}\nend module\n{kernel}"


EXAMPLES = {
    "an array named like an attribute": (
        source_of(f"target(:) = 1\n{SUMS}", "real(8) :: target(n)"),
        SWAP,
        "swap",
    ),
    "a variable named size": (
        source_of(
            "size = 2\nw = 1\n" + ROWS.format("a(i, 1) = sum(w * b(i, :))") + f"\n{COPY}",
            "integer :: size\nreal(8) :: w(2 * n - n)",
        ),
        SWAP,
        "swap",
    ),
    "min and max declared intrinsic": (source_of(SUMS, "intrinsic min, max"), SWAP, "swap"),
    "a kind with nested calls": (
        source_of(SUMS)
        .replace("real(8) :: s", "real(max(4, kind(abs(1d0)))) :: s")
        .replace("end subroutine", f"{COPY}\nend subroutine"),
        SWAP,
        "swap",
    ),
    "a kind from a precision": (
        with_module(
            "real(selected_real_kind(precision(1d0))) :: w(200, 200)",
            "w = 0\n" + ACROSS.format("w(j, 1) = w(j, 1) + b(j, i)") + f"\nc = w(:n, :n)\n{COPY}",
        ),
        FULL,
        "swap",
    ),
    "an implicit logical": (
        source_of(
            SUMS.replace("s = 0", "s = 0\n  l = b(i, 1) > 0.5").replace("  a(", "  if (l) a(")
            + f"\n{COPY}".replace("a(", "c(")
        ).replace("c)\n", "c)\n  implicit logical (l)\n", 1),
        SWAP,
        "swap",
    ),
    "an allocatable dummy": (
        source_of(
            "allocate(w(n, 0:n-1))\nw(:, :) = b\ncall rows(n, w, a)",
            "real(8), allocatable :: w(:, :)",
            below="contains\nsubroutine rows(n, w, a)\ninteger :: n, i\nreal(8) :: a(n, n)\n"
            f"real(8), allocatable :: w(:, :)\n{ROWS.format('a(i, 1) = sum(w(i, :))')}\nend",
        ),
        SWAP,
        "swap",
    ),
    "an empty array from 0": (
        source_of(
            "w = 1\n" + ROWS.format("a(i, 1) = sum(w(i, :) + 1)"), "real(8) :: w(n, 0:n/200-1)"
        ).replace("end subroutine", f"{COPY.replace('a(', 'c(')}\nend subroutine"),
        SWAP,
        "swap",
    ),
    "an element that stands for its column": (
        source_of(
            ACROSS.format("a(i, j) = b(1, j) * ends(n, b(1, j))"),
            below="contains\nreal(8) function ends(n, x)\ninteger :: n\nreal(8) :: x(n)\n"
            "ends = x(1) + x(n)\nend",
        ),
        SWAP,
        "swap",
    ),
    "sums of bits and truths": (
        source_of(
            "k = 0\nm = 0\nok = .true.\n"
            + ACROSS.format("k = ior(k, i); m = ieor(m, j); ok = ok .and. b(i, j) < 9")
            + f"\n{COPY}\nif (ok) c(1, 1) = k + m",
            "logical :: ok\ninteger :: m",
        ),
        THREADS,
        "threads",
    ),
    "extremes": (
        source_of(
            "s = 0\nk = 9\n"
            + ACROSS.format("s = max(s, b(i, j))\n    k = min(k, i - j)\n    a(i, j) = 1")
            + "\nc(1, 1) = s + k"
        ),
        dataclasses.replace(THREADS, sums=True),
        "threads",
    ),
    "a comment that ends in a backslash": (
        source_of(
            ACROSS.format("if (j > 1) then ! /\\\n      a(i, 1) = a(i, 1) + b(i, j)\n    end if")
        ),
        FULL,
        "jam",
    ),
    "a counter that default(none) does not list": (
        source_of(
            "!$omp parallel do default(none) shared(a, b, c, n)\n"
            + PRODUCT.format("b(i, k) * c(k, j)")
        ),
        FULL,
        "jam",
    ),
    "omp_lib on a condition": (
        source_of(SUMS).replace("c)\n", "c)\n  !$ use omp_lib\n", 1),
        SWAP,
        "swap",
    ),
    "a module's allocatable array": (
        with_module(
            "real(8), allocatable :: w(:, :)",
            "if (.not. allocated(w)) allocate(w(n, -1:n-2))\nw(:, :) = b\n"
            + ROWS.format("a(i, 1) = sum(w(i, :)) + w(i, 0)"),
        ),
        FULL,
        "swap",
    ),
    "a host's counters": (
        source_of("call inner", below=f"contains\nsubroutine inner\n{COPY}\nend"),
        THREADS,
        "threads",
    ),
    "a host's variables": (
        source_of(
            "call inner",
            below=f"contains\nsubroutine inner\ninteger :: i, j\nreal(8) :: s\n{SUMS}\nend",
        ),
        THREADS,
        "threads",
    ),
    "components of a dummy and of a module's variable": (
        with_module(
            "type grid\n  real(8), allocatable :: u(:, :)\nend type\ntype(grid) :: old\ncontains\n"
            "subroutine mix(g)\nclass(grid), intent(inout) :: g\ninteger :: i, j\n"
            "do i = 1, size(g%u, 1)\n  do j = lbound(g%u, 2), ubound(g%u, 2)\n"
            "    g%u(i, j) = g%u(i, j) + old%u(j + 1, 1) * old%u(i, j + 1)\n  end do\nend do\nend",
            "allocate(h%u(n, 0:n-1))\nh%u = c\nold%u = b\ncall mix(h)\na = h%u",
            "type(grid) :: h",
        ),
        FULL,
        "swap",
    ),
    "allocatable components": (
        source_of(
            "g%n = n\nallocate(g%u(0:n, n), g%v(n, n))\ng%u = 1\ng%v = b\n"
            "do i = 1, g%n\n  do j = 1, size(g%v, 2)\n"
            "    g%u(i, j) = g%u(i - 1, j) + g%v(i, j)\n  end do\nend do\na = g%u(1:, :)",
            "type grid\n  integer :: n = 0\n  real(8), allocatable :: u(:, :), v(:, :)\nend type\n"
            "type(grid) :: g",
        ),
        FULL,
        "swap",
    ),
}


@pytest.mark.parametrize("name", EXAMPLES)
def test_the_patch_compiles_and_gives_the_same_bits(tmp_path, name):
    checked(tmp_path, *EXAMPLES[name])


REFUSALS = {
    "a function that saves everything": source_of(ACROSS.format("a(i, j) = f(i + j)"), "real(8) f")
    + "real(8) function f(k)\nsave\nif (k == 2) t = 0\nt = t + 1\nf = t\nend\n",
    "a host's implicit variable": source_of(
        "call inner\nc(1, 1) = m",
        below=f"contains\nsubroutine inner\ninteger :: i\n{COPY.replace('j', 'm')}\nend",
    )
    .replace("inner\n  c", "inner(n, a, b)\n  c")
    .replace("ine inner", "ine inner(n, a, b)\ninteger :: n\nreal(8) :: a(n, n), b(n, n)"),
    "a counter that sizes an allocation": source_of(
        f"{COPY}\nallocate(w(j))\nw = 1\ncall other(w)", "real(8), allocatable :: w(:)"
    ),
    "an array that grows": source_of(
        "allocate(w(n))\n"
        + ROWS.format("w = b(1:i, 1)\n  do j = 1, size(w)\n    a(i, j) = 1\n  end do"),
        "real(8), allocatable :: w(:)",
    ),
    "an extent that changed": source_of(
        "k = n - 1\nallocate(w(k))\nk = 1\n"
        "do i = 2, n\n  do j = 1, n - 9\n"
        "    a(i, j) = a(i - 1, j + size(w) - k - 148)\n  end do\nend do",
        "real(8), allocatable :: w(:)",
    ),
    "a variable named max": source_of(
        "max = 1\ndo i = 1, n\n  do j = 1, min(n, i + 50)\n    a(i, j) = b(i, j)\n  end do\nend do",
        "integer :: max",
    ),
    "a module's variable named min": with_module("integer :: min", SUMS),
    "a module's array that grows": with_module(
        "real(8), allocatable :: w(:)",
        ROWS.format("w = b(1:i, 1)\n  do j = 1, size(w)\n    a(i, j) = 1\n  end do"),
    ),
    "a function that reads its host's counter": source_of(
        ACROSS.format("a(i, j) = f()"), below="contains\nreal(8) function f()\nf = i\nend"
    ),
    "a component that depends on itself": with_module(
        "type grid\n  real(8), allocatable :: u(:, :)\nend type\ntype(grid) :: g",
        ACROSS.format("g%u(i, j) = g%u(i - 1, j + 1)"),
    ),
    "a host's array that depends on itself": source_of(
        "call inner",
        below="contains\nsubroutine inner\ninteger :: i, j\n"
        f"{ACROSS.format('a(i, j) = a(i - 1, j + 1)')}\nend",
    ),
    "a module's pointers": with_module(
        "real(8), pointer :: p(:, :), q(:, :)", ACROSS.format("p(i, j) = q(i, j)")
    ),
}


@pytest.mark.parametrize("name", REFUSALS)
def test_the_loops_stay_in_their_order(tmp_path, name):
    outcome = rewriting.rewrite(finding.find(codelet_of(tmp_path, REFUSALS[name])), SWAP)
    assert "swap" not in outcome.kinds
    assert "The source has errors" not in " ".join(outcome.refusals)
