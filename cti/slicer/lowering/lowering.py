"""The lowering of a class's kernels, step by step."""

import dataclasses
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from cti.slicer import kernels
from cti.slicer.checking import independence, instances
from cti.slicer.checking.touches import Tracer
from cti.slicer.checking.updates import Update
from cti.slicer.kernels import Growth, Kernel, Stage
from cti.slicer.lowering import addresses, constants, estimates, loops, staging, tidying
from cti.slicer.lowering.combining import Combiner
from cti.slicer.lowering.effects import Effects
from cti.slicer.lowering.placing import Placer
from cti.slicer.lowering.specializing import Specializer
from cti.slicer.refusal import RefusalError, refusal
from cti.slicer.text import Texts
from cti.source import build, tree
from cti.source import model as m
from cti.source.classes import description
from cti.source.classes.description import Class, Remark

ANY_ORDER = "the items of this push_back may come in any order."


@dataclass(frozen=True)
class Lowered:
    kernels: tuple[Kernel, ...]
    orders: dict[str, tuple[m.Function, ...]]
    """For each comparison that a sort uses, its helpers and then itself."""
    warnings: tuple[Remark, ...]


def lower(source: Class, texts: Texts, earlier: Iterable[Remark]) -> Lowered:
    """Every kernel is tried, so that one message names all that have to change."""
    refusals, drafts = [*source.refusals, *earlier], []
    for kernel in source.kernels:
        try:
            drafts.append(_Draft(source, kernel, texts))
        except RefusalError as error:
            refusals += error.remarks
        except RecursionError:
            reason = f"{kernel.written_name} and its helpers are nested too deeply"
            span = source.functions[kernel.key].span
            refusals.append(Remark(span, f"{reason}. Split its longest expressions."))
    if refusals:
        raise RefusalError(refusals)
    shared = {one.variable for control in source.controls for one in control.shared}
    changing = {
        m.Name(one.name, one.type, True) for one in source.members if one.spelling in shared
    }
    changing |= {
        name for draft in drafts for name in draft.written if name not in draft.staged.parameters
    }
    orders = {
        a.order: _order(source, a.order) for c in source.controls for a in c.algorithms if a.order
    }
    warnings = tuple(dict.fromkeys(warning for draft in drafts for warning in draft.warnings))
    return Lowered(tuple(draft.finish(changing) for draft in drafts), orders, warnings)


class _Draft:
    """A checked kernel. Its arguments wait for what the other kernels write."""

    def __init__(self, source: Class, kernel: description.Kernel, texts: Texts) -> None:
        self._source, self._kernel, self._texts = source, kernel, texts
        self._function = function = source.functions[kernel.key]
        known, fixed = Effects(source.functions), {c.variable.name for c in source.constants}
        self._names = build.Names()
        for name in (*fixed, *(member.name for member in source.members)):
            self._names.unique(name)
        self._members = {one.spelling: m.Name(one.name, one.type, True) for one in source.members}
        self._launches = [
            one for control in source.controls for one in control.launches if one.key == kernel.key
        ]
        roots = {operand.root for launch in self._launches for operand in launch.operands}
        lent = {name for spelling, name in self._members.items() if spelling in roots}
        self.staged = staging.split(kernel, function, known, self._names, lent)
        self.written: set[m.Name] = set()
        self.warnings: list[Remark] = []
        self._grown: dict[m.Name, Counter[int]] = {}
        self._helpers: dict[str, m.Function] = {}
        self._stages: list[Stage] = []
        self._is_aliased = False
        specializer = Specializer(known, fixed)
        self._constants, values = constants.needed(
            source, known.reached(function.body), specializer
        )
        for stage in self.staged.stages:
            body = tidying.tidied(kernels.replaced(specializer.body(stage.body), values))
            helpers = specializer.helpers
            for name, helper in helpers.items():
                helpers[name] = tidying.tidied(kernels.replaced(helper, values))
            self._stages.append(
                self._checked(dataclasses.replace(stage, body=body), helpers, fixed)
            )
        self._check_pointers()
        self._check_references()

    def _checked(self, stage: Stage, helpers: dict[str, m.Function], fixed: set[str]) -> Stage:
        known, traced = Effects(helpers), Tracer(helpers, fixed, stage)
        loops.check_locals(stage.loops, known)
        self.written |= {touch.place.root for touch in traced.touches if touch.writes}
        for touch in traced.touches:
            if touch.appends:
                self._grown.setdefault(touch.place.root, Counter())[len(self._stages)] += 1
                if stage.depth:
                    self.warnings.append(Remark(touch.node.span, ANY_ORDER))
        contended: list[Update] = []
        for aliases in self._aliases() if stage.depth else ():
            findings = independence.examine(traced, stage.loops[0], aliases, self._texts.quote)
            contended += findings.contended.values()
            self._is_aliased |= bool(aliases)
            self.warnings += findings.warnings
        combine = Combiner(contended, self._names)
        reached = {call.function for call in known.reached(stage.body) if isinstance(call, m.Call)}
        body = combine(stage.body)
        body = self._keep(body, {k: combine(f) for k, f in helpers.items() if k in reached})
        accumulators = tuple(combine.accumulators.values())
        return dataclasses.replace(
            stage, body=loops.normalized(body, stage.depth), accumulators=accumulators
        )

    def _keep(self, body: m.Body, helpers: dict[str, m.Function]) -> m.Body:
        """A helper that stages need in different forms gets another name."""
        names: dict[str, str] = {}

        def renamed(node: m.Node) -> m.Node:
            return (
                dataclasses.replace(node, function=names[node.function])
                if isinstance(node, m.Call)
                else node
            )

        for name, helper in helpers.items():
            helper = tree.transform(helper, renamed)
            if self._helpers.get(name, helper) != helper:
                helper = dataclasses.replace(helper, name=f"{name}_in_stage{len(self._stages)}")
            names[name], self._helpers[helper.name] = helper.name, helper
        return tree.transform(body, renamed)

    def _aliases(self) -> Iterator[instances.Aliases]:
        """For each launch, which of its pointers lead into the same array."""
        seen = []
        for launch in self._launches:
            first = {root: (name, f"{root}.data()") for root, name in self._members.items()}
            aliases = {}
            for name, operand in zip(self.staged.parameters, launch.operands, strict=False):
                other, text = first.setdefault(operand.root, (name, operand.text))
                if operand.root and other != name:
                    is_same = operand.text in (text, text.removesuffix(".data()"))
                    aliases[name] = other, "" if is_same else f"({operand.text})"
            if aliases not in seen:
                seen.append(aliases)
                yield aliases

    def _check_references(self) -> None:
        """What a constant reference leads to is copied at the launch."""
        for launch in self._launches:
            for one, operand in zip(self._kernel.parameters, launch.operands, strict=False):
                is_copied = one.kind == "reference" and not operand.root
                if is_copied and self._members.get(operand.text) in self.written:
                    reason = f"{one.name} refers to {operand.text}, which the kernel changes"
                    raise refusal(launch.span, f"{reason}. Pass it by value, or use the member")

    def _check_pointers(self) -> None:
        names = {node.name: node for node in tree.find(self._code(), m.Name) if node.is_global}
        for member in self._source.members:
            if isinstance(member.type, m.Pointer) and member.name in names:
                reason = f"the member {member.spelling} is a pointer to data of an unknown size"
                fix = 'Make it a std::vector, or a parameter with [[size("n")]]'
                raise refusal(names[member.name].span, f"{reason}. {fix}")

    def _code(self) -> tuple[m.Node, ...]:
        statements = (statement for stage in self._stages for statement in stage.body)
        return (*self._helpers.values(), *statements)

    def _hosts(self) -> dict[m.Name, str]:
        """How the host spells each parameter and member."""
        pairs = zip(self.staged.parameters, self._kernel.parameters, strict=True)
        hosts = {name: one.name for name, one in pairs}
        shadowed = set(hosts.values())
        for spelling, name in self._members.items():
            hosts[name] = (
                f"this->{spelling}" if spelling.partition(".")[0] in shadowed else spelling
            )
        return hosts

    def _addressed(self) -> set[m.Name]:
        """The variables that must lie in memory, since something leads to them."""
        owners = (kernels.owner(taken.target) for taken in tree.find(self._code(), m.Address))
        pairs = zip(self.staged.parameters, self._kernel.parameters, strict=True)
        references = (
            n for n, one in pairs if one.kind == "reference" and "const" not in one.declaration
        )
        return {*filter(None, owners), *references}

    def finish(self, changing: set[m.Name]) -> Kernel:
        staged, grown, hosts = self.staged, set(self._grown), self._hosts()
        in_memory = changing | self.written | self._addressed()
        place = Placer(hosts, staged.scratch, in_memory, self.written, grown, self._names)
        on_host = estimates.Host(place, hosts, staged.repeated, grown)
        stages = tuple(
            dataclasses.replace(
                stage,
                body=place(stage.body),
                accumulators=tuple(
                    dataclasses.replace(a, target=place(a.target)) for a in stage.accumulators
                ),
                trips=tuple(map(on_host.trips, stage.loops)),
            )
            for stage in self._stages
        )
        helpers = place(tuple(self._helpers.values()))
        growths = tuple(
            Growth(hosts[vector], tuple((stages[k], count) for k, count in counts.items()))
            for vector, counts in self._grown.items()
        )
        preparations = tuple(map(on_host.preparation, staged.preparations))
        return Kernel(
            self._kernel,
            self._function.span,
            place.arguments,
            stages,
            helpers,
            self._constants,
            preparations,
            growths,
            self._is_aliased,
            addresses.inner_pointers(self._kernel, self._source.controls, self._texts),
        )


def _order(source: Class, key: str) -> tuple[m.Function, ...]:
    function = source.functions[key]
    specializer = Specializer(Effects(source.functions), set())
    specializer.body((m.Call(key, tuple(map(kernels.name_of, function.parameters)), m.BOOL),))
    return tidying.tidied(tuple(specializer.helpers.values()))
