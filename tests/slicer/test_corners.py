"""C++ keeps its meaning where GLSL and ISPC have other rules."""

from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest

from cti.slicer.slicing import slice_class
from tests.slicer import writing
from tests.slicer.agreement.building import run
from tests.slicer.needs import require_target

CORNERS = Path(__file__).with_name("corners")
TOLERANCES = {"wide": 1e-12, "narrow": 1e-4, "language": 1e-5, "sums": 1e-5, "edges": 0}


def columns(printed):
    found = defaultdict(list)
    for line in printed.splitlines():
        name, value = line.split()
        found[name].append(float(value))
    return found


@pytest.mark.parametrize("target", ["ispc", "vulkan"])
def test_the_language_the_library_the_stages_and_the_host_code_agree(tmp_path, target):
    require_target(target)
    sliced = slice_class(CORNERS, target, tmp_path)
    assert not sliced.unproven
    names = f'-DHEADER="{sliced.header}"', f"-DFACTORY={sliced.factory}"
    words = (f"-I{CORNERS}", "-fno-access-control", *names, *CORNERS.glob("*.cpp"))
    program = writing.build(target, tmp_path, *words)
    expected, found = columns(run(program)), columns(run(program, "generated"))
    assert found.keys() == expected.keys()
    assert len(expected["language_0"]) == 1302
    for name, values in expected.items():
        tolerance = TOLERANCES.get(name.partition("_")[0], 1e-6)
        np.testing.assert_allclose(found[name], values, tolerance, tolerance / 5, err_msg=name)
