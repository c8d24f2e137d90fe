"""What an edit takes for granted, in a form that a program can prove or test."""

from dataclasses import dataclass
from typing import Literal

from cti.source.polynomial import Polynomial

Ranges = tuple[tuple[str, tuple[Polynomial, ...], tuple[Polynomial, ...]], ...]
"""Loops from the outermost on: each counter, and its lower and upper bounds, ends included."""


@dataclass(frozen=True)
class Premise:
    """Atoms are the function's variables, or the `repr` of one of its expressions."""

    kind: Literal["apart", "sizes", "always", "runs", "readable"]
    """
    `apart`: what the edited code writes overlaps nothing else that it uses.
    `sizes`: it overlaps no size, and the sizes are far from overflowing.
    `always`: `margin` is not negative in any pass of `loops`.
    `runs`: the innermost of `loops` makes at least one pass.
    `readable`: `array` can be read even where a test of the data skips that.
    """
    function: str = ""
    """Its key in the program. Empty for every function that is edited."""
    loops: Ranges = ()
    margin: Polynomial | None = None
    """None if it is not known, so that nothing can test it."""
    array: str = ""


APART = Premise("apart")
