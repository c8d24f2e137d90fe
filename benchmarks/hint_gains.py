"""What `hints --try` gains on kernels that CTI has not seen. The peer is one fixed build."""

import shlex
import statistics
import time
from pathlib import Path
from typing import Annotated

import typer

from benchmarks import rig
from cti.codelet import folder
from cti.execution import runner
from cti.execution.bench import Settings
from cti.plugin import devices

PEER = "clang -O3 -march=native -ffast-math -mllvm -polly"


def peer_speedup(exported: Path, command: str) -> float:
    codelet = folder.read(exported)
    compiler, *flags = shlex.split(command)
    peer = codelet.with_keys(compiler=compiler, flags=(*codelet.flags, *flags))
    backend, device = devices.backend_for(codelet), devices.choose(codelet)
    with runner.start(codelet, backend, device, Settings()) as started:
        _, comparison = started.confirm(peer, started.measure(peer))
    return comparison.speedup if comparison and comparison.is_gain else 1


def main(
    imports: Annotated[
        list[str], typer.Argument(help="For each kernel, the arguments of `cti import`, quoted.")
    ],
    tries: int = 3,
    exact: bool = False,
    peer: str = PEER,
) -> None:
    """Each kernel gets a new repository, and so no help from the others."""
    gains, peers = [], []
    print("| Kernel | flops | bytes | A call | Hints took | Peer | Hints | Best recipe |")
    for arguments in imports:
        with rig.new_repository() as work:
            name = rig.cti("import", *shlex.split(arguments))["codelets"][0]["name"]
            features = rig.cti("profile", name)["features"]
            started = time.perf_counter()
            best = rig.cti("hints", name, "--try", str(tries), *["--exact"] * exact)["hints"][0]
            waited = time.perf_counter() - started
            gains.append(best["speedup"] if best["confirmed"] else 1)
            rig.cti("export", name, work / "exported")
            peers.append(peer_speedup(work / "exported", peer))
        counts = " | ".join(
            "unknown" if features[n] is None else f"{features[n]:,.0f}" for n in ("flops", "bytes")
        )
        recipe = best["title"] if best["confirmed"] else "none"
        times = f"{1e3 * features['seconds']:.0f} ms | {waited:.0f} s"
        speedups = f"{peers[-1]:.2f} | {gains[-1]:.2f}"
        print(f"| {name} | {counts} | {times} | {speedups} | {recipe} |", flush=True)
    means = " | ".join(f"{statistics.geometric_mean(column):.2f}" for column in (peers, gains))
    print(f"| Geometric mean | | | | | {means} | |")


if __name__ == "__main__":
    typer.run(main)
