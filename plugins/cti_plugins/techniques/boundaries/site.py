"""A loop that might be split, with what is known around it."""

import re
from dataclasses import dataclass
from functools import cached_property

from cti.source import model as m
from cti.source import tree
from cti.source.loops import written
from cti.source.loops.effects import Code
from cti.source.loops.macros import Macros
from cti.source.loops.scope import Scope, written_name
from cti.source.loops.written import Text
from cti_plugins.techniques.boundaries.samples import Typical


def changed_in(code: Code) -> set[str]:
    """Variables, and fields as `.name`; a lone `.` is a whole struct. Calls are not followed."""
    found = set()
    for node in tree.walk(code):
        match node:
            case m.Assign(m.Name(name)) | m.For(m.Name(name)) | m.Declare(m.Variable(name)):
                found.add(name)
            case m.Address(m.Name(name, m.Number() | m.Pointer())):
                found.add(name)
            case m.Assign(m.Field(_, name)) | m.Address(m.Field(_, name)):
                found.add(f".{name}")
        if isinstance(node, m.Assign) and isinstance(node.type, m.Record):
            found.add(".")
    return found


def _keeps_sign(node: m.Node) -> bool:
    is_sum = isinstance(node, m.Binary) and node.operator in ("+", "*", "/")
    return is_sum or isinstance(node, m.Constant | m.Field)


@dataclass(frozen=True)
class Site:
    loop: m.For
    around: tuple[m.For | m.While | m.If, ...]
    """From the outermost."""
    function: m.Function
    scope: Scope
    text: Text
    macros: Macros
    is_c: bool
    hides_memory: bool
    """Whether the code uses unions, bit-fields, volatile data or assembly."""
    typical: Typical

    @property
    def place(self) -> str:
        return f"{self.text.file}:{self.loop.span.line}"

    @property
    def counter(self) -> str:
        return written_name(self.loop.variable.name)

    @cached_property
    def changed(self) -> set[str]:
        return changed_in(self.loop)

    @property
    def live_after(self) -> frozenset[str]:
        return self.scope.live[self.loop.span].after

    def source(self, node: m.Node) -> str:
        is_here = node.span.file == self.text.file
        return self.text.text[node.span.start : node.span.end] if is_here else ""

    def code(self, node: m.Node) -> str:
        """Without its comments."""
        return self.text.of(node.span)

    def is_fixed(self, name: str) -> bool:
        """Whether a variable, or a field as `.name`, keeps its value while the loop runs."""
        is_aliased = name in self._addressed and not self.scope.is_local(name)
        return name not in self.changed and not is_aliased

    def is_natural(self, name: str) -> bool:
        """Whether an unsigned variable cannot hold a negative number that has wrapped around."""
        names, definitions = [name], self.scope.definitions
        for one in names:  # The list grows by those that it is made of.
            if one not in definitions and not self._is_given(one):
                return False
            for node in tree.walk(definitions.get(one, ())):
                if isinstance(node, m.Name):
                    names += [node.name] * (node.name not in names)
                elif not _keeps_sign(node):
                    return False
        return True

    def _is_given(self, name: str) -> bool:
        """By the caller, or by a loop around it."""
        counters = (loop.variable.name for loop in self.around if isinstance(loop, m.For))
        return name in counters or not (name in self.scope.changed or name in self._declared)

    def is_hidden(self, name: str) -> bool:
        """Whether its name may mean another variable somewhere in the loop."""
        counters = {loop.variable.name for loop in tree.find(self.loop, m.For)}
        others = self.changed - {name} - (counters if name in counters else set())
        return "__" in written_name(name) or written_name(name) in map(written_name, others)

    def words(self, code: str) -> set[str]:
        """The names in it, and those that its macros take."""
        used = written.words(code)
        return used | self.macros.reached(used)

    def is_followed(self, pointer: str) -> bool:
        """Whether it is sure to have been read through by the time that the loop starts."""
        loops = (*(loop for loop in self.around if isinstance(loop, m.For)), self.loop)
        earlier = (s for s in self.function.body if s.span.end <= self.loop.span.start)
        sure = [
            *(statement for statement in earlier if isinstance(statement, m.Declare | m.Assign)),
            *(end for loop in loops for end in (loop.start, loop.stop)),
        ]
        used = re.compile(rf"(?<![\w.>]){re.escape(pointer)}->")
        return any(used.search(re.split(r"\?|&&|\|\|", self.code(node))[0]) for node in sure)

    def type_text(self, name: str) -> str | None:
        return "size_t" if name == "uint64" and self._has_size_t else written.TYPES.get(name)

    @cached_property
    def _has_size_t(self) -> bool:
        return bool(re.search(r"(?<![:\w])size_t\b", self.code(self.function)))

    @cached_property
    def _addressed(self) -> set[str]:
        """Variables, and fields as `.name`."""
        targets = (address.target for address in tree.find(self.function, m.Address))
        own = {
            t.name for t in targets if isinstance(t, m.Name) and not isinstance(t.type, m.Record)
        }
        lent = self.scope.effects.lent
        fields = {f".{place.name}" for place in lent if isinstance(place, m.Field)}
        return own | fields | {p.name for p in lent if isinstance(p, m.Name) and p.is_global}

    @cached_property
    def _declared(self) -> set[str]:
        return {declare.variable.name for declare in tree.find(self.function, m.Declare)}
