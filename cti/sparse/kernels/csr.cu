// y = A x, row by row, with LANES threads of a warp for each row.
// One index stands for RUN neighbouring columns, and counts from `slope * row + lowest`.
#include "gpu.cuh"

extern "C" __global__ void product(const real *__restrict__ x, real *__restrict__ y, int rows,
                                   int slope, int lowest, const real *__restrict__ values,
                                   const narrow *__restrict__ indices,
                                   const int *__restrict__ starts)
{
    unsigned row = blockIdx.x * (blockDim.x / LANES) + threadIdx.x / LANES;
    unsigned start = row < rows ? starts[row] : 0, end = row < rows ? starts[row + 1] : 0;
    unsigned base = INDEX_BITS == 32 ? 0 : slope * row + lowest;
    real sum = 0;
    AS_WRITTEN
    for (unsigned first = start + threadIdx.x % LANES; first < end; first += LANES * UNROLL) {
        real a[UNROLL];
        unsigned columns[UNROLL];
#pragma unroll
        for (int u = 0; u < UNROLL; u++) {
            unsigned k = first + u * LANES;
            a[u] = k < end ? load(values + k) : 0;
            columns[u] = k < end ? load(indices + k / RUN) + k % RUN : 0;
        }
#pragma unroll
        for (int u = 0; u < UNROLL; u++)
            sum += a[u] * (first + u * LANES < end ? __ldg(x + (base + columns[u])) : 0);
    }
    for (int step = LANES / 2; step; step /= 2)
        sum += __shfl_down_sync(ALL_LANES, sum, step);
    if (row < rows && threadIdx.x % LANES == 0)
        y[row] = sum;
}
