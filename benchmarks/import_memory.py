"""The peak memory of importing 1 GB of data. The peer loads the same file with NumPy."""

import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from benchmarks import rig

COUNT = 125_000_000


def report(label: str, command: Sequence[str | Path]) -> None:
    done = rig.watched(command, Path.cwd())
    assert done.status == 0
    print(f"{label}: {done}")


def main() -> None:
    with rig.new_repository("--empty") as work:
        folder = shutil.copytree(rig.SCALE, work / "scale")
        manifest = (folder / "codelet.toml").read_text()
        (folder / "codelet.toml").write_text(manifest.replace('fill = "random"', 'file = "x.npy"'))
        np.save(folder / "x.npy", np.random.default_rng(0).random(COUNT))
        archive = shutil.make_archive(str(work / "scale"), "zip", folder)

        for path in (folder, archive):
            with rig.new_repository("--empty"):
                command = [*rig.CTI, "import", str(path), "--size", f"n={COUNT}"]
                report(f"cti import {Path(path).name}", command)
        load = "import numpy, sys; numpy.load(sys.argv[1])"
        report("numpy.load", [sys.executable, "-c", load, folder / "x.npy"])


if __name__ == "__main__":
    main()
