// y = A x, with each diagonal stored as a vector. A MIRRORED matrix stores none below the main one.
#include "gpu.cuh"

enum { in_global, in_shared, compiled };

extern "C" __global__ void product(const real *__restrict__ x, real *__restrict__ y, int rows,
                                   int columns, position height, const real *__restrict__ values,
                                   const int *__restrict__ offsets)
{
    const int known[] = {
#include "offsets.h"
    };
    __shared__ int near[OFFSETS == in_shared ? DIAGONALS : 1];
    if (OFFSETS == in_shared) {
        for (int d = threadIdx.x; d < DIAGONALS; d += blockDim.x)
            near[d] = offsets[d];
        __syncthreads();
    }
    const int skipped = MIRRORED ? DIAGONALS / 2 : 0;
    Team team;
    auto add = [&](int first) {
        real a[UNROLL][ROWS], b[UNROLL][ROWS]; // All loads start before the first is needed.
#pragma unroll
        for (int u = 0; u < UNROLL; u++) {
            int d = min(first + u, DIAGONALS - 1), ahead = d + LANES * UNROLL;
            int offset = OFFSETS == compiled ? known[d] : OFFSETS == in_shared ? near[d] : offsets[d];
            unsigned column = team.row + offset; // Left of the matrix, it wraps to a large one.
            const real *from = d < skipped ? values + (DIAGONALS - 1 - d - skipped) * height + offset
                                           : values + (d - skipped) * height;
            from += team.row;
#pragma unroll
            for (int r = 0; r < ROWS; r++) {
                bool is_inside = first + u < DIAGONALS && column + r * WARP < columns;
                a[u][r] = is_inside ? load(from + r * WARP) : PADDING;
                b[u][r] = is_inside ? x[column + r * WARP] : 0;
                if (PREFETCH && d >= skipped && ahead < DIAGONALS)
                    prefetch(from + r * WARP + LANES * UNROLL * height);
            }
        }
#pragma unroll
        for (int u = 0; u < UNROLL; u++)
#pragma unroll
            for (int r = 0; r < ROWS; r++)
                if (!is_padding(a[u][r]))
                    team.sums[r] += a[u][r] * b[u][r];
    };
    if (team.row < rows && OFFSETS == compiled) {
#pragma unroll
        for (int first = 0; first < DIAGONALS; first += UNROLL)
            add(first);
    } else if (team.row < rows) {
        AS_WRITTEN
        for (int first = team.share * UNROLL; first < DIAGONALS; first += LANES * UNROLL)
            add(first);
    }
    team.store(y, rows);
}
