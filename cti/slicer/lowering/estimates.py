"""What the host can work out before a launch, without waiting for the device."""

import dataclasses
from collections.abc import Mapping

from cti.slicer import kernels
from cti.slicer.lowering import simplifying
from cti.slicer.lowering.placing import Placer
from cti.slicer.refusal import refusal
from cti.source import build, tree
from cti.source import model as m


class Host:
    """In its results a global's name is C++."""

    def __init__(
        self,
        placer: Placer,
        hosts: Mapping[m.Name, str],
        repeated: dict[m.Expression, m.Expression],
        grown: set[m.Name],
    ) -> None:
        self._placer, self._hosts, self._repeated, self._grown = placer, hosts, repeated, grown

    def trips(self, loop: m.For) -> m.Expression | None:
        """Only the number of threads rests on it: each takes as many iterations as there are."""
        count = loop.stop
        if build.whole(loop.start) != 0:
            count = build.integer(
                "-", *(simplifying.cast(end, m.INT64) for end in (loop.stop, loop.start))
            )
        return self._value(count)

    def preparation(self, call: m.Builtin) -> m.Builtin:
        vector, *given = kernels.replaced(call.arguments, self._repeated)
        known = [value for argument in given if (value := self._value(argument))]
        if not isinstance(vector, m.Name) or len(known) < len(given):
            reason = f"only the host can {call.name} a vector, and these values are on the device"
            raise refusal(call.span, f"{reason}. Do it in the control function")
        return dataclasses.replace(call, arguments=(self._renamed(vector), *known))

    def _value(self, expression: m.Expression) -> m.Expression | None:
        value = simplifying.simplified(kernels.replaced(expression, self._repeated))
        return self._renamed(value) if self._is_known(value) else None

    def _is_known(self, node: m.Node) -> bool:
        match node:
            case m.Name():
                return self._placer.is_copied(node)
            case m.Builtin("size", (vector,)):
                return vector in self._hosts and vector not in self._grown
            case m.Builtin(name) if name not in ("min", "max"):
                return False
            case m.Call() | m.Element() | m.Assign() | m.Address():
                return False
        return all(map(self._is_known, tree.children(node)))

    def _renamed(self, value: m.Expression) -> m.Expression:
        names = tree.find(value, m.Name)
        return kernels.replaced(
            value, {n: dataclasses.replace(n, name=self._hosts[n]) for n in names}
        )
