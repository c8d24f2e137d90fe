"""Values and places as C writes them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from cti.patching.guards import arithmetic
from cti.patching.guards.members import Members
from cti.patching.guards.places import Index, Place
from cti.patching.guards.subject import Version
from cti.patching.guards.symbols import Scan, Symbols, UnknownError
from cti.source import model as m
from cti.source import tree
from cti.source.loops import written
from cti.source.loops.scope import written_name
from cti.source.polynomial import Polynomial

OBJECT = "this__object"


@dataclass
class Spelling:
    symbols: Symbols
    version: Version
    _names: dict[object, str] = field(default_factory=dict)

    def value(self, value: Polynomial) -> str:
        """Products are worked out in `long`, since a term may be greater than the sum."""
        text = ""
        for atoms, factor in sorted(value.terms, key=lambda term: term[1] < 0):
            parts = [self._atom(atom) for atom in atoms]
            if len(parts) + (abs(factor) > 1) > 1 and not parts[0].startswith("(long)"):
                parts[0] = f"(long){parts[0]}"
            if abs(factor) != 1 or not atoms:
                parts.append(str(abs(factor)))
            text += f" {'-' if factor < 0 else '+'} {' * '.join(parts)}"
        return re.sub(r"^ \+ |^ (-) ", r"\1", text) or "0"

    def not_negative(self, value: Polynomial) -> str:
        more = Polynomial(tuple(term for term in value.varying if term[1] > 0))
        less = more - value
        if not more:
            return f"{self.value(less - less.offset)} <= {-less.offset}"
        if less.offset > 0:
            return f"{self.value(more)} > {self.value(less - 1)}"
        return f"{self.value(more)} >= {self.value(less)}"

    def place(self, place: Place) -> str:
        assert place.root
        text, steps = written_name(place.root.name), list(place.steps)
        if getter := Members(self.version).getter(place):
            steps[-1] = getter
        variable = self.version.variable(place.root.name, is_global=place.root.is_global)
        own = (written_name(v.name) for v in tree.find(self.version.function, m.Variable))
        if place.root.is_global and text in own:
            raise UnknownError(f"the name {text} has two meanings")
        if text == OBJECT:
            text, steps = "this", [Index(Polynomial(), follows=True), *steps]
        elif isinstance(variable.type, m.Pointer) and self._is_local_reference(variable):
            steps = steps[1:]
        for step, following in zip(steps, [*steps[1:], None], strict=False):
            if isinstance(step, str):
                text += step if text.endswith("->") else f".{step}"
            elif step.follows and not step.value and isinstance(following, str):
                text += "[0]" if isinstance(variable.type, m.Array) else "->"
            else:
                text += f"[{self.value(step.value)}]"
        return "*this" if text == "this[0]" else text

    def title(self, place: Place) -> str:
        """What a person would call the array."""
        return re.sub(r"\[0\]|^this->", "", self.place(place.shape))

    def name(self, owner: object, wanted: str) -> str:
        """For a variable of the test's own."""
        if owner not in self._names:
            taken = written.words(self.version.source.text) | set(self._names.values())
            while wanted in taken:
                wanted += "_"
            self._names[owner] = wanted
        return self._names[owner]

    def range_of(self, scan: Scan) -> str:
        return self.name(scan, re.sub(r"\W+", "_", self.title(scan.first)) + "_range")

    def _atom(self, name: str) -> str:
        atom = self.symbols.atoms[name]
        if atom.form == "{row}":
            return self.name(name, ("row", "inner_row")[bool(atom.parts[0])])
        if atom.scan:
            return atom.form.format(scan=self.range_of(atom.scan))
        if atom.place:
            wide = "(long)" if arithmetic.bits(atom.type) > 32 else "(int)"
            needs_cast = arithmetic.is_unsigned(atom.type) and arithmetic.bits(atom.type) > 16
            return wide * needs_cast + self.place(atom.place)
        return atom.form.format(*self._parts(atom.form, atom.parts))

    def _parts(self, form: str, parts: Sequence[Polynomial]) -> list[str]:
        texts = [self.value(part) for part in parts]
        is_call = form.startswith("CTI_")
        is_plain = (
            is_call or part in map(Polynomial.of, part.atoms) or part.constant is not None
            for part in parts
        )
        return [text if next(is_plain) else f"({text})" for text in texts]

    def _is_local_reference(self, variable: m.Variable) -> bool:
        is_parameter = variable in self.version.function.parameters
        return not is_parameter and self.version.is_reference(variable)
