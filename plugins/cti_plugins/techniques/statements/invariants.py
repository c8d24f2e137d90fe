"""Costly values that stay the same in a loop, and that compilers still work out on each pass."""

import re

from cti.source import build, builtins, tree
from cti.source import model as m
from cti.source.loops.scope import written_name
from cti.source.loops.written import words
from cti_plugins.techniques.results import NO_OVERLAP
from cti_plugins.techniques.statements import hot
from cti_plugins.techniques.statements.draft import TYPES, HotDraft, Routine
from cti_plugins.techniques.statements.motion import Motion
from cti_plugins.techniques.statements.preheader import Preheader

SETS_ERRNO = builtins.MATH - {"sin", "cos", "tan", "atan", "tanh", "asinh", "erf", "cbrt"}
SMALL_LOOP_NODES = 30
"""gcc makes two copies of so small a loop, for a square root that sets errno and one that won't."""
ERRNO = "Nothing reads errno after a math function."


def rewrite(draft: HotDraft, routine: Routine) -> None:
    if draft.is_c89:
        return
    hoisting = _Hoisting(draft, routine)
    for site in routine.sites:
        if site.loops and isinstance(site.loops[-1], m.For):
            hoisting.visit(site)
    for preheader in sorted(hoisting.preheaders.values(), key=lambda p: -p.loop.span.start):
        preheader.write()


class _Hoisting:
    def __init__(self, draft: HotDraft, routine: Routine) -> None:
        self._draft, self._routine, self._source = draft, routine, routine.source
        self.preheaders: dict[int, Preheader] = {}

    def visit(self, site: hot.Site) -> None:
        assert isinstance(site.loops[-1], m.For)
        motion = self._routine.motion(site.loops[-1])
        plans = []
        goes_to: dict[int, Preheader] = {}
        for node in site.nodes:
            value = self._divisor(node, motion) or self._call(node, motion)
            place = self._destination(site, value) if value else None
            # A part of a value that moves goes with it, unless it can go further.
            if value and place and goes_to.get(id(value)) is not place[0]:
                plans.append((node, value, *place))
                goes_to |= dict.fromkeys(map(id, tree.walk(value)), place[0])
        for node, value, preheader, guard in reversed(plans):
            self._move(node, value, preheader, guard)

    def _call(self, node: m.Node, motion: Motion) -> m.Expression | None:
        if not isinstance(node, m.Builtin | m.Call) or node.type not in TYPES:
            return None
        if isinstance(node, m.Call):
            inside = tree.find(self._routine.scope.program.functions[node.function], m.Builtin)
            name = written_name(node.function)
        else:
            inside, name = [node], node.name
        costly = {call.name for call in inside if call.name in builtins.MATH and not _folds(call)}
        call = self._source.call(node)
        if not (costly and call and tree.find(node, m.Name)):
            return None
        if call[2] not in (name, f"{name}f") or any(a.span == node.span for a in node.arguments):
            return None
        if self._draft.is_fast:
            return node if motion.is_serial and self._may_be_stored(node, motion) else None
        if not self._draft.sets_errno:
            return node if self._may_be_stored(node, motion) else None
        if sum(1 for _ in tree.walk(motion.loop.body)) < SMALL_LOOP_NODES:
            costly -= {"sqrt"}
        return node if costly & SETS_ERRNO or self._may_be_stored(node, motion) else None

    def _divisor(self, node: m.Node, motion: Motion) -> m.Expression | None:
        """Compilers take the reciprocal of one in a register, or in a loop that they vectorize."""
        match node:
            case m.Binary("/", left, right, of) | m.Assign(left, right, of, "/") if of in TYPES:
                sign = self._source.code[left.span.end : right.span.start].strip()
            case _:
                return None
        if not self._draft.is_fast or self._routine.is_generic or sign not in ("/", "/="):
            return None
        is_slow = motion.is_serial and self._may_be_stored(right, motion)
        is_float = tree.uncast(right).type in TYPES
        return right if is_slow and is_float and self._routine.is_whole(right) else None

    def _may_be_stored(self, value: m.Expression, motion: Motion) -> bool:
        """As far as the compiler can tell."""
        types = {store.type for store in motion.stores}
        loads = (n for n in tree.walk(value) if isinstance(n, m.Expression) and n.type in types)
        return "restrict" not in self._routine.code and any(map(motion.is_in_memory, loads))

    def _destination(self, site: hot.Site, value: m.Expression) -> tuple[Preheader, str] | None:
        """The outermost loop that it can leave, and the test under which it is safe there."""
        start, end = value.span.start, value.span.end
        if not self._routine.holds(value) or self._source.has_comments(start, end):
            return None
        can_trap, written = _can_trap(value), words(self._source.code[start:end])
        found = None
        needs: list[m.Expression] = [value]
        guards: list[str] = []
        inner: m.Node = value
        for loop in reversed(site.loops):
            if not isinstance(loop, m.For):
                break
            motion, preheader = self._routine.motion(loop), self._preheader(loop)
            if not (preheader.can_be_left and all(map(motion.is_invariant, needs))):
                break
            if written & set(map(written_name, motion.declared)):
                break
            if can_trap:
                guard = preheader.guard()
                if guard is None or not motion.is_certain(inner):
                    break
                guards = [guard, *guards] if guard else guards
                needs += [loop.start, loop.stop]
                written |= words(guard)
            if preheader.has_room:
                found = preheader, " && ".join(dict.fromkeys(guards))
            inner = loop
        return found

    def _move(self, node: m.Node, value: m.Expression, preheader: Preheader, guard: str) -> None:
        draft, source = self._draft, self._source
        start, end = source.bare(value.span)
        text = shown = draft.line(source, start, end)
        of = "float" if id(value) in draft.narrowed else TYPES[value.type]
        subject = _subject(value, source.code[start:end])
        reads = any(map(self._routine.motion(preheader.loop).is_in_memory, tree.walk(value)))
        assumes = [NO_OVERLAP] if reads else []
        if isinstance(node, m.Binary | m.Assign):
            left = node.left if isinstance(node, m.Binary) else node.target
            sign = source.code.index("/", left.span.end)
            draft.replace(source, sign, sign + 1, "*")
            start, end = value.span.start, value.span.end
            one = "1.0" if of == "double" else "1.0f"
            kind, wanted = "reciprocal", f"inverse_{subject}"
            text = f"{one} / {draft.operand(text)}"
            reason = (
                f"The loop divides by `{shown}` on each pass, since for all the compiler knows a "
                "store changes it; multiplying by its reciprocal takes a fraction of the time."
            )
        else:
            function = re.sub(r".*:|\W.*", "", text.partition("(")[0])
            kind, wanted = "hoist", f"{function}_{subject}"
            assumes += [ERRNO] * draft.sets_errno
            why = "a store might change its argument" if reads else "it may set errno"
            reason = f"`{shown}` is the same on each pass, but is called every time, since {why}."
        text = f"{guard} ? {text} : 0" if guard else text
        name = preheader.declare("auto" if self._routine.is_generic else of, wanted, text)
        draft.replace(source, start, end, name)
        draft.note(kind, node, reason, *assumes)

    def _preheader(self, loop: m.For) -> Preheader:
        if id(loop) not in self.preheaders:
            self.preheaders[id(loop)] = Preheader(self._draft, self._routine, loop)
        return self.preheaders[id(loop)]


def _folds(call: m.Builtin) -> bool:
    """Whether it is a square or a reciprocal, for which no compiler calls pow."""
    exponent = tree.uncast(call.arguments[-1])
    return call.name == "pow" and isinstance(exponent, m.Constant) and exponent.value in (2, 1, -1)


def _can_trap(value: m.Expression) -> bool:
    for node in tree.walk(value):
        match node:
            case m.Element() | m.Call():
                return True
            case m.Binary("/" | "%", _, divisor, of) if build.is_integer(of):
                if (build.whole(divisor) or 0) < 1:
                    return True
    return False


def _subject(value: m.Expression, code: str) -> str:
    """A word from it, for the new variable's name."""
    names = (node.name for node in tree.walk(value) if isinstance(node, m.Name | m.Field))
    typed = re.findall(r"\w+", code)
    return next((name for name in map(written_name, names) if name in typed), "value")
