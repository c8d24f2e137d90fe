"""How often a codelet, compared with itself, is called a gain. The peer divides two timings."""

from pathlib import Path
from typing import Annotated

import typer

from benchmarks import rig
from cti.codelet import folder
from cti.execution import runner
from cti.execution.bench import Settings
from cti.execution.comparison import MIN_GAIN
from cti.plugin import devices


def main(folders: Annotated[list[Path] | None, typer.Argument()] = None, times: int = 100) -> None:
    for codelet in map(folder.read, folders or [rig.SCALE]):
        device = devices.choose(codelet)
        paired = divided = 0
        with runner.start(codelet, devices.backend_for(codelet), device, Settings()) as started:
            for _ in range(times):
                first, second = started.measure(codelet), started.measure(codelet)
                _, comparison = started.confirm(codelet, second)
                assert comparison is not None, second.message
                paired += comparison.is_gain
                divided += min(first.samples) / min(second.samples) >= MIN_GAIN
        print(f"{codelet.name}: of {times}, CTI calls {paired} a gain; two timings, {divided}")


if __name__ == "__main__":
    typer.run(main)
