// y = A x in CSR, for skewed rows. Entries and ends of rows form one sequence, as in Merrill and
// Garland's merge-based SpMV, and LANES threads take each TILE of it: a warp, or a whole block.
// A tile's share of a row that ends in a later one is its carry. No sum depends on timing.
#include "gpu.cuh"

#define TILE (LANES * UNROLL)
#define SHORT 24

// Each thread of a warp gets the sum of its own stretch. The whole warp helps with a long one.
INLINE real sum_of(const real *terms, int start, int end)
{
    real sum = 0;
    bool is_long = end - start > SHORT;
    for (int k = start; k < end && !is_long; k++)
        sum += terms[k];
    for (unsigned left = __ballot_sync(ALL_LANES, is_long); left; left &= left - 1) {
        int owner = __ffs(left) - 1, lane = threadIdx.x % WARP;
        int first = __shfl_sync(ALL_LANES, start, owner), last = __shfl_sync(ALL_LANES, end, owner);
        real part = 0;
#pragma unroll 8
        for (int k = first + lane; k < last; k += WARP)
            part += terms[k];
        for (int step = WARP / 2; step; step /= 2)
            part += __shfl_xor_sync(ALL_LANES, part, step);
        sum = lane == owner ? part : sum;
    }
    return sum;
}

extern "C" __global__ void product(const real *__restrict__ x, real *__restrict__ y,
                                   real *__restrict__ carries, int nonzeros, int tile_count,
                                   const real *__restrict__ values,
                                   const narrow *__restrict__ indices,
                                   const int *__restrict__ starts, const int *__restrict__ tiles)
{
    unsigned tile = blockIdx.x * (blockDim.x / LANES) + threadIdx.x / LANES;
    if (tile >= tile_count)
        return;
    int lane = threadIdx.x % LANES, top = tiles[tile], ended = tiles[tile + 1] - top;
    int first = tile * TILE - top, count = min(TILE - ended, nonzeros - first);
    real *terms = shared + threadIdx.x / LANES * TILE, a[UNROLL];
    unsigned columns[UNROLL];
#pragma unroll
    for (int u = 0; u < UNROLL; u++) {
        int k = lane + u * LANES;
        a[u] = k < count ? load(values + first + k) : 0;
        columns[u] = k < count ? load(indices + first + k) : 0;
    }
    // The warps share out the rows that end here, and after them the carry.
    int each = ended / (LANES / WARP) + 1, from = lane / WARP * each;
    int stop = min(from + each, ended + 1);
    auto bound = [&](int n) { return n > ended ? count : max(starts[top + n] - first, 0); };
    int n = from + lane % WARP, start = bound(n), end = bound(n + 1);
#pragma unroll
    for (int u = 0; u < UNROLL; u++)
        a[u] *= lane + u * LANES < count ? __ldg(x + columns[u]) : 0;
#pragma unroll
    for (int u = 0; u < UNROLL; u++)
        terms[lane + u * LANES] = a[u];
    LANES == WARP ? __syncwarp() : __syncthreads();
    for (; from < stop; from += WARP, n += WARP) {
        int next_start = bound(n + WARP), next_end = bound(n + WARP + 1);
        real sum = sum_of(terms, start, n < stop ? end : start);
        if (n < stop)
            *(n < ended ? y + top + n : carries + tile) = sum;
        start = next_start, end = next_end;
    }
}

// The first row that ends in a tile gets the carries of the tiles since it began.
extern "C" __global__ void carry(real *__restrict__ y, const real *__restrict__ carries,
                                 int tile_count, const int *__restrict__ starts,
                                 const int *__restrict__ tiles)
{
    int tile = blockIdx.x * blockDim.x + threadIdx.x, row = 0, began = tile;
    if (tile < tile_count && tiles[tile] < tiles[tile + 1]) {
        row = tiles[tile];
        began = ((unsigned)starts[row] + row) / TILE;
    }
    real sum = sum_of(carries, began, tile);
    if (began < tile)
        y[row] += sum;
}
