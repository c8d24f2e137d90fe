"""An NVIDIA GPU as a matrix's machine.

It calls none of CuPy's own kernels, each of which takes a third of a second to compile.
"""

import functools
from typing import Any

import cupy
import numpy as np
from cupy.cuda import runtime
from numpy.typing import DTypeLike

from cti.execution.in_place import Call
from cti.sparse.csr import Array, Csr
from cti.sparse.machine import Machine

VALUE_TYPES = {"float32": runtime.CUDA_R_32F, "float64": runtime.CUDA_R_64F}


class Gpu(Machine):
    language, vendor_name, arrays, slice_height = "cuda", "cuSPARSE", cupy, 32

    def __init__(self, number: int) -> None:
        self.current = device = cupy.cuda.Device(number)
        facts = device.attributes
        self.threads = facts["MultiProcessorCount"] * facts["MaxThreadsPerMultiProcessor"]
        self.cache_bytes = facts["L2CacheSize"]

    def zeros(self, count: int, dtype: DTypeLike) -> Array:
        array = _empty(count, dtype)
        array.data.memset_async(0, array.nbytes)
        return array

    def copy_of(self, array: Array, dtype: DTypeLike) -> Array:
        copy = _empty(array.size, dtype)
        if isinstance(array, cupy.ndarray):
            source = cupy.ascontiguousarray(array, dtype)
            copy.data.copy_from_device_async(source.data, copy.nbytes)
        else:
            copy.set(np.ascontiguousarray(array, dtype))
        return copy

    def matrix(self, csr: Csr) -> Any:
        from cupyx.scipy import sparse

        return sparse.csr_matrix(csr.arrays, shape=csr.shape)

    def vendor(self, csr: Csr) -> Call:
        """With its descriptor and its buffer made once, as CuPy's solvers have them."""
        from cupy_backends.cuda.libs import cusparse
        from cupyx.cusparse import DnVecDescriptor, SpMatDescriptor

        (rows, columns), dtype = csr.shape, csr.values.dtype
        if not csr.values.size:
            return lambda values, queue: cupy.zeros(rows, dtype)
        kind, index = VALUE_TYPES[dtype.name], cusparse.CUSPARSE_INDEX_32I
        addresses = [array.data.ptr for array in (csr.starts, csr.indices, csr.values)]
        base, factors = cusparse.CUSPARSE_INDEX_BASE_ZERO, np.array([1, 0], dtype)
        made = cusparse.createCsr(
            rows, columns, csr.values.size, *addresses, index, index, base, kind
        )
        matrix = SpMatDescriptor(made, None, cusparse.destroySpMat)
        one, zero = factors.ctypes.data, factors[1:].ctypes.data
        plain, usual = cusparse.CUSPARSE_OPERATION_NON_TRANSPOSE, cusparse.CUSPARSE_MV_ALG_DEFAULT

        def call(function: Any, x: Array, y: Array, *more: int) -> Any:
            handle = cupy.cuda.device.get_cusparse_handle()
            x, y = DnVecDescriptor.create(x), DnVecDescriptor.create(y)
            return function(
                handle, plain, one, matrix.desc, x.desc, zero, y.desc, kind, usual, *more
            )

        size = call(cusparse.spMV_bufferSize, _empty(columns, dtype), _empty(rows, dtype))
        buffer_of = functools.cache(lambda stream: _empty(size, np.uint8))
        buffer_of(cupy.cuda.get_current_stream().ptr)

        def product(values: Any, queue: Any, kept: object = (csr, factors)) -> Array:
            x, y = values
            y = cupy.empty(rows, dtype) if y is None else y
            call(cusparse.spMV, x, y, buffer_of(cupy.cuda.get_current_stream().ptr).data.ptr)
            return y

        return product

    def _move(self, pair: Any, queue: Any) -> None:
        pair[0].data.copy_from_device_async(pair[1].data, pair[1].nbytes)


def _empty(count: int, dtype: DTypeLike) -> Array:
    """Not from CuPy's pool, which would keep the memory of every format that lost."""
    size = max(count * np.dtype(dtype).itemsize, 1)
    try:
        memory = cupy.cuda.Memory(size)
    except runtime.CUDARuntimeError:
        cupy.get_default_memory_pool().free_all_blocks()
        try:
            memory = cupy.cuda.Memory(size)
        except runtime.CUDARuntimeError as error:
            raise MemoryError(f"The GPU has no room for {size:,} bytes more: {error}") from None
    return cupy.ndarray(count, dtype, cupy.cuda.MemoryPointer(memory, 0))
