"""A class with kernels: its device code in the model, and its host code as places in the text."""

from dataclasses import dataclass, field
from typing import Literal

from cti.source import model as m
from cti.source.program import Problem

SOURCES = (".cpp", ".cc", ".cxx", ".c++", ".C", ".CPP")


@dataclass(frozen=True)
class Remark:
    """Why something cannot be translated or, as a warning, what to know about it."""

    span: m.Span
    text: str


@dataclass(frozen=True)
class Layout:
    """Where the host's compiler puts the fields of a record."""

    record: m.Record
    spelling: str
    size_bytes: int
    offsets: tuple[int, ...]
    is_visible: bool
    """Whether a derived class can name it."""


@dataclass(frozen=True)
class Member:
    """A data member. In the model it is a global."""

    name: str
    spelling: str
    """How a method refers to it, such as `m_scene.lights`."""
    type: m.Type
    span: m.Span


@dataclass(frozen=True)
class Declared:
    """A parameter, as a derived class has to repeat it."""

    name: str
    declaration: str
    kind: Literal["value", "reference", "pointer", "vector"]
    span: m.Span
    size: str = ""
    """A pointer's number of elements, in C++."""
    default: str = ""


@dataclass(frozen=True)
class Kernel:
    key: str
    """Of its function."""
    name: str
    """Without `kernel1D_`, and unique in the class."""
    written_name: str
    dimensions: int
    parameters: tuple[Declared, ...]
    is_const: bool = False


@dataclass(frozen=True)
class Use:
    """Host code touches the data of a variable, which may be on the device just then."""

    variable: str
    """As C++. `*` stands for any member."""
    writes: bool
    span: m.Span
    kind: Literal["member", "local", "indirect"]
    """`indirect` is a pointer or a reference, which may lead to any data."""
    is_hidden: bool = False
    """Whether the span is that of a call that touches it, and not its own."""


@dataclass(frozen=True)
class Operand:
    """An argument of a launch: the variable that it points into, if any, and its text."""

    root: str
    text: str


@dataclass(frozen=True)
class Launch:
    """A call of a kernel or of another control function."""

    key: str
    span: m.Span
    """Of the callee's name, or of the loop that a kernel was made from."""
    operands: tuple[Operand, ...]
    is_loop: bool = False
    sizes: tuple[tuple[str, str], ...] = ()
    """Pointers and their sizes, where a per-thread function tells them."""


@dataclass(frozen=True)
class Algorithm:
    """A call of `memcpy`, `std::sort` or the like that can run on a device."""

    name: str
    span: m.Span
    """Up to its first argument."""
    element: m.Type = m.VOID
    order: str | None = None
    """The key of the function that a sort compares with."""


@dataclass(frozen=True)
class Shared:
    """A member or a local variable whose address may reach a kernel."""

    variable: str
    declared: m.Span | None = None
    """The statement that declares a local one."""


@dataclass(frozen=True)
class Control:
    """A method that launches kernels."""

    key: str
    name: str
    returns: str
    parameters: tuple[Declared, ...]
    body: m.Span
    qualifiers: str = ""
    overrides: bool = False
    """Whether it is virtual, and the last word on its name."""
    launches: tuple[Launch, ...] = ()
    uses: tuple[Use, ...] = ()
    algorithms: tuple[Algorithm, ...] = ()
    shared: tuple[Shared, ...] = ()
    ranges: tuple[m.Span, ...] = ()
    """Those that a `for` copies items from, while kernels in its body may write to them."""
    on_host: tuple[Remark, ...] = ()
    """Why an algorithm cannot run on a device."""
    out_of_reach: tuple[Remark, ...] = ()
    """Why some data cannot be copied to a device. ISPC has no need to."""


@dataclass(frozen=True)
class Class:
    name: str = ""
    namespace: str = ""
    span: m.Span = field(default_factory=m.Span)
    constructors: tuple[tuple[Declared, ...], ...] = ()
    methods: tuple[str, ...] = ()
    """The names of all, with those of its bases."""
    needs_private: bool = False
    kernels: tuple[Kernel, ...] = ()
    controls: tuple[Control, ...] = ()
    context: tuple[str, ...] = ()
    """What the control functions need from the source files that they stand in."""
    functions: dict[str, m.Function] = field(default_factory=dict)
    members: tuple[Member, ...] = ()
    constants: tuple[m.Declare, ...] = ()
    layouts: tuple[Layout, ...] = ()
    """Each after those that it holds."""
    texts: dict[str, str] = field(default_factory=dict)
    """The files that spans point into, a character for each byte."""
    forced_includes: tuple[str, ...] = ()
    """Standard headers that the sources need, and do not include."""
    problems: tuple[Problem, ...] = ()
    refusals: tuple[Remark, ...] = ()
    warnings: tuple[Remark, ...] = ()
