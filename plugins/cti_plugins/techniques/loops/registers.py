"""Keeping elements in variables: those that stay put in a loop, or that a pass uses repeatedly."""

import dataclasses
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from cti.source.loops import dependences, nest, written
from cti.source.loops.nest import Access, Body, Loop, Path, Step
from cti.source.loops.scope import written_name
from cti.source.premises import Premise
from cti_plugins.techniques.loops import substitution
from cti_plugins.techniques.loops.work import Work

LINE_WIDTH = 72

Uses = Sequence[Access]
"""All the accesses to one element."""


@dataclass(frozen=True)
class Promoted:
    loads: Body
    body: Body
    stores: Body


def outside(loop: Loop, path: Path, work: Work) -> Promoted:
    """The loads go before the loop, and the stores after it."""
    fixed = [
        uses
        for uses in _elements(loop)
        if not uses[0].varies_with(loop.counter)
        and loop.header.name not in written.words(uses[0].text)
        and _is_undisturbed(uses, loop, path, shared=len(path))
    ]
    return _in_variables(fixed, loop.body, work)


def within(loop: Loop, path: Path, work: Work) -> Loop:
    steps = [step for _, step in nest.steps(loop.body)]
    repeated = [
        uses
        for uses in _elements(loop)
        if sum(any(use in uses for use in step.accesses) for step in steps) > 1
        and _is_undisturbed(uses, loop, path, shared=len(path) + 1)
    ]
    found = _in_variables(repeated, loop.body, work)
    return loop.around((*found.loads, *found.body, *found.stores))


def _elements(loop: Loop) -> Iterator[Uses]:
    """Those that each pass reads before it writes them, and that text can stand for."""
    found = defaultdict(list)
    for access in nest.accesses(loop.body):
        if access.indices and None not in access.indices:
            found[access.element].append(access)
    inner = [item for item in nest.items(loop.body) if isinstance(item, Loop)]
    local = substitution.written_names(nest.declared(loop.body)) | {o.header.name for o in inner}
    code = " ".join(step.text for _, step in nest.steps(loop.body))
    for uses in found.values():
        is_plain = all(
            use.text
            and not written.words(use.text) & local
            and not re.search(rf"(?<!&)&[ (]*{re.escape(use.text)}", code)
            for use in uses
        )
        if is_plain and uses[0].type and uses[0].reads and _is_certain(uses):
            yield uses


def _is_certain(uses: Uses) -> bool:
    """Whether the element can be loaded, and if need be stored, whatever the conditions."""
    return all(use.is_safe for use in uses) or not all(use.is_conditional for use in uses)


def _is_undisturbed(uses: Uses, loop: Loop, path: Path, shared: int) -> bool:
    """Whether no other access can be to this element, unless both only read."""
    writes = any(use.writes for use in uses)
    return not any(
        dependences.can_meet(uses[0], other, (*path, loop), shared)
        for other in dependences.touches(loop.body)
        if (writes or other.access.writes) and other.access.element != uses[0].element
    )


def _in_variables(elements: Sequence[Uses], body: Body, work: Work) -> Promoted:
    loads: dict[tuple[str, bool], dict[str, Access]] = defaultdict(dict)
    stores, texts, homes = [], {}, {}
    for uses in elements:
        first, writes = uses[0], any(use.writes for use in uses)
        if all(use.is_conditional for use in uses) and not writes:
            array = written_name(first.root)
            work.assumes.append(f"{array} can be read even where a test of the data skips that.")
            work.premises.append(Premise("readable", array=array))
        name = work.names.numbered(written_name(first.root).lower())
        homes[first.element] = Access(name, name, text=name, type=first.type, number=first.number)
        texts.update(dict.fromkeys((use.text for use in uses), name))
        read = dataclasses.replace(first, reads=True, writes=False, reduction="")
        loads[first.type, not writes][name] = read
        if writes:
            store = dataclasses.replace(read, reads=False, writes=True)
            stores.append(Step(work.dialect.assignment(first.text, name), (store,)))
    declarations = (
        dataclasses.replace(
            work.dialect.variables(kind, {name: a.text for name, a in line.items()}, const=const),
            accesses=tuple(line.values()),
        )
        for (kind, const), reads in loads.items()
        for line in _in_lines(reads)
    )
    return Promoted(
        tuple(declarations), substitution.in_new_homes(body, homes, texts), tuple(stores)
    )


def _in_lines(reads: dict[str, Access]) -> list[dict[str, Access]]:
    found: list[dict[str, Access]] = []
    for name, read in reads.items():
        line = {**found[-1], name: read} if found else {}
        if line and sum(len(n) + len(a.text) + 5 for n, a in line.items()) <= LINE_WIDTH:
            found[-1] = line
        else:
            found.append({name: read})
    return found
