"""What works on this machine, and what to install for the rest."""

import importlib.util
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from cti import cache, home, installation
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
        for one in kind.found:
            no_device = reasons.get(one.name) if kind is discovery.backends else None
            problem = one.problem or no_device or _lack(one.plugin)
            listed.append(
                Plugin(kind.noun, one.name, one.distribution, one.summary, not problem, problem)
            )
    return listed


def findings() -> list[Finding]:
    folders = [_folder("Repository", home.folder), _folder("Cache", cache.location)]
    if not folders[-1].works:  # Every other check builds something.
        return folders
    found, reasons = devices()
    everything = [(kind, one) for kind in discovery.KINDS for one in kind.found]
    return [
        *folders,
        _confinement(),
        *(Finding(f"Device {device.id}", True, device.name) for device in found),
        *(Finding(f"Device {name}", False, reason) for name, reason in reasons.items()),
        *(finding for _, one in everything for finding in _ask(one.plugin)),
        _program("Exported codelets, and the demo", "make"),
        _extra("A repository in PostgreSQL", "postgres", "psycopg"),
        _extra("Jobs through Redis", "celery", "celery"),
        *(
            Finding(f"The {kind.noun} {one.name}", False, f"Mend {one.distribution}: {one.problem}")
            for kind, one in everything
            if one.problem
        ),
    ]


def _ask(plugin: object) -> list[Finding]:
    return list(plugin.diagnose()) if isinstance(plugin, Diagnosing) else []


def _lack(plugin: object) -> str:
    """Empty if any part of it works."""
    found = _ask(plugin)
    return "" if any(f.works for f in found) else " ".join(f.detail for f in found)


def _confinement() -> Finding:
    problem = methods.problem()
    return Finding("Confining submitted code", not problem, problem or methods.working())


def _folder(subject: str, prepare: Callable[[], Path]) -> Finding:
    try:
        return Finding(subject, True, str(prepare()), is_essential=True)
    except CtiError as error:
        return Finding(subject, False, str(error), is_essential=True)


def _program(subject: str, name: str) -> Finding:
    path = shutil.which(name)
    return Finding(subject, bool(path), path or f"Install {name} (on Debian: apt install {name}).")


def _extra(subject: str, extra: str, module: str) -> Finding:
    is_there = importlib.util.find_spec(module) is not None
    return Finding(subject, is_there, module if is_there else installation.advice(extra))
