"""C's types in the model, and as a caller must know them."""

import re
import weakref
from collections.abc import Callable, Iterator

from cti.source import formula
from cti.source import model as m
from cti.source.c.libclang import CType, Cursor
from cti.source.signature import Parameter, Passing

SIGNED = ("CHAR_S", "SCHAR", "WCHAR", "SHORT", "INT", "LONG", "LONGLONG")
UNSIGNED = ("CHAR_U", "UCHAR", "CHAR16", "CHAR32", "USHORT", "UINT", "ULONG", "ULONGLONG")
FLOATS = ("HALF", "FLOAT16", "FLOAT", "DOUBLE", "LONGDOUBLE")
FAMILIES = {
    **dict.fromkeys(SIGNED, "int"),
    **dict.fromkeys(UNSIGNED, "uint"),
    **dict.fromkeys(FLOATS, "float"),
    "COMPLEX": "complex",
}
ARRAYS = ("CONSTANTARRAY", "VARIABLEARRAY", "INCOMPLETEARRAY")
REFERENCES = ("LVALUEREFERENCE", "RVALUEREFERENCE")
CUDA_VECTOR = re.compile(r"(u?(char|short|int|long|longlong)|float|double)[24]")
CUDA_TRIPLE = re.compile(r"(u?(char|short|int|long|longlong)|float|double)3")
QUALIFIER = re.compile(
    r"\b(const|volatile|(__)?restrict|__(global|local|constant|private|generic))\b ?|__(1|cxx11)::"
)

Translate = Callable[[Cursor], m.Expression]

# A record is converted once for each source, as every expression that uses it has its type.
_records = weakref.WeakKeyDictionary[object, dict[tuple[int, int], m.Type]]()


def convert(of: CType, extents: Iterator[m.Expression] | None = None, depth: int = 0) -> m.Type:
    """`extents` are those of its variable-length dimensions. A reference is what it refers to."""
    kind = of.kind
    if kind == "BOOL":
        return m.BOOL
    if kind in FAMILIES:
        return m.Number(f"{FAMILIES[kind]}{8 * of.size_bytes}")
    if kind == "ENUM" or kind in REFERENCES:
        return convert(of.inner, extents, depth)
    if kind == "POINTER":
        return m.Pointer(convert(of.inner, extents, depth + 1))
    if kind in ("VECTOR", "EXTVECTOR") and isinstance(lane := convert(of.inner), m.Number):
        return m.Number(lane.name, of.count)
    if kind in ARRAYS:
        extent = next(extents, None) if extents and kind == "VARIABLEARRAY" else None
        if kind == "CONSTANTARRAY":
            extent = m.Constant(of.count, m.INT64)
        return _array(convert(of.inner, extents, depth), extent)
    if kind == "RECORD":
        known = _records.setdefault(of.unit, {})
        if (of.key, depth) not in known:
            known[of.key, depth] = _record(of, depth)
        return known[of.key, depth]
    return m.Opaque(plain(of))


def declared(cursor: Cursor, sizes: list[Cursor], translate: Translate) -> m.Type:
    """The type of a declaration or cast, given the expressions written in its brackets."""
    levels = [level.kind for level in _levels(cursor.type) if level.kind in ARRAYS[:2]]
    sizes = sizes[::-1]  # libclang lists the innermost first.
    if len(sizes) == len(levels):
        varying = [s for s, kind in zip(sizes, levels, strict=True) if kind == "VARIABLEARRAY"]
    else:  # A typedef holds the others.
        varying = [size for size in sizes if size.value is None]
    return convert(cursor.type, map(translate, varying))


def library_name(of: CType) -> str:
    """`vector` for a `std::vector<T>`; nothing for the codelet's own types."""
    if of.kind in REFERENCES:
        return library_name(of.inner)
    return of.declaration.name if of.kind == "RECORD" and of.declaration.is_library else ""


def plain(of: CType) -> str:
    return QUALIFIER.sub("", of.spelling).strip()


def is_const(of: CType) -> bool:
    return _has_qualifier(of, "const|__constant")


def is_local(of: CType) -> bool:
    return _has_qualifier(of, "__local")


def parameter(cursor: Cursor, variable: m.Variable) -> Parameter:
    *levels, leaf = _levels(cursor.type)
    kinds = [level.kind for level in levels if level.kind not in REFERENCES]
    number = convert(leaf)
    if kinds and isinstance(number, m.Record):
        number = _as_lanes(number) or number
    known = isinstance(number, m.Number) and number.name not in ("float128", "complex256")
    lanes = number.lanes if isinstance(number, m.Number) else 1
    passing: Passing = "pointer" if kinds else "reference" if levels else "value"
    spelling = plain(leaf)
    if leaf.kind == "EXTVECTOR":
        spelling = f"{plain(leaf.inner).replace('unsigned ', 'u')}{leaf.count}"
    return Parameter(
        name=variable.name,
        element=number.name if known and isinstance(number, m.Number) else None,
        spelling=spelling,
        passing=passing,
        depth=bool(kinds) + kinds[1:].count("POINTER"),
        extents=tuple(_extents(variable.type))[: len(kinds)],
        lanes=lanes + (lanes == 3 and leaf.kind == "EXTVECTOR"),
        is_const=bool(levels) and is_const(cursor.type),
        is_local=is_local(cursor.type),
    )


def _as_lanes(of: m.Type) -> m.Number | None:
    """A struct of numbers of one type lies in memory like a row of them."""
    match of:
        case m.Number(_, 1):
            return of
        case m.Array(m.Number(name, 1), (m.Dimension(m.Constant(int(count))),)):
            return m.Number(name, count)
        case m.Record(_, fields):
            parts = [part for _, held in fields if (part := _as_lanes(held))]
            if len(parts) == len(fields) and len({part.name for part in parts}) == 1:
                return m.Number(parts[0].name, sum(part.lanes for part in parts))
    return None


def _has_qualifier(of: CType, words: str) -> bool:
    """Of the elements. The spelling is asked, since libclang moves an array's qualifiers about."""
    return bool(re.search(rf"\b({words})\b", re.split(r"[*&<(\[]", of.spelling)[0]))


def _levels(of: CType) -> list[CType]:
    indirect = of.kind in ("POINTER", *ARRAYS, *REFERENCES)
    return [of, *_levels(of.inner)] if indirect else [of]


def _extents(of: m.Type) -> Iterator[str | None]:
    if isinstance(of, m.Pointer):
        yield None
        yield from _extents(of.target)
    elif isinstance(of, m.Array):
        yield from (formula.text(dimension.extent) for dimension in of.dimensions)
        yield from _extents(of.element)


def _array(inner: m.Type, extent: m.Expression | None) -> m.Array:
    if isinstance(inner, m.Array):
        return m.Array(inner.element, (m.Dimension(extent), *inner.dimensions))
    return m.Array(inner, (m.Dimension(extent),))


def _record(of: CType, depth: int) -> m.Type:
    name = library_name(of)
    if name == "complex":
        return m.Number(f"complex{8 * of.size_bytes}")
    if name == "__half":
        return m.Number("float16")
    if name == "array" and of.inner.size_bytes > 0:
        return _array(convert(of.inner), m.Constant(of.size_bytes // of.inner.size_bytes, m.INT64))
    if name == "vector" and not isinstance(inner := convert(of.inner), m.Array | m.Opaque):
        return m.Array(inner, (m.Dimension(None),), is_vector=True)
    if CUDA_VECTOR.fullmatch(name) and isinstance(lane := convert(of.fields[0].type), m.Number):
        return m.Number(lane.name, int(name[-1]))
    if CUDA_TRIPLE.fullmatch(name):
        name = ""  # Unlike a vector of three lanes, it has no padding.
    is_plain = all(child.kind != "CXX_BASE_SPECIFIER" for child in of.declaration.children)
    if name or depth > 1 or of.declaration.kind == "UNION_DECL" or not is_plain:
        return m.Opaque(plain(of))  # The depth ends a record that points to its own kind.
    fields = tuple((field.name, convert(field.type, depth=depth)) for field in of.fields)
    references = tuple(field.name for field in of.fields if field.type.kind in REFERENCES)
    return m.Record(re.sub(r"\W+", "_", plain(of).removeprefix("struct ")), fields, references)
