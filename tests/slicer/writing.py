"""Writing a class around a kernel's body, and building what the slicer makes of it."""

from cti.slicer.slicing import slice_class
from tests.slicer.agreement import building

CLASS = """\
#pragma once
{before}
class Sample {{
public:
    virtual void Run(int n, int w, const float* in [[size("n")]], float* a [[size("n")]])
    {{
        kernel{depth}D_Step(n, w, in, a);
    }}
    void kernel{depth}D_Step(int n, int w, const float* in, float* a)
    {{
        {body}
    }}
    float m_x = 0;
    int m_i = 0;
    {members}
}};
"""
BODY_LINE = 11
EACH = "for (int i = 0; i < n; i++) "
GRID = "for (int y = 0; y < n; y++) for (int x = 0; x < w; x++) "


def write_class(folder, body, before="", members="", depth=1):
    path = folder / "sample.h"
    path.write_text(CLASS.format(body=body, before=before, members=members, depth=depth))
    return path


def slice_body(folder, body, target="ispc", **parts):
    return slice_class(write_class(folder, body, **parts), target, folder / "output")


def build(target, output, *words):
    """Without CMake, which takes longer. The program is `output / "main"`."""
    pattern, suffix, compiler = building.COMPILERS[target]
    folders = [f"-I{output / part}" for part in ("", "kernels", "runtime")]
    for kernel in (output / "kernels").glob(pattern):
        building.run(*compiler, *folders, kernel, "-o", output / (kernel.stem + suffix))
    together = output / "together.cc"
    sources = (*output.glob("*.cpp"), *output.glob("runtime/*.cpp"))
    together.write_text("".join(f'#include "{source}"\n' for source in sources))
    linked = (*output.glob("*.o"), *["-lvulkan"] * (target == "vulkan"))
    building.run(
        "g++", "-std=c++17", "-w", *folders, together, *words, *linked, "-o", output / "main"
    )
    return output / "main"
