"""All items of a program's C and C++ sources, and which of them reach which."""

import pickle
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

from cti import cache, host
from cti.execution import process
from cti.extraction.c.contents import Item, Uses
from cti.extraction.front import Sampled
from cti.program import units
from cti.program.units import Unit
from cti.program.workspace import Workspace
from cti.source import reading
from cti.source.request import Request

SECONDS_A_SOURCE = 120
Listed = Mapping[Unit, Sequence[Item] | str]
"""The items of each source or, where the parser failed, a clause on how."""


class Index:
    def __init__(self, listed: Listed) -> None:
        self.items = {unit: () if isinstance(own, str) else own for unit, own in listed.items()}
        self.defined: dict[str, Item] = {}
        self.units: dict[str, list[Unit]] = defaultdict(list)
        """Those that hold a definition. One in a header has several."""
        self.by_file: dict[str, dict[tuple[str, int], Item]] = defaultdict(dict)
        self._by_name: dict[str, set[str]] = defaultdict(set)
        for unit, item in ((unit, item) for unit, own in self.items.items() for item in own):
            self.by_file[item.lines.file][item.key, item.lines.start] = item
            if item.kind != "declaration":
                self.defined.setdefault(item.key, item)
                self.units[item.key].append(unit)
                for name in filter(None, (item.name, item.implied_by)):
                    self._by_name[name].add(item.key)

    def reached(self, start: Iterable[Uses], *, generously: bool = False) -> dict[str, Item]:
        """`generously` adds what a template or a class's table may need."""
        found: dict[str, Item] = {}
        pending = list(start)
        for uses in pending:
            guesses = (
                key for name in uses.names if generously for key in self._by_name.get(name, ())
            )
            for key in (*uses.declarations, *guesses):
                if key not in found and (item := self.defined.get(key)):
                    found[key] = item
                    pending.append(item.uses)
        return found

    def called_outside(self, uses: Uses) -> set[str]:
        return uses.library | {n for key, n in uses.declarations.items() if key not in self.defined}


def listed(workspace: Workspace, compiled: Sequence[Unit], sampled: Sampled) -> Listed:
    count = min(host.cpu_count(), len(compiled))
    batches = [compiled[start::count] for start in range(count)]
    with ThreadPoolExecutor() as pool:
        found = pool.map(lambda batch: _listed(workspace, batch, sampled), batches)
        merged = {unit: items for batch in found for unit, items in batch.items()}
    return {unit: merged[unit] for unit in compiled}


def _listed(workspace: Workspace, batch: Sequence[Unit], sampled: Sampled) -> Listed:
    with cache.scratch() as work:
        requests = [_request(workspace, unit) for unit in batch]
        (work / "asked").write_bytes(pickle.dumps((requests, sampled)))
        command = process.python_module("cti.extraction.c.listing", "asked", "answer")
        try:
            done = process.run(command, seconds=SECONDS_A_SOURCE * len(batch), folder=work)
            if not done.code:
                return dict(zip(batch, pickle.loads((work / "answer").read_bytes()), strict=True))
            last_words = done.log.strip().splitlines()[-1:]
            problem = ": ".join([process.describe_ending(done.code), *last_words])
        except process.ChildError as error:
            problem = str(error)
    if half := len(batch) // 2:
        first, second = (_listed(workspace, part, sampled) for part in (batch[:half], batch[half:]))
        return {**first, **second}
    return {batch[0]: f"the parser {problem}"}


def _request(workspace: Workspace, unit: Unit) -> Request:
    folders = (
        f"-isystem{folder}"
        if units.is_installed(folder) and not workspace.holds(folder)
        else f"-I{folder}"
        for folder in unit.includes
    )
    flags = (*reading.parser_flags(unit.flags), *folders, *(f"-include{h}" for h in unit.forced))
    return Request(unit.language, (str(unit.source),), None, flags)
