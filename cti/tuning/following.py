"""The ways in which a kernel's launch may follow a macro that has become a parameter."""

import itertools
import math
import re
from collections.abc import Iterator, Sequence

from cti.codelet.codelet import Codelet
from cti.codelet.expressions import Value
from cti.codelet.launch import Launch
from cti.tuning import definitions


def launches(codelet: Codelet, name: str) -> Iterator[Codelet]:
    """The likeliest first.

    A group may grow with it, or each work-item may do that much more. Only outputs can tell.
    """
    launch, own = codelet.manifest.launch, codelet.parameters[name]
    if not (launch and type(own) is int and own > 0) or definitions.mentions(name, repr(launch)):
        yield codelet
        return
    axes, group = range(len(launch.global_)), launch.local or ()
    some = [set(c) for n in reversed(axes) for c in itertools.combinations(axes, n + 1)]

    def changed(extents: Sequence[Value], chosen: set[int], form: str) -> tuple[Value, ...]:
        return tuple(form.format(_term(n)) if a in chosen else n for a, n in enumerate(extents))

    forms: dict[Value, str] = {own * own: f"{name} * {name}", own: name}
    tied = {axis for axis, extent in enumerate(group) if extent in forms and own > 1}
    for chosen in (one for one in some if one <= tied):
        local = tuple(forms[n] if a in chosen else n for a, n in enumerate(group))
        yield _launching(_with_memory(codelet, name, own, len(chosen)), local=local)
    values = codelet.manifest.tuning.parameters[name]
    has_larger = any(type(value) is int and value > own for value in values)
    if not has_larger:  # Then dividing adds work-items, and spare ones seldom change an output.
        yield codelet
    divided = f"ceil({{}} * {own} / {name})" if own > 1 else f"ceil({{}} / {name})"
    for chosen in some:
        fewer = _launching(codelet, global_=changed(launch.global_, chosen, divided))
        yield fewer
        if group:
            yield _launching(fewer, local=changed(group, chosen, divided))
    if has_larger:
        yield codelet
    for chosen in (one for one in some if group and not one <= tied):
        local = changed(group, chosen, f"ceil({{}} * {name} / {own})")
        yield _launching(_with_memory(codelet, name, own, len(chosen)), local=local)


def launched(codelet: Codelet, launch: Launch, names: Sequence[str]) -> Codelet:
    """With a launch whose formula has those parameters."""
    for name in names:
        if axes := [*(launch.local or ())].count(name):
            codelet = _with_memory(codelet, name, int(codelet.parameters[name]), axes)
    return _launching(codelet, global_=launch.global_, local=launch.local)


def _with_memory(codelet: Codelet, name: str, own: int, axes: int) -> Codelet:
    """Local memory that the launch provides grows with the group."""
    launch = codelet.manifest.launch
    assert launch is not None
    growth = f"max({name} / {own}, 1) ** {axes}"
    if type(launch.shared_bytes) is int and launch.shared_bytes:
        codelet = _launching(codelet, shared_bytes=f"ceil({launch.shared_bytes} * {growth})")
    arguments = tuple(
        one.model_copy(update={"shape": (f"ceil({math.prod(codelet.shape(one))} * {growth})",)})
        if one.role == "scratch" and not one.has_data and len(one.shape or ()) == 1
        else one
        for one in codelet.manifest.arguments
    )
    return codelet.with_keys(arguments=arguments) if codelet.language == "opencl" else codelet


def _launching(codelet: Codelet, **changes: object) -> Codelet:
    launch: Launch | None = codelet.manifest.launch
    return codelet.with_keys(launch=launch and launch.model_copy(update=changes))


def _term(extent: Value) -> str:
    return str(extent) if re.fullmatch(r"\w+(\([^()]*\))?", str(extent)) else f"({extent})"
