"""Giving each iteration a place of its own for a scalar, so that its loop can be split."""

import dataclasses
import re
from collections.abc import Mapping, Sequence

from cti.source.loops import nest, written
from cti.source.loops.nest import Access, Body, Header, Loop, Step
from cti.source.loops.scope import written_name
from cti.source.polynomial import Polynomial
from cti_plugins.techniques.loops import editing
from cti_plugins.techniques.loops.work import RefusedError, lines

BLOCK = 512
"""Iterations at a time: long enough for vectors, and short enough for the stack and the cache."""


def store_directly(loop: Loop, wanted: set[int]) -> Loop:
    """Where `sum` ends up in `c[j]`, which nothing touches before, `c[j]` can be the sum."""
    local = nest.declared(loop.body)
    for place, step in enumerate(loop.body):
        if not (isinstance(step, Step) and step.copies):
            continue
        scalar, *_, element = step.accesses
        before, after = loop.body[:place], loop.body[place + 1 :]
        users = (item for item in before if isinstance(item, Loop) and lines(item) & wanted)
        if (
            scalar.root in loop.private | local
            and not scalar.path
            and any(access.root == scalar.root for access in nest.accesses(tuple(users)))
            and all(access.root != scalar.root for access in nest.accesses(after))
            and not any(map(element.may_overlap, nest.accesses(before)))
            and element.text
            and None not in element.indices
            and not written.words(element.text) & set(map(written_name, local))
            and all(
                len(s.declares) == 1 and not s.is_alias
                for _, s in nest.steps(before)
                if scalar.root in s.declares
            )
            and not (any(step.above) or step.beside)
        ):
            return store_directly(
                loop.around((*_moved(before, {scalar.root: element}), *after)), wanted
            )
    return loop


def expand(loop: Loop, scalars: Sequence[str], names: editing.Names) -> tuple[Loop, Body, Loop]:
    """A loop over blocks, the declarations that start its body, and the loop over one block."""
    header, test = loop.header, editing.upward_test(loop)
    if test is None or test[0]:
        raise RefusedError(
            f"{written_name(scalars[0])} needs an array, and the loop does not count up"
        )
    uses = {access.root: access for access in nest.accesses(loop.body)}
    together = (s.declares for _, s in nest.steps(loop.body) if set(s.declares) & set(scalars))
    scalars = list(dict.fromkeys([*scalars, *(name for declares in together for name in declares)]))
    if unfit := [n for n in scalars if n not in uses or uses[n].path or not uses[n].type]:
        raise RefusedError(f"{written_name(unfit[0])} would need a copy for each iteration")

    _, relation, limit = test
    first = names.plain(f"{header.name}_first")
    last = names.plain(f"{header.name}_{'end' if relation == '<' else 'last'}")
    kind = header.declaration or loop.counter_type
    reach = f"{first} + {BLOCK - (relation == '<=')}"
    declarations = [
        Step(
            f"const {kind} {last} = {reach} < {limit} ? {reach} : {limit};",
            (),
            (last,),
            is_alias=True,
        )
    ]
    index = Polynomial.of(loop.counter) - Polynomial.of(first)
    arrays = {}
    for scalar in scalars:
        name = names.plain(f"{written_name(scalar)}_of")
        text = f"{name}[{header.name} - {first}]"
        arrays[scalar] = dataclasses.replace(
            uses[scalar], root=name, region=name, path="[]", indices=(index,), text=text
        )
        declarations.append(Step(f"{uses[scalar].type} {name}[{BLOCK}];", (), (name,)))

    over_blocks = Header(
        kind, first, header.start, f"{first} {relation} {limit}", f"{first} += {BLOCK}"
    )
    blocks = loop.around((), counter=first, header=over_blocks, step=BLOCK, beside="")
    strip = loop.around(
        _moved(loop.body, arrays),
        header=header.but(start=first, test=f"{header.name} {relation} {last}"),
        lows=(*loop.lows, Polynomial.of(first)),
        highs=(*loop.highs, Polynomial.of(first) + (BLOCK - 1)),
        above=(),
    )
    return blocks, tuple(declarations), strip


def _moved(body: Body, homes: Mapping[str, Access]) -> Body:
    """With the scalars in their new homes. Their declarations become assignments."""
    texts = {written_name(scalar): home.text for scalar, home in homes.items()}

    def move(step: Step) -> Step:
        if not homes.keys().isdisjoint(step.declares):
            step = _as_assignment(step)
        return editing.edited(
            step,
            lambda text: editing.replaced(text, texts),
            lambda old: editing.standing_in(homes[old.root], old) if old.root in homes else old,
        )

    return editing.each_step(body, move)


def _as_assignment(step: Step) -> Step:
    """`double x = 0, y = 0;` is `x = 0, y = 0;`, and `double x;` is nothing."""
    names, code = [written_name(name) for name in step.declares], written.blanked(step.text)
    given = [re.search(rf"\b{name}\s*=(?!=)", code) for name in names]
    if re.fullmatch(r"[\w\s,:]+;", code):
        return Step("", is_alias=True, above=step.above)
    if (
        not all(given)
        or "{" in code
        or not given[0]
        or not re.fullmatch(r"[\w\s:]+", code[: given[0].start()])
    ):
        raise RefusedError(f"the declaration of {names[0]} cannot be made an assignment")
    return dataclasses.replace(
        step, text=step.text[given[0].start() :], declares=(), is_alias=False
    )
