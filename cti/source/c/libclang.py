"""The one module that touches libclang: its cursors and types, with kinds as plain strings."""

import ctypes
import re
from collections.abc import Mapping, Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from clang import cindex

from cti.source.c import text
from cti.source.model import Span
from cti.source.program import Problem

BUNDLED_CXX_HEADERS = str(cindex.Config.libcxx_dir)
KEEP_GOING = 0x200  # Otherwise a missing header ends the parse.
INTEGER, FLOAT = 1, 2
UNARY = "? post++ post-- ++ -- & * + - ~ ! real imag + ?".split()  # noqa: SIM905
BINARY = (  # noqa: SIM905
    "? ? ? * / % + - << >> ? < > <= >= == != & ^ | && || = *= /= %= += -= <<= >>= &= ^= |= ,"
).split()
SCOPES = ("NAMESPACE", "STRUCT_DECL", "CLASS_DECL")


class Unit:
    """A parsed source. `replaced` holds text to read in place of some files."""

    def __init__(self, path: str, flags: Sequence[str], replaced: Mapping[str, bytes]) -> None:
        self.path = path
        self.cursors: list[Cursor] = []
        try:
            raw = cindex.Index.create().parse(path, flags, list(replaced.items()), KEEP_GOING)
        except cindex.TranslationUnitLoadError:
            self.problems = [Problem("the parser does not accept the flags", path)]
            return
        self.problems = [_problem(d) for d in raw.diagnostics if d.severity >= d.Error]
        tops = raw.cursor.get_children()
        self.cursors = [Cursor(top) for top in tops if not top.location.is_in_system_header]


class Cursor:
    def __init__(self, raw: Any) -> None:
        self._raw = raw
        try:
            self._kind = raw.kind
        except ValueError:  # The bindings lag behind the library.
            self._kind = None
        self.kind: str = self._kind.name if self._kind else "UNLISTED"

    @cached_property
    def name(self) -> str:
        return str(self._raw.spelling)

    @cached_property
    def qualified_name(self) -> str:
        parent = self.parent
        while parent and (parent.kind == "LINKAGE_SPEC" or not parent.name.isidentifier()):
            parent = parent.parent
        inside = parent is not None and parent.kind in SCOPES
        return f"{parent.qualified_name}::{self.name}" if parent and inside else self.name

    @property
    def identity(self) -> str:
        """The same for one function or global in every source."""
        return str(self._raw.get_usr())

    @property
    def key(self) -> int:
        """Tells the declarations of one source apart, even two that one macro made."""
        return int(self._raw.data[0])

    @cached_property
    def children(self) -> list["Cursor"]:
        return [Cursor(child) for child in self._raw.get_children()]

    def release(self) -> None:
        """Frees the cursors inside it, which take far more memory than their translation."""
        vars(self).pop("children", None)

    @property
    def operands(self) -> list["Cursor"]:
        return [child for child in self.children if child.is_expression]

    @property
    def arguments(self) -> list["Cursor"]:
        """A call's arguments, or a function's parameters."""
        return [Cursor(argument) for argument in self._raw.get_arguments()]

    @property
    def is_expression(self) -> bool:
        return self._kind is not None and _is_expression(self._kind)

    @cached_property
    def type(self) -> "CType":
        return CType(self._raw.type)

    @property
    def result_type(self) -> "CType":
        return CType(self._raw.result_type)

    @cached_property
    def referenced(self) -> "Cursor | None":
        return _wrap(self._raw.referenced)

    @property
    def definition(self) -> "Cursor | None":
        return _wrap(self._raw.get_definition())

    @property
    def first_declaration(self) -> "Cursor":
        return Cursor(self._raw.canonical)

    @property
    def parent(self) -> "Cursor | None":
        return _wrap(self._raw.semantic_parent)

    @property
    def template(self) -> "Cursor":
        """What it is an instance of, or else itself."""
        raw = _function("clang_getSpecializedCursorTemplate", cindex.Cursor)(self._raw)
        found = _wrap(cindex.Cursor.from_cursor_result(raw, self._raw))
        return (
            found.template if found and found.span == self.span and found.key != self.key else self
        )

    @property
    def written_type(self) -> str:
        """With its typedefs."""
        return str(self._raw.type.spelling)

    @property
    def is_extern(self) -> bool:
        return bool(self._raw.storage_class == cindex.StorageClass.EXTERN)

    @property
    def is_external(self) -> bool:
        """Whether other sources can name it."""
        return bool(self._raw.linkage == cindex.LinkageKind.EXTERNAL)

    @property
    def is_virtual(self) -> bool:
        return bool(self._raw.is_virtual_method())

    @property
    def is_public(self) -> bool:
        return self._raw.access_specifier.name not in ("PRIVATE", "PROTECTED")

    @property
    def is_private(self) -> bool:
        return bool(self._raw.access_specifier.name == "PRIVATE")

    @property
    def copies(self) -> bool:
        """Whether it is a constructor or an assignment that copies or moves."""
        kinds = ("copy_constructor", "move_constructor")
        operators = ("copy_assignment_operator_method", "move_assignment_operator_method")
        return any(getattr(self._raw, f"is_{kind}")() for kind in (*kinds, *operators))

    @property
    def is_defaulted(self) -> bool:
        """The compiler writes its body, asked or not."""
        return bool(self._raw.is_default_method())

    @property
    def is_deleted(self) -> bool:
        return bool(self._raw.is_deleted_method())

    @property
    def field_offset_bytes(self) -> int | None:
        """None for a bit field."""
        return None if self._raw.is_bitfield() else int(self._raw.get_field_offsetof()) // 8

    @property
    def written_result_type(self) -> str:
        return str(self._raw.result_type.spelling)

    @property
    def offset(self) -> int:
        """Of a declaration's name."""
        return int(self._raw.location.offset)

    @property
    def offset_as_written(self) -> int:
        """In a macro's argument it is its own, and not the macro's."""
        return _offset_as_written(self._raw.location)

    @property
    def initializer(self) -> "Cursor | None":
        raw = _function("clang_Cursor_getVarDeclInitializer", cindex.Cursor)(self._raw)
        return _wrap(cindex.Cursor.from_cursor_result(raw, self._raw))

    @property
    def is_definition(self) -> bool:
        return bool(self._raw.is_definition())

    @property
    def is_invalid(self) -> bool:
        return bool(_function("clang_isInvalidDeclaration", ctypes.c_uint)(self._raw))

    @property
    def is_static(self) -> bool:
        is_marked = self._raw.storage_class == cindex.StorageClass.STATIC
        return bool(is_marked or (self.kind == "CXX_METHOD" and self._raw.is_static_method()))

    @property
    def is_const_method(self) -> bool:
        return bool(self._raw.is_const_method())

    @property
    def is_library(self) -> bool:
        return self._raw.location.file is None or bool(self._raw.location.is_in_system_header)

    @property
    def annotations(self) -> set[str]:
        return {child.name for child in self.children if child.kind == "ANNOTATE_ATTR"}

    @property
    def operator(self) -> str:
        if self.kind == "UNARY_OPERATOR":
            number: int = _function("clang_getCursorUnaryOperatorKind", ctypes.c_int)(self._raw)
            return UNARY[number]
        return str(BINARY[self._raw.binary_operator.value])

    @property
    def value(self) -> int | float | None:
        """The number that it comes to at compile time."""
        if self.kind == "ENUM_CONSTANT_DECL":
            return int(self._raw.enum_value)
        result = ctypes.c_void_p(_function("clang_Cursor_Evaluate", ctypes.c_void_p)(self._raw))
        if not result:
            return None
        kind, value = _function("clang_EvalResult_getKind", ctypes.c_int)(result), None
        if kind == FLOAT:
            value = _function("clang_EvalResult_getAsDouble", ctypes.c_double)(result)
        elif kind == INTEGER and _function("clang_EvalResult_isUnsignedInt", ctypes.c_uint)(result):
            value = _function("clang_EvalResult_getAsUnsigned", ctypes.c_ulonglong)(result)
        elif kind == INTEGER:
            value = _function("clang_EvalResult_getAsLongLong", ctypes.c_longlong)(result)
        _function("clang_EvalResult_dispose", None)(result)
        return value

    @property
    def line(self) -> int:
        """The line of a declaration's name."""
        return int(self._raw.location.line)

    @cached_property
    def span(self) -> Span:
        extent = self._raw.extent
        start, end = extent.start, extent.end
        if start.file is None:
            return Span()
        file, last = _path(start.file.name), end.offset
        if _offset_as_written(end) != last:  # It ends in an argument, and `last` is the macro.
            last = text.end_of_macro_use(file, last)
        return Span(file, start.line, start.offset, max(last, start.offset))

    @property
    def last_word(self) -> str:
        """The identifier that ends it or, if a macro's body does, that macro's use."""
        end = self._raw.extent.end
        offset = _offset_as_written(end)
        before = text.content(self.span.file)[max(offset - 80, 0) : offset] if end.file else b""
        found = re.search(rb"\.\s*(\w+)$", before)
        return found[1].decode() if found else ""


class CType:
    """A type with its typedefs resolved."""

    def __init__(self, raw: Any) -> None:
        self._raw = raw.get_canonical()
        try:
            self.kind: str = self._raw.kind.name
        except ValueError:
            self.kind = "UNLISTED"

    @property
    def key(self) -> int:
        """Tells the types of one source apart."""
        return int(self._raw.data[0] or 0)

    @property
    def unit(self) -> object:
        """Stands for its source, and lives as long as anything of that."""
        return self._raw.translation_unit

    @property
    def spelling(self) -> str:
        return str(self._raw.spelling)

    @property
    def is_const(self) -> bool:
        return bool(self._raw.is_const_qualified())

    @property
    def parameters(self) -> list["CType"]:
        """A function's, with arrays as the pointers that they are."""
        return list(map(CType, self._raw.argument_types())) if self.kind == "FUNCTIONPROTO" else []

    @property
    def size_bytes(self) -> int:
        return int(self._raw.get_size())

    @property
    def count(self) -> int:
        return int(self._raw.element_count)

    @property
    def inner(self) -> "CType":
        """What it points to, holds or, for an enumeration, is stored as."""
        if self.kind == "ENUM":
            return CType(self._raw.get_declaration().enum_type)
        if self.kind == "RECORD":
            return CType(self._raw.get_template_argument_type(0))
        if self.kind.endswith(("POINTER", "REFERENCE")):
            return CType(self._raw.get_pointee())
        return CType(self._raw.element_type)

    @property
    def declaration(self) -> Cursor:
        return Cursor(self._raw.get_declaration())

    @property
    def fields(self) -> list[Cursor]:
        return [Cursor(field) for field in self._raw.get_fields()]


def _wrap(raw: Any) -> Cursor | None:
    return None if raw is None else Cursor(raw)


@cache
def _is_expression(kind: Any) -> bool:
    return bool(kind.is_expression())


@cache
def _function(name: str, returns: Any) -> Any:
    function = cindex.conf.lib[name]
    function.restype = returns
    return function


def _offset_as_written(location: Any) -> int:
    offset = ctypes.c_uint()
    _function("clang_getFileLocation", None)(location, None, None, None, ctypes.byref(offset))
    return offset.value


@cache
def _path(name: str) -> str:
    path = Path(name).resolve()
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def _problem(diagnostic: Any) -> Problem:
    place = diagnostic.location
    try:
        message = diagnostic.spelling
    except UnicodeDecodeError:
        message = "an error in text that is not UTF-8"
    missing = re.match(r"'(.+?)' file not found", message)
    file = _path(place.file.name) if place.file else ""
    return Problem(message, file, place.line, missing[1] if missing else None)
