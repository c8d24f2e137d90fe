"""Members that a function reaches only through methods, and so a test may be unable to name."""

import re
from dataclasses import dataclass

from cti.patching.guards.places import Place
from cti.patching.guards.subject import Version
from cti.source import build
from cti.source import model as m
from cti.source.loops.scope import written_name


@dataclass(frozen=True)
class Members:
    version: Version

    def vector(self, place: Place) -> Place | None:
        """The `std::vector` of numbers that it is in, if no pointer leads to that."""
        holder = place.pointer
        if holder is None or holder.indices or len(place.steps) > len(holder.steps) + 1:
            return None
        of = self._type(holder)
        is_vector = isinstance(of, m.Array) and of.is_vector and isinstance(of.element, m.Number)
        return holder if is_vector else None

    def is_beside_a_vector(self, place: Place) -> bool:
        """Whether it is a part of an object that holds one, and so lies among no numbers."""
        whole = self._type(Place(place.root))
        return place.pointer is None and self._type(place) is not None and _holds_a_vector(whole)

    def named_part(self, place: Place) -> Place:
        """As far as the function's own text goes."""
        words = set(re.findall(r"\w+", self.version.code(self.version.function)))
        hidden = (n for n, s in enumerate(place.steps) if isinstance(s, str) and s not in words)
        return Place(place.root, place.steps[: next(hidden, len(place.steps))])

    def getter(self, place: Place) -> str | None:
        """The method that only returns it, if the function does not name it."""
        if not place.steps or self.named_part(place) == place:
            return None
        owner = self._type(Place(place.root, place.steps[:-1]))
        for function in self.version.program.functions.values():
            match function.parameters, function.body:
                case (this,), (m.Return(m.Field(m.Name(name), field, m.Number())),):
                    is_method = name == this.name and name.startswith("this__")
                    if is_method and (this.type, field) == (owner, place.steps[-1]):
                        return f"{written_name(function.name)}()"
        return None

    def _variable(self, place: Place) -> m.Variable:
        assert place.root
        return self.version.variable(place.root.name, is_global=place.root.is_global)

    def _type(self, place: Place) -> m.Type | None:
        """None behind a member that is a reference, which may lead anywhere."""
        if place.root is None or place.is_inner:
            return None
        of: m.Type | None = self._variable(place).type
        for step in place.steps:
            if isinstance(step, str):
                if not isinstance(of, m.Record) or step in of.references:
                    return None
                of = dict(of.fields).get(step)
            elif isinstance(of, m.Pointer | m.Array):
                of = build.element(m.Name("", of), build.ZERO).type
            else:
                return None
        return of


def _holds_a_vector(of: m.Type | None) -> bool:
    return isinstance(of, m.Record) and any(
        (isinstance(part, m.Array) and part.is_vector) or _holds_a_vector(part)
        for name, part in of.fields
        if name not in of.references
    )
