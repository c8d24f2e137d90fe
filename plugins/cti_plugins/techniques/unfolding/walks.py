"""Replacing a pointer that walks, or an index that runs, by an index made of the counters."""

import contextlib
import dataclasses
import re
from collections.abc import Iterator

from cti.source import model as m
from cti.source import tree
from cti.source.loops import effects, liveness
from cti.source.loops.scope import written_name
from cti.source.polynomial import Polynomial
from cti_plugins.techniques.editing import spelling
from cti_plugins.techniques.unfolding import nests, placing
from cti_plugins.techniques.unfolding.nests import Nest
from cti_plugins.techniques.unfolding.offsets import IrregularError, Offsets

Change = tuple[m.Span, str]
WIDE = ("int64", "uint64")


def rewrite(nest: Nest) -> None:
    if nest.may_hide_uses:
        return
    done: list[tuple[str, m.Span]] = []
    edited: list[m.Span] = []
    for loop in tree.find(nest.loop, m.For):
        steps = (step for step in tree.find(loop, m.Assign) if step.operator in ("+", "-"))
        for name in dict.fromkeys(s.target for s in steps if isinstance(s.target, m.Name)):
            is_done = any(name.name == n and s.start <= loop.span.start < s.end for n, s in done)
            if is_done or not _may_walk(nest, name, loop):
                continue
            with contextlib.suppress(IrregularError):
                (offsets := Offsets(nest, name.name, loop)).measure()
                if _edit(nest, name, offsets, edited):
                    done.append((name.name, loop.span))


def _may_walk(nest: Nest, name: m.Name, loop: m.For) -> bool:
    is_index = getattr(name.type, "name", "") in ("int32", *WIDE)
    if not (isinstance(name.type, m.Pointer) or is_index) or not nest.is_local(name):
        return False
    inside = {written_name(variable.name) for variable in tree.find(loop, m.Variable)}
    return (
        written_name(name.name) not in inside
        and nest.progress.wants(loop.span)
        and not liveness.is_read_after(name.name, loop, nest.function)
    )


def _edit(nest: Nest, name: m.Name, offsets: Offsets, edited: list[m.Span]) -> bool:
    is_pointer = isinstance(name.type, m.Pointer)
    zero = None if is_pointer else _set_to_zero(nest, name, offsets)
    changes: list[Change] = []
    for use, offset in offsets.uses:
        if not re.fullmatch(r"(\+\+|--)?\s*\w+\s*(\+\+|--)?", nest.code(use).strip("()")):
            raise IrregularError
        if not all(map(nest.is_spelled, tree.find(use, m.Name))):
            raise IrregularError
        index = _spelled(offset, offsets, name)
        if is_pointer:
            changes += _as_pointer(nest, name, use, index, offsets.loop)
        else:
            changes.append(_as_index(nest, name, use, index, from_zero=bool(zero)))
    for step in offsets.steps:
        if nest.in_macro(step.span) or not placing.can_grow(nest, step.span):
            raise IrregularError
    spans = [*(span for span, _ in changes), *(step.span for step in offsets.steps)]
    if not changes or any(a.start < b.end and b.start < a.end for a in spans for b in edited):
        return False
    edited += spans
    for span, code in changes:
        nest.replace(span, code)
    for statement in (*offsets.steps, *[zero] * isinstance(zero, m.Assign)):
        assert statement is not None
        placing.remove(nest, statement.span)
    nest.release(name.name)
    moving = written_name(name.name)
    reason = f"Each pass takes {moving} from the one before, which fixes the order of the loops."
    nest.note(offsets.loop.span, "index by the counters", reason)
    return True


def _set_to_zero(nest: Nest, name: m.Name, offsets: Offsets) -> m.Assign | m.Declare | None:
    """The statement that does so before the loop, if the index can go without changing a type."""
    if name.type != m.INT32 and not all(of == name.type for of in offsets.types.values()):
        return None
    for body in nests.blocks(nest.function):
        place = next((place for place, one in enumerate(body) if one is offsets.loop), 0)
        match [one for one in body[:place] if _mentions(one, name)][-1:]:
            case [m.Declare(variable, m.Constant(0)) as found] if variable.name == name.name:
                return found
            case [m.Assign(target, m.Constant(0), _, None) as found] if target == name:
                is_plain = placing.can_grow(nest, found.span) and not nest.in_macro(found.span)
                return found if is_plain and nest.code(found).endswith(";") else None
    return None


def _mentions(statement: m.Statement, name: m.Name) -> bool:
    declared = {variable.name for variable in tree.find(statement, m.Variable)}
    return name.name in declared | effects.names(statement)


def _spelled(offset: Polynomial, offsets: Offsets, name: m.Name) -> str:
    """A product is as wide as the pointer or the index that it stands for."""
    types = offsets.types
    is_unsigned = any(getattr(types[atom], "name", "").startswith("u") for atom in offset.atoms)
    if is_unsigned and (name.type in (m.INT32, m.INT64) or any(c < 0 for _, c in offset.terms)):
        raise IrregularError
    if name.type == m.INT32 and any(types[atom] != m.INT32 for atom in offset.atoms):
        raise IrregularError
    order = list(types)
    code = ""
    for atoms, count in sorted(offset.terms, key=lambda term: (term[1] < 0, -len(term[0]))):
        factors = sorted(
            atoms, key=lambda atom: (atom not in _counters(offsets), order.index(atom))
        )
        factors += [str(abs(count))] * (abs(count) != 1 or not atoms)
        is_narrow = all(
            getattr(types[atom], "name", "") not in WIDE for atom in factors[:1] if atoms
        )
        cast = "(long)" * (name.type != m.INT32 and is_narrow and len(factors) > 1)
        code += f" {'-' if count < 0 else '+'} {cast}{' * '.join(factors)}"
    return code.removeprefix(" + ").replace(" - ", "-", code.startswith(" - ")) or "0"


def _counters(offsets: Offsets) -> set[str]:
    return {written_name(loop.variable.name) for loop in tree.find(offsets.loop, m.For)}


def _as_index(nest: Nest, name: m.Name, use: m.Node, index: str, *, from_zero: bool) -> Change:
    code = index if from_zero else _sum(written_name(name.name), index)
    before, after = _around(nest, use.span)
    is_alone = before.endswith("[") and after.startswith("]")
    if name.type != m.INT32 and from_zero and index.isdigit() and not is_alone:
        raise IrregularError
    return use.span, code if is_alone or code.isidentifier() else f"({code})"


def _as_pointer(nest: Nest, name: m.Name, use: m.Node, index: str, loop: m.For) -> Iterator[Change]:
    base, span = written_name(name.name), use.span
    before, after = _around(nest, span)
    whole = next((e for e in tree.find(loop, m.Element) if e.array is use), None)
    if whole and after.startswith("[") and index != "0":
        opening = nest.source.code.index("[", span.end)
        own = nest.source.code[opening + 1 : nest.source.closing(opening, "[")]
        if own.strip() == "0":
            yield dataclasses.replace(span, end=opening + 1 + len(own)), f"{base}[{index}"
        elif spelling.term(own) == own and whole.indices[0].type in (m.INT32, m.INT64):
            sign = own.startswith("-")
            joint = " - " if sign else " + "
            yield dataclasses.replace(span, end=opening + 1 + sign), f"{base}[{index}{joint}"
        else:
            yield span, f"({_sum(base, index)})"
    elif whole and after.startswith("->"):
        arrow = nest.source.code.index("->", span.end)
        yield dataclasses.replace(span, end=arrow + 2), f"{base}[{index}]."
    elif whole and before.endswith("*") and not after.startswith("["):
        yield dataclasses.replace(span, start=len(before) - 1), f"{base}[{index}]"
    elif index == "0" or (before.endswith(("=", ",")) and after.startswith((";", ","))):
        yield span, _sum(base, index)
    else:
        yield span, f"({_sum(base, index)})"


def _sum(base: str, index: str) -> str:
    return base if index == "0" else f"{base} + {index}".replace("+ -", "- ")


def _around(nest: Nest, span: m.Span) -> tuple[str, str]:
    return nest.source.code[: span.start].rstrip(), nest.source.code[span.end :].lstrip()
