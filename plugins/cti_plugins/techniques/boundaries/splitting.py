"""Choosing the loops to split: hot and long ones, whose interior is rid of boundary conditions."""

import dataclasses
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from cti.codelet.codelet import Codelet
from cti.plugin import api
from cti.source import model as m
from cti.source import reading, tree
from cti.source.analysis import estimate
from cti.source.edits import Edit
from cti.source.loops import aliasing, effects, hiding, screening, written
from cti.source.loops.effects import Effects
from cti.source.loops.macros import Macros
from cti.source.loops.scope import OutOfReachError, Scope
from cti.source.premises import Premise
from cti.source.program import Program
from cti_plugins.techniques.boundaries import copying, ranges, samples, tidying, writing
from cti_plugins.techniques.boundaries.assumptions import Assumptions
from cti_plugins.techniques.boundaries.interior import Interior
from cti_plugins.techniques.boundaries.site import Site
from cti_plugins.techniques.boundaries.terms import Atoms
from cti_plugins.techniques.editing import layout, spelling
from cti_plugins.techniques.outcomes import Note, Outcome

HOT_SHARE = 0.05
LONG = 16


@dataclass
class _Made:
    edits: list[Edit] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
    premises: list[Premise] = field(default_factory=list)
    refusals: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class _Plan:
    site: Site
    assumptions: Assumptions
    body: str
    """The text after the header, without the tests."""

    @property
    def tests(self) -> Counter[m.Span]:
        """A macro or a helper may hold several."""
        return Counter(assumed.test for assumed in self.assumptions.made if assumed.test)


def split(codelet: Codelet) -> Outcome:
    program, made = reading.read(codelet), _Made()
    if program.entry is None or program.problems:
        return Outcome()
    texts, shared = written.texts(codelet.code), Effects(program)
    macros = Macros(texts.values(), reading.parser_flags(codelet.flags))
    taken = macros.given.union(*(written.words(text.code) for text in texts.values()))
    typical, regions = samples.at_loops(codelet, program), aliasing.regions(program)
    hot, is_c = _hot(codelet, program), codelet.language == "c"
    hides_memory = hiding.is_in_reach(program, texts.values())
    for name, function in program.functions.items():
        loops = tree.find(function, m.For)
        if (text := texts.get(function.span.file)) and any(loop.span in hot for loop in loops):
            scope = Scope(program, function, regions[name], effects=shared)
            unknown = samples.Typical({}, None)
            first = Site(loops[0], (), function, scope, text, macros, is_c, hides_memory, unknown)
            _Search(first, typical, hot, made, set(taken)).run()
    premises = list(dict.fromkeys(made.premises))
    return Outcome(made.edits, made.notes, premises=premises, refusals=made.refusals)


def _hot(codelet: Codelet, program: Program) -> set[m.Span]:
    call, costs = estimate.trace(codelet, program).call, dict[m.Span, float]()
    for region in call.walk():
        costs[region.span] = costs.get(region.span, 0) + sum(inner.cost for inner in region.walk())
    return {span for span, cost in costs.items() if cost >= HOT_SHARE * costs[call.span]}


@dataclass
class _Search:
    """Through one function."""

    first: Site
    typical: Mapping[m.Span, samples.Typical]
    hot: set[m.Span]
    made: _Made
    taken: set[str]

    def run(self) -> None:
        """An outer loop is split if that rids it of all the tests that inner ones could lose."""
        sites = list(self._sites(self.first.function.body, ()))
        plans = [plan for site in sites if (plan := self._plan(site))]
        done: list[m.For] = []
        for plan in plans:
            site = plan.site
            inner = (other for other in plans if _holds(site.loop, other.site))
            if any(_holds(loop, site) for loop in done) or any(o.tests - plan.tests for o in inner):
                continue
            try:
                copying.check(site)
                self._write(plan)
                done.append(site.loop)
            except OutOfReachError as error:
                self.made.refusals.append(
                    f"{site.place}: cannot split the boundary conditions off the {site.counter} "
                    f"loop: {error}."
                )

    def _sites(self, body: m.Body, around: tuple[m.For | m.While | m.If, ...]) -> Iterator[Site]:
        for statement in body:
            if isinstance(statement, m.If):
                yield from self._sites(
                    (*statement.then, *statement.otherwise), (*around, statement)
                )
            elif isinstance(statement, m.While):
                yield from self._sites(statement.body, (*around, statement))
            elif isinstance(statement, m.For) and not self._was_split(statement):
                is_new = not any(map(self._was_split, tree.find(statement, m.For)))
                if is_new and statement.span in self.hot and self._is_long(statement):
                    typical = self.typical[statement.span]
                    yield dataclasses.replace(
                        self.first, loop=statement, around=around, typical=typical
                    )
                yield from self._sites(statement.body, (*around, statement))

    def _was_split(self, loop: m.For) -> bool:
        return not self._limits.isdisjoint(effects.names((loop.start, loop.stop)))

    @cached_property
    def _limits(self) -> set[str]:
        """The variables that an earlier split has declared."""
        return {
            declare.variable.name
            for declare in tree.find(self.first.function, m.Declare)
            if any(writing.HAS_INTERIOR in used for used in effects.names(declare))
        }

    def _is_long(self, loop: m.For) -> bool:
        return loop.span in self.typical and (self.typical[loop.span].trips or 0) >= LONG

    def _plan(self, site: Site) -> _Plan | None:
        if screening.excess((site.loop,)) or not site.code(site.loop).startswith("for"):
            return None
        plans = (_simplified(site, on_diagonal) for on_diagonal in (None, False))
        return next(filter(self._gains, plans), None)

    def _gains(self, plan: _Plan) -> bool:
        """Whether a test goes that ran about as often as the innermost statements."""
        loop = plan.site.loop
        made = [assumed for assumed in plan.assumptions.made if assumed.test and assumed.varies]
        has_border = any(loop.variable.name in assumed.claim.atoms for assumed in made)
        if not has_border and self._holds_long_loop(loop):
            return False
        return any(not self._holds_long_loop(assumed.within or loop) for assumed in made)

    def _holds_long_loop(self, loop: m.For) -> bool:
        return any(map(self._is_long, tree.find(loop.body, m.For)))

    def _write(self, plan: _Plan) -> None:
        site, assumptions = plan.site, plan.assumptions
        atoms, interior = assumptions.atoms, ranges.of_interior(site, assumptions)
        writer = writing.Writer(site, atoms, interior, self.taken)
        example = _example(plan)
        if assumptions.diagonal is None:
            self.made.edits.extend(writer.border(plan.body))
            part = "border"
            reason = (
                f"{example} matters only near the edges, yet every pass of the {site.counter} "
                "loop pays for it. In a loop of its own, the interior has plain indices and no "
                "such tests, and can be vectorized."
            )
        else:
            on = _simplified(site, on_diagonal=True)
            if on.assumptions.diagonal != assumptions.diagonal:
                raise OutOfReachError("it has more than one diagonal")
            ranges_on = {assumed.claim for assumed in on.assumptions.made}
            if ranges_on - {assumed.claim for assumed in assumptions.made}:
                raise OutOfReachError("its diagonal has conditions of its own")
            is_idle = not written.blanked(on.body).strip("{}; \t\r\n")
            self.made.edits.extend(writer.diagonal(plan.body, None if is_idle else on.body))
            part = "diagonal"
            reason = (
                f"{example} singles out one pass of the {site.counter} loop, yet every pass "
                "tests it. The ranges before and after that one need no test."
            )
        span = site.loop.span
        self.made.notes.append(Note(part, api.Site(span.file, span.line, span.line), reason))
        self.made.premises.append(Premise("sizes", site.function.name))


def _example(plan: _Plan) -> str:
    """The first test that has text of its own."""
    loop, code = plan.site.loop.span, plan.site.text.code
    inside = (
        s for s in plan.tests if s.file == loop.file and loop.start <= s.start < s.end <= loop.end
    )
    first = min(inside, key=lambda span: (span.start, -span.end), default=None)
    return (
        f"`{spelling.bare(' '.join(code[first.start : first.end].split()))}`" if first else "A test"
    )


def _holds(outer: m.For, site: Site) -> bool:
    return any(statement is outer for statement in site.around)


def _simplified(site: Site, on_diagonal: bool | None) -> _Plan:
    assumptions = Assumptions(Atoms(), site.loop.variable.name, on_diagonal)
    interior, span = Interior(site, assumptions), site.loop.span
    start = site.text.closing(span.start) + 1
    body = layout.spliced(site.text.text, start, span.end, interior.body())
    return _Plan(site, assumptions, tidying.tidied(site, body, interior.indices))
