"""Translates each sample in a folder for Vulkan, and compares its program's two runs.

A sample is a folder with a class and a `main.cpp` that uses the generated class when it is given
a flag, and writes its results as JSON files. The samples are neither changed nor written to.

    python -m benchmarks.slicer_samples FOLDER --flag=--gpu [-I DIR] [-D NAME] [--only PART]
"""

import argparse
import math
import re
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path

from cti.errors import InputError
from cti.slicer.slicing import slice_class

TOLERANCE = 1e-4
REAL = re.compile(r"-?\d+\.\d+(e[-+]?\d+)?")
COMPILER = ("g++", "-std=c++17", "-w", "-fopenmp", "-include", "stddef.h")


class SampleError(Exception):
    """A step after the translation failed."""


def run(*command: str | Path, folder: Path | None = None) -> None:
    done = subprocess.run(command, cwd=folder, capture_output=True, errors="replace", check=False)
    if done.returncode:
        errors = [line for line in done.stderr.splitlines() if "error" in line or "what" in line]
        raise SampleError(f"{Path(command[0]).name} ended with {done.returncode}: {errors[:2]}")


def build(sample: Path, output: Path, flags: list[str]) -> Path:
    runtime = output / "runtime"
    for kernel in (output / "kernels").glob("*.comp"):
        compiled = output / f"{kernel.stem}.spv.inc"
        run(
            "glslc",
            "--target-env=vulkan1.2",
            "-O",
            "-mfmt=num",
            f"-I{runtime}",
            kernel,
            "-o",
            compiled,
        )
    objects = [output.parent / f"{source.stem}.o" for source in runtime.glob("*.cpp")]
    for built in objects:
        if not built.exists():
            run(*COMPILER, "-c", runtime / f"{built.stem}.cpp", "-o", built)
    sources = (*sample.glob("*.cpp"), *output.glob("*.cpp"))
    folders = (f"-I{folder}" for folder in (sample, output, runtime))
    run(*COMPILER, *folders, *flags, *sources, *objects, "-lvulkan", "-o", output / "main")
    return output / "main"


def results(program: Path, name: str, *words: str) -> list[str]:
    """The words of its files, since hand-written JSON is seldom valid."""
    folder = program.with_name(name)
    folder.mkdir()
    run(program, *words, folder=folder)
    texts = (file.read_text() for file in sorted(folder.glob("*.json")))
    return [word for text in texts for word in re.findall(r"[\w.+-]+", text)]


def compare(expected: list[str], found: list[str]) -> None:
    if not expected or len(expected) != len(found):
        raise SampleError(f"the runs wrote {len(expected)} and {len(found)} words")
    for place, (a, b) in enumerate(zip(expected, found, strict=True)):
        are_real = REAL.fullmatch(a) and REAL.fullmatch(b)
        if a != b and not (are_real and math.isclose(float(a), float(b), rel_tol=TOLERANCE)):
            raise SampleError(f"word {place} is {b}, and should be {a}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--flag", required=True)
    parser.add_argument("--only", default="")
    parser.add_argument("-I", dest="includes", type=Path, action="append", default=[])
    parser.add_argument("-D", dest="defines", action="append", default=[])
    given = parser.parse_args()
    flags = [*(f"-I{one}" for one in given.includes), *(f"-D{one}" for one in given.defines)]
    counts, longest_seconds = Counter[str](), 0.0
    with tempfile.TemporaryDirectory() as work:
        for sample in sorted(main.parent for main in given.folder.glob(f"*{given.only}*/main.cpp")):
            output, started = Path(work) / sample.name, time.perf_counter()
            try:
                sliced = slice_class(
                    sample, "vulkan", output, includes=given.includes, defines=given.defines
                )
                longest_seconds = max(longest_seconds, time.perf_counter() - started)
                program = build(sample, output, flags)
                expected = results(program, "original")
                compare(expected, results(program, "generated", given.flag))
                verdict, detail = (
                    "agrees",
                    f"in {len(expected)} words, with {len(sliced.warnings)} warnings",
                )
            except InputError as error:
                verdict, detail = (
                    "refused",
                    str(error).splitlines()[0].replace(f"{sample}/", ""),
                )
            except SampleError as error:
                verdict, detail = "fails", str(error)
            counts[verdict] += 1
            print(f"{sample.name}: {verdict} {detail}", flush=True)
    print(dict(counts), f"The longest translation took {longest_seconds:.1f} s.")


if __name__ == "__main__":
    main()
