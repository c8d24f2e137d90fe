"""An expression's text from that of its operands: as it was typed, or else written anew."""

import itertools
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

from cti.source import build, tree
from cti.source import model as m
from cti.source.polynomial import Polynomial
from cti_plugins.techniques.boundaries.site import Site
from cti_plugins.techniques.boundaries.terms import type_name
from cti_plugins.techniques.editing import layout, spelling
from cti_plugins.techniques.editing.spelling import PRIMARY, PRODUCT, SUM, bound

SUFFIXES = {"int32": "", "uint32": "u", "int64": "L", "uint64": "UL", "float32": "f", "float64": ""}
OPERAND_LEVELS = {
    **dict.fromkeys("+-", (SUM, PRODUCT)),
    **dict.fromkeys("*/%", (PRODUCT, PRIMARY)),
    **dict.fromkeys(build.COMPARISONS, (SUM, SUM)),
}
OPENS = re.compile(r"([\[(,]|[^=!<>]=)$")


@dataclass(frozen=True)
class Value:
    """An expression as it is in the interior."""

    text: str | None
    """None if it cannot be written there."""
    number: Polynomial | None = None
    """For an unsigned type, it is right up to wrapping around."""
    is_new: bool = False
    keeps_form: bool = False
    """Whether only its operands were changed, so that it fits where it stood."""
    uncast: tuple[str, m.Type] | None = None
    """Its text and type before a cast that changed only its signedness."""
    is_fixed: bool = False
    """Of a pointer or a struct: whether it is the same throughout the loop."""


def operands(node: m.Node) -> list[m.Expression]:
    return [part for part in tree.children(node) if isinstance(part, m.Expression)]


def is_implied(node: m.Node) -> bool:
    return isinstance(node, m.Cast) and node.span == node.operand.span


def shows_operands(node: m.Node) -> bool:
    """Whether each operand has text of its own. What a macro makes has that of the whole."""
    whole = node.span
    spans = sorted((p.span for p in operands(node) if p.span.file), key=lambda span: span.start)
    return is_implied(node) or (
        all(s.file == whole.file and whole.start <= s.start < s.end <= whole.end for s in spans)
        and all((s.start, s.end) != (whole.start, whole.end) for s in spans)
        and all(a.end <= b.start for a, b in itertools.pairwise(spans))
        and all(p.span.file or isinstance(p, m.Constant | m.Name) for p in operands(node))
    )


def replacement(site: Site, node: m.Node, value: Value) -> layout.Replacement:
    """With parentheses where its surroundings need them."""
    start, end, text = node.span.start, node.span.end, value.text or ""
    if value.keeps_form:
        return start, end, text
    follows = site.text.code[site.text.following(end)]
    if OPENS.search(site.text.before(start, 2)) and follows in "]),;":
        return start, end, spelling.bare(text)
    return start, end, bound(text)


def as_typed(site: Site, node: m.Expression, parts: Sequence[Value]) -> str | None:
    if is_implied(node):
        return parts[0].text
    new = [
        replacement(site, operand, part)
        for operand, part in zip(operands(node), parts, strict=True)
        if part.is_new and part.text
    ]
    return layout.spliced(site.text.text, node.span.start, node.span.end, new)


def anew(site: Site, node: m.Expression, parts: Sequence[Value]) -> str | None:
    texts = [part.text for part in parts if part.text]
    if len(texts) < len(parts):
        return None
    match node:
        case m.Constant(value, of):
            return constant(site, value, of)
        case m.Cast(operand, to):
            return converted(site, texts[0], operand.type, to)
        case m.Unary(symbol):
            return symbol + bound(texts[0])
        case m.Binary(symbol) if symbol != ",":
            left, right = OPERAND_LEVELS.get(symbol, (PRIMARY, PRIMARY))
            return f"{bound(texts[0], left)} {symbol} {bound(texts[1], right)}"
        case m.Select():
            return "{} ? {} : {}".format(*(bound(text, SUM) for text in texts))
        case m.Element():
            return bound(texts[0]) + "".join(f"[{spelling.bare(index)}]" for index in texts[1:])
        case m.Field(_, name) if found := re.fullmatch(r"\(&(\w+)\)\[0\]", texts[0]):
            return f"{found[1]}.{name}"
        case m.Field(_, name) if texts[0].endswith("[0]"):
            return f"{texts[0].removesuffix('[0]')}->{name}"
        case m.Field(_, name):
            return f"{bound(texts[0])}.{name}"
    return None


def constant(site: Site, value: float, of: m.Type) -> str | None:
    if of == m.BOOL:
        return str(int(value)) if site.is_c else str(bool(value)).lower()
    suffix = SUFFIXES.get(type_name(of))
    if suffix is None or not math.isfinite(value):
        return None
    return f"{value if build.is_integer(of) else float(value)}{suffix}"


def converted(site: Site, text: str, source: m.Type, to: m.Type) -> str | None:
    is_promotion = to == m.INT32 and type_name(source).endswith(("bool", "int8", "int16"))
    if source == to or (is_promotion and site.is_c):
        return text
    name = site.type_text(type_name(to))
    return name and f"({name}){bound(text)}"
