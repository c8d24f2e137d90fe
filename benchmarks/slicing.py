"""The slicer's code against g++ and against kernels written directly; and its own time.

Without arguments it times ISPC. With `vulkan FOLDER` it also leaves the program there, as `main`,
which needs only Vulkan's loader on another machine. Further words go to that program.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks import rig

SOURCES = Path(__file__).with_name("slicer")
CLASSES = Path(__file__).parents[1] / "tests" / "slicer" / "classes"
REPEATS = 3


def run(*command: str | Path) -> None:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(f"{command[0]}: {done.stdout}{done.stderr}")


def translation_seconds(source: Path, target: str) -> float:
    """Of the whole command, with nothing cached."""
    times = []
    for _ in range(REPEATS):
        with tempfile.TemporaryDirectory() as work:
            os.environ["CTI_CACHE"] = f"{work}/cache"
            started = time.perf_counter()
            rig.cti("slice", source, "--target", target, "--output", f"{work}/output")
            times.append(time.perf_counter() - started)
    return statistics.median(times)


def built(target: str, folder: Path) -> Path:
    """The generated side is built by its own CMake file, and the peers with their usual flags."""
    generated, build = folder / "generated", folder / "build"
    rig.cti("slice", SOURCES / "kernels.h", "--target", target, "--output", generated)
    run("cmake", "-S", generated, "-B", build)
    run("cmake", "--build", build)
    if target == "ispc":
        run("ispc", "-O2", "--pic", SOURCES / "direct.ispc", "-o", folder / "direct.o")
    for shader in SOURCES.glob("*.comp") if target == "vulkan" else ():
        product = folder / f"{shader.stem}.spv.inc"
        run("glslc", "--target-env=vulkan1.2", "-O", "-mfmt=num", shader, "-o", product)
    run(
        *("g++", "-std=c++17", "-O2", "-Wno-attributes", SOURCES / f"on_{target}.cpp"),
        *(f"-I{place}" for place in (SOURCES, folder, generated, generated / "runtime")),
        *(*build.glob("*.a"), folder / "direct.o" if target == "ispc" else "-lvulkan"),
        *("-o", folder / "main"),
    )
    return folder / "main"


def main(target: str = "ispc", kept: str | None = None, *words: str) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        subprocess.run([built(target, Path(kept or scratch).absolute()), *words], check=True)
    for source in (SOURCES / "kernels.h", CLASSES / "swarm.h") if target == "ispc" else ():
        for one in ("ispc", "vulkan"):
            print(f"Translating {source.name} to {one}: {translation_seconds(source, one):.2f} s")


if __name__ == "__main__":
    main(*sys.argv[1:])
