"""Fortran's intrinsic functions in the model."""

import functools
import sys
from collections.abc import Callable

from cti.source import build, builtins
from cti.source import model as m
from cti.source.fortran import arrays, numbers
from cti.source.fortran.arrays import Lowering, Position, Section, Value

ALIASES = {
    **{f"d{name}": name for name in (*builtins.MATH, "abs", "sign", "mod", "dim")},
    **{f"c{name}": name for name in ("abs", "sqrt", "exp", "log", "sin", "cos")},
    **dict.fromkeys(("max0", "amax1", "dmax1"), "max"),
    **dict.fromkeys(("min0", "amin1", "dmin1"), "min"),
    **dict.fromkeys(("iabs", "cdabs", "zabs"), "abs"),
    **dict.fromkeys(("aimag", "dimag"), "imag"),
    **dict.fromkeys(("conjg", "dconjg"), "conj"),
    **dict.fromkeys(("float", "sngl"), "real"),
    **dict.fromkeys(("dfloat", "dreal"), "dble"),
    **dict.fromkeys(("ifix", "idint"), "int"),
    "alog": "log",
    "alog10": "log10",
    "amod": "mod",
    "isign": "sign",
    "gamma": "tgamma",
    "log_gamma": "lgamma",
    "aint": "trunc",
    "anint": "round",
    "popcnt": "popcount",
}
ROUNDINGS = {"int": None, "nint": "round", "floor": "floor", "ceiling": "ceil"}
BITWISE = {"iand": "&", "ior": "|", "ieor": "^", "shiftl": "<<", "shifta": ">>"}
LIMITS = {
    4: {"huge": (2 - 2.0**-23) * 2.0**127, "tiny": 2.0**-126, "epsilon": 2.0**-23},
    8: {"huge": sys.float_info.max, "tiny": sys.float_info.min, "epsilon": 2.0**-52},
}
REDUCTIONS = ("sum", "product", "maxval", "minval", "count", "any", "all")


def translate(
    lowering: Lowering, name: str, given: list[Value], named: dict[str, Value]
) -> Value | None:
    name = ALIASES.get(name, name)
    if inquiry := _inquiry(name, given, named):
        return inquiry
    if (
        given
        and isinstance(given[0], Section)
        and (result := _of_arrays(lowering, name, given, named))
    ):
        return result
    if "kind" in named and name == "cmplx":
        given = [*given, build.ZERO][:2]
    operands = [*given, *named.values()]
    if not operands or _elemental(name, *map(arrays.sample, operands)) is None:
        return None
    return lowering.elementwise(lambda *items: _elemental(name, *items) or items[0], *operands)


def _whole(value: Value | None) -> int | None:
    return None if isinstance(value, Section) else build.whole(value)


def _limit(name: str, of: m.Type) -> m.Constant:
    if build.is_integer(of):
        return m.Constant(2 ** (8 * numbers.kind(of) - 1) - 1, of)
    return m.Constant(LIMITS[4 if numbers.kind(of) == 4 else 8][name], of)


def _inquiry(name: str, given: list[Value], named: dict[str, Value]) -> m.Expression | None:
    first, second = [*given, None, None][:2]
    if name == "precision" and first is not None:
        return m.Constant({4: 6, 8: 15}.get(numbers.kind(first.type), 33), m.INT32)
    if name.startswith("selected_") and None in map(_whole, (*given, *named.values())):
        return None
    if name == "selected_real_kind":
        digits, span = (_whole(named.get(k, v)) or 0 for k, v in (("p", first), ("r", second)))
        kind = 4 if digits <= 6 and span <= 37 else 8 if digits <= 15 and span <= 307 else 16
        return m.Constant(kind, m.INT32)
    if name == "selected_int_kind":
        digits = _whole(named.get("r", first)) or 0
        return m.Constant(2 ** sum(digits > most for most in (2, 4, 9, 18)), m.INT32)
    if first is not None and name == "kind":
        return m.Constant(numbers.kind(first.type), m.INT32)
    if first is not None and name in ("huge", "tiny", "epsilon"):
        return _limit(name, first.type)
    if not isinstance(first, Section) or name not in ("size", "lbound", "ubound"):
        return None
    if (asked := named.get("dim", second)) is None:
        return arrays.size(first) if name == "size" else None
    if (place := (_whole(asked) or 0) - 1) not in range(len(first.extents)):
        return None
    held = first.start.type if first.start else None
    low = arrays.lower(held.dimensions[place]) if isinstance(held, m.Array) else build.ONE
    high = build.integer("+", first.extents[place], build.integer("-", low, build.ONE))
    return {"size": first.extents[place], "lbound": low, "ubound": high}[name]


def _elemental(name: str, *given: m.Expression) -> m.Expression | None:
    first, of = given[0], numbers.common(*(operand.type for operand in given))
    is_complex = numbers.family(first.type) == "complex"
    real = numbers.of_kind("real", numbers.kind(first.type))
    part = m.Builtin("real", (first,), real) if is_complex else first
    alike = tuple(build.cast(operand, of) for operand in given)
    match name, given[1:]:
        case "real", chosen:
            usual = numbers.kind(real) if is_complex else 4
            return build.cast(part, numbers.of_kind("real", _whole(*chosen) if chosen else usual))
        case "dble", ():
            return build.cast(part, m.Number("float64"))
        case _, chosen if name in ROUNDINGS and len(chosen) < 2:
            rounding = ROUNDINGS[name]
            rounded = m.Builtin(rounding, (part,), part.type) if rounding else part
            return build.cast(rounded, numbers.of_kind("integer", _whole(*chosen) if chosen else 4))
        case "cmplx" | "dcmplx", rest:
            kind = _whole(rest[1]) if len(rest) > 1 else 8 if name == "dcmplx" else 4
            to, half = numbers.of_kind("complex", kind), numbers.of_kind("real", kind)
            if is_complex or not rest:
                return build.cast(first, to)
            return m.Builtin("complex", (build.cast(first, half), build.cast(rest[0], half)), to)
        case "abs" | "imag", () if is_complex:
            return m.Builtin(name, given, real)
        case "min" | "max", (_, *_):
            return functools.reduce(lambda a, b: m.Builtin(name, (a, b), of), alike[1:], alike[0])
        case "mod", (_,):
            whole = build.is_integer(of)
            return m.Binary("%", alike[0], alike[1], of) if whole else m.Builtin("fmod", alike, of)
        case "sign", (_,):
            to = m.Number("float64") if build.is_integer(of) else of
            return build.cast(
                m.Builtin("copysign", tuple(build.cast(a, to) for a in alike), to), of
            )
        case "dim", (_,):
            return m.Builtin("max", (numbers.binary("-", *alike), build.cast(build.ZERO, of)), of)
        case "merge", (otherwise, condition):
            return m.Select(condition, first, otherwise, first.type)
        case "not", ():
            return m.Unary("~", first, of)
        case _, (_,) if name in BITWISE:
            return m.Binary(BITWISE[name], alike[0], alike[1], of)
        case "ishft", (shift,) if (places := build.whole(shift)) is not None:
            bits = m.Number(f"uint{8 * numbers.kind(first.type)}")
            by = m.Constant(abs(places), m.INT32)
            moved = m.Binary("<<" if places > 0 else ">>", m.Cast(first, bits), by, bits)
            return m.Cast(moved, first.type)
    known = name in builtins.MATH | builtins.SIMPLE | {"conj"} and isinstance(of, m.Number)
    return m.Builtin(name, alike, m.BOOL if name.startswith("is") else of) if known else None


def _of_arrays(
    lowering: Lowering, name: str, given: list[Value], named: dict[str, Value]
) -> Value | None:
    times = functools.partial(numbers.binary, "*")
    match name, given:
        case "transpose", [Section() as a]:
            return Section(a.type, a.extents[::-1], lambda position: a.at(position[::-1]))
        case "dot_product", [Section() as a, Section() as b]:
            if numbers.family(a.type) == "complex":
                return _of_arrays(
                    lowering, "sum", [lowering.elementwise(_conjugate_times, a, b)], {}
                )
            return _of_arrays(lowering, "sum", [lowering.elementwise(times, a, b)], {})
        case "norm2", [Section() as a] if not named:
            total = _of_arrays(lowering, "sum", [lowering.elementwise(times, a, a)], {})
            return total and lowering.elementwise(lambda x: m.Builtin("sqrt", (x,), a.type), total)
        case "matmul", [Section() as a, Section() as b]:
            rows = len(a.extents) - 1
            terms = Section(
                numbers.common(a.type, b.type),
                (*a.extents, *b.extents[1:]),
                lambda position: times(a.at(position[: rows + 1]), b.at(position[rows:])),
            )
            return _reduce(lowering, "sum", terms, rows, None)
        case _, [Section() as a, *rest] if name in REDUCTIONS:
            masks = [v for v in (*rest, named.get("mask")) if isinstance(v, Section)]
            along = [v for v in (*rest, named.get("dim")) if v and not isinstance(v, Section)]
            place = (_whole(along[0]) or 0) - 1 if along else None
            if place is None or place in range(len(a.extents)):
                return _reduce(lowering, name, a, place, masks[0] if masks else None)
    return None


def _conjugate_times(a: m.Expression, b: m.Expression) -> m.Expression:
    return numbers.binary("*", m.Builtin("conj", (a,), a.type), b)


def _reduce(
    lowering: Lowering, name: str, terms: Section, along: int | None, mask: Section | None
) -> Value:
    of = m.INT32 if name == "count" else terms.type
    first: m.Expression = build.cast(build.ONE if name in ("product", "all") else build.ZERO, of)
    combine: Callable[[m.Expression, m.Expression], m.Expression]
    if name in ("maxval", "minval"):
        first = _limit("huge", of) if name == "minval" else build.negated(_limit("huge", of))
        combine = lambda a, b: m.Builtin(name[:3], (a, b), of)  # noqa: E731
    else:
        symbol = {"product": "*", "any": "||", "all": "&&"}.get(name, "+")
        combine = functools.partial(numbers.binary, symbol)
    kept = [] if along is None else [p for p in range(len(terms.extents)) if p != along]
    result: Value = (
        lowering.temporary_array(of, [terms.extents[p] for p in kept], first)
        if kept
        else lowering.temporary(of, first)
    )

    def step(position: Position) -> m.Statement:
        total = result.at([position[p] for p in kept]) if isinstance(result, Section) else result
        update = m.Assign(total, build.cast(combine(total, terms.at(position)), of), of)
        return m.If(mask.at(position), (update,)) if mask else update

    lowering.for_each(terms.extents, step)
    return result
