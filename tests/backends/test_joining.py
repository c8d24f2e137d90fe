"""Configurations that PoCL builds as one program."""

import numpy as np
import pytest
from cti_plugins.backends import accelerator, opencl
from cti_plugins.backends.opencl import joining

import cti as api

SOURCE = """
#ifndef GUARD
#define GUARD
typedef struct { float scale; } options;
constant float table[2] = {0, VALUE}, one = 1;
#endif
#if VALUE % 2
#define ODD
#endif
EXTRA
float value(options given) { return given.scale * table[1]; }
__kernel __attribute__((reqd_work_group_size(1, 1, 1))) void fill(global float *y)
{
    options given = {one};
#ifdef ODD
    y[0] = value(given);
#else
    y[0] = 3;
#endif
}
"""


def kernel_with(extra):
    source = SOURCE.replace("EXTRA", extra)
    return api.Kernel("fill", source, {"VALUE": [0, *range(1, 8)]}, global_size=1, local_size=1)


@pytest.mark.parametrize(("extra", "is_joined"), [("", True), ("#pragma once", False)])
def test_only_what_cannot_leak_is_joined(extra, is_joined):
    codelet = kernel_with(extra)._definition.bind([np.zeros(1, "f4")]).codelet
    folders = [
        accelerator.lay_out(codelet.with_parameters({"VALUE": n}), opencl.UNIT) for n in (1, 2)
    ]
    assert ("#define table table_cti1" in (joining.joined(folders) or "")) == is_joined


@pytest.mark.parametrize("extra", ["", "enum { MISSED };", "#if VALUE == 6\n#error no\n#endif"])
def test_each_configuration_keeps_its_own_meaning(opencl, extra):
    table = kernel_with(extra).tune(np.zeros(1, "f4"), quiet=True).table.set_index("VALUE")
    failed = table.status[table.status != "ok"].to_dict()
    expected = dict.fromkeys((1, 5, 7), "wrong-output")
    assert failed == expected | ({6: "compile-error"} if "error" in extra else {})
    assert "is 5.0" in table.message[5]
