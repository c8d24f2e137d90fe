// y = A x, with the rows padded to one length and stored column by column. In `ellr` each row has
// its own length too, and in `sell` each slice of `height` rows is padded by itself.
// One index stands for RUN neighbouring columns, and counts from `slope * row + lowest`.
#include "gpu.cuh"

extern "C" __global__ void product(const real *__restrict__ x, real *__restrict__ y, int rows,
                                   int columns, int slope, int lowest, int width, position height,
                                   const real *__restrict__ values,
                                   const narrow *__restrict__ indices,
                                   const position *__restrict__ slices,
                                   const unsigned short *__restrict__ lengths)
{
    Team team;
    position start = team.row;
    int length[ROWS], longest = 0;
    if (FORMAT == sell && team.row < rows) {
        height = WARP * ROWS;
        start = slices[team.row / height];
        width = (slices[team.row / height + 1] - start) / height;
        values += start * (RUN - 1);
        start += threadIdx.x % WARP;
    }
#pragma unroll
    for (int r = 0; r < ROWS; r++) {
        unsigned row = team.row + r * WARP;
        length[r] = row >= rows ? 0 : FORMAT == ellr ? load(lengths + row) : width;
        longest = max(longest, length[r]);
    }
    values += start, indices += start;
    AS_WRITTEN
    for (int first = team.share * UNROLL; first < longest; first += LANES * UNROLL) {
        real a[UNROLL][ROWS][RUN]; // All loads start before the first is needed.
        unsigned at[UNROLL][ROWS];
#pragma unroll
        for (int u = 0; u < UNROLL; u++)
#pragma unroll
            for (int r = 0; r < ROWS; r++) {
                int k = first + u, ahead = k + LANES * UNROLL;
                at[u][r] = k < length[r] ? load(indices + k * height + r * WARP) : 0;
                if (PREFETCH && ahead < length[r])
                    prefetch(indices + ahead * height + r * WARP);
#pragma unroll
                for (int n = 0; n < RUN; n++) {
                    const real *from = values + (k * RUN + n) * height + r * WARP;
                    a[u][r][n] = k < length[r] ? load(from) : PADDING;
                    if (PREFETCH && ahead < length[r])
                        prefetch(from + LANES * UNROLL * RUN * height);
                }
            }
#pragma unroll
        for (int u = 0; u < UNROLL; u++)
#pragma unroll
            for (int r = 0; r < ROWS; r++) {
                unsigned base = INDEX_BITS == 32 ? 0 : slope * (team.row + r * WARP) + lowest;
                const real *from = x + (base + at[u][r]);
                bool is_entry = !is_padding(a[u][r][0]);
#pragma unroll
                for (int n = 0; n < RUN; n++)
                    team.sums[r] += a[u][r][n] * (is_entry ? __ldg(from + n) : 0);
            }
    }
    team.store(y, rows);
}
