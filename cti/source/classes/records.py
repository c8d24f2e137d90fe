"""The types of device code: numbers, short vectors, and plain structs with their layouts."""

import re

from cti.source import build
from cti.source import model as m
from cti.source.c import types
from cti.source.c.libclang import CType, Cursor
from cti.source.classes.description import SOURCES, Layout

LIBRARIES = ("LiteMath::", "cti::")
LANES = {
    "float": "float32",
    "double": "float64",
    "int": "int32",
    "uint": "uint32",
    "short": "int16",
    "ushort": "uint16",
    "char": "int8",
    "uchar": "uint8",
}
VECTOR = re.compile(rf"({'|'.join(LANES)})([234])")
LACKING = ("float16", "float128", "complex64", "complex128", "complex256")


def in_library(declaration: Cursor) -> bool:
    """Whether it belongs to a vector library whose meaning is known."""
    return declaration.qualified_name.startswith(LIBRARIES)


def is_pair(of: CType) -> bool:
    """A `std::pair` is a struct of `first` and `second`, whatever else a library gives it."""
    return types.library_name(of) == "pair"


class Records:
    """Converts types. The `spelling` of one that a device lacks says why."""

    def __init__(self) -> None:
        self.layouts: list[Layout] = []
        self.declarations: dict[str, CType] = {}
        self._known: dict[str, m.Type] = {}
        self._names = build.Names()

    def convert(self, of: CType) -> m.Type:
        if of.kind in types.REFERENCES:
            return self.convert(of.inner)
        if of.kind == "POINTER":
            return m.Pointer(self.convert(of.inner))
        if of.kind == "CONSTANTARRAY":
            return _array(self.convert(of.inner), of.count)
        if of.kind == "INCOMPLETEARRAY":
            return m.Pointer(self.convert(of.inner))
        if of.kind == "VARIABLEARRAY":
            return m.Opaque(f"{types.plain(of)}, whose length is not a constant")
        if of.kind == "RECORD":
            spelling = types.plain(of)
            if spelling not in self._known:
                self._known[spelling] = m.Opaque(f"{spelling}, which points to its own kind")
                self._known[spelling] = self._record(of, spelling)
            return self._known[spelling]
        plain = types.convert(of)
        is_lacking = isinstance(plain, m.Number) and (plain.name in LACKING or plain.lanes > 1)
        return m.Opaque(types.plain(of)) if is_lacking else plain

    def is_pair(self, of: m.Type) -> bool:
        return isinstance(of, m.Record) and is_pair(self.declarations[of.name])

    def is_plain(self, of: CType) -> bool:
        return not isinstance(self.convert(of), m.Opaque)

    def _record(self, of: CType, spelling: str) -> m.Type:
        declaration, library = of.declaration, types.library_name(of)
        if library in ("vector", "array") and of.inner.size_bytes > 0:
            inner = self.convert(of.inner)
            if library == "array":
                return _array(inner, of.size_bytes // of.inner.size_bytes)
            if inner != m.BOOL and not (isinstance(inner, m.Array) and inner.is_vector):
                return m.Array(inner, (m.Dimension(None),), is_vector=True)
        if library == "__normal_iterator":
            return self.convert(of.inner)
        if library not in ("", "pair") or declaration.name == "half":
            return m.Opaque(spelling)
        if in_library(declaration) and (vector := VECTOR.fullmatch(declaration.name)):
            number = m.Number(LANES[vector[1]], int(vector[2]))
            if of.size_bytes == size_bytes(number):
                return number
        fields = tuple((field.name, self.convert(field.type)) for field in of.fields)
        if flaw := _flaw(of, fields):
            return m.Opaque(f"{spelling}, which {flaw}")
        name = declaration.name if "<" not in spelling and declaration.name else spelling
        record = m.Record(self._names.unique(re.sub(r"\W+", "_", name).strip("_")), fields)
        offsets = tuple(field.field_offset_bytes or 0 for field in of.fields)
        is_hidden = declaration.is_private or declaration.span.file.endswith(SOURCES)
        is_hidden |= bool(
            declaration.parent and declaration.parent.kind.endswith(("METHOD", "FUNCTION_DECL"))
        )
        self.layouts.append(Layout(record, spelling, of.size_bytes, offsets, not is_hidden))
        self.declarations[record.name] = of
        return record


def size_bytes(of: m.Number) -> int:
    return int(re.sub(r"\D", "", of.name) or 8) // 8 * of.lanes


def _array(inner: m.Type, count: int) -> m.Array:
    extent = m.Dimension(m.Constant(count, m.INT64))
    if isinstance(inner, m.Array) and not inner.is_vector:
        return m.Array(inner.element, (extent, *inner.dimensions))
    return m.Array(inner, (extent,))


def _flaw(of: CType, fields: tuple[tuple[str, m.Type], ...]) -> str:
    """What keeps its bytes from meaning the same on a device."""
    parts = [] if is_pair(of) else of.declaration.template.children
    if of.declaration.kind == "UNION_DECL" or not all(name.isidentifier() for name, _ in fields):
        return "is or holds a union or a nameless struct"
    if any(part.kind == "CXX_BASE_SPECIFIER" for part in parts):
        return "has a base class"
    if any(part.kind in ("CXX_METHOD", "DESTRUCTOR") and part.is_virtual for part in parts):
        return "has virtual methods"
    special = (part for part in parts if part.kind == "DESTRUCTOR" or part.copies)
    if not in_library(of.declaration) and not all(part.is_defaulted for part in special):
        return "has its own destructor or way of being copied"
    if not fields:
        return "has no fields"
    for field, (name, held) in zip(of.fields, fields, strict=True):
        while isinstance(held, m.Array) and not held.is_vector:
            held = held.element
        if (offset := field.field_offset_bytes) is None:
            return f"has the bit field {name}"
        if isinstance(held, m.Pointer) or field.type.kind in types.REFERENCES:
            return f"holds the pointer {name}"
        if not isinstance(held, m.Number | m.Record):
            return f"holds {name}, a {held.spelling if isinstance(held, m.Opaque) else 'vector'}"
        if isinstance(held, m.Number) and offset % size_bytes(m.Number(held.name)):
            return "is packed"
    return ""
