"""Choosing the loops of a codelet that become kernels, and saying why the others stay."""

import itertools
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from cti.plugin.api import Codelet, Site
from cti.source import build, reading, tree
from cti.source import model as m
from cti.source.loops import aliasing, c_text, nest, sizes
from cti.source.loops.building import Groups, as_written, counter_range
from cti.source.loops.c_text import CText
from cti.source.loops.indexing import Indexing
from cti.source.loops.nest import NO_HEADER, Loop, Path
from cti.source.loops.scope import OutOfReachError, Scope
from cti.source.typed import line_ends_in
from cti_plugins.techniques.port import closures, independence
from cti_plugins.techniques.port.independence import Independent
from cti_plugins.techniques.port.regions import (
    Kernel,
    Launch,
    Region,
    Repeat,
    Selection,
    kernels_of,
)

FEWEST_TRIPS = 8
"""A shorter loop fills no gang. It is taken only if it runs once, and holds none that is better."""
UNKNOWN_LOOP = Loop("pass__", "", NO_HEADER, (), (), 1)
OTHER_OPENMP = re.compile(r"#\s*pragma\s+omp\s+(?!parallel\s+for|simd|declare).*")
SHARES_A_LOOP = re.compile(r"omp\s+parallel")
OTHER_DIRECTIVE = re.compile(r"^[ \t]*#(?!\s*pragma)|_Pragma", re.MULTILINE)


@dataclass(frozen=True)
class Policy:
    takes_inner: bool = False
    """Whether a parallel loop gives way to those inside it."""
    most_launches: float = math.inf
    copies: bool = False
    """Whether arrays go to a device. Kernels that follow one another then share their transfers."""


def typed(body: m.Body) -> Groups:
    """Without the front end's temporaries, as for a switch, which span their whole function."""
    own = (s for s in body if not (isinstance(s, m.Declare) and "held__" in s.variable.name))
    return as_written(tuple(own))


def select(codelet: Codelet, policy: Policy, barred: Mapping[m.Span, str]) -> Selection:
    """`barred` are loops that are known not to translate, with why."""
    program, chosen = reading.read(codelet), Selection()
    if program.entry is None or program.problems:
        for problem in program.problems[:1]:
            chosen.left[problem.file or codelet.manifest.sources[0], problem.line] = problem.message
        return chosen
    entry = program.entry
    program, chosen.texts = c_text.read(codelet, program)
    regions = aliasing.regions(program)
    uses = sizes.uses(program, _values(codelet, program.functions[entry]))
    on_the_host = [entry]
    for name in on_the_host:
        function = program.functions[name]
        scope = chosen.scopes[name] = Scope(program, function, regions[name], uses[name])
        if (text := chosen.texts.get(function.span.file)) is None:
            continue
        search = _Search(function, scope, text, policy, barred, chosen)
        try:
            text.check_function(function, program)
            if "-fopenmp" in codelet.flags and (found := OTHER_OPENMP.search(text.code)):
                raise OutOfReachError(f"`{found[0].strip()}` may have several threads run it")
            search.keep(search.launches(function.body, ()))
        except OutOfReachError as error:
            chosen.left[text.file, function.span.line] = str(error)
        on_the_host += [one for one in dict.fromkeys(search.calls) if one not in on_the_host]
    chosen.regions.sort(key=lambda one: (one.function.span.file, one.body[0].loop.span.start))
    return chosen


def _values(codelet: Codelet, entry: m.Function) -> dict[str, int]:
    known = codelet.named_integers
    pairs = zip(entry.parameters, codelet.manifest.arguments, strict=False)
    return (
        known
        if codelet.manifest.wrapper
        else {p.name: known[a.name] for p, a in pairs if a.name in known}
    )


@dataclass
class _Search:
    function: m.Function
    scope: Scope
    text: CText
    policy: Policy
    barred: Mapping[m.Span, str]
    chosen: Selection
    calls: list[str] = field(default_factory=list)
    """The functions that what stays on the host calls."""

    def keep(self, found: Sequence[Launch | None]) -> None:
        """None stands for the host's own statements, which end a region."""
        run: list[Launch] = []
        for one in (*found, None):
            if run and not (one and self._can_share([*run, one])):
                self.chosen.regions.append(Region(self.function, tuple(run)))
                run = []
            run += [one] if one else []

    def launches(self, body: m.Body, outside: Path) -> list[Launch | None]:
        found: list[Launch | None] = []
        for _, (*before, last) in typed(body):
            if isinstance(last, m.For) and all(_only_declares(one) for one in before):
                found.append(self._loop(last, outside))
                continue
            found.append(None)
            for statement in (*before, last):
                self._on_the_host(statement, outside)
        return found

    def _on_the_host(self, statement: m.Statement, outside: Path) -> None:
        if isinstance(statement, m.For | m.While):
            self._leave(
                statement, "it does not count from a start to a limit. Write it as a plain for loop"
            )
            self.keep(self.launches(statement.body, (*outside, UNKNOWN_LOOP)))
        elif isinstance(statement, m.If):
            self.keep(self.launches(statement.then, outside))
            self.keep(self.launches(statement.otherwise, outside))
        else:
            self.calls += [call.function for call in tree.find(statement, m.Call)]

    def _loop(self, loop: m.For, outside: Path) -> Launch | None:
        try:
            return self._kernel(loop, outside)
        except OutOfReachError as error:
            self._leave(loop, str(error))
        if _is_threaded(loop):
            return None
        inside = self.launches(loop.body, (*outside, self._range(loop, outside)))
        whole = Repeat(loop, tuple(filter(None, inside)))
        if inside and all(inside) and self._is_plain(loop) and self._can_share([whole]):
            return whole
        self.keep(inside)
        return None

    def _kernel(self, loop: m.For, outside: Path) -> Kernel:
        if why := self.barred.get(loop.span):
            raise OutOfReachError(why)
        if not self._is_plain(loop):
            raise OutOfReachError("a macro makes it, or it holds a directive. Write it out")
        first = independence.judge(loop, outside, self.scope, self.text)
        loops = self._collapsed(first, outside)
        trips = self._trips((*outside, *(one.analysed for one in loops)))
        launches = self.scope.use.runs * math.prod(trips[: len(outside)])
        is_short = math.prod(trips[len(outside) :]) < FEWEST_TRIPS
        may_yield = (self.policy.takes_inner or is_short) and not _is_threaded(loop)
        if may_yield and self._holds_better(loops, outside):
            raise OutOfReachError("it is parallel, and the loops inside it go in its place")
        if launches > self.policy.most_launches or (is_short and launches > 1):
            raise OutOfReachError(
                f"it is parallel, but would be started about {launches:,.0f} times in a call, for "
                f"{math.prod(trips[len(outside) :]):,.0f} iterations each. Move it outward"
            )
        pairs = list(zip(loops, trips[len(outside) :], strict=True))
        lanes = min(reversed(pairs), key=lambda pair: _lane_cost(first.analysed, *pair))[0]
        order = [one.loop for one in loops if one is not lanes] + [lanes.loop]
        span = loop.span
        site = Site(
            span.file,
            span.line,
            span.line + line_ends_in(self.text.text[span.start : span.end]),
        )
        closure = closures.close(order, loops[-1].loop.body, first.sums, self.scope)
        if self.policy.copies and any(isinstance(a.host, m.Element) for a in closure.arrays):
            raise OutOfReachError("it takes a row from a table of pointers. Index one flat array")
        return Kernel(loop, closure, site, tuple(a for one in loops for a in one.assumes))

    def _collapsed(self, first: Independent, outside: Path) -> list[Independent]:
        """With the parallel loops that it holds and nothing else, if their ranges are fixed."""
        loops = [first]
        while len(loops) < 3:
            *before, inner = loops[-1].loop.body or (None,)
            if not isinstance(inner, m.For) or not all(map(_only_declares, before)):
                break
            indexing = Indexing(self.scope, (first.loop,))
            bounds = (inner.start, inner.stop)
            if any(indexing.counters_in(b) or not indexing.is_unchanged(b) for b in bounds):
                break
            found = self._judged(inner, (*outside, *(one.analysed for one in loops)))
            if found is None or not set(found.sums) <= set(first.sums):
                break
            loops.append(found)
        return loops

    def _holds_better(self, loops: Sequence[Independent], outside: Path) -> bool:
        def holds(body: m.Body, path: Path) -> bool:
            for inner in (one for one in body if isinstance(one, m.For)):
                deeper = (*path, self._range(inner, path))
                is_long = self._trips(deeper)[-1] >= FEWEST_TRIPS
                if (is_long and self._judged(inner, path)) or holds(inner.body, deeper):
                    return True
            return False

        return holds(loops[-1].loop.body, (*outside, *(one.analysed for one in loops)))

    def _judged(self, loop: m.For, outside: Path) -> Independent | None:
        try:
            return independence.judge(loop, outside, self.scope, self.text)
        except OutOfReachError:
            return None

    def _can_share(self, body: Sequence[Launch]) -> bool:
        """Whether the host has nothing to read or to work out between their kernels."""
        found = [kernel.closure for kernel in kernels_of(body)]
        if not self.policy.copies or any(one.sums or not one.is_settled for one in found):
            return False
        between = self.text.code[body[0].loop.span.start : body[-1].loop.span.end]
        arrays = {array.name for one in found for array in one.arrays}
        regions = self.scope.regions.among(arrays)
        return (
            not OTHER_DIRECTIVE.search(between)
            and _is_balanced(between)
            and len(set(regions.values())) == len(arrays)
            and all(self._is_repeatable(one) for one in body if isinstance(one, Repeat))
        )

    def _is_repeatable(self, repeat: Repeat) -> bool:
        loop = repeat.loop
        plain = (m.Name, m.Constant, m.Binary, m.Unary, m.Cast)
        return independence.counts(loop, self.scope) and all(
            isinstance(node, plain) for node in tree.walk((loop.start, loop.stop))
        )

    def _is_plain(self, loop: m.For) -> bool:
        code = self.text.code[loop.span.start : loop.span.end]
        is_written = loop.span.file == self.text.file and re.match(r"for\s*\(", code)
        return bool(is_written) and code[-1] in ";}" and not OTHER_DIRECTIVE.search(code)

    def _range(self, loop: m.For, outside: Path) -> Loop:
        """As far as constants, sizes and the counters around it give it."""
        empty = m.For(loop.variable, loop.start, loop.stop, loop.step, ())
        step, around = build.whole(loop.step) or 0, {one.counter for one in outside}
        lows, highs = (
            tuple(b for b in bounds if self.scope.changed.isdisjoint(b.atoms - around))
            for bounds in counter_range(empty, step, Indexing(self.scope, (empty,)))
        )
        return Loop(loop.variable.name, "", NO_HEADER, lows, highs, step or 1)

    def _trips(self, path: Path) -> list[float]:
        return nest.trips(path, self.scope.use.values)

    def _leave(self, loop: m.For | m.While, why: str) -> None:
        self.chosen.left.setdefault((loop.span.file, loop.span.line), why)


def _is_threaded(loop: m.For) -> bool:
    """Several threads would call a port inside it at once."""
    return any(map(SHARES_A_LOOP.search, loop.pragmas))


def _only_declares(statement: m.Statement | None) -> bool:
    return isinstance(statement, m.Declare) and statement.value is None


def _is_balanced(code: str) -> bool:
    """The model has no blocks, so two statements that follow each other may not share theirs."""
    steps = (1 if brace == "{" else -1 for brace in re.findall(r"[{}]", code))
    depths = list(itertools.accumulate(steps, initial=0))
    return min(depths) == depths[-1] == 0


def _lane_cost(whole: Loop, loop: Independent, trips: float) -> float:
    """Of giving its iterations to neighbouring lanes: each gather and scatter, by its depth."""
    counter, cost = loop.analysed.counter, 0.0
    for path, step in nest.steps(whole.body):
        for access in (one for one in step.accesses if one.path and one.varies_with(counter)):
            *rows, last = access.indices
            stride = last and last.coefficient(counter)
            in_rows = any(row is None or counter in row.atoms for row in rows)
            is_unit = stride and not stride.atoms and abs(stride.offset) == 1 and not in_rows
            cost += (1 if is_unit else 8 if access.writes else 4) * 8 ** len(path)
    return cost * max(1, FEWEST_TRIPS * 2 / trips)
