"""Fortran's rules for kinds and mixed arithmetic."""

from cti.source import build
from cti.source import model as m

FAMILIES = {"integer": "int", "real": "float", "complex": "complex"}
KINDS = {
    "int8": 1,
    "int16": 2,
    "int32": 4,
    "int64": 8,
    "real32": 4,
    "real64": 8,
    "real128": 16,
    **{f"c_int{8 * size}_t": size for size in (1, 2, 4, 8)},
    **dict.fromkeys(("c_bool", "c_signed_char"), 1),
    **dict.fromkeys(("c_short",), 2),
    **dict.fromkeys(("c_int", "c_float", "c_float_complex"), 4),
    **dict.fromkeys(("c_long", "c_long_long", "c_size_t", "c_intptr_t", "c_ptrdiff_t"), 8),
    **dict.fromkeys(("c_double", "c_double_complex"), 8),
}
OPERATORS = {
    **dict(zip((".lt.", ".le.", ".gt.", ".ge.", ".eq.", ".ne."), build.COMPARISONS, strict=True)),
    "/=": "!=",
    ".and.": "&&",
    ".or.": "||",
    ".eqv.": "==",
    ".neqv.": "!=",
}


def of_kind(family: str, kind: int | None) -> m.Type:
    """A wide `logical` is an integer, as it is to a caller."""
    if family == "logical" and kind == 1:
        return m.BOOL
    prefix = FAMILIES.get("integer" if family == "logical" else family)
    if prefix is None or kind not in (1, 2, 4, 8, 16):
        return m.Opaque(family)
    return m.Number(f"{prefix}{kind * (16 if family == 'complex' else 8)}")


def family(of: m.Type) -> str:
    name = of.name if isinstance(of, m.Number) else ""
    return next((word for word, prefix in FAMILIES.items() if name.startswith(prefix)), "logical")


def kind(of: m.Type) -> int:
    digits = "".join(filter(str.isdigit, of.name)) if isinstance(of, m.Number) else ""
    return int(digits or 8) // (16 if family(of) == "complex" else 8)


def common(*types: m.Type) -> m.Type:
    if not all(isinstance(of, m.Number) for of in types):
        return m.Opaque("unknown")
    floats = [of for of in types if family(of) in ("real", "complex")] or types
    widest = max(map(family, types), key=["logical", *FAMILIES].index)
    return of_kind(widest, max(map(kind, floats)))


def binary(written: str, left: m.Expression, right: m.Expression) -> m.Expression:
    symbol, of = OPERATORS.get(written, written), common(left.type, right.type)
    if symbol in ("&&", "||"):
        return m.Binary(symbol, left, right, m.BOOL)
    if symbol not in ("**", *build.FOLDS, *build.COMPARISONS) or isinstance(of, m.Opaque):
        return m.Unknown(f"the operator {written}", of, (left, right))
    if symbol == "**":
        base, exponent = build.whole(left), build.whole(right)
        if base is not None and exponent is not None and 0 <= exponent < 64:
            return m.Constant(base**exponent, of)
        power = right if build.is_integer(right.type) else build.cast(right, of)
        return m.Builtin("pow", (build.cast(left, of), power), of)
    left, right = (_promoted(operand, of) for operand in (left, right))
    return m.Binary(symbol, left, right, m.BOOL if symbol in build.COMPARISONS else of)


def _promoted(operand: m.Expression, to: m.Type) -> m.Expression:
    """A real stays one beside a complex number, as in C, since that takes fewer operations."""
    stays_real = family(to) == "complex" and family(operand.type) != "complex"
    return build.cast(operand, of_kind("real", kind(to)) if stays_real else to)
