"""Launches a RawKernel and a RawModule's template, and prints what was captured."""

import dataclasses
import json

import cupy
import numpy as np

import cti

SHIFT = """
extern "C" __global__ void shift(const float *from, float *to, int count)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count)
        to[i] = from[i - 1] + 1;
}
"""
WEIGH = """
__constant__ double weights[4];

template <typename T> __global__ void weigh(T *values, T factor)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    values[i] *= weights[i % 4] * factor;
}
"""

shift = cupy.RawKernel(SHIFT, "shift")
module = cupy.RawModule(code=WEIGH, name_expressions=["weigh<double>"])
cupy.ndarray(4, np.float64, module.get_global("weights"))[:] = cupy.arange(2.0, 6.0)
ramp, values = cupy.arange(4097, dtype=np.float32), cupy.ones(4096)

with cti.capture("script") as captured:
    shift((32,), (128,), (ramp[1:], cupy.zeros(4096, np.float32), 4096))
    module.get_function("weigh<double>")((32,), (128,), (values, 2.0))
    values += 1

print(json.dumps({**dataclasses.asdict(captured), "last": float(values[-1])}))
