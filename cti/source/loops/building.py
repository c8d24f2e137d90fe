"""From the model of a counted loop, and its text, to a loop that can be rearranged."""

import dataclasses
from dataclasses import dataclass

from cti.source import build, tree, typed
from cti.source import model as m
from cti.source.loops.indexing import WIDE, Indexing
from cti.source.loops.language import Source
from cti.source.loops.nest import Item, Loop, Step
from cti.source.loops.scope import OutOfReachError, Scope, written_name
from cti.source.loops.statements import Statements
from cti.source.polynomial import Polynomial

Groups = list[tuple[m.Span, m.Body]]
"""Statements as they were written, each with the parts that the model makes of it."""


@dataclass(frozen=True)
class Builder:
    scope: Scope
    indexing: Indexing
    text: Source

    def loop(self, loop: m.For, around: tuple[str, ...]) -> Loop:
        name, step, text = loop.variable.name, build.whole(loop.step), self.text
        indexing = self.indexing
        live = self.scope.live.get(loop.span)
        header, header_end = text.header(loop)
        if (
            not step
            or not isinstance(loop.variable.type, m.Number)
            or loop.variable.type.name not in WIDE
        ):
            raise OutOfReachError(f"the step or the type of {header.name} is unusual")
        if live is None or name in live.after or not self.scope.is_local(name):
            raise OutOfReachError(f"{header.name} is used after its loop")
        if header.name in map(written_name, around):
            raise OutOfReachError(f"two of its loops count with {header.name}")
        if not all(
            indexing.is_unchanged(bound) and indexing.counters_in(bound) <= set(around)
            for bound in (loop.start, loop.stop)
        ):
            raise OutOfReachError(f"the range of {header.name} changes as the nest runs")
        body, beside, first = self._body(loop, (*around, name), header_end)
        scalars = {write.root for write in indexing.writes if not write.path}
        lows, highs = counter_range(loop, step, indexing)
        ends = zip(
            (loop.start, loop.stop), ("max", "min") if step > 0 else ("min", "max"), strict=True
        )
        made = Loop(
            name,
            text.counter_type(loop.variable, self.scope.variables),
            header,
            lows,
            highs,
            step,
            body,
            has_exact_range=len(lows) + len(highs)
            == sum(len(indexing.operands(*end)) for end in ends),
            is_signed=loop.variable.type.name[0] == "i" and not _mixes_signs(loop),
            private=frozenset(filter(self.scope.is_local, scalars - live.entering - live.after)),
            lines=(
                loop.span.line,
                loop.span.line + typed.line_ends_in(text.text[loop.span.start : loop.span.end]),
            ),
            beside=beside,
        )
        return text.laid_out(made, loop, header_end, first)

    def _body(
        self, loop: m.For, around: tuple[str, ...], position: int
    ) -> tuple[tuple[Item, ...], str, int]:
        """Also gives the comment beside the header, and the offset of the first statement."""
        groups = as_written(loop.body)
        if not groups or any(
            span.file != self.text.file or span.start < position for span, _ in groups
        ):
            raise OutOfReachError("its body is empty, or not where its header is")
        return *self.items(groups, around, position, loop.span.end), groups[0][0].start

    def items(
        self, groups: Groups, around: tuple[str, ...], position: int, end: int
    ) -> tuple[tuple[Item, ...], str]:
        """Those between two offsets, and the comment on the line of the first offset."""
        items: list[Item] = []
        besides = []
        for place, (span, parts) in enumerate(groups):
            beside, above = self.text.comments(position, span.start)
            position, rest = span.end, groups[place + 1 :]
            match parts:
                case (m.For() as inner,) | (m.Declare(value=None), m.For() as inner):
                    item: Item = self.loop(inner, around)
                case (m.If(_, (m.Continue(),), ()) as skip,) if rest:
                    position = rest[-1][0].end
                    item = self._skipping(skip, rest, around)
                case _:
                    item = self._step(parts, span, around)
            items.append(dataclasses.replace(item, above=above))
            besides.append(beside)
            if position != span.end:
                break
        line_end = self.text.text.find("\n", position, end)
        last, below = self.text.comments(position, end)
        if any(below) or (last and line_end < 0):
            last = " ".join([last, *filter(None, below)])
        for place, beside in enumerate([*besides[1:], last]):
            if beside:
                items[place] = _with_comment(items[place], beside)
        return tuple(items), besides[0]

    def _skipping(self, skip: m.If, rest: Groups, around: tuple[str, ...]) -> Step:
        span = dataclasses.replace(rest[0][0], end=rest[-1][0].end)
        guarded = m.If(skip.condition, (), tuple(s for _, parts in rest for s in parts))
        text = self.text.unless(skip, span, indent=4)
        return dataclasses.replace(self._step((guarded,), skip.span, around), text=text)

    def _step(self, parts: m.Body, span: m.Span, around: tuple[str, ...]) -> Step:
        step = Statements(self.scope, self.indexing, self.text).step(parts, span)
        named = {name.name for name in tree.find(parts, m.Name)}
        if strays := named & self.indexing.counters - set(around):
            raise OutOfReachError(f"{written_name(min(strays))} is used outside its loop")
        types = self.text.types_of([declare.variable for declare in tree.find(parts, m.Declare)])
        return dataclasses.replace(step, types=types)


def _with_comment(item: Item, comment: str) -> Item:
    if isinstance(item, Loop):  # It stood after the loop's last line.
        return dataclasses.replace(
            item,
            body=(*item.body[:-1], _with_comment(item.body[-1], comment)),
            written=item.written + comment,
        )
    assert isinstance(item, Step)
    return dataclasses.replace(item, beside=item.beside + comment)


def as_written(body: m.Body) -> Groups:
    """The model splits declarations, and puts those of a loop's header before the loop."""
    groups: Groups = []
    for statement in body:
        span, parts = statement.span, tuple[m.Statement, ...]((statement,))
        while groups and span.start < groups[-1][0].end:
            earlier, earlier_parts = groups.pop()
            ends = min(earlier.start, span.start), max(earlier.end, span.end)
            span = m.Span(span.file, min(earlier.line, span.line), *ends)
            parts = (*earlier_parts, *parts)
        groups.append((span, parts))
    return groups


def _mixes_signs(loop: m.For) -> bool:
    types = (getattr(node, "type", None) for node in tree.walk((loop.start, loop.stop)))
    return any(isinstance(of, m.Number) and of.name[0] == "u" for of in types)


def counter_range(
    loop: m.For, step: int, indexing: Indexing
) -> tuple[tuple[Polynomial, ...], tuple[Polynomial, ...]]:
    def known(bound: m.Expression, extreme: str, offset: int) -> tuple[Polynomial, ...]:
        found = map(indexing.polynomial, indexing.operands(bound, extreme))
        return tuple(
            p + offset for p in found if p is not None and loop.variable.name not in p.atoms
        )

    short = 0 if loop.inclusive else 1
    if step > 0:
        return known(loop.start, "max", 0), known(loop.stop, "min", -short)
    return (known(loop.stop, "max", short), known(loop.start, "min", 0)) if step else ((), ())
