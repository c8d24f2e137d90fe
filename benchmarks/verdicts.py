"""How often the verdict names the bound that a kernel was built for, and how long it takes.

Each codelet under the folders has its bound among its tags. The peer is the roofline alone,
which tells bandwidth from arithmetic by the side of the ridge.
"""

import os
import statistics
import time
from pathlib import Path
from typing import Annotated, Any, get_args

import typer

from benchmarks import rig
from cti.codelet import folder
from cti.mining.features import Bound

KERNELS = Path(__file__).with_name("kernels") / "bounds"


def main(
    folders: Annotated[list[Path] | None, typer.Argument()] = None,
    cold: Annotated[bool, typer.Option(help="Empty the cache before each kernel.")] = False,
    words: Annotated[bool, typer.Option(help="Print each verdict.")] = False,
) -> None:
    manifests = sorted(path for root in folders or [KERNELS] for path in root.rglob("codelet.toml"))
    right, right_by_ridge, times = 0, 0, []
    with rig.new_repository("--empty") as scratch:
        for number, path in enumerate(manifest.parent for manifest in manifests):
            (wanted,) = set(folder.read(path).manifest.tags) & set(get_args(Bound))
            if cold:
                os.environ["CTI_CACHE"] = str(scratch / f"cache-{number}")
            start = time.monotonic()
            profile = rig.cti("profile", path)
            times.append(time.monotonic() - start)
            right += profile["bound"] == wanted
            right_by_ridge += _by_ridge(profile["features"]) == wanted
            mark = "" if profile["bound"] == wanted else f"  WRONG: built for {wanted}"
            call = f"{1e3 * profile['features']['seconds']:5.1f} ms a call"
            print(f"{path.name:24}{profile['bound'] or 'none':12}{call}{times[-1]:5.1f} s{mark}")
            if words:
                print(f"    {profile.get('verdict')}")
    print(f"Right for {right} of {len(times)}; the roofline alone, for {right_by_ridge}.")
    print(f"`cti profile` takes {statistics.median(times):.1f} s, and {max(times):.1f} s at most.")


def _by_ridge(features: dict[str, Any]) -> Bound:
    is_right = (features.get("peak_share") or 0) > (features.get("bandwidth_share") or 0)
    return "arithmetic" if is_right else "bandwidth"


if __name__ == "__main__":
    typer.run(main)
