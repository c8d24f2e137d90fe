// One step of an all-pairs gravity simulation. Each work-item moves WORK bodies, and each group
// takes the others through local memory, TILE at a time. A body's w is its mass.
__kernel void advance(int n, __global const float4 *before, __global float4 *after)
{
    __local float4 tile[TILE];
    const int first = get_global_id(0) * WORK, lane = get_local_id(0);
    float x[WORK], y[WORK], z[WORK], ax[WORK], ay[WORK], az[WORK];
    for (int w = 0; w < WORK; w++) {
        const float4 own = before[min(first + w, n - 1)];
        x[w] = own.x, y[w] = own.y, z[w] = own.z;
        ax[w] = ay[w] = az[w] = 0;
    }
    for (int start = 0; start < n; start += TILE) {
        tile[lane] = start + lane < n ? before[start + lane] : (float4)(0);
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int t = 0; t < TILE; t++) {
            const float4 other = tile[t];
#pragma unroll
            for (int w = 0; w < WORK; w++) {
                const float dx = other.x - x[w], dy = other.y - y[w], dz = other.z - z[w];
                const float squared = dx * dx + dy * dy + dz * dz + 0.01f;
                const float pull = other.w / (squared * native_sqrt(squared));
                ax[w] += pull * dx, ay[w] += pull * dy, az[w] += pull * dz;
            }
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    for (int w = 0; w < WORK && first + w < n; w++)
        after[first + w] = before[first + w] + 0.001f * (float4)(ax[w], ay[w], az[w], 0);
}
