#pragma OPENCL EXTENSION cl_khr_fp64 : enable

#define P(x, y, z) p[((z) * ny + (y)) * nx + (x)]

/* At a wall the missing neighbour is the cell itself, so that no flow crosses it. */
__kernel void pressure_sweep(int nx, int ny, int nz, __global const double *divergence,
                             __global const double *p, __global double *p_new)
{
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= nx || y >= ny)
        return;

    int west = max(x - 1, 0), east = min(x + 1, nx - 1);
    int south = max(y - 1, 0), north = min(y + 1, ny - 1);

#pragma unroll unroll_z
    for (int z = 0; z < nz; z++) {
        double around = P(west, y, z) + P(east, y, z) + P(x, south, z) + P(x, north, z)
                      + P(x, y, max(z - 1, 0)) + P(x, y, min(z + 1, nz - 1));
        int at = (z * ny + y) * nx + x;
        p_new[at] = (around - divergence[at]) / 6.0;
    }
}
