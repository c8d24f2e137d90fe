"""Builds one program that holds every class in ../classes, beside what the slicer makes of it.

`python -m tests.slicer.agreement.building TARGET FOLDER [CLASS…]` builds and runs it. It needs
only Vulkan's loader, so it can be copied to a machine with a GPU.
"""

import subprocess
import sys
from pathlib import Path

from cti.slicer import slicing

HERE = Path(__file__).parent
CLASSES = HERE.with_name("classes")
VECTOR_TYPES = Path(slicing.__file__).with_name("include")
NAMES = sorted(header.stem.capitalize() for header in CLASSES.glob("*.h"))
CONSTRUCTOR_ARGUMENTS = {"Fade": "1.5f"}
COMPILERS = {
    "ispc": ("*.ispc", ".o", ["ispc", "-O2", "--pic", "--wno-perf", "--opt=disable-fma"]),
    "vulkan": ("*.comp", ".spv.inc", ["glslc", "--target-env=vulkan1.2", "-O", "-mfmt=num"]),
}


def run(*command):
    done = subprocess.run([*map(str, command)], capture_output=True, text=True, check=False)
    assert done.returncode == 0, f"{done.args}\n{done.stdout}{done.stderr}"[:6000]
    return done.stdout


def write_cases(translated, folder, sources=()):
    """The header that tells main.cpp of these classes."""
    lines = [f'#include "{file}"' for file in (*(one.header for one in translated), *sources)]
    cases = (
        f"CASE({one.class_name}, {one.derived_name}, "
        f"({CONSTRUCTOR_ARGUMENTS.get(one.class_name, '')}))"
        for one in translated
    )
    (folder / "cases.h").write_text("\n".join([*lines, f"#define CASES {' '.join(cases)}", ""]))


def build(target, folder, names=NAMES):
    """All C++ is one unit, since its headers take most of a compiler's time."""
    pattern, suffix, compiler = COMPILERS[target]
    outputs = [folder / name for name in names]
    translated = [slicing.slice_class(CLASSES / f"{o.name.lower()}.h", target, o) for o in outputs]
    for output in outputs:
        for kernel in (output / "kernels").glob(pattern):
            folders = (f"-I{output / part}" for part in ("kernels", "runtime"))
            run(*compiler, *folders, kernel, "-o", output / (kernel.stem + suffix))
    runtime = outputs[0] / "runtime"
    sources = [file for place in (CLASSES, *outputs, runtime) for file in place.glob("*.cpp")]
    write_cases(translated, folder, sources)
    run(
        *("g++", "-std=c++17", "-Wno-attributes", HERE / "main.cpp", "-o", folder / "main"),
        *(f"-I{place}" for place in (folder, CLASSES, runtime, *outputs)),
        *(file for output in outputs for file in output.glob("*.o")),
        *["-lvulkan"] * (target == "vulkan"),
    )
    return folder / "main"


if __name__ == "__main__":
    target, folder, *names = sys.argv[1:]
    sys.exit(subprocess.call([build(target, Path(folder).absolute(), names or NAMES)]))
