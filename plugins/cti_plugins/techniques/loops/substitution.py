"""Putting one thing for another throughout a body: in its text and in its model together."""

import dataclasses
from collections.abc import Callable, Iterable, Mapping

from cti.source.loops import nest, written
from cti.source.loops.nest import Access, Body, Item, Loop, Step
from cti.source.loops.scope import written_name
from cti.source.polynomial import Polynomial
from cti_plugins.techniques.editing import renaming

Edit = Callable[[str], str]


def each_step(body: Body, change: Callable[[Step], Step]) -> Body:
    return tuple(
        change(item) if isinstance(item, Step) else item.around(each_step(item.body, change))
        for item in body
    )


def in_new_homes(
    body: Body, homes: Mapping[tuple[object, ...], Access], texts: Mapping[str, str]
) -> Body:
    """With other places for some elements or scalars, each used as the old one was."""

    def moved(old: Access) -> Access:
        home = homes.get(old.element)
        if home is None:
            return dataclasses.replace(old, text=renaming.replaced(old.text, texts))
        how = ("typed", "reads", "writes", "is_conditional", "reduction")
        return dataclasses.replace(home, **{name: getattr(old, name) for name in how})

    return each_step(
        body,
        lambda step: dataclasses.replace(
            step,
            text=renaming.replaced(step.text, texts),
            accesses=tuple(map(moved, step.accesses)),
        ),
    )


def renamed_counter(body: Body, old: tuple[str, str], new: tuple[str, str]) -> Body:
    """Each counter is given by its name in the model and in the text."""
    values = {old[0]: Polynomial.of(new[0])}
    return substituted(body, values, lambda text: renaming.replaced(text, {old[1]: new[1]}))


def later_pass(body: Body, loop: Loop, amount: int | str, new_names: Mapping[str, str]) -> Body:
    """As `loop` runs it at a later value of its counter, with other variables and no comments."""
    texts = {written_name(old): new for old, new in new_names.items()}
    by = Polynomial.of(amount)
    values = {loop.counter: Polynomial.of(loop.counter) + by}

    def edit(text: str) -> str:
        return renaming.shifted(renaming.replaced(text, texts), loop.header.name, amount)

    return without_comments(substituted(body, values, edit, new_names))


def substituted(
    body: Body,
    values: Mapping[str, Polynomial],
    edit: Edit,
    new_names: Mapping[str, str] = {},
) -> Body:
    def access(old: Access) -> Access:
        steering = (values[c].atoms if c in values else {c} for c in old.steered_by)
        is_own_region = old.root.removesuffix("[]") == old.region
        return dataclasses.replace(
            old,
            indices=tuple(None if i is None else i.substituted(values) for i in old.indices),
            steered_by=frozenset().union(*steering),
            root=new_names.get(old.root, old.root),
            region=new_names.get(old.region, old.region) if is_own_region else old.region,
            text=edit(old.text),
        )

    def item(old: Item) -> Item:
        if isinstance(old, Step):
            declares = tuple(new_names.get(name, name) for name in old.declares)
            accesses = tuple(map(access, old.accesses))
            return dataclasses.replace(
                old, text=edit(old.text), accesses=accesses, declares=declares
            )
        inside = tuple(map(item, old.body))
        if not isinstance(old, Loop):
            return dataclasses.replace(old, body=inside, condition=edit(old.condition))
        start, limit = (edit(f"[{text}]")[1:-1] for text in (old.header.start, old.header.limit))
        return old.around(
            inside,
            header=old.header.but(start=start, limit=limit),
            lows=tuple(bound.substituted(values) for bound in old.lows),
            highs=tuple(bound.substituted(values) for bound in old.highs),
            private=frozenset(new_names.get(name, name) for name in old.private),
        )

    return tuple(map(item, body))


def without_comments(body: Body) -> Body:
    def bare(item: Item) -> Item:
        if isinstance(item, Step):
            return dataclasses.replace(item, above=(), beside="")
        inside = map(bare, item.body)
        return (
            item.around(inside, above=(), beside="")
            if isinstance(item, Loop)
            else item.around(inside)
        )

    return tuple(map(bare, body))


def header_words(loop: Loop) -> set[str]:
    """The names that its range follows."""
    header = loop.header
    return written.words(f"{header.start} {header.limit} {header.advance}") - {header.name}


def words(body: Iterable[Item]) -> set[str]:
    found: set[str] = set()
    for item in nest.items(tuple(body)):
        if isinstance(item, Loop):
            found |= header_words(item) | {item.header.name}
        else:
            found |= written.words(item.text if isinstance(item, Step) else item.condition)
    return found


def written_names(names: Iterable[str]) -> set[str]:
    return set(map(written_name, names))
