"""One kernel text for OpenCL and CUDA, and arrays on their devices."""

import functools

import numpy as np

PRELUDES = {
    "opencl": """
#define KERNEL __kernel
#define GLOBAL __global
#define ID get_global_id(0)
""",
    "cuda": """
#define KERNEL __global__
#define GLOBAL
#define ID (blockIdx.x * blockDim.x + threadIdx.x)
""",
}


@functools.cache
def queue():
    import pyopencl as cl

    return cl.CommandQueue(cl.create_some_context(interactive=False))


def on_device(language, array):
    if language == "cuda":
        import cupy

        return cupy.asarray(array)
    if language == "opencl":
        import pyopencl.array

        return pyopencl.array.to_device(queue(), array)
    return np.array(array)


def on_host(array):
    return array.get() if hasattr(array, "get") else array.copy()
