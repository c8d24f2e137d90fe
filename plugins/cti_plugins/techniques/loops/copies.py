"""Writing out the passes of a jammed loop, each with variables of its own."""

import itertools
from collections.abc import Iterator
from functools import cached_property

from cti.source.loops import nest, written
from cti.source.loops.nest import Block, Body, Header, Item, Loop, Step
from cti.source.loops.scope import written_name
from cti.source.polynomial import Polynomial
from cti_plugins.techniques.editing import spelling
from cti_plugins.techniques.loops import accumulators, substitution
from cti_plugins.techniques.loops.work import Work
from cti_plugins.techniques.outcomes import RefusedError


class Copies:
    def __init__(self, loop: Loop, count: int, work: Work) -> None:
        self._loop, self._work = loop, work
        self.base = f"{loop.header.name}__base"
        """Stands for the counter's value in the first pass, until all are written out."""
        self.amounts = [n * loop.step for n in range(count)]
        used = {access.root for access in nest.accesses(loop.body)}
        self._own = sorted(loop.private & used - nest.declared(loop.body))
        self._undeclared = list(self._own)
        self._sums = accumulators.sums(loop)
        self._counters = {item.counter for item in nest.items(loop.body) if isinstance(item, Loop)}
        for _, step in nest.steps(loop.body):
            if self._counters & set(step.declares):
                if not self._is_for_all(step):
                    raise RefusedError("a counter is declared together with other variables")
            elif not step.is_alias or written.words(step.text) & self.moving:
                self._own += step.declares

    @property
    def moving(self) -> set[str]:
        """The names whose values differ from pass to pass."""
        return {self._loop.header.name, *substitution.written_names(self._own)}

    def is_shared(self, item: Item) -> bool:
        """Whether it is a loop that runs once for all passes."""
        return isinstance(item, Loop) and not substitution.header_words(item) & self.moving

    def shared(self, body: Body) -> Body:
        """Without the loops that each pass runs alone."""
        kept = (item for item in body if isinstance(item, Step) or self.is_shared(item))
        return tuple(i if isinstance(i, Step) else i.around(self.shared(i.body)) for i in kept)

    def interleaved(self, body: Body) -> Body:
        types = {access.root: access.type for access in nest.accesses(body)}
        if not all(types[name] for name in self._undeclared):
            raise RefusedError("one of its variables has a type that cannot be named")
        written_out = tuple(self._interleaved(body, body))
        used = {access.root for access in nest.accesses(written_out)}
        declarations = (
            self._work.dialect.variables(types[name], dict.fromkeys(new, ""))
            for name in self._undeclared
            if (new := [r[name] for r in self._renamings[1:] if r[name] in used])
        )
        before, after = [], []
        for name, total in self._sums.items():
            if parts := [r[name] for r in self._renamings[1:] if r[name] in used]:
                before.append(self._work.dialect.variables(total.type, dict.fromkeys(parts, "0")))
                after.append(accumulators.total(total, parts, self._work))
        return (*declarations, *before, *written_out, *after)

    @cached_property
    def _renamings(self) -> list[dict[str, str]]:
        names = [*self._own, *self._sums]
        found: list[dict[str, str]] = [{}]
        for _ in self.amounts[1:]:  # Namesakes in neighbouring loops stay namesakes.
            new = {
                n: self._work.names.numbered(n, 1) for n in dict.fromkeys(map(written_name, names))
            }
            found.append({name: new[written_name(name)] for name in names})
        return found

    def _interleaved(self, body: Body, whole: Body) -> Iterator[Item]:
        """Each run of statements is repeated for each copy; each shared loop is there once."""
        for is_shared, found in itertools.groupby(body, self.is_shared):
            run = tuple(
                i for item in found for i in (item.body if isinstance(item, Block) else [item])
            )
            if is_shared:
                for loop in nest.loops_of(run):
                    new = {
                        n for r in self._renamings for old, n in r.items() if old in loop.private
                    }
                    yield loop.around(
                        self._interleaved(loop.body, whole), private=loop.private | new
                    )
            elif nest.loops_of(run) and self._is_self_contained(run, whole):
                yield self._one_after_another(run)
            else:
                for amount, renaming in zip(self.amounts, self._renamings, strict=True):
                    yield from self._copy(run, amount, renaming)

    def _copy(self, run: Body, amount: int, renaming: dict[str, str]) -> Iterator[Item]:
        if amount:
            own = tuple(i for i in run if not (isinstance(i, Step) and self._is_for_all(i)))
            run = substitution.later_pass(own, self._loop, amount, renaming)
        return (item for item in run if not self._never_runs(item))

    def _never_runs(self, item: Item) -> bool:
        if not (isinstance(item, Loop) and item.is_counted):
            return False
        first = {self.base: Polynomial.of(self._loop.counter)}
        return ((item.highs[0] - item.lows[0]).substituted(first).constant or 0) < 0

    def _is_for_all(self, step: Step) -> bool:
        """Whether one copy of it serves every pass."""
        only_counters = step.declares and self._counters.issuperset(step.declares)
        return bool(only_counters or step.is_alias) and set(step.declares).isdisjoint(self._own)

    def _is_self_contained(self, run: Body, whole: Body) -> bool:
        """Whether it shares no variable of a pass with the rest."""
        inside = [id(step) for _, step in nest.steps(run)]
        others = [step for _, step in nest.steps(whole) if id(step) not in inside]
        outside = {a.root for a in nest.accesses(tuple(others))} & set(self._undeclared)
        outside |= nest.declared(tuple(others)) - nest.declared(run)
        names = substitution.written_names(outside & set(self._own))
        own = [id(item) for item in nest.items(run)]
        loops = (i for i in nest.items(whole) if isinstance(i, Loop) and id(i) not in own)
        elsewhere = substitution.words(others).union(*map(substitution.header_words, loops))
        declared = nest.declared(tuple(i for i in run if isinstance(i, Step)))
        needed = elsewhere & substitution.written_names(declared)
        return not (substitution.words(run) & names or needed)

    def _one_after_another(self, run: Body) -> Loop:
        loop, base = self._loop, self.base
        name, count = self._work.names.plain(loop.header.name * 2), len(self.amounts)
        kind = loop.header.declaration or loop.counter_type
        if loop.step > 0:
            header = Header(kind, name, base, "<", spelling.plus(base, count))
        else:
            header = Header(kind, name, base, ">", base, offset=count)
        return loop.around(
            substitution.renamed_counter(run, (loop.counter, loop.header.name), (name, name)),
            counter=name,
            is_minor=True,
            header=header,
            lows=(Polynomial.of(base) + min(self.amounts),),
            highs=(Polynomial.of(base) + max(self.amounts),),
            above=(),
            beside="",
        )
