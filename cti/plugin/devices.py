"""Choosing the back end and the device for a codelet."""

from collections.abc import Sequence

from cti.codelet.codelet import Codelet
from cti.errors import InputError, UnavailableError
from cti.execution.backend import Backend, Device
from cti.plugin import discovery


def backend_for(codelet: Codelet, runtime: str | None = None) -> Backend:
    for name, backend in discovery.backends.working.items():
        if codelet.language in backend.languages and runtime in (None, name):
            return backend
    raise UnavailableError(f"No back end runs {codelet.language}. See `cti plugins`.")


def able_to_run(codelet: Codelet) -> Sequence[Device]:
    """At least one. Raises UnavailableError, with what to install, where there is none."""
    found: list[Device] = []
    reasons = []
    for backend in discovery.backends.working.values():
        if codelet.language in backend.languages:
            try:
                backend.require(codelet)
                found += backend.devices()
            except UnavailableError as error:
                reasons.append(str(error))
    if not found:
        reason = " ".join(reasons) or f"No back end runs {codelet.language}. See `cti plugins`."
        raise UnavailableError(f"{codelet.name} cannot run here. {reason}")
    return found


def choose(codelet: Codelet, wanted: str | Device | None = None) -> Device:
    """`wanted` is a device's id, or a runtime or "cpu" for the first of that kind."""
    if isinstance(wanted, Device):
        return wanted
    found = able_to_run(codelet)
    if device := next((d for d in found if wanted is None or d.answers_to(wanted)), None):
        return device
    choices = ", ".join(f"{device.id} ({device.name})" for device in found)
    raise InputError(f'--device: "{wanted}" cannot run {codelet.language} here. Use {choices}.')


def metrics(codelet: Codelet, device: Device) -> Sequence[str]:
    """What its trials measure besides time."""
    return getattr(backend_for(codelet, device.runtime), "metrics", ())
