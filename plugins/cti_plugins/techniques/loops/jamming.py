"""Unroll-and-jam: several iterations of an outer loop share one pass of the loops inside it."""

import dataclasses
import itertools
from collections.abc import Iterator, Mapping, Sequence

from cti.source.loops import dependences, nest, written
from cti.source.loops.dependences import Touch
from cti.source.loops.nest import Access, Body, Item, Loop, Path, Step
from cti.source.loops.scope import written_name
from cti.source.polynomial import Polynomial
from cti_plugins.techniques.loops import costs, editing
from cti_plugins.techniques.loops.work import RefusedError, Work, lines, trips

COPIES = 4
MOST_IN_INNERMOST, MOST_IN_ALL = 24, 64
"""Statements, after copying. More would spill registers, and tire a reader."""

Renaming = Mapping[str, str]


def jam(item: Item, path: Path, work: Work) -> Body:
    """From the outside in, so that the outer loops' reuse is taken first."""
    if not isinstance(item, Loop):
        return (item,)
    loop = item
    rest: Body = ()
    if (reason := _benefit(loop, work)) and trips((*path, loop), work.values)[-1] >= 2 * COPIES:
        try:
            loop, rest = _jammed(loop, path, work.names), (_remainder(loop),)
            work.moved_lines |= lines(loop)
            work.did("jam", item, reason)
        except RefusedError as error:
            work.could_not(f"unroll and jam the {loop.header.name} loop", loop, error)
    return (
        loop.around(new for inner in loop.body for new in jam(inner, (*path, loop), work)),
        *rest,
    )


def is_remainder(item: Item) -> bool:
    """It goes on where the loop before it stopped."""
    return isinstance(item, Loop) and bool(item.header.test) and not item.header.start


def _benefit(loop: Loop, work: Work) -> str | None:
    leaves = [leaf for _, leaf in nest.innermost(loop) if leaf is not loop]
    sizes = [sum(not step.is_alias for _, step in nest.steps(one.body)) for one in (loop, *leaves)]
    if not leaves or COPIES * sizes[0] > MOST_IN_ALL or COPIES * max(sizes[1:]) > MOST_IN_INNERMOST:
        return None
    if editing.upward_test(loop) is None:
        return None
    passes = f"{COPIES} passes of the {loop.header.name} loop"
    for leaf in (leaf for leaf in leaves if work.is_hot(leaf) and not costs.is_short(leaf)):
        found = nest.accesses(leaf.body)
        if not any(access.varies_with(loop.counter) for access in found):
            continue
        private = leaf.private | nest.declared(leaf.body)
        if costs.waiting(found, leaf.counter, private, may_reorder_sums=False) > costs.ADJACENT:
            waiting = f"Each pass of the {leaf.header.name} loop waits for the one before"
            return f"{waiting}, so {passes} run side by side."
        for access in found:
            if access.varies_with(leaf.counter) and not access.varies_with(loop.counter):
                return f"{passes} share one trip through `{written_name(access.root)}`."
    return None


def _jammed(loop: Loop, path: Path, names: editing.Names) -> Loop:
    own = _own_variables(loop)
    moving = {loop.header.name, *map(written_name, own)}
    for inside, _ in nest.steps(loop.body):
        if ragged := [inner for inner in inside if editing.header_words(inner) & moving]:
            raise RefusedError(f"the range of {ragged[0].header.name} differs from pass to pass")
    if found := dependences.carried(path, loop, lambda a, b: _overtakes(a, b, loop, len(path))):
        raise RefusedError(found)
    types = {access.root: access.type for access in nest.accesses(loop.body)}
    undeclared = [name for name in own if name not in nest.declared(loop.body)]
    if not all(types[name] for name in undeclared):
        raise RefusedError("one of its variables has a type that cannot be named")

    renamings = [{}, *({name: names.numbered(name, 1) for name in own} for _ in range(1, COPIES))]
    declarations = []
    for name in undeclared:
        copies = tuple(renaming[name] for renaming in renamings[1:])
        declarations.append(Step(f"{types[name]} {', '.join(copies)};", (), copies))
    offset, relation, limit = editing.upward_test(loop) or (0, "", "")
    name = loop.header.name
    return loop.around(
        (*declarations, *_interleaved(loop.body, loop, renamings)),
        header=loop.header.but(
            test=f"{name} + {offset + COPIES - 1} {relation} {limit}", advance=f"{name} += {COPIES}"
        ),
        highs=tuple(high - (COPIES - 1) for high in loop.highs),
        step=COPIES,
    )


def _remainder(loop: Loop) -> Loop:
    body = editing.each_step(loop.body, lambda step: dataclasses.replace(step, above=(), beside=""))
    return loop.around(body, header=loop.header.but(declaration="", start=""), above=(), beside="")


def _own_variables(loop: Loop) -> list[str]:
    """Those that each copy needs for itself."""
    used = {access.root for access in nest.accesses(loop.body)}
    own = sorted(loop.private & used - nest.declared(loop.body))
    for _, step in nest.steps(loop.body):
        moving = {loop.header.name, *map(written_name, own)}
        if not step.is_alias or written.words(step.text) & moving:
            own += step.declares
    return own


def _overtakes(first: Touch, second: Touch, loop: Loop, depth: int) -> str | None:
    """When `second`, of a later copy, would run before `first`."""
    ways, body = [], loop.body
    same: list[str] = []
    for level, (here, there) in enumerate(zip(first.position, second.position, strict=False), 1):
        inner = body[here]
        if here != there or not isinstance(inner, Loop):
            if any(isinstance(item, Loop) for item in body[there : here + 1]) and there < here:
                ways.append(" and ".join([*same, "true"]))
            break
        ways.append(" and ".join([*same, dependences.runs_before(depth + level, inner, "t", "s")]))
        same.append(f"s{depth + level} = t{depth + level}")
        body = inner.body
    either = " or ".join(f"({way})" for way in ways)
    return f"t{depth} - s{depth} < {COPIES} and ({either})" if ways else None


def _interleaved(body: Body, loop: Loop, renamings: Sequence[Renaming]) -> Iterator[Item]:
    """Each run of statements is repeated for each copy; each loop is there once."""
    for is_loop, run in itertools.groupby(body, lambda item: isinstance(item, Loop)):
        items = list(run)
        for copy, renaming in enumerate(renamings[:1] if is_loop else renamings):
            for item in items:
                if isinstance(item, Loop):
                    copies = {
                        new for r in renamings for old, new in r.items() if old in item.private
                    }
                    yield item.around(
                        _interleaved(item.body, loop, renamings), private=item.private | copies
                    )
                elif isinstance(item, Step) and not copy:
                    yield item
                elif isinstance(item, Step) and (
                    not item.is_alias or renaming.keys() & set(item.declares)
                ):
                    yield _copy(item, loop, copy, renaming)


def _copy(step: Step, loop: Loop, amount: int, renaming: Renaming) -> Step:
    later = {loop.counter: Polynomial.of(loop.counter) + amount}
    texts = {written_name(old): new for old, new in renaming.items()}

    def change(access: Access) -> Access:
        indices = tuple(None if i is None else i.substituted(later) for i in access.indices)
        name = renaming.get(access.root)
        return dataclasses.replace(
            access, indices=indices, root=name or access.root, region=name or access.region
        )

    copied = editing.edited(
        step,
        lambda text: editing.shifted(editing.replaced(text, texts), loop.header.name, amount),
        change,
    )
    declares = tuple(renaming[name] for name in step.declares)
    return dataclasses.replace(copied, declares=declares, above=(), beside="")
