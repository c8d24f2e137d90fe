"""Evaluations until within 5% of the optimum, on recorded spaces, beside Kernel Tuner's strategies.

The folder has one for each kernel, with a Kernel Tuner cache for each device.
"""

import contextlib
import gzip
import shutil
import statistics
import tempfile
import time
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import typer

from cti import documents
from cti.codelet.space import Space
from cti.plugin import discovery
from cti.plugin.protocols import Reading
from cti.tuning.goals import Goal, Stop
from cti.tuning.results import Result, Results
from cti.tuning.searching import Searching

WITHIN, CAP = 1.05, 1000
PEERS = "dual_annealing,adaptive_tabu_greywolf,genetic_algorithm,simulated_annealing,pso"


class ReachedError(Exception):
    """Ends one of Kernel Tuner's searches, which have no target."""


def read(path: Path) -> Results:
    reader = discovery.formats.named("cache")
    assert isinstance(reader, Reading)
    if (found := reader.read(documents.read(path)[0])) is None:
        raise typer.BadParameter(f"{path} is no Kernel Tuner cache.")
    return found


def target_of(recorded: Results) -> float:
    return WITHIN * min(result.seconds for result in recorded.results if result.seconds)


def ours(recorded: Results, strategy: str, history: list[Sequence[Result]]) -> Callable[[int], int]:
    """What `cti tune --replay` does."""
    space = Space.listing(result.parameters for result in recorded.results)
    by_point = {space.point(result.parameters): result for result in recorded.results}
    searcher, stop = discovery.searchers.named(strategy), Stop(until=target_of(recorded))

    def count(seed: int) -> int:
        searching = Searching(
            searcher, seed, Goal(), stop, CAP, lambda c: by_point[space.point(c)], history=history
        )
        searching.run(space)
        return len(searching.trials)

    return count


def kernel_tuners(
    recorded: Results, cache: Path, strategy: str, kept: dict[str, Any]
) -> Callable[[int], int]:
    """Its strategies run as `tune_kernel` runs them. The cache and the space are `kept`."""
    import random
    from unittest import mock

    import kernel_tuner
    import numpy as np
    from kernel_tuner import interface, util
    from kernel_tuner.runners.simulation import SimulationRunner

    values, target = recorded.all_values(), 1e3 * target_of(recorded)
    size = list(recorded.problem_size)
    allowed = {tuple(result.parameters.values()) for result in recorded.results}
    run, seen = SimulationRunner.run, set[tuple[Any, ...]]()

    def once(name: str, make: Callable[..., Any]) -> Callable[..., Any]:
        return lambda *a, **k: kept.get(name) or kept.setdefault(name, make(*a, **k))

    def is_allowed(configuration: dict[str, Any]) -> bool:  # A lambda would be parsed as text.
        return tuple(configuration[name] for name in values) in allowed

    def counting(runner: Any, configurations: Any, options: Any) -> Any:
        results = run(runner, configurations, options)
        for result in filter(None, results):
            seen.update({tuple(result[name] for name in values)} & allowed)
            if isinstance(result.get("time"), float) and result["time"] <= target:
                raise ReachedError
        return results

    def count(seed: int) -> int:
        random.seed(seed)
        np.random.seed(seed)
        seen.clear()
        with (
            mock.patch.object(SimulationRunner, "run", counting),
            mock.patch.object(util, "read_cache", once("cache", util.read_cache)),
            mock.patch.object(interface, "Searchspace", once("space", interface.Searchspace)),
            contextlib.suppress(ReachedError),
        ):
            kernel_tuner.tune_kernel(
                recorded.kernel, f"__global__ void {recorded.kernel}() {{}}",
                size if len(size) > 1 else size[0], [], values,
                restrictions=is_allowed,
                cache=str(cache), simulation_mode=True, quiet=True, lang="CUDA",
                strategy=strategy, strategy_options={"max_fevals": CAP},
            )  # fmt: skip
            return CAP
        return min(len(seen), CAP)

    return count


def main(folder: Path, seeds: int = 9, strategies: str = "model", peers: str = PEERS) -> None:
    warnings.simplefilter("ignore")
    spaces = {path: read(path) for path in sorted(folder.glob("*/*.json*"))}
    columns: dict[str, list[float]] = {}
    spent = {"seconds": 0.0, "evaluations": 0}
    for path, recorded in spaces.items():
        others = [r.results for p, r in spaces.items() if p.parent == path.parent and p != path]
        with tempfile.TemporaryDirectory() as work:
            cache = Path(work, "cache.json")
            with (
                (gzip.open if path.suffix == ".gz" else open)(path, "rb") as packed,
                cache.open("wb") as plain,
            ):
                shutil.copyfileobj(packed, plain)
            counters = {"with history": ours(recorded, "model", others)}
            counters |= {name: ours(recorded, name, []) for name in strategies.split(",")}
            own, kept = list(counters), dict[str, Any]()
            counters |= {
                f"KT {n}": kernel_tuners(recorded, cache, n, kept) for n in peers.split(",") if n
            }
            if not columns:
                print(f"| Space | {' | '.join(counters)} |")
            for name, counter in counters.items():
                started, counts = time.perf_counter(), [*map(counter, range(seeds))]
                columns.setdefault(name, []).append(statistics.median(counts))
                if name in own[:2]:
                    spent["seconds"] += time.perf_counter() - started
                    spent["evaluations"] += sum(counts)
        row = " | ".join(f"{counts[-1]:g}" for counts in columns.values())
        print(f"| {path.parent.name}, {path.name.partition('.')[0]} | {row} |", flush=True)
    means = (f"{statistics.geometric_mean(counts):.1f}" for counts in columns.values())
    print(f"| Geometric mean | {' | '.join(means)} |")
    print(f"The model took {1e3 * spent['seconds'] / spent['evaluations']:.0f} ms an evaluation.")


if __name__ == "__main__":
    typer.run(main)
