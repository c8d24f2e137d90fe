"""The wrapper of a native codelet: `cti_call`, which passes the entry its arguments."""

import functools
from dataclasses import dataclass, field

from cti.codelet.argument import Argument
from cti.codelet.codelet import Codelet
from cti.source import entry
from cti.source.signature import Parameter, Signature
from cti_plugins.backends import wrappers

FILES = {"c": "call.c", "c++": "call.cpp", "fortran": "call.f90"}
# Plain C names, since the wrapper includes no header that a parameter's macro could break.
TYPES = {
    "bool": ("unsigned char", "logical(c_bool)"),
    "int8": ("signed char", "integer(c_int8_t)"),
    "int16": ("short", "integer(c_int16_t)"),
    "int32": ("int", "integer(c_int32_t)"),
    "int64": ("long", "integer(c_int64_t)"),
    "uint8": ("unsigned char", "integer(c_int8_t)"),
    "uint16": ("unsigned short", "integer(c_int16_t)"),
    "uint32": ("unsigned", "integer(c_int32_t)"),
    "uint64": ("unsigned long", "integer(c_int64_t)"),
    "float16": ("_Float16", "real(2)"),
    "float32": ("float", "real(c_float)"),
    "float64": ("double", "real(c_double)"),
    "complex64": ("float _Complex", "complex(c_float_complex)"),
    "complex128": ("double _Complex", "complex(c_double_complex)"),
}
NARROWED: dict[str | None, str] = {"float128": "float64", "complex256": "complex128"}


@dataclass(frozen=True)
class Call:
    files: dict[str, str]
    """What CTI writes, by path. Nothing if the codelet brings its own wrapper."""
    sources: list[str]
    """What is compiled, in order."""
    returns: str | None = None
    by_reference: tuple[str, ...] = ()
    beside_main: bool = False


@dataclass(frozen=True)
class Slot:
    """An argument and the parameter that takes it, as the templates need them."""

    index: int
    argument: Argument
    parameter: Parameter

    @property
    def label(self) -> str:
        return self.argument.name + (f": {self.argument.role}" if self.argument.is_array else "")

    @property
    def c_type(self) -> str:
        return TYPES[self.argument.type][0]

    @property
    def is_pointer(self) -> bool:
        return self.parameter.passing in ("pointer", "assumed-shape")

    @property
    def is_record(self) -> bool:
        """A struct or a vector that is passed by value."""
        return self.argument.memory == "value"

    @property
    def is_changeable_scalar(self) -> bool:
        by_reference = self.parameter.passing == "reference" and not self.parameter.is_const
        return by_reference and not self.argument.is_array

    @property
    def has_rows(self) -> bool:
        return self.parameter.depth > 1

    @property
    def needs_any_pointer(self) -> bool:
        return self.has_rows or len(self.parameter.extents) > 1 or self.parameter.lanes > 1

    @property
    def fortran_type(self) -> str:
        is_logical = self.parameter.spelling.lower().startswith("logical")
        size = self.argument.dtype.itemsize
        return f"logical({size})" if is_logical else TYPES[self.argument.type][1]

    @property
    def rank(self) -> int:
        return len(self.argument.shape or ()) if self.is_pointer else 0

    @property
    def colons(self) -> str:
        return f"({', '.join(':' * self.rank)})" if self.rank else ""

    @property
    def dummy_shape(self) -> str:
        return "(*)" if self.parameter.passing == "pointer" else self.colons


def call_for(codelet: Codelet) -> Call:
    manifest = codelet.manifest
    if manifest.wrapper is not None:
        return Call({}, [*codelet.units_beside_wrapper, manifest.wrapper])
    # Tuning changes flags and parameters but not the signature, and parsing for each trial would
    # cost more than compiling.
    identity = codelet.with_keys(compiler=None, flags=None, tuning=type(manifest.tuning)())
    macros = tuple(flag for flag in codelet.flags if flag.startswith(("-D", "-U", "-fdefault")))
    return _generated(_Keyed((identity.build_key, macros), codelet))


@dataclass(frozen=True)
class _Keyed:
    key: object
    codelet: Codelet = field(compare=False)


@functools.lru_cache(maxsize=64)
def _generated(keyed: _Keyed) -> Call:
    codelet = keyed.codelet
    arguments, in_fortran = codelet.manifest.arguments, codelet.language == "fortran"
    signature = entry.signature(codelet)
    if signature is None or len(signature.parameters) != len(arguments):
        signature = _assumed_signature(codelet)  # The compiler will have the last word.
    pairs = zip(arguments, signature.parameters, strict=True)
    slots = [Slot(index, *pair) for index, pair in enumerate(pairs)]
    name = FILES[codelet.language]
    returns = NARROWED.get(signature.returns, signature.returns)
    text = wrappers.render(
        name,
        entry=codelet.manifest.entry,
        signature=signature,
        slots=slots,
        result=returns and TYPES[returns][in_fortran],
    )
    others = [unit for unit in codelet.units if in_fortran or unit != signature.file]
    path = f"wrapper/{name}"
    changing = tuple(slot.argument.name for slot in slots if slot.is_changeable_scalar)
    return Call({path: text}, [*others, path], returns, changing, signature.beside_main)


def _assumed_signature(codelet: Codelet) -> Signature:
    name = codelet.manifest.entry
    word = name.partition("<")[0].rpartition(":")[2]
    sources = codelet.manifest.sources
    scalar = "reference" if codelet.language == "fortran" else "value"
    return Signature(
        name=name,
        file=next((path for path in sources if word in codelet.files[path].text()), sources[0]),
        line=1,
        parameters=tuple(
            Parameter(a.name, a.type, TYPES[a.type][0], "pointer" if a.is_array else scalar)  # type: ignore[arg-type]
            for a in codelet.manifest.arguments
        ),
    )
