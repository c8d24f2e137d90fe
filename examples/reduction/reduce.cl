#ifndef GROUP
#define GROUP 64
#endif

// Each group adds up its part of x.
__kernel void reduce(int n, __global const float *x, __global float *partial)
{
    __local float sums[GROUP];
    const int lane = get_local_id(0), i = get_global_id(0);
    sums[lane] = i < n ? x[i] : 0;
    for (int left = GROUP / 2; left > 0; left /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (lane < left)
            sums[lane] += sums[lane + left];
    }
    if (lane == 0)
        partial[get_group_id(0)] = sums[0];
}
