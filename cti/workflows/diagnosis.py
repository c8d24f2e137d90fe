"""What works on this machine, and what to install for the rest."""

from dataclasses import dataclass

from cti import home
from cti.confinement import methods
from cti.errors import CtiError, UnavailableError
from cti.execution.backend import Device
from cti.plugin import discovery
from cti.plugin.protocols import Diagnosing, Finding


@dataclass(frozen=True)
class Plugin:
    kind: str
    name: str
    distribution: str
    summary: str
    works: bool
    problem: str


def devices(*, refresh: bool = True) -> tuple[list[Device], dict[str, str]]:
    """Those that work, and why each other back end has none."""
    found: list[Device] = []
    reasons = {}
    for name, backend in discovery.backends.working.items():
        try:
            found += backend.devices(refresh=refresh)
        except UnavailableError as error:
            reasons[name] = str(error)
    return found, reasons


def plugins() -> list[Plugin]:
    _, reasons = devices(refresh=False)
    listed = []
    for kind in discovery.KINDS:
        for found in kind.found:
            findings = _ask(found.plugin)
            lacks = "" if any(f.works for f in findings) else " ".join(f.detail for f in findings)
            if kind is discovery.backends:
                lacks = reasons.get(found.name, lacks)
            problem = found.problem or lacks
            listed.append(
                Plugin(
                    kind.noun, found.name, found.distribution, found.summary, not problem, problem
                )
            )
    return listed


def findings() -> list[Finding]:
    found, reasons = devices()
    everything = [(kind, one) for kind in discovery.KINDS for one in kind.found]
    return [
        _repository(),
        _confinement(),
        *(Finding(f"Device {device.id}", True, device.name) for device in found),
        *(Finding(f"Device {name}", False, reason) for name, reason in reasons.items()),
        *(finding for _, one in everything for finding in _ask(one.plugin)),
        *(
            Finding(f"The {kind.noun} {one.name}", False, f"Mend {one.distribution}: {one.problem}")
            for kind, one in everything
            if one.problem
        ),
    ]


def _ask(plugin: object) -> list[Finding]:
    return list(plugin.diagnose()) if isinstance(plugin, Diagnosing) else []


def _confinement() -> Finding:
    problem = methods.problem()
    return Finding("Confining submitted code", not problem, problem or methods.working())


def _repository() -> Finding:
    try:
        return Finding("Repository", True, str(home.folder()), is_essential=True)
    except CtiError as error:
        return Finding("Repository", False, str(error), is_essential=True)
