// How the GPU's kernels read the matrix, and how their threads share its rows.
#include "sparse.h"

#define WARP 32
#define ALL_LANES 0xffffffffu

// A loop that is unrolled by hand is not unrolled again. The fixed kernel's is the compiler's affair.
#if UNROLL * ROWS * RUN > 1
#define AS_WRITTEN _Pragma("unroll 1")
#else
#define AS_WRITTEN
#endif

extern __shared__ real shared[];

// The matrix is read once. As a stream, it leaves the caches to x.
template <class T> INLINE T load(const T *from) { return STREAM ? __ldcs(from) : __ldg(from); }

INLINE void prefetch(const void *from) { asm volatile("prefetch.global.L2 [%0];" ::"l"(from)); }

// A warp takes WARP * ROWS rows, so that its reads are contiguous. LANES warps take the same rows,
// each with a share of their entries, which keeps the GPU full on a matrix with few rows.
struct Team {
    unsigned row, share;
    real sums[ROWS] = {};

    __device__ Team()
    {
        unsigned warp = blockIdx.x * (blockDim.x / WARP) + threadIdx.x / WARP;
        row = warp / LANES * (WARP * ROWS) + threadIdx.x % WARP;
        share = warp % LANES;
    }

    __device__ void store(real *y, unsigned rows)
    {
        if (LANES > 1) {
            for (int r = 0; r < ROWS; r++)
                shared[r * blockDim.x + threadIdx.x] = sums[r];
            __syncthreads();
            if (share)
                return;
            for (int r = 0; r < ROWS; r++)
                for (int other = 1; other < LANES; other++)
                    sums[r] += shared[r * blockDim.x + threadIdx.x + other * WARP];
        }
        for (int r = 0; r < ROWS; r++)
            if (row + r * WARP < rows)
                y[row + r * WARP] = sums[r];
    }
};
