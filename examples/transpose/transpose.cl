#ifndef TILE
#define TILE 4
#endif

// Each group takes one tile through local memory, so that it reads and writes whole rows.
__kernel void transpose(int n, __global const float *in, __global float *out)
{
    __local float tile[TILE][TILE + 1];
    const int x = get_local_id(0), y = get_local_id(1);
    const int left = get_group_id(0) * TILE, top = get_group_id(1) * TILE;
    if (left + x < n && top + y < n)
        tile[y][x] = in[(top + y) * n + left + x];
    barrier(CLK_LOCAL_MEM_FENCE);
    if (top + x < n && left + y < n)
        out[(left + y) * n + top + x] = tile[x][y];
}
