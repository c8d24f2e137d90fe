"""The arguments of a call that lead to the same data. GLSL copies each in and out on its own."""

import dataclasses
from collections import Counter
from collections.abc import Sequence

from cti.slicer import kernels
from cti.slicer.lowering.addresses import Local
from cti.source import build, tree
from cti.source import model as m
from cti.source.loops.scope import written_name


class Bundle:
    """Passes a local variable once, and as a whole, if a callee may change it under two names."""

    def __init__(self, given: Sequence[tuple[m.Variable, Local]]) -> None:
        owners = [(parameter, kernels.owner(target.base)) for parameter, target in given]
        counts = Counter(owner for _, owner in owners if owner and not owner.is_global)
        written = (owner for one, owner in owners if owner and not one.is_const)
        self.wholes = {
            owner: m.Name(f"{written_name(owner.name)}_shared__{place + 1}", owner.type)
            for place, owner in enumerate(dict.fromkeys(written))
            if counts[owner] > 1
        }
        self.passed: list[tuple[m.Variable, m.Expression]] = [
            (m.Variable(whole.name, whole.type, by_reference=True), owner)
            for owner, whole in self.wholes.items()
        ]
        self.targets = {
            one.name: Local(self._inside(target.base), target.index and self._index(target.index))
            for one, target in given
            if kernels.owner(target.base) in self.wholes
        }
        """By parameter, where it leads in the callee's terms."""

    def _inside(self, place: m.Expression) -> m.Expression:
        match place:
            case m.Element(array, indices):
                return dataclasses.replace(
                    place, array=self._inside(array), indices=tuple(map(self._index, indices))
                )
            case m.Field(record):
                return dataclasses.replace(place, record=self._inside(record))
            case m.Lanes(vector):
                return dataclasses.replace(place, vector=self._inside(vector))
        assert isinstance(place, m.Name)
        return self.wholes[place]

    def _index(self, index: m.Expression) -> m.Expression:
        if build.whole(index) is not None:
            return index
        variable = m.Variable(f"shared_at__{len(self.passed)}", m.INT32)
        self.passed.append((variable, build.cast(index, m.INT32)))
        return kernels.name_of(variable)


def may_change(place: m.Expression, changed: set[m.Name], written: Sequence[m.Expression]) -> bool:
    """Whether a call that changes those variables, and writes to those arguments, may reach it."""
    if owner := kernels.owner(place):
        return owner.is_global and owner in changed
    root = tree.root_name(place)
    held = {tree.element_type(of) for of in (place.type, (root or place).type)}
    return kernels.is_place(place) and any(
        tree.element_type(argument.type) in held and not _is_local(argument) for argument in written
    )


def _is_local(argument: m.Expression) -> bool:
    owner = kernels.owner(argument.target if isinstance(argument, m.Address) else argument)
    return owner is not None and not owner.is_global and not isinstance(owner.type, m.Pointer)
