"""Launches kernels in each of pyopencl's ways, and prints what was captured."""

import dataclasses
import json

import numpy as np
import pyopencl as cl
import pyopencl.array

import cti

SOURCE = """
__kernel void scale(__global float *values, float factor, int count)
{
    int i = get_global_id(0);
    if (i < count)
        values[i] = values[i] * factor + SHIFT;
}

__kernel void negate(__global float *values) { values[get_global_id(0)] *= -1; }
__kernel void add(__global float *all, __global float *to) { to[0] += all[1]; }
"""

queue = cl.CommandQueue(cl.create_some_context(interactive=False))
program = cl.Program(queue.context, SOURCE).build(["-DSHIFT=2"])
values = cl.array.to_device(queue, np.arange(4096, dtype=np.float32))
scale, negate = cl.Kernel(program, "scale"), cl.Kernel(program, "negate")
scale.set_scalar_arg_dtypes([None, np.float32, np.int32])
negate.set_arg(0, values.data)
call = cl.Kernel.__call__
half = values.data.get_sub_region(8192, 8192)

with cti.capture("script") as captured:
    scale(queue, (64,), None, values.data, 1.0, 64)
    scale(queue, (128,), (32,), values.data, 3, 4096, g_times_l=True)
    values += 1
    cl.enqueue_nd_range_kernel(queue, negate, (4096,), None)
    cl.Kernel(program, "add")(queue, (1,), None, values.data, half)

assert cl.Kernel.__call__ is call
print(json.dumps({**dataclasses.asdict(captured), "last": float(values.get()[-1])}))
