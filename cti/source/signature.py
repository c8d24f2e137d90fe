"""What a caller must know about a function."""

from dataclasses import dataclass
from typing import Literal

Passing = Literal["value", "reference", "pointer", "assumed-shape"]


@dataclass(frozen=True)
class Parameter:
    name: str
    element: str | None
    """The NumPy name of its numbers (a `float4`'s is float32); None for void or a mixed struct."""
    spelling: str
    """The element's type as a cast would write it, with no typedef or const: `long long`."""
    passing: Passing
    """`reference` is C++'s `T &` or a Fortran scalar without `value`; `pointer` is any array."""
    depth: int = 0
    """Levels of pointers in memory: 1 for `T *` and `T (*)[n]`, 2 for `T **`."""
    extents: tuple[str | None, ...] = ()
    """As declared, in the manifest's syntax: ("n", "100") for `a[n][100]`; None where open."""
    lanes: int = 1
    """The numbers in one element, with padding: 4 for OpenCL's `float3`."""
    is_const: bool = False
    is_local: bool = False
    """Whether it points to OpenCL's local memory."""
    is_write_only: bool = False
    """Whether it is Fortran's `intent(out)`."""


@dataclass(frozen=True)
class Signature:
    name: str
    file: str
    """The one of the codelet's sources that defines it, itself or through a header."""
    line: int
    parameters: tuple[Parameter, ...]
    returns: str | None = None
    """The NumPy name of the value that it returns, if that is a number."""
    module: str | None = None
    """The Fortran module that holds it."""
    binding: str | None = None
    """Its `bind(C)` name in Fortran."""
    beside_main: bool = False
    """Whether the sources also hold a main program."""
