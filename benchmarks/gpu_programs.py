"""How many of some programs' kernels are captured, and what hints and tuning gain on them.

    python -m benchmarks.gpu_programs --build make --run ./app FOLDER...

`{name}` in a command is the folder's name. With `--jobs`, programs are captured and searched side
by side, which disturbs their timings; so each winner is compared with its baseline again, alone.
"""

import argparse
import json
import os
import shlex
import statistics
import subprocess
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from benchmarks import rig
from cti import cache
from cti.execution import comparison
from cti.execution.bench import Bench, Settings
from cti.plugin import devices
from cti.workflows.opening import open_repository

STAGES = ("hints", "tune")
ALONE = threading.Lock()


@dataclass
class Row:
    folder: str
    kernel: str
    codelet: str = ""
    language: str = ""
    problem: str = ""
    seconds: float = 0.0
    wrong_outputs: int = 0
    """Among the trials. CTI's check refused them."""
    winner: int | None = None
    """The id of the search's best trial."""
    recipes: dict[str, str] = field(default_factory=dict)
    speedups: dict[str, float] = field(default_factory=dict)
    titles: dict[str, str] = field(default_factory=dict)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--build", default="make")
    parser.add_argument("--run", required=True)
    parser.add_argument("--stop-after", default="60", help="Seconds of each run to look at.")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--capture-only", action="store_true")
    parser.add_argument("--json", type=Path, help="A file that gets each kernel's row as it ends.")
    options = parser.parse_args()
    with rig.new_repository() as scratch, ThreadPoolExecutor(options.jobs) as pool:
        found = pool.map(lambda folder: captured(folder, options, scratch), options.folders)
        rows = [row for own in found for row in own]
        stored = sorted((row for row in rows if row.codelet), key=lambda row: -row.seconds)
        print(f"{len(stored)} of {len(rows)} kernels replay.", flush=True)
        if not options.capture_only:
            list(pool.map(lambda row: search(row, scratch), stored))
            open_repository()
            os.environ["CTI_LOCKS"] = str(scratch)
            list(pool.map(lambda row: compare(row, options.json), stored))
            report(stored)


def cti(scratch: Path, *words: str, folder: Path | None = None) -> dict[str, Any]:
    """With locks of this thread's own, so that it waits for no other's timings."""
    (locks := scratch / str(threading.get_ident())).mkdir(exist_ok=True)
    done = subprocess.run(
        [*rig.CTI, words[0], "--json", *words[1:]],
        cwd=folder,
        env={**os.environ, "CTI_LOCKS": str(locks)},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=False,
    )
    return {"error": done.stderr[-600:]} if done.returncode else dict(json.loads(done.stdout))


def captured(folder: Path, options: argparse.Namespace, scratch: Path) -> list[Row]:
    build, run = (text.replace("{name}", folder.name) for text in (options.build, options.run))
    words = ["--build", build, "--stop-after", options.stop_after, "--", *shlex.split(run)]
    found = cti(scratch, "extract", *words, folder=folder)
    if "error" in found:
        print(f"{folder}: {found['error']}", flush=True)
        return []
    for one in found["left_out"]:
        if one["file"] or "host" not in one["function"]:
            print(f"{folder}: {one['function']}: {one['reason']}", flush=True)
    print(f"{folder}: {len(found['codelets'])} captured. {' '.join(found['notes'])}", flush=True)
    return [
        *(
            Row(str(folder), one["function"], one["name"], one["language"], "", one["call_seconds"])
            for one in found["codelets"]
            if one["device_seconds"]
        ),
        *(
            Row(str(folder), one["function"], problem=one["reason"])
            for one in found["left_out"]
            if "the host's code" not in one["function"]
        ),
    ]


def search(row: Row, scratch: Path) -> None:
    hints = cti(scratch, "hints", row.codelet, "--try", "3")
    tuned = cti(scratch, "tune", row.codelet, "--budget", "30")
    row.problem = hints.get("error", "") + tuned.get("error", "")
    tried = [*hints.get("hints", ()), *tuned.get("trials", ())]
    row.wrong_outputs = sum(one["status"] == "wrong-output" for one in tried)
    for hint in [one for one in hints.get("hints", ()) if one["confirmed"]][:1]:
        row.recipes["hints"] = hint["key"]
    if (best := tuned.get("best")) and best["confirmed"]:
        row.winner = best["id"]
    first = max((one["speedup"] for one in hints.get("hints", ()) if one["confirmed"]), default=1)
    gains = f"hints {first:.2f}×, tune {best['speedup'] if best else 1:.2f}×"
    print(
        f"Beside others, {row.codelet}: {gains}, {row.wrong_outputs} wrong. {row.problem}",
        flush=True,
    )


def compare(row: Row, file: Path | None) -> None:
    """A stage without a winner, or whose gain is not confirmed here, counts as 1."""
    from cti.repository import codelets
    from cti.workflows.subject import Subject

    with ALONE:
        subject = Subject.stored(codelets.find(open_repository(), row.codelet))
        baseline, gains = subject.codelet, {}
        if row.winner:
            row.recipes["tune"] = subject.revision.trials.get(id=row.winner).recipe
        cooked = {key: subject.cookbook.recall(baseline, key) for key in row.recipes.values()}
    device = devices.choose(baseline)
    with cache.scratch() as work:
        bench = Bench(
            devices.backend_for(baseline), replace(device, slot=row.codelet), Settings(), work
        )

        def samples(key: str | None) -> Sequence[float]:
            with bench.load(cooked[key].codelet if key else baseline) as loaded:
                return loaded.session.sample(loaded.session.call(1, 60)[0], 60)

        try:
            for candidate in cooked.values():
                for codelet in (candidate.codelet, baseline):
                    with bench.load(codelet):
                        pass  # It is compiled, and no kernel runs.
            with ALONE:
                for key in cooked:
                    pairs = comparison.compare(lambda: samples(None), lambda key=key: samples(key))  # type: ignore[misc]
                    gains[key] = pairs.speedup if pairs.is_gain else 1.0
                    row.seconds = min(map(min, pairs.baseline))
        finally:
            bench.close()
    row.speedups = {stage: gains.get(row.recipes.get(stage, ""), 1.0) for stage in STAGES}
    row.titles = {stage: cooked[key].title for stage, key in row.recipes.items()}
    if file:
        with ALONE, file.open("a") as stream:
            print(json.dumps(asdict(row)), file=stream)


def report(rows: Sequence[Row]) -> None:
    for row in sorted(rows, key=lambda row: row.codelet):
        gains = "  ".join(f"{row.speedups[stage]:6.2f}" for stage in STAGES)
        print(f"{row.codelet:44}{row.seconds * 1e6:12.1f} µs  {gains}  {row.wrong_outputs} wrong")
    for language in sorted({row.language for row in rows}):
        own = [row for row in rows if row.language == language]
        means = (statistics.geometric_mean(row.speedups[stage] for row in own) for stage in STAGES)
        shown = ", ".join(f"{stage} {mean:.2f}×" for stage, mean in zip(STAGES, means, strict=True))
        print(f"{language}, {len(own)} kernels: {shown}; {sum(r.wrong_outputs for r in own)} wrong")


if __name__ == "__main__":
    main()
