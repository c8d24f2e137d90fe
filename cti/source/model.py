"""Functions, loops and expressions, the same for C, C++, OpenCL C, CUDA and Fortran.

The meaning is C's: front ends spell out conversions, array syntax and the like, so that a reader
needs no rule of any other language. Nodes are equal when they differ in their spans alone.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True)
class Span:
    """Bytes `start` to `end` of a file as written. What a macro made has the span of its use."""

    file: str = ""
    line: int = 0
    start: int = 0
    end: int = 0

    def last_line(self, content: bytes) -> int:
        """Given its file's bytes, with any of the three kinds of line end."""
        return self.line + max(len(content[self.start : self.end].rstrip().splitlines()) - 1, 0)


@dataclass(frozen=True)
class Node:
    span: Span = field(default=Span(), kw_only=True, compare=False, repr=False)


# Types


@dataclass(frozen=True)
class Number:
    name: str
    """NumPy's: `float32`. A `float4` is that with four lanes."""
    lanes: int = 1

    @property
    def is_float(self) -> bool:
        """Complex numbers count."""
        return self.name.startswith(("float", "complex"))


@dataclass(frozen=True)
class Pointer:
    target: Type


@dataclass(frozen=True)
class Dimension:
    extent: Expression | None
    lower: Expression | None = None
    """The first index, if it is not 0."""


@dataclass(frozen=True)
class Array:
    """Contiguous elements. As a parameter it is passed by address."""

    element: Type
    dimensions: tuple[Dimension, ...]
    order: Literal["C", "F"] = "C"
    is_vector: bool = field(default=False, compare=False, repr=False)
    """Whether it is a `std::vector`, whose elements are its own."""


@dataclass(frozen=True)
class Record:
    name: str
    fields: tuple[tuple[str, Type], ...]
    references: tuple[str, ...] = field(default=(), compare=False, repr=False)
    """The fields that lie elsewhere."""


@dataclass(frozen=True)
class Opaque:
    """`void`, or a type that the model cannot express."""

    spelling: str


Type = Number | Pointer | Array | Record | Opaque

VOID = Opaque("void")
BOOL = Number("bool")
INT32 = Number("int32")
INT64 = Number("int64")


@dataclass(frozen=True)
class Variable(Node):
    name: str
    """Unique in its function: a second `i` is `i__2`. A front end's own have `__` in them too."""
    type: Type
    storage: Literal["private", "shared", "static"] = "private"
    """`shared` is a work-group's: `__local` or `__shared__`. `static` outlives the call."""
    is_const: bool = False
    """Of a pointer or array: whether its elements are."""
    by_reference: bool = False
    """A scalar parameter that stands for the caller's own: C++'s `T &`, or Fortran's default."""
    extent_of: tuple[str, int] | None = None
    """The array and the dimension, from 0, whose extent this hidden parameter carries.

    Each dimension of a Fortran assumed-shape array has one, after the written parameters.
    """

    @property
    def is_writable_reference(self) -> bool:
        """A `const T *&` is one too: its elements are constant, and the pointer is not."""
        return self.by_reference and (not self.is_const or isinstance(self.type, Pointer))


# Expressions


@dataclass(frozen=True)
class Constant(Node):
    value: int | float
    type: Type
    name: str = field(default="", compare=False, repr=False)
    """The constant, enumerator or macro that it was written as, where a front end keeps that."""


@dataclass(frozen=True)
class Name(Node):
    name: str
    type: Type
    is_global: bool = False


@dataclass(frozen=True)
class Element(Node):
    """`a[i][j]` or `a(i, j)`, with the indices as written. `*p` is `p[0]`.

    Each index takes one pointer or dimension of the array's type; with fewer, a row is left.
    """

    array: Expression
    indices: tuple[Expression, ...]
    type: Type


@dataclass(frozen=True)
class Field(Node):
    record: Expression
    name: str
    type: Type


@dataclass(frozen=True)
class Lanes(Node):
    """`v.x`, `v.xy`, `v.s3` or `v.lo` of a vector."""

    vector: Expression
    lanes: tuple[int, ...]
    type: Type


@dataclass(frozen=True)
class Address(Node):
    target: Expression
    type: Type


@dataclass(frozen=True)
class Unary(Node):
    operator: str
    """`-`, `!` or `~`."""
    operand: Expression
    type: Type


@dataclass(frozen=True)
class Binary(Node):
    operator: str
    """As in C, the comma included. Integer `/` rounds toward zero; `&&` and `||` stop early."""
    left: Expression
    right: Expression
    type: Type


@dataclass(frozen=True)
class Select(Node):
    condition: Expression
    then: Expression
    otherwise: Expression
    type: Type


@dataclass(frozen=True)
class Cast(Node):
    """A conversion, written or implied. A scalar cast to a vector fills every lane."""

    operand: Expression
    type: Type


@dataclass(frozen=True)
class Aggregate(Node):
    """The items of an array, a record or a vector, in storage order. Those left out are zero."""

    items: tuple[Expression, ...]
    type: Type


@dataclass(frozen=True)
class Assign(Node):
    """`target = value` or, with an operator such as `+`, `target += value`. `i++` is `i += 1`."""

    target: Expression
    value: Expression
    type: Type
    operator: str | None = None
    yields_old: bool = False
    """Whether, inside another expression, it has the target's earlier value."""


@dataclass(frozen=True)
class Call(Node):
    """A call of one of the program's functions."""

    function: str
    arguments: tuple[Expression, ...]
    type: Type


@dataclass(frozen=True)
class Builtin(Node):
    """A library function, under its one name in `cti.source.builtins`: `sqrt` for `sqrtf`."""

    name: str
    arguments: tuple[Expression, ...]
    type: Type


Query = Literal["global_id", "local_id", "group_id", "global_size", "local_size", "num_groups"]


@dataclass(frozen=True)
class WorkItem(Node):
    """OpenCL's `get_local_id(0)`, which is CUDA's `threadIdx.x`, and the like."""

    query: Query
    dimension: int
    type: Type


@dataclass(frozen=True)
class Atomic(Node):
    """Updates `target` in one step, and has its earlier value."""

    operation: str
    """`add`, `sub`, `min`, `max`, `and`, `or`, `xor`, `exchange` or `compare_exchange`."""
    target: Expression
    operands: tuple[Expression, ...]
    type: Type


@dataclass(frozen=True)
class Unknown(Node):
    """An expression or statement that the model cannot express. It may do anything."""

    reason: str
    type: Type = VOID
    parts: tuple[Statement, ...] = ()
    """What could be read inside it."""


Expression = (
    Constant
    | Name
    | Element
    | Field
    | Lanes
    | Address
    | Unary
    | Binary
    | Select
    | Cast
    | Aggregate
    | Assign
    | Call
    | Builtin
    | WorkItem
    | Atomic
    | Unknown
)


# Statements


@dataclass(frozen=True)
class Declare(Node):
    """A variable's start in life. An array given a scalar value has it in every element."""

    variable: Variable
    value: Expression | None = None


@dataclass(frozen=True)
class For(Node):
    """A counted loop, in the direction of its signed step.

    The body assigns to neither the variable nor a name in `stop` or `step`. The variable is
    declared before the loop.
    """

    variable: Name
    start: Expression
    stop: Expression
    step: Expression
    body: Body
    inclusive: bool = False
    """Whether the body also runs for `stop` itself."""
    pragmas: tuple[str, ...] = ()
    """The directives just above it, such as `omp parallel for` or `unroll 4`."""


@dataclass(frozen=True)
class While(Node):
    """Any other loop. `advance` runs after each pass, even one that `continue` cut short."""

    condition: Expression
    body: Body
    advance: Body = ()
    tests_first: bool = True
    pragmas: tuple[str, ...] = ()


@dataclass(frozen=True)
class If(Node):
    condition: Expression
    then: Body
    otherwise: Body = ()


@dataclass(frozen=True)
class Break(Node):
    """Leaves the innermost loop. A `switch` is a chain of `If`s, and has none of its own."""


@dataclass(frozen=True)
class Continue(Node):
    pass


@dataclass(frozen=True)
class Goto(Node):
    label: str


@dataclass(frozen=True)
class Label(Node):
    name: str


@dataclass(frozen=True)
class Return(Node):
    value: Expression | None = None


@dataclass(frozen=True)
class Barrier(Node):
    """Waits for the whole work-group."""


Statement = (
    Declare | For | While | If | Break | Continue | Goto | Label | Return | Barrier | Expression
)
Body = tuple[Statement, ...]


@dataclass(frozen=True)
class Function(Node):
    name: str
    """An identifier that is unique in the program; overloads and templates are told apart."""
    parameters: tuple[Variable, ...]
    returns: Type
    body: Body
    is_kernel: bool = False
