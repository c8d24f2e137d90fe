/* A work-group computes a TILE x TILE block; each work-item computes ROWS entries of a column. */
#define STRIDE (TILE / ROWS)

__kernel void project(int snapshots, int points, int modes, __global const float *field,
                      __global const float *basis, __global float *amplitude)
{
    __local float f[TILE][TILE], b[TILE][TILE];
    const int lx = get_local_id(0), ly = get_local_id(1);
    const int mode = get_global_id(0);
    const int top = get_group_id(1) * TILE;

    float sum[ROWS];
    for (int r = 0; r < ROWS; r++)
        sum[r] = 0.0f;

    for (int p = 0; p < points; p += TILE) {
        for (int r = 0; r < ROWS; r++) {
            int y = ly + r * STRIDE;
            f[y][lx] = top + y < snapshots && p + lx < points
                     ? field[(top + y) * points + p + lx] : 0.0f;
            b[y][lx] = p + y < points && mode < modes ? basis[(p + y) * modes + mode] : 0.0f;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int k = 0; k < TILE; k++)
            for (int r = 0; r < ROWS; r++)
                sum[r] += f[ly + r * STRIDE][k] * b[k][lx];
        barrier(CLK_LOCAL_MEM_FENCE);
    }

    for (int r = 0; r < ROWS; r++) {
        int snapshot = top + ly + r * STRIDE;
        if (snapshot < snapshots && mode < modes)
            amplitude[snapshot * modes + mode] = sum[r];
    }
}
