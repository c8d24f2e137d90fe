"""Giving each iteration a place of its own for a scalar, so that its loop can be split."""

import dataclasses
from collections.abc import Mapping, Sequence

from cti.source.loops import dependences, nest, written
from cti.source.loops.dependences import Touch
from cti.source.loops.nest import Access, Body, Item, Loop, Path, Step
from cti.source.loops.scope import written_name
from cti.source.polynomial import Polynomial
from cti_plugins.techniques.loops import fission, strips, substitution
from cti_plugins.techniques.loops.strips import Strips
from cti_plugins.techniques.loops.work import Work, lines
from cti_plugins.techniques.outcomes import RefusedError


def store_directly(loop: Loop, path: Path, wanted: set[int], work: Work) -> Loop:
    """Where `sum` ends up in `c[j]`, which nothing touches meanwhile, `c[j]` can be the sum."""
    inner = tuple(one for one in loop.loops if lines(one) & wanted)
    summed = {a.root for a in nest.accesses(inner) if a.writes and not a.path} & loop.own
    for place, step in enumerate(loop.body):
        read = step.accesses[:-1] if isinstance(step, Step) else ()
        for scalar in (access for access in read if access.root in summed):
            if _can_live_in_its_store(scalar, loop, path, place):
                home = nest.accesses((step,))[-1]
                body = _moved(loop.body, {scalar.root: home}, work)
                kept = (item for item in body if not _does_nothing(item))
                return store_directly(loop.around(kept), path, wanted, work)
    return loop


def _can_live_in_its_store(scalar: Access, loop: Loop, path: Path, place: int) -> bool:
    *others, store = nest.accesses(loop.body[place : place + 1])
    users = [
        n
        for n, item in enumerate(loop.body)
        if any(a.root == scalar.root for a in nest.accesses((item,)))
    ]
    declared_later = substitution.written_names(nest.declared(loop.body[users[0] :]))
    varying = {a.root for a in nest.accesses(loop.body) if a.writes and not a.path}
    declarations = [s for _, s in nest.steps(loop.body) if scalar.root in s.declares]

    def meanwhile(first: Touch, second: Touch) -> str | None:
        starts_the_sum = second.position == (users[0],) and not second.access.writes
        is_between = users[0] <= second.position[0] <= place and not starts_the_sum
        return "true" if first.access is store is not second.access and is_between else None

    return bool(
        store.writes
        and not (store.reads or store.is_conditional or any(a.writes for a in others))
        and store.text
        and store.number == scalar.number
        and store.varies_with(loop.counter)
        and None not in store.indices
        and users[-1] == place
        and sum(a.writes for a in nest.accesses(loop.body[users[0] : users[0] + 1])) <= 1
        and not written.words(store.text) & (declared_later | _not_aliases(loop, varying))
        and all(len(step.declares) == 1 and not step.is_alias for step in declarations)
        and not dependences.within(path, loop, meanwhile)
    )


def _not_aliases(loop: Loop, names: set[str]) -> set[str]:
    aliases = {name for _, step in nest.steps(loop.body) if step.is_alias for name in step.declares}
    return substitution.written_names(names - aliases)


def _does_nothing(item: Item) -> bool:
    is_copy = isinstance(item, Step) and item.copies
    found = [access for access in nest.accesses((item,)) if access.path]  # Indices read sizes.
    is_known = all(None not in access.indices for access in found)
    return is_copy and is_known and len(found) == 2 and found[0].element == found[1].element


def expand(loop: Loop, scalars: Sequence[str], work: Work) -> tuple[Strips, Body]:
    """Strips in which the scalars are arrays, and the declarations of those."""
    if not loop.goes_up:
        raise RefusedError(
            f"{written_name(scalars[0])} needs an array, and the loop does not count up"
        )
    uses = {access.root: access for access in nest.accesses(loop.body)}
    together = (s.declares for _, s in nest.steps(loop.body) if set(s.declares) & set(scalars))
    scalars = list(dict.fromkeys([*scalars, *(name for declares in together for name in declares)]))
    if unfit := [n for n in scalars if n not in uses or uses[n].path or not uses[n].type]:
        raise fission.needs_copies(unfit[0], loop)

    cut = strips.cut(loop, work.plan.strip, work)
    first = cut.blocks.counter
    index = Polynomial.of(loop.counter) - Polynomial.of(first)
    arrays, declarations = {}, []
    for scalar in scalars:
        name = work.names.plain(f"{written_name(scalar)}_of")
        text = work.dialect.element(name, f"{loop.header.name} - {first}")
        arrays[scalar] = dataclasses.replace(
            uses[scalar], root=name, region=name, path="[]", indices=(index,), text=text
        )
        declarations.append(work.dialect.array(uses[scalar].type, name, work.plan.strip))
    strip = cut.strip.around(_moved(loop.body, arrays, work))
    return dataclasses.replace(cut, strip=strip), tuple(declarations)


def _moved(body: Body, homes: Mapping[str, Access], work: Work) -> Body:
    """With the scalars in their new homes. Their declarations become assignments."""
    assigning = substitution.each_step(
        body, lambda s: s if homes.keys().isdisjoint(s.declares) else work.dialect.as_assignment(s)
    )
    return substitution.in_new_homes(
        assigning,
        {
            (scalar, "", ()): dataclasses.replace(home, is_safe=True)
            for scalar, home in homes.items()
        },
        {written_name(scalar): home.text for scalar, home in homes.items()},
    )
