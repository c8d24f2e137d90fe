"""What `hints --try` gains on kernels that CTI has not seen. The peer is -O3 -march=native."""

import shlex
import statistics
from pathlib import Path
from typing import Annotated

import typer

from benchmarks import rig
from cti.codelet import folder
from cti.execution import runner
from cti.execution.bench import Settings
from cti.workflows import devices

PEER_FLAGS = ("-O3", "-march=native")


def peer_speedup(exported: Path) -> float:
    codelet = folder.read(exported)
    peer = codelet.with_keys(flags=(*codelet.flags, *PEER_FLAGS))
    backend, device = devices.backend_for(codelet), devices.choose(codelet)
    with runner.start(codelet, backend, device, Settings()) as started:
        _, comparison = started.confirm(peer, started.measure(peer))
    return comparison.speedup if comparison and comparison.is_gain else 1


def main(
    imports: Annotated[
        list[str], typer.Argument(help="For each kernel, the arguments of `cti import`, quoted.")
    ],
    tries: int = 3,
) -> None:
    """Each kernel gets a new repository, and so no help from the others."""
    gains, peers = [], []
    print("| Kernel | flops | bytes | Peer | Hints | Best recipe |")
    for arguments in imports:
        with rig.new_repository() as work:
            name = rig.cti("import", *shlex.split(arguments))["codelets"][0]["name"]
            features = rig.cti("profile", name)["features"]
            best = rig.cti("hints", name, "--try", str(tries))["hints"][0]
            gains.append(best["speedup"] if best["confirmed"] else 1)
            rig.cti("export", name, work / "exported")
            peers.append(peer_speedup(work / "exported"))
        counts = " | ".join(
            "unknown" if features[n] is None else f"{features[n]:,.0f}" for n in ("flops", "bytes")
        )
        recipe = best["title"] if best["confirmed"] else "none"
        print(f"| {name} | {counts} | {peers[-1]:.2f} | {gains[-1]:.2f} | {recipe} |", flush=True)
    means = " | ".join(f"{statistics.geometric_mean(column):.2f}" for column in (peers, gains))
    print(f"| Geometric mean | | | {means} | |")


if __name__ == "__main__":
    typer.run(main)
