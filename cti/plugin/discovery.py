"""Finding plugins through entry points. The command line imports this, so it stays light."""

import functools
import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from cti import home
from cti.errors import InputError, UnavailableError, did_you_mean

if TYPE_CHECKING:
    from cti.execution.backend import Backend
    from cti.mining.features import Profiler
    from cti.mining.ranking import Ranker
    from cti.plugin.protocols import Command, Format
    from cti.plugin.stage import DeviceProfiler, ReportReader
    from cti.tuning.search import Searcher
    from cti.tuning.technique import Technique

T = TypeVar("T")


@dataclass(frozen=True)
class Found(Generic[T]):
    name: str
    distribution: str
    plugin: T | None
    problem: str = ""
    """Why it could not be loaded. One broken plugin does not stop the others."""

    @property
    def summary(self) -> str:
        return (inspect.getdoc(self.plugin) or "").partition("\n")[0] if self.plugin else ""


class Kind(Generic[T]):
    """The plugins of one entry point group. Each entry names a class that takes no arguments."""

    def __init__(self, noun: str, group: str) -> None:
        self.noun, self.group = noun, group

    @functools.cached_property
    def found(self) -> list[Found[T]]:
        entries = _entry_points()(group=self.group)
        return [_load(entry) for entry in sorted(entries, key=lambda entry: entry.name)]

    @property
    def working(self) -> Mapping[str, T]:
        return {found.name: found.plugin for found in self.found if found.plugin is not None}

    def named(self, name: str) -> T:
        if name in self.working:
            return self.working[name]
        if broken := next((found for found in self.found if found.name == name), None):
            raise UnavailableError(f'The {self.noun} "{name}" cannot be loaded: {broken.problem}')
        advice = did_you_mean(name, self.working) or f" Choose from {', '.join(self.working)}."
        raise InputError(f'There is no {self.noun} "{name}".{advice}')


class _Profilers(Kind[Any]):
    """With those that are declared in the repository's folder."""

    @functools.cached_property
    def found(self) -> list[Found[Any]]:
        installed = {one.name: one for one in Kind[Any](self.noun, self.group).found}
        files = sorted((home.chosen() / "profilers").glob("*.toml"))
        return [*installed.values(), *(_declared(file, installed) for file in files)]


def _declared(file: Path, installed: Mapping[str, Found[Any]]) -> Found[Any]:
    from cti.plugin.declared import Declared

    taken = {f.name for one in installed.values() for f in getattr(one.plugin, "features", ())}
    try:
        if file.stem in installed:
            raise InputError(f"{file}: an installed profiler has that name. Rename the file.")
        declared = Declared.load(file)
        for name in sorted({feature.name for feature in declared.features} & {*taken, "seconds"}):
            raise InputError(f'{file}: another profiler has the feature "{name}". Rename yours.')
        return Found(file.stem, file.name, declared)
    except InputError as error:
        return Found(file.stem, file.name, None, str(error))


@functools.cache
def _entry_points() -> Callable[..., metadata.EntryPoints]:
    """Each scan of the installed packages takes tens of milliseconds, so all kinds share one."""
    return metadata.entry_points().select


def _load(entry: metadata.EntryPoint) -> Found[Any]:
    distribution = entry.dist.name if entry.dist else ""
    try:
        return Found(entry.name, distribution, entry.load()())
    except Exception as error:
        return Found(entry.name, distribution, None, f"{type(error).__name__}: {error}")


backends: "Kind[Backend]" = Kind("back end", "cti.backends")
profilers: "Kind[Profiler | DeviceProfiler | ReportReader]" = _Profilers(
    "profiler", "cti.profilers"
)
techniques: "Kind[Technique]" = Kind("technique", "cti.techniques")
searchers: "Kind[Searcher]" = Kind("searcher", "cti.searchers")
rankers: "Kind[Ranker]" = Kind("ranker", "cti.rankers")
formats: "Kind[Format]" = Kind("format", "cti.formats")
commands: "Kind[Command]" = Kind("command", "cti.commands")

KINDS: tuple[Kind[Any], ...] = (
    backends,
    profilers,
    techniques,
    searchers,
    rankers,
    formats,
    commands,
)
