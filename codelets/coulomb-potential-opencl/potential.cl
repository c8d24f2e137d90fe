#define SOFTENING 0.25f

__kernel void potential(int probes, int atoms, __global const float *probe,
                        __global const float *atom, __global const float *charge,
                        __global float *volts)
{
    __local float4 staged[GROUP_SIZE];
    int i = get_global_id(0), lane = get_local_id(0);
    float3 here = vload3(min(i, probes - 1), probe);
    float sum = 0.0f;

    for (int first = 0; first < atoms; first += GROUP_SIZE) {
        /* Uncharged atoms pad the last batch. */
        int a = first + lane;
        staged[lane] = a < atoms ? (float4)(vload3(a, atom), charge[a]) : (float4)(0.0f);
        barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll UNROLL
        for (int k = 0; k < GROUP_SIZE; k++) {
            float3 d = staged[k].xyz - here;
            sum += staged[k].w * rsqrt(d.x * d.x + d.y * d.y + d.z * d.z + SOFTENING);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (i < probes)
        volts[i] = sum;
}
