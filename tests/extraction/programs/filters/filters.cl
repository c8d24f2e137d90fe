#include "weights.h"

typedef struct {
    int step;
    float gain;
} Setting;

__kernel void smooth(__global const float *from, __global float *to, int width, int height)
{
    int x = get_global_id(0), y = get_global_id(1);
    if (x < width && y < height) {
        float sum = 0;
        for (int k = 0; k < TAPS; k++)
            sum += from[y * width + (x + k) % width];
        to[y * width + x] = CENTRE * sum / TAPS;
    }
}

__kernel void totals(__global const float *values, __global float *sums, __local float *part)
{
    int own = get_local_id(0);
    part[own] = values[get_global_id(0)];
    for (int apart = get_local_size(0) / 2; apart; apart /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (own < apart)
            part[own] += part[own + apart];
    }
    if (!own)
        sums[get_group_id(0)] = part[0];
}

/* Launched in place, with an offset, and without `extra`. */
__kernel void amplify(__global const float *from, __global float *to, Setting setting, __global float *extra)
{
    int i = get_global_id(0);
    to[i] = from[i] * setting.gain + setting.step + (extra ? extra[i] : 0);
}

__kernel void idle(__global float *values)
{
    if (values[0] < -1)
        values[0] = 0;
}

__kernel void sample(__read_only image2d_t image, __global float *to)
{
    to[0] = read_imagef(image, (int2)(0, 0)).x + 1;
}

/* It writes what is there already. */
__kernel void copy(__global float (*from)[3], __global float *to)
{
    to[get_global_id(0)] = from[get_global_id(0) / 3][get_global_id(0) % 3];
}
