"""The portability of OpenCL starters over this CPU's PoCL targets and other machines' devices.

    python -m benchmarks.portability_study [RESULTS...] [--codelet NAME] [--plot FILE.svg]

Each file of results comes from `cti results export`, and is named CODELET.json or
CODELET.ANYTHING.json. It prints a table in Markdown.
"""

import argparse
import os
import statistics
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from benchmarks.rig import cti, new_repository

STARTERS = Path(__file__).parents[1] / "codelets"
Study = Mapping[str, Any]


def run_on(target: str, names: Sequence[str]) -> str:
    """Returns the device's name. PoCL compiles for one target in a process."""
    os.environ["POCL_KERNELLIB_NAME"] = target
    found = cti("devices")["devices"]
    device = next((d for d in found if d["driver"].startswith("Portable Computing")), None)
    if device is None:
        sys.exit(f"PoCL offers no device for the target {target}.")
    for name in names:
        print(f"{name} on {device['name']}", file=sys.stderr)
        cti("portability", name, "--run", "--device", device["id"])
    return f"{device['name']} (opencl)"


def table(studies: Sequence[Study], cpus: Mapping[str, str]) -> None:
    others = [name for name in studies[0]["matrix"] if name not in cpus.values()]
    short = {name: name.removesuffix(" (opencl)") for name in others}
    short |= {name: target for target, name in cpus.items()}
    first, *rest = short
    moves = [*((first, one) for one in rest), *((one, first) for one in rest)]
    headings = [f"{short[source]} → {short[target]}" for source, target in moves]
    headings = ["Codelet", "Space", *headings, "Baseline", "Most portable", "Specific parameters"]
    print(f"| {' | '.join(headings)} |\n|{'---|' * len(headings)}")
    figures = [
        [
            *(study["matrix"][best]["devices"][on]["efficiency"] for best, on in moves),
            *(study[which]["portability"] for which in ("baseline", "best")),
        ]
        for study in studies
    ]

    def shown(shares: Sequence[float]) -> list[str]:
        return [*(f"{one:.0%}" for one in shares[:-2]), *(f"{one:.2f}" for one in shares[-2:])]

    for study, shares in zip(studies, figures, strict=True):
        specific = ", ".join(f"`{one['name']}`" for one in study["parameters"] if one["specific"])
        cells = [study["codelet"], str(study["configurations"]), *shown(shares), specific or "none"]
        print(f"| {' | '.join(cells)} |")
    medians = [statistics.median(column) for column in zip(*figures, strict=True)]
    print(f"| Median | | {' | '.join(shown(medians))} | |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", nargs="*", type=Path)
    parser.add_argument("--codelet", action="append", help="By default, those of the files.")
    parser.add_argument("--targets", nargs="+", default=["sse2", "avx2"])
    parser.add_argument("--plot", type=Path, help="For a cascade plot.")
    parser.add_argument("--plot-of", metavar="NAME", help="By default, the least portable one.")
    asked = parser.parse_args()
    files = {file: file.name.partition(".")[0] for file in asked.results}
    if not (names := asked.codelet or list(dict.fromkeys(files.values()))):
        parser.error("give files of results, or --codelet")
    with new_repository("--empty"):
        cti("import", *(STARTERS / name for name in names))
        for file, name in files.items():
            if name in names:
                cti("results", "import", file, "--codelet", name)
        cpus = {target: run_on(target, names) for target in asked.targets}
        if len(set(cpus.values())) < len(cpus):
            sys.exit(f"This PoCL gives several targets one device: {cpus}.")
        studies = [cti("portability", name) for name in names]
        if partial := [
            s["codelet"] for s in studies if s["tried_everywhere"] < s["configurations"]
        ]:
            sys.exit(f"Some device has not tried the whole space of {', '.join(partial)}.")
        table(studies, cpus)
        print(f"\nDevices: {'; '.join(studies[0]['matrix'])}")
        if asked.plot:
            least = min(studies, key=lambda study: study["best"]["portability"])["codelet"]
            plotted = cti("portability", asked.plot_of or least, "--plot", asked.plot)
            print(f"{asked.plot} shows {plotted['codelet']}. {plotted['summary']}")


if __name__ == "__main__":
    main()
