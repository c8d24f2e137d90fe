"""The last touches to an innermost loop: elements kept in variables, and leave to vectorize."""

import dataclasses
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from cti.source.loops import dependences, nest, written
from cti.source.loops.nest import Access, Block, Body, Item, Loop, Path, Step
from cti.source.loops.scope import written_name
from cti_plugins.techniques.loops import costs, editing, jamming, simd
from cti_plugins.techniques.loops.work import Work, lines

NOT_EMPTY = "No size is so small that a loop over it never runs."
LINE_WIDTH = 72

Uses = Sequence[Access]
"""All the accesses to one element."""


def polish(item: Item, path: Path, work: Work) -> Body:
    if not isinstance(item, Loop):
        return (item,)
    if item.loops:
        return (
            item.around(new for inner in item.body for new in polish(inner, (*path, item), work)),
        )
    if not work.is_hot(item) or costs.is_short(item):
        return (item,)
    is_moved = not work.moved_lines.isdisjoint(lines(item))
    if any(map(jamming.is_remainder, (*path, item))):
        return (simd.vectorized(item, path, work),)

    fixed = [uses for uses in _elements(item) if _can_stay_outside(uses, item, path)]
    accumulators = [uses[0].text for uses in fixed if any(use.writes for use in uses)]
    before, body, after = _in_variables(fixed, item.body, work.names)
    loop = item.around(body)
    if is_moved:
        repeated = [uses for uses in _elements(loop) if _can_load_once(uses, loop, path)]
        loop = loop.around(
            part for parts in _in_variables(repeated, body, work.names) for part in parts
        )
    loop = simd.vectorized(loop, path, work)
    pragma = next((line for line in loop.above if line.startswith(simd.PRAGMA)), "")
    sums = "reduction" in pragma
    if not (is_moved or accumulators or sums or (pragma and simd.is_beyond_compilers(item))):
        return (item,)

    if accumulators and not is_moved:
        work.did(
            "promote",
            item,
            f"`{accumulators[0]}` went through memory in every pass; now it stays in a register.",
        )
    if pragma and not is_moved:
        reason = (
            "Its sum is split over the lanes of a vector."
            if sums
            else "Its passes are independent, which the compiler cannot prove."
        )
        work.did("vectorize", item, reason)
    if not before:
        return (loop,)
    kept = tuple(line for line in loop.above if line == pragma != "")
    items = (*before, dataclasses.replace(loop, above=kept), *after)
    return _guarded(items, item, path, work)


def _elements(loop: Loop) -> Iterator[Uses]:
    found = defaultdict(list)
    for access in nest.accesses(loop.body):
        if access.indices and None not in access.indices:
            found[access.element].append(access)
    local = set(map(written_name, nest.declared(loop.body)))
    code = " ".join(step.text for _, step in nest.steps(loop.body))
    for uses in found.values():
        is_plain = all(
            use.text
            and not written.words(use.text) & local
            and not re.search(rf"(?<!&)&[ (]*{re.escape(use.text)}", code)
            for use in uses
        )
        if is_plain and uses[0].type and not all(use.is_conditional for use in uses):
            yield uses


def _can_stay_outside(uses: Uses, loop: Loop, path: Path) -> bool:
    stays = not uses[0].varies_with(loop.counter) and loop.header.name not in written.words(
        uses[0].text
    )
    return stays and uses[0].reads and _is_undisturbed(uses, loop, path, shared=len(path))


def _can_load_once(uses: Uses, loop: Loop, path: Path) -> bool:
    is_repeated = sum(any(use in uses for use in s.accesses) for _, s in nest.steps(loop.body)) > 1
    return is_repeated and uses[0].reads and _is_undisturbed(uses, loop, path, shared=len(path) + 1)


def _is_undisturbed(uses: Uses, loop: Loop, path: Path, shared: int) -> bool:
    """Whether no other access can be to this element, unless both only read."""
    writes = any(use.writes for use in uses)
    return not any(
        dependences.can_meet(uses[0], other, (*path, loop), shared)
        for other in nest.accesses(loop.body)
        if other.element != uses[0].element and (writes or other.writes)
    )


def _in_variables(
    elements: Sequence[Uses], body: Body, names: editing.Names
) -> tuple[Body, Body, Body]:
    """The loads, the body that uses the variables, and the stores."""
    loads: dict[str, list[Step]] = defaultdict(list)
    stores, texts, scalars = [], {}, {}
    for uses in elements:
        first, writes = uses[0], any(use.writes for use in uses)
        name = names.numbered(written_name(first.root).lower())
        scalar = Access(name, name, text=name, type=first.type, is_float=first.is_float)
        scalars[first.element] = scalar
        texts.update(dict.fromkeys((use.text for use in uses), name))
        read = dataclasses.replace(first, reads=True, writes=False, reduction="")
        loads[first.type if writes else f"const {first.type}"].append(
            Step(f"{name} = {first.text}", (read,), (name,))
        )
        if writes:
            stores.append(
                Step(
                    f"{first.text} = {name};",
                    (dataclasses.replace(read, reads=False, writes=True),),
                )
            )

    def use_variables(step: Step) -> Step:
        return editing.edited(
            step,
            lambda text: editing.replaced(text, texts),
            lambda old: (
                editing.standing_in(scalars[old.element], old) if old.element in scalars else old
            ),
        )

    declarations = (step for kind, steps in loads.items() for step in _declarations(kind, steps))
    return tuple(declarations), editing.each_step(body, use_variables), tuple(stores)


def _declarations(kind: str, declarators: Sequence[Step]) -> Iterator[Step]:
    groups: list[list[Step]] = []
    for one in declarators:
        if not groups or sum(len(step.text) + 2 for step in (*groups[-1], one)) > LINE_WIDTH:
            groups.append([])
        groups[-1].append(one)
    for group in groups:
        text = f"{kind} {', '.join(step.text for step in group)};"
        yield Step(text, tuple(nest.accesses(tuple(group))), tuple(s.declares[0] for s in group))


def _guarded(items: Body, loop: Loop, path: Path, work: Work) -> Body:
    """An element is read before the loop only if the loop would have read it."""
    header = loop.header
    is_block = len(loop.lows) > 1 and header.start in {outer.counter for outer in path}
    length = loop.highs[0] - loop.lows[0] if len(loop.lows) == len(loop.highs) == 1 else None
    if not (is_block or (length is not None and dependences.never_negative(length, path))):
        if length is None or not length.atoms <= work.values.keys():
            start = header.start if re.fullmatch(r"\w+", header.start) else f"({header.start})"
            return (Block(editing.replaced(header.test, {header.name: start}), items, loop.above),)
        work.assumes.append(NOT_EMPTY)
    return (dataclasses.replace(items[0], above=loop.above), *items[1:])
