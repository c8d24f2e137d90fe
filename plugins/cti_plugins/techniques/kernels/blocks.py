"""Statements as they were typed, where the model splits declarations and drops braces."""

import re
from dataclasses import dataclass

from cti.source import model as m
from cti.source.loops.building import as_written
from cti.source.loops.written import Text
from cti_plugins.techniques.outcomes import RefusedError

BETWEEN = re.compile(r"(\s|#[ \t]*pragma[ \t]+(no)?unroll.*)*")


@dataclass(frozen=True)
class Typed:
    """One statement of the text."""

    start: int
    end: int
    nodes: m.Body

    @property
    def declarations(self) -> list[m.Declare]:
        """Nothing unless that is all it is."""
        found = [node for node in self.nodes if isinstance(node, m.Declare)]
        return found if len(found) == len(self.nodes) else []


@dataclass(frozen=True)
class Block:
    start: int
    """After its opening brace or, without one, after the header that governs it."""
    statements: list[Typed]
    has_braces: bool = True


def statements(body: m.Body) -> list[Typed]:
    return [Typed(span.start, span.end, nodes) for span, nodes in as_written(body)]


def between(text: Text, start: int, end: int, body: m.Body, *, has_braces: bool = True) -> Block:
    """Raises RefusedError if the text there holds more than the model shows."""
    found = statements(body)
    edges = [start, *(edge for one in found for edge in (one.start, one.end)), end]
    for left, right in zip(edges[::2], edges[1::2], strict=True):
        if left > right or not BETWEEN.fullmatch(text.code, left, right):
            raise RefusedError("it holds more than plain statements")
    for one in found:
        declares = any(isinstance(node, m.Declare) for node in one.nodes)
        if declares and not (one.declarations or re.match(r"for\b", text.code[one.start :])):
            raise RefusedError("a macro declares a variable")
    return Block(start, found, has_braces)


def under(text: Text, node: m.For | m.If) -> Block:
    if not re.match(r"(for|if)\s*\(", text.of(node.span)):
        raise RefusedError("a macro hides a loop or a test")
    body = node.body if isinstance(node, m.For) else node.then
    start, end = text.closing(node.span.start) + 1, node.span.end
    if opening := re.compile(r"\s*\{").match(text.code, start):
        return between(text, opening.end(), text.code.rfind("}", 0, end), body)
    return between(text, start, end, body, has_braces=False)
