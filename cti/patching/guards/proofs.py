"""Pairs of places that need no test: the language keeps them apart, or no edit relied on it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from cti.patching.guards.members import Members
from cti.patching.guards.places import Index, Place, Touch
from cti.patching.guards.subject import Subject
from cti.source import build, tree
from cti.source import model as m
from cti.source.loops import aliasing, pointers
from cti.source.loops.scope import written_name

RESTRICT = re.compile(r"[*\[][\s\w]*\b(__)?restrict(__)?\b[^*]*$")
BYTES = ("int8", "uint8")
KEEP_NO_POINTER = ("memcpy", "memmove", "memset", "free")


@dataclass
class Proofs:
    subject: Subject

    def are_apart(self, one: Touch, other: Touch) -> bool:
        return not self._types_may_alias(one.type, other.type) or any(
            self._is_own(a.place, b.place) or self._is_in_own_vector(a.place, b.place)
            for a, b in ((one, other), (other, one))
        )

    def were_known_to_meet(self, one: Touch, other: Touch) -> bool:
        """Whether the edit allowed for any overlap, as it does when one array is passed twice."""
        names = [self._flat_name(touch.place) for touch in (one, other)]
        is_data = all(getattr(touch.type, "is_float", False) for touch in (one, other))
        if not (all(names) and is_data) or self._has_tables:
            return False
        return len(set(self._regions.among(names).values())) == 1

    def _types_may_alias(self, one: m.Type, other: m.Type) -> bool:
        kinds = {_kind(one), _kind(other)}
        is_lax = "-fno-strict-aliasing" in self.subject.old.codelet.flags
        return is_lax or len(kinds) == 1 or "" in kinds

    def _is_own(self, place: Place, other: Place) -> bool:
        """Whether nothing leads to `place` in the way that `other` is reached."""
        if place.root is None:
            return False
        variable = self._variable(place)
        if self._is_object(place):
            is_constant = variable.is_const and not pointers.is_pointer(variable.type)
            if is_constant or (self._is_object(other) and other.root != place.root):
                return True
            return (
                not place.root.is_global
                and variable.storage == "private"
                and (self._is_given(other) or not self._escapes(variable))
            )
        if place.pointer != Place(place.root) or other.root == place.root:
            return False
        is_new = self._is_new(place)
        if is_new and other.root and not self._escapes(variable):
            return True
        is_restricted = self._is_given(place) and RESTRICT.search(self.subject.old.code(variable))
        return bool(is_new or is_restricted) and (
            self._is_object(other) or self._is_given(other) or (is_new and self._is_new(other))
        )

    def _is_in_own_vector(self, place: Place, other: Place) -> bool:
        """A vector of numbers holds no vector, and shares nothing with one beside it."""
        members = Members(self.subject.old)
        if (own := members.vector(place)) is None or other.root is None:
            return False
        beside = members.vector(other)
        is_another = bool(beside and beside.root == own.root and beside != own)
        return is_another or members.is_beside_a_vector(other)

    def _variable(self, place: Place) -> m.Variable:
        assert place.root
        return self.subject.old.variable(place.root.name, is_global=place.root.is_global)

    def _is_object(self, place: Place) -> bool:
        """Whether it lies in a variable that is no reference."""
        if place.root is None or place.pointer:
            return False
        variable = self._variable(place)
        return not (variable.by_reference or self.subject.old.is_reference(variable))

    def _is_given(self, place: Place) -> bool:
        """Whether it is reached straight through a parameter that keeps its value."""
        if place.root is None or place.root.is_global:
            return False
        variable = self._variable(place)
        direct = None if variable.by_reference else Place(place.root)
        is_parameter = variable in self.subject.old.function.parameters
        return is_parameter and place.pointer == direct and variable.name not in self._changed

    def _is_new(self, place: Place) -> bool:
        if place.root is None or place.root.is_global or place.pointer != Place(place.root):
            return False
        name, function = place.root.name, self.subject.old.function
        values = [d.value for d in tree.find(function, m.Declare) if d.variable.name == name]
        if not values or name in self.subject.old.addressed:
            return False
        target = m.Name(name, self._variable(place).type)
        values += [a.value for a in tree.find(function, m.Assign) if a.target == target]
        made = [tree.uncast(value) for value in values if value]
        return self._variable(place).storage == "private" and all(
            isinstance(value, m.Builtin) and value.name in ("malloc", "calloc") for value in made
        )

    def _escapes(self, variable: m.Variable) -> bool:
        """Whether the function does more with it than read, write and free its numbers."""
        function = self.subject.old.function
        nodes = list(tree.walk(function.body))
        addressed: list[m.Node] = [node.target for node in nodes if isinstance(node, m.Address)]
        addressed += [a for node in nodes if isinstance(node, m.Call) for a in node.arguments]
        addressed += [a for node in nodes if isinstance(node, m.Unknown) for a in node.parts]
        plain = {
            id(tree.root_name(node))
            for node in nodes
            if isinstance(node, m.Name | m.Element | m.Field) and isinstance(node.type, m.Number)
            if not any(node is target for target in addressed)
        }
        plain |= {id(tree.root_name(node)) for node in _not_kept(function)}
        uses = (n for n in nodes if isinstance(n, m.Name) and n.name == variable.name)
        return any(id(use) not in plain for use in uses)

    def _flat_name(self, place: Place) -> str:
        if place.root is None or not all(isinstance(step, Index) for step in place.steps):
            return ""
        both = (
            self.subject.old.function,
            self.subject.new.function,
            *self.subject.new.program.globals,
        )
        names = {
            v.name for v in tree.find(both, m.Variable) if written_name(v.name) == place.root.name
        }
        return place.root.name if names == {place.root.name} else ""

    @cached_property
    def _changed(self) -> set[str]:
        targets = (a.target for a in tree.find(self.subject.old.function, m.Assign))
        return {t.name for t in targets if isinstance(t, m.Name)} | self.subject.old.addressed

    @cached_property
    def _regions(self) -> aliasing.Regions:
        return aliasing.regions(self.subject.new.program)[self.subject.new.function.name]

    @cached_property
    def _has_tables(self) -> bool:
        """Two rows of one are taken to be apart, though they are in one region."""
        elements = tree.find(self.subject.new.function, m.Element)
        return any(isinstance(element.type, m.Pointer) for element in elements)


def _not_kept(function: m.Function) -> Iterator[m.Expression]:
    """The expressions whose value goes no further: it is tested, overwritten or only lent."""
    statements = list(function.body)
    for node in tree.walk(function.body):
        match node:
            case m.For() | m.While():
                statements += node.body
            case m.If(condition, then, otherwise):
                statements += (*then, *otherwise)
                yield condition
            case m.Unary("!", operand):
                yield operand
            case m.Binary("==" | "!=", left, right):
                yield from (left, right)
    for statement in statements:
        match statement:
            case m.Assign(m.Name() as target):
                yield target
            case m.Builtin(name, arguments) if name in KEEP_NO_POINTER:
                yield from arguments


def _kind(of: m.Type) -> str:
    """Empty for a type through which anything may be reached."""
    if isinstance(of, m.Pointer):
        return "pointer"
    if not isinstance(of, m.Number) or of.name in BYTES or of.lanes > 1:
        return ""
    if of.name.startswith("complex"):
        return f"float{int(of.name.removeprefix('complex')) // 2}"
    return of.name.removeprefix("u") if build.is_integer(of) else of.name
