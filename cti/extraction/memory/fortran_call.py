"""The arguments of a captured Fortran call, as typed variables."""

import math
from collections.abc import Iterator, Sequence

from cti.extraction.memory import descriptors, dummies
from cti.extraction.memory.debug import DebugInfo, Variable
from cti.extraction.memory.dummies import Dummy
from cti.extraction.memory.dump import Dump
from cti.extraction.memory.types import UNKNOWN, Array, Number, Record, Type, number_of

KINDS = {"integer": "i", "logical": "i", "real": "f", "complex": "c"}


def signature(
    dump: Dump, modules: Sequence[tuple[int, DebugInfo]]
) -> tuple[list[Variable], Variable | None]:
    """An array that comes without a descriptor counts as its first element."""
    found = (m.parameters(counter - 1 - base) for counter, *_ in dump.frames for base, m in modules)
    declared = {v.name: v.type for v in next((listed for listed, returns in found if returns), [])}
    listed, result = dummies.read(dump.instance)
    parameters = [
        Variable(dummy.name, _type(dummy, declared.get(dummy.name, UNKNOWN)), address)
        for dummy, (address, _) in zip(listed, dump.parameters, strict=True)
    ]
    if not (result and dump.result):
        return parameters, None
    return parameters, Variable("result", _number(result) or UNKNOWN, dump.result[0])


def wholes(dump: Dump, parameters: Sequence[Variable]) -> Iterator[Variable]:
    """Those of known size, the largest first. A caller's temporaries have no other record."""
    found, names = [], {parameter.name for parameter in parameters}
    for dummy, variable in zip(dummies.read(dump.instance)[0], parameters, strict=False):
        if dummy.passing == "explicit" and math.prod(dummy.extents) > 1:
            found.append(
                Variable(dummy.name, Array(variable.type, dummy.extents[::-1]), variable.address)
            )
        elif dummy.passing in ("scalar", "pointer") and f"{dummy.name}_length" not in names:
            found.append(variable)
    return iter(sorted(found, key=lambda variable: -variable.type.size))


def _type(dummy: Dummy, declared: Type) -> Type:
    if dummy.passing in ("function", "length"):
        return UNKNOWN
    if dummy.passing in ("scalar", "pointer", "class"):
        return declared
    element = _number(dummy) or descriptors.element(declared)
    if dummy.passing == "assumed":
        return descriptors.of(lambda: element, len(dummy.extents))
    is_whole = not isinstance(element, Record) or element.size == dummy.item_bytes
    return element if is_whole else UNKNOWN


def _number(dummy: Dummy) -> Number | None:
    kind = KINDS.get(dummy.family or "")
    return number_of(kind, dummy.item_bytes) if kind else None
