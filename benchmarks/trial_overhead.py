"""What a native trial costs beyond compiling and calling the kernel. The peer copies its data."""

import shutil
import statistics
import time
from pathlib import Path

from benchmarks import rig
from cti.codelet import folder
from cti.workflows.opening import open_repository

MEGABYTES = (1, 10, 100, 1000)
REPEATS = 7


def trial_seconds(megabytes: int) -> float:
    """A recipe is run, checked against the baseline, timed and stored. Its build is cached."""
    owner = open_repository()
    from cti.plugin import devices
    from cti.workflows.experiment import Experiment
    from cti.workflows.subject import Subject

    codelet = folder.read(rig.SCALE, sizes={"n": megabytes * 10**6 // 16})
    overheads = []
    with Experiment.start(Subject(codelet, owner), devices.choose(codelet)) as experiment:
        candidate = experiment.cook(experiment.cookbook.recipe("optimize", {"level": "O3"}))
        experiment.measure(candidate)
        for _ in range(REPEATS):
            started = time.perf_counter()
            trial = experiment.record(candidate, experiment.measure(candidate))
            assert trial.ok, trial.message
            overheads.append(time.perf_counter() - started - sum(trial.samples))
    return statistics.median(overheads)


def copy_seconds(megabytes: int, work: Path) -> float:
    (work / "data").write_bytes(bytes(range(250)) * (4000 * megabytes))
    times = []
    for _ in range(REPEATS):
        started = time.perf_counter()
        shutil.copyfile(work / "data", work / "copy")
        (work / "copy").unlink()
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def main() -> None:
    with rig.new_repository("--empty") as work:
        for megabytes in MEGABYTES:
            trial, copy = trial_seconds(megabytes), copy_seconds(megabytes, work)
            print(
                f"{megabytes:5} MB: a trial {1e3 * trial:7.1f} ms, a copy {1e3 * copy:7.1f} ms, "
                f"ratio {trial / copy:.1f}"
            )


if __name__ == "__main__":
    main()
